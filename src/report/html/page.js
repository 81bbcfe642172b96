
// Names come from strangers, so text is only ever appended as text nodes.

/**
 * What `mod.rs` and `charts.rs` write.
 * @typedef {{text: string, url?: string}} Link
 * @typedef {{registers: number, threads: number, curve: number | null, pressure: number[]}} Side
 * @typedef {[base: Side | null, head: Side]} Sides
 * @typedef {{code: string, rule: string, standing: string, message: string, details: string[],
 *   place: Link | null, in_loop: boolean, quote: string | null}} Finding
 * @typedef {{name: string, symbol: string, arch: string, file: string, status: string, place: Link | null,
 *   cells: string[], values: (number | null)[], findings: Finding[], pairing?: string, charts?: Sides,
 *   diff?: string}} Kernel
 * @typedef {{verdict: string, facts: string[], notes: string[], legend: string[], columns: string[],
 *   rows: Kernel[], curves: [upTo: number, percent: number][][]}} Page
 */

/**
 * @typedef {Record<string, string | number | boolean>} Attributes
 * @typedef {Node | string | false | null | undefined | Children} Child Falsy ones are left out.
 * @typedef {Child[]} Children
 * @typedef {Kernel & {text: string, rank: number}} Row
 * @typedef {string | number | null} Key
 * @typedef {{heading: string, style?: string, show: (row: Row) => Child, key: (row: Row) => Key}} Column
 * @typedef {{x: number[], y: number[], xUnit: string, yUnit: string}} Axes
 * @typedef {{x: (value: number) => number, y: (value: number) => number,
 *   line: (side: string, points: number[][]) => Node, key: (side: number, text: string) => Node}} Pen
 */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const typed = (id) => /** @type {HTMLInputElement} */ (byId(id)).value;
/** @type {Page} */
const report = JSON.parse(byId("report").textContent);
// Only this many rows are laid out at a time, which keeps any number of kernels quick.
const PAGE = 200;
const SIDES = ["base", "head"];

