// Uses the HTML report as a reader would, and replaces the page with what was seen.

/** @param {string} selector */
const all = (selector) => /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll(selector)]);
const names = () => all(".row .name").map((cell) => cell.textContent);
/** @param {string} heading */
const sortBy = (heading) => all("th button").find((button) => button.textContent === heading)?.click();
/** @type {(selector: string, value: string, event: string) => void} */
const set = (selector, value, event) => {
  const [control] = all(selector);
  control.value = value;
  control.dispatchEvent(new Event(event));
};
const milliseconds = [performance.now()];
/** @type {Record<string, unknown>} */
const seen = { first: names()[0], rows: names().length, milliseconds };
/** @type {(name: string, action: () => void, read: () => unknown) => void} */
const step = (name, action, read) => {
  const start = performance.now();
  action();
  document.body.getBoundingClientRect();
  milliseconds.push(performance.now() - start);
  seen[name] = read();
};
seen.marks = all("circle").map((mark) => Number(mark.getAttribute("cx")));
seen.lines = all("polyline").length;
seen.diff = all(".inserted, .deleted").map((line) => line.textContent);
seen.background = getComputedStyle(document.body).backgroundColor;
step("more", () => all("#more")[0].click(), () => names().length);
step("byName", () => sortBy("Kernel"), () => names().slice(0, 3));
step("byRegisters", () => sortBy("Registers"), () => names()[0]);
step("filtered", () => set("#search", "K777 spills", "input"), () => names().length);
step("opened", () => all(".row")[1].click(), () => all(".detail b").map((node) => node.textContent));
step("cleared", () => set("#search", "", "input"), () => names().length);
step("unchanged", () => set("#status", "unchanged", "change"), names);
document.body.textContent = `SEEN${btoa(JSON.stringify(seen))}SEEN`;
