"use strict";
// Draws the data in #data. All of it is users' text, so it only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const MARKS = { good: "✓", bad: "✕", warning: "!", plain: "○" };
const CHOICES = { tier: "tier", platform: "platform", python: "Python", cuda: "CUDA", gpu: "GPU" };
const filter = { statuses: new Set(), choices: {}, words: [] };
const searchText = new Map(data.cells.map((cell) => [cell, JSON.stringify(Object.values(cell)).toLowerCase()]));
const chips = new Map();
let opened = null;

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

/** The cells by the value of one key, with versions in their order: 3.9 before 3.10. */
function groupBy(cells, key) {
  const groups = new Map();
  for (const cell of cells) {
    if (!groups.has(cell[key])) groups.set(cell[key], []);
    groups.get(cell[key]).push(cell);
  }
  return new Map([...groups].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true })));
}

/** A value is text, {text, tone}, or {text, tests}, which opens to the tests' names. */
function entry(value) {
  if (value.tone) return element("td", { class: `mark ${value.tone}` }, `${MARKS[value.tone]} ${value.text}`);
  if (!value.tests) return element("td", {}, value);
  const names = element("ul", {}, value.tests.map((name) => element("li", {}, name)));
  return element("td", { class: "tests" }, element("details", {}, element("summary", {}, value.text), names));
}

function table(header, rows) {
  const head = header && element("thead", {}, element("tr", {}, header.map((name) => element("th", {}, name))));
  const body = element("tbody", {}, rows.map((row) => element("tr", {}, row.map(entry))));
  return element("div", { class: "scroll" }, element("table", {}, head, body));
}

function matches(cell) {
  return (
    (!filter.statuses.size || filter.statuses.has(cell.status)) &&
    Object.entries(filter.choices).every(([key, value]) => !value || cell[key] === value) &&
    filter.words.every((word) => searchText.get(cell).includes(word))
  );
}

function chip(cell, _, neighbours) {
  const label = `${cell.status}: ${[cell.summary, cell.gpu, cell.tier].filter(Boolean).join(", ")}`;
  const attributes = { type: "button", class: `chip ${cell.tone}`, title: label, "aria-label": label };
  const name = cell.gpu || cell.package;
  const text = [name, (cell.tone !== "good" || !name) && cell.status];
  const twin = neighbours.some((other) => other.gpu === cell.gpu && other.tier !== cell.tier);
  const button = element("button", attributes,
    `${MARKS[cell.tone]}\u00a0${text.filter(Boolean).join(" ")}`, twin && element("small", {}, ` ${cell.tier}`));
  button.onclick = () => show(cell);
  button.setAttribute("aria-current", cell === opened);
  chips.set(cell, button);
  return button;
}

function platformRows(platform, cells, pythons) {
  const byCuda = groupBy(cells, "cuda");
  return [...byCuda].map(([cuda, row], index) => {
    const byPython = groupBy(row, "python");
    return element("tr", {},
      index === 0 && element("th", { scope: "rowgroup", rowspan: byCuda.size }, platform),
      element("th", { scope: "row" }, cuda || "any"),
      pythons.map((python) => element("td", {}, (byPython.get(python) ?? []).map(chip))));
  });
}

function drawGrid() {
  const cells = data.cells.filter(matches);
  const pythons = [...groupBy(cells, "python").keys()];
  const names = ["Platform", "CUDA", ...pythons.map((python) => `Python ${python}`)];
  chips.clear();
  const grid = element("table", { "aria-label": "Cells by platform, CUDA and Python" },
    element("thead", {}, element("tr", {}, names.map((name) => element("th", { scope: "col" }, name)))),
    [...groupBy(cells, "platform")].map(([name, of]) => element("tbody", {}, platformRows(name, of, pythons))));
  byId("grid").replaceChildren(cells.length ? grid : element("p", {}, "No cell to show."));
  byId("count").textContent = `${cells.length} of ${data.cells.length}`;
}

function drawFilters() {
  for (const [status, cells] of groupBy(data.cells, "status")) {
    const { tone } = cells[0];
    const attributes = { type: "button", class: `chip ${tone}`, "aria-pressed": false };
    const button = element("button", attributes, `${MARKS[tone]} ${cells.length} ${status}`);
    button.onclick = () => {
      if (!filter.statuses.delete(status)) filter.statuses.add(status);
      button.setAttribute("aria-pressed", filter.statuses.has(status));
      drawGrid();
    };
    byId("statuses").append(button);
  }
  for (const [key, name] of Object.entries(CHOICES)) {
    const values = [...groupBy(data.cells, key).keys()];
    if (values.length < 2) continue;
    const onchange = (event) => {
      filter.choices[key] = event.target.value;
      drawGrid();
    };
    byId("choices").append(element("select", { "aria-label": name, onchange },
      element("option", { value: "" }, `Any ${name}`),
      values.filter(Boolean).map((value) => element("option", { value }, value))));
  }
  byId("search").oninput = (event) => {
    filter.words = event.target.value.toLowerCase().split(/\s+/);
    drawGrid();
  };
  byId("filters").onsubmit = (event) => event.preventDefault();
}