/** @type {<T extends Element>(node: T, attributes: Attributes, children: Children) => T} */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  for (const child of children) {
    if (Array.isArray(child)) fill(node, {}, child);
    else if (child) node.append(child);
  }
  return node;
}
/** @type {(name: string, attributes: Attributes, ...children: Children) => HTMLElement} */
const html = (name, attributes, ...children) => fill(document.createElement(name), attributes, children);
/** @type {(name: string, attributes: Attributes, ...children: Children) => SVGElement} */
const svg = (name, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
/** @type {(tone: string, text: string) => Child} */
const tag = (tone, text) => html("span", { class: `tag ${tone}` }, text);
/** @param {string} text */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
/** @param {Link} place */
const link = ({ url, text }) => (url && /^https?:/.test(url) ? html("a", { href: url }, text) : text);

// Charts

/** @type {(title: string, axes: Axes, draw: (pen: Pen) => Child) => Child} */
function chart(title, axes, draw) {
  const [width, height, left, right, top, bottom] = [560, 210, 42, 22, 24, 26];
  const [mostX, mostY] = [Math.max(...axes.x), Math.max(...axes.y)];
  /** @type {Pen["x"]} */
  const x = (value) => left + (value / mostX) * (width - left - right);
  /** @type {Pen["y"]} */
  const y = (value) => height - bottom - (value / mostY) * (height - top - bottom);
  /** @type {Pen["line"]} */
  const line = (side, points) =>
    svg("polyline", { class: side, points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") });
  /** @type {Pen["key"]} */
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

/** @param {Sides} sides */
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

/** @param {Sides} sides */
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

/** @param {Finding} finding */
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

/** @param {string} diff */
function difference(diff) {
  /** @type {Record<string, string>} */
  const tones = { "+": "inserted", "-": "deleted", "@": "hunk" };
  const lines = diff.trimEnd().split("\n").map((text) => html("span", { class: tones[text[0]] ?? "" }, text));
  return [html("h2", {}, "PTX difference, normalised"), diff ? html("pre", {}, lines) : "The PTX is the same."];
}

/** @param {Row} row */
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

/** @param {Row} row */
function ruleTags(row) {
  const tags = row.findings.slice(0, 2).map((finding) => tag(finding.standing, finding.rule));
  return [tags, row.findings.length > 2 && tag("info", `+${row.findings.length - 2}`)];
}

const rows = report.rows.map((row, rank) => {
  const rules = row.findings.map((finding) => `${finding.code} ${finding.rule}`);
  const text = [row.name, row.symbol, row.file, row.arch, row.place?.text, ...rules].join(" ").toLowerCase();
  return { ...row, text, rank };
});
const statuses = [...new Set(rows.map((row) => row.status))].filter(Boolean);
/** @type {(heading: string, at: number) => Column} */
const figureColumn = (heading, at) => ({
  heading,
  style: "figure",
  show: (row) => row.cells[at],
  key: (row) => row.values[at] ?? null,
});
/** @type {Column} */
const statusColumn = {
  heading: "Change",
  show: (row) => row.status && tag(row.status, row.status),
  key: (row) => row.status,
};
/** @type {Column[]} */
const columns = [
  { heading: "Kernel", style: "name", show: (row) => row.name, key: (row) => row.name },
  { heading: "GPU", show: (row) => row.arch, key: (row) => row.arch },
  ...(statuses.length > 0 ? [statusColumn] : []),
  { heading: "Findings", show: ruleTags, key: (row) => row.rank },
  ...report.columns.map(figureColumn),
];

let sorted = rows;
let matching = rows;
let shown = 0;

/** @type {(line: HTMLElement, row: Row) => void} */
function toggle(line, row) {
  const isOpen = line.getAttribute("aria-expanded") === "true";
  line.setAttribute("aria-expanded", String(!isOpen));
  if (isOpen) line.nextSibling?.remove();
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
  const words = typed("search").toLowerCase().split(/\s+/);
  const status = typed("status");
  /** @param {Row} row */
  const hasStatus = (row) => !status || (status === "findings" ? row.findings.length > 0 : row.status === status);
  matching = sorted.filter((row) => hasStatus(row) && words.every((word) => row.text.includes(word)));
  shown = 0;
  byId("rows").replaceChildren();
  showMore();
}

/** @type {(column: Column, heading: HTMLElement) => void} */
function sort(column, heading) {
  const previous = heading.getAttribute("aria-sort");
  const descending = previous ? previous === "ascending" : column.style === "figure";
  for (const other of byId("headings").children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const collator = new Intl.Collator("en", { numeric: true });
  /** @type {(a: Key, b: Key) => number} */
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, String(b)) : Number(a) - Number(b));
  sorted = rows.toSorted((first, second) => {
    const [a, b] = [column.key(first), column.key(second)];
    // What was not measured goes last, either way.
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return descending ? compare(b, a) : compare(a, b);
  });
  filter();
}

for (const column of columns) {
  const button = html("button", { type: "button" }, column.heading);
  const heading = html("th", { scope: "col", class: column.style === "figure" ? "figure" : "" }, button);
  button.onclick = () => sort(column, heading);
  byId("headings").append(heading);
}
byId("headline").className = report.verdict;
fill(byId("facts"), {}, [tag(report.verdict, report.verdict), " ", report.facts.join(" · ")]);
fill(byId("notes"), {}, report.notes.map((note) => html("li", {}, prose(note))));
fill(byId("status"), {}, statuses.map((status) => html("option", { value: status }, `Only ${status}`)));
byId("legend").textContent = report.legend.join(" · ");
byId("search").oninput = byId("status").onchange = filter;
byId("more").onclick = showMore;
filter();
if (matching[0]?.findings.length > 0) toggle(/** @type {HTMLElement} */ (byId("rows").firstChild), matching[0]);
