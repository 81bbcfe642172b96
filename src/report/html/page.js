
"use strict";
// Names come from strangers, so text is only ever appended as text nodes.

const report = JSON.parse(document.getElementById("report").textContent);
const byId = (id) => document.getElementById(id);
// Only this many rows are laid out at a time, which keeps any number of kernels quick.
const PAGE = 200;
const SIDES = ["base", "head"];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}
const html = (name, attributes, ...children) => fill(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const tag = (tone, text) => html("span", { class: `tag ${tone}` }, text);
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
const link = (place) =>
  place && (/^https?:/.test(place.url) ? html("a", { href: place.url }, place.text) : place.text);

// Charts

function chart(title, axes, draw) {
  const [width, height, left, right, top, bottom] = [560, 210, 42, 22, 24, 26];
  const [mostX, mostY] = [axes.x.at(-1), axes.y.at(-1)];
  const x = (value) => left + (value / mostX) * (width - left - right);
  const y = (value) => height - bottom - (value / mostY) * (height - top - bottom);
  const line = (side, points) =>
    svg("polyline", { class: side, points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") });
  const key = (index, text) => svg("text", { class: SIDES[index], x: left + 250 * index, y: 15 }, text);
  const grid = [
    axes.y.map((value) => [
      svg("line", { x1: left, x2: width - right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, value + axes.yUnit),
    ]),
    axes.x.map((value) => svg("text", { x: x(value), y: height - 8, "text-anchor": "middle" }, value + axes.xUnit)),
  ];
  const frame = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title };
  return html("div", {}, html("h2", {}, title), svg("svg", frame, grid, draw({ x, y, line, key })));
}

function occupancyChart(sides) {
  if (sides[1].curve === null) return null;
  const axes = { x: [0, 32, 64, 96, 128, 160, 192, 224, 255], y: [0, 25, 50, 75, 100], xUnit: "", yUnit: "%" };
  return chart("Occupancy against registers", axes, ({ x, y, line, key }) => {
    const drawn = sides.map((side, index) => {
      if (!side || side.curve === null) return {};
      const steps = report.curves[side.curve];
      const corners = steps.flatMap(([upTo, percent], at) => [[steps[at - 1]?.[0] ?? 0, percent], [upTo, percent]]);
      const percent = steps.find(([upTo]) => side.registers <= upTo)?.[1] ?? 0;
      const centre = { class: SIDES[index], cx: x(Math.min(side.registers, 255)), cy: y(percent), r: 7 - 2 * index };
      const text = `● ${SIDES[index]}: ${side.registers} registers, ${side.threads} threads, ${percent}%`;
      return { curve: line(SIDES[index], corners), mark: [svg("circle", centre), key(index, text)] };
    });
    return [drawn.map((side) => side.curve), drawn.map((side) => side.mark)];
  });
}

function pressureChart(sides) {
  const profiles = sides.map((side) => side?.pressure ?? []);
  const peak = Math.max(0, ...profiles.flat());
  if (peak === 0) return null;
  const step = Math.ceil(peak / 16) * 4;
  const axes = { x: [0, 25, 50, 75, 100], y: [0, 1, 2, 3, 4].map((n) => n * step), xUnit: "%", yUnit: "" };
  return chart("Live values along the kernel's PTX, in registers", axes, ({ line, key }) =>
    profiles.map((profile, index) => {
      const stretch = 100 / profile.length;
      const corners = profile.flatMap((live, at) => [[at * stretch, live], [(at + 1) * stretch, live]]);
      const text = `● ${SIDES[index]}: peak ${Math.max(...profile)}`;
      return profile.length > 0 && [line(SIDES[index], corners), key(index, text)];
    }),
  );
}

// One kernel in full

function findingDetail(finding) {
  const quote = finding.quote && [": ", html("code", {}, finding.quote)];
  const place = finding.place && [link(finding.place), finding.in_loop && ", in a loop", quote];
  const points = [place, ...finding.details.map(prose)].filter(Boolean);
  const rule = html("span", { class: "muted" }, ` ${finding.code} ${finding.rule}`);
  return [
    html("p", {}, tag(finding.standing, finding.standing), html("b", {}, prose(finding.message)), rule),
    html("ul", {}, points.map((point) => html("li", {}, point))),
  ];
}

function difference(diff) {
  const tones = { "+": "inserted", "-": "deleted", "@": "hunk" };
  const lines = diff.trimEnd().split("\n").map((text) => html("span", { class: tones[text[0]] ?? "" }, text));
  return [html("h2", {}, "PTX difference, normalised"), diff ? html("pre", {}, lines) : "The PTX is the same."];
}

function detail(row) {
  const origin = [html("code", {}, row.symbol), row.symbol && " in ", row.file, row.place && [" · ", link(row.place)]];
  const cell = html(
    "td",
    { colspan: columns.length },
    row.name.length > 40 && html("p", {}, html("code", {}, row.name)),
    html("p", { class: "muted" }, origin),
    row.pairing && html("p", {}, prose(row.pairing)),
    row.findings.map(findingDetail),
    row.charts && html("div", { class: "charts" }, occupancyChart(row.charts), pressureChart(row.charts)),
    row.diff !== undefined && difference(row.diff),
  );
  return html("tr", { class: "detail" }, cell);
}

// The table

function ruleTags(row) {
  const tags = row.findings.slice(0, 2).map((finding) => tag(finding.standing, finding.rule));
  return [tags, row.findings.length > 2 && tag("info", `+${row.findings.length - 2}`)];
}

const statuses = [...new Set(report.rows.map((row) => row.status))].filter(Boolean);
const columns = [
  { heading: "Kernel", style: "name", show: (row) => row.name, key: (row) => row.name },
  { heading: "GPU", show: (row) => row.arch, key: (row) => row.arch },
  statuses.length > 0 && {
    heading: "Change",
    show: (row) => row.status && tag(row.status, row.status),
    key: (row) => row.status,
  },
  { heading: "Findings", show: ruleTags, key: (row) => row.rank },
  ...report.columns.map((heading, at) => ({
    heading,
    style: "figure",
    show: (row) => row.cells[at],
    key: (row) => row.values[at] ?? null,
  })),
].filter(Boolean);

let sorted = report.rows;
let matching = [];
let shown = 0;

function toggle(line, row) {
  const isOpen = line.getAttribute("aria-expanded") === "true";
  line.setAttribute("aria-expanded", !isOpen);
  if (isOpen) line.nextSibling.remove();
  else line.after(detail(row));
}

function showMore() {
  for (const row of matching.slice(shown, shown + PAGE)) {
    const cells = columns.map((column) => html("td", { class: column.style ?? "" }, column.show(row)));
    const line = html("tr", { class: "row", tabindex: 0, "aria-expanded": false }, cells);
    line.onclick = () => toggle(line, row);
    line.onkeydown = (event) => event.key === "Enter" && toggle(line, row);
    byId("rows").append(line);
    shown += 1;
  }
  byId("more").hidden = shown === matching.length;
  byId("count").textContent = `Showing ${shown} of ${matching.length}`;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const status = byId("status").value;
  const hasStatus = (row) => !status || (status === "findings" ? row.findings.length > 0 : row.status === status);
  matching = sorted.filter((row) => hasStatus(row) && words.every((word) => row.text.includes(word)));
  shown = 0;
  byId("rows").replaceChildren();
  showMore();
}

function sort(column, heading) {
  const previous = heading.getAttribute("aria-sort");
  const descending = previous ? previous === "ascending" : column.style === "figure";
  for (const other of byId("headings").children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
  sorted = report.rows.toSorted((first, second) => {
    const [a, b] = [column.key(first), column.key(second)];
    // What was not measured goes last, either way.
    if (a === null || b === null) return (a === null) - (b === null);
    return descending ? compare(b, a) : compare(a, b);
  });
  filter();
}

report.rows.forEach((row, rank) => {
  const rules = row.findings.map((finding) => `${finding.code} ${finding.rule}`);
  row.text = [row.name, row.symbol, row.file, row.arch, row.place?.text, ...rules].join(" ").toLowerCase();
  row.rank = rank;
});
for (const column of columns) {
  const button = html("button", { type: "button" }, column.heading);
  const heading = html("th", { scope: "col", class: column.style === "figure" ? "figure" : "" }, button);
  button.onclick = () => sort(column, heading);
  byId("headings").append(heading);
}
document.querySelector("h1").className = report.verdict;
fill(byId("facts"), {}, [tag(report.verdict, report.verdict), " ", report.facts.join(" · ")]);
fill(byId("notes"), {}, report.notes.map((note) => html("li", {}, prose(note))));
fill(byId("status"), {}, statuses.map((status) => html("option", { value: status }, `Only ${status}`)));
byId("legend").textContent = report.legend.join(" · ");
byId("search").oninput = byId("status").onchange = filter;
byId("more").onclick = showMore;
filter();
if (matching[0]?.findings.length > 0) byId("rows").firstChild.click();