/** A line that is too long hangs below its own indentation. */
function indented(text, attributes = {}) {
  const line = (source) =>
    element("div", { class: "line", style: `margin-left: ${source.search(/\S|$/)}ch` }, source.trim() || " ");
  return element("pre", attributes, text.split("\n").map(line));
}

function drawNotes() {
  const failing = data.notes.filter((note) => note.tone === "bad");
  for (const note of [...failing, ...data.notes.filter((note) => note.tone !== "bad")]) {
    const heading = [element("b", {}, `${note.label}: `), note.title, element("small", {}, note.origin)];
    const details = element("details", { class: `note ${note.tone}` },
      element("summary", {}, heading), note.body && indented(note.body));
    details.open = note.tone === "bad" || data.notes.length < 8;
    byId("notes").append(details);
  }
}

function command(line) {
  const text = element("pre", {}, line);
  const copy = async (event) => {
    getSelection().selectAllChildren(text);
    await navigator.clipboard?.writeText(line);
    event.target.textContent = "Copied";
  };
  return element("div", { class: "scroll command" }, text,
    element("button", { type: "button", class: "action", onclick: copy }, "Copy"));
}

function detailsOf(cell) {
  const section = (title, rows, header) => (rows?.length ? [element("h3", {}, title), table(header, rows)] : []);
  const notes = (texts, tone) => texts.map((text) => indented(text, { class: `note ${tone}` }));
  return [
    element("button", { type: "button", id: "close", class: "action", onclick: () => show(null) }, "Close (Esc)"),
    element("span", { class: `chip ${cell.tone}` }, `${MARKS[cell.tone]} ${cell.status}`),
    element("h2", {}, cell.name || cell.summary),
    element("p", {}, element("code", {}, cell.id)),
    element("p", {}, [cell.origin, cell.runner, cell.machine].filter(Boolean).join(" · ")),
    notes(cell.problems, cell.tone),
    notes(cell.warnings, "warning"),
    cell.commands?.length ? [element("h3", {}, "Replay"), ...cell.commands.map(command)] : [],
    section("Steps", cell.steps, ["step", "outcome", "time", "tests"]),
    section("Installs", Object.entries(cell.installs), ["group", "from"]),
    section("Packages", cell.packages, ["package", "version", "from", "file"]),
    section("Checks", cell.checks, ["check", "route", "outcome", "detail"]),
    section("Libraries loaded", cell.libraries, ["library", "version", "by", "path"]),
    section("Row", Object.entries(cell.row)),
    section("Environment", Object.entries(cell.env)),
  ];
}

/** Opens the panel for a cell, or closes it for null. The address names the cell, so it can be shared. */
function show(cell) {
  const previous = chips.get(opened);
  previous?.setAttribute("aria-current", false);
  chips.get(cell)?.setAttribute("aria-current", true);
  opened = cell;
  const panel = byId("detail");
  panel.hidden = !cell;
  document.body.classList.toggle("open", Boolean(cell));
  panel.replaceChildren(element("div", {}, ...(cell ? detailsOf(cell) : [])));
  panel.scrollTop = 0;
  chips.get(cell)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  history.replaceState(null, "", `#${cell?.id ?? ""}`);
  (cell ? panel : previous)?.focus();
}

function showFromAddress() {
  const cell = data.cells.find((cell) => `#${cell.id}` === location.hash);
  if (cell) show(cell);
}

/** Left and right go through the cells in order; up and down keep to one Python. */
function neighbour(button, key) {
  const order = [...chips];
  if (key === "ArrowLeft" || key === "ArrowUp") order.reverse();
  const at = order.findIndex(([, other]) => other === button);
  const vertical = key === "ArrowUp" || key === "ArrowDown";
  return order.slice(at + 1).find(([cell]) => !vertical || cell.python === order[at][0].python)?.[1];
}

document.onkeydown = (event) => {
  if (event.key === "Escape" && opened) {
    show(null);
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key.startsWith("Arrow") && event.target.matches("#grid button")) {
    event.preventDefault();
    neighbour(event.target, event.key)?.focus();
  }
};
window.onhashchange = showFromAddress;

document.title = `cumatrix ${data.command}: ${data.headline}`;
byId("command").textContent = `cumatrix ${data.command}`;
const [verdict, ...counts] = data.headline.split(/(?= \(\d)/);
byId("headline").append(verdict, element("small", {}, counts));
byId("headline").className = data.tone;
byId("remarks").append(...data.remarks.map((remark) => element("p", {}, remark)));
byId("tables").append(...data.tables.map(({ title, caption, header, rows }) =>
  element("section", {}, element("h2", {}, title), caption && element("p", {}, caption), table(header, rows))));
drawFilters();
drawGrid();
drawNotes();
showFromAddress();
