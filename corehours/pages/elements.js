// Figures as text, and tables that sort and download. Every name goes in as a text node, never as markup.

const FIRST_ROWS = 15;
const SVG_TAGS = ["svg", "path", "line", "polyline"];

function make(tag, attributes, ...children) {
  const element = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") element.onclick = value;
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false));
  return element;
}

const quiet = (...text) => make("p", { class: "quiet" }, ...text);
const section = (id, title, ...content) => make("section", { id }, make("h2", {}, title), ...content);
const titled = (title, content, ...notes) => content && make("div", { class: "part" }, make("h3", {}, title), ...notes, content);
const bullets = (lines) => make("ul", {}, lines.map((line) => make("li", {}, line)));
const swatch = (colour) => make("i", { class: "swatch", style: `background: ${colour}` });
const listOf = (names) => new Intl.ListFormat("en-GB").format(names);

const digits = (value, places) => value.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
const orDash = (show) => (value) => (value === null || value === undefined ? "–" : show(value));
const signed = (value, text) => `${value < 0 ? "−" : "+"}${text}`;
const showCount = orDash((value) => digits(value, 0));
const showAmount = orDash((value) => digits(value, value === 0 || Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 1 ? 1 : 2));
const showShare = orDash((value) => `${digits(100 * value, 1)}%`);
const showChange = orDash((value) => signed(value, showShare(Math.abs(value))));
const trend = (change, mark = "") =>
  make("span", { class: change > 0 ? "rise" : change < 0 ? "fall" : null }, change ? (change > 0 ? "▲\u00a0" : "▼\u00a0") : "", change === null ? "" : mark, showChange(change));
const marked = (row, key, show) => ((row[key] ?? null) === null ? "" : (row.marks?.[key] ?? "")) + show(row[key]);
const showShort = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const showWait = orDash((seconds) => {
  const [larger, smaller, steps] = seconds < 3599.5 ? ["m", "s", Math.round(seconds)] : ["h", "m", Math.round(seconds / 60)];
  return `${Math.floor(steps / 60)}${larger} ${String(steps % 60).padStart(2, "0")}${smaller}`;
});

// A column has a `key` into the rows and a `label`. With `show` it is a figure. `cell` draws it from the whole row.
// A row's `marks` have the signs of its figures. On a narrow screen, `isOptional` columns give way, and a table that
// `isStacked` puts each cell on a line of its own.
function table(id, allColumns, unsorted, { totalRow = null, sort = null, isStacked = false } = {}) {
  if (!unsorted.length) return null;
  const columns = allColumns.filter((column) => unsorted.some((row) => (row[column.key] ?? null) !== null));
  const isShown = (order) => columns.some((column) => column.key === order?.replace(/^-/, ""));
  const order = [choice(`sort-${id}`), sort].find(isShown) ?? (sort === "none" ? sort : columns[0].key);
  const [key, direction] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
  const rows = unsorted.toSorted((a, b) => compare(a[key] ?? null, b[key] ?? null, direction));
  const showsAll = choice(`all-${id}`) !== null || rows.length <= FIRST_ROWS + 1;
  const kindOf = (column) => [column.show && "number", column.isOptional && "optional"].filter(Boolean).join(" ") || null;

  const heading = (column) => {
    const descends = column.key === key ? direction > 0 : Boolean(column.show);
    const onclick = () => choose({ [`sort-${id}`]: `${descends ? "-" : ""}${column.key}` });
    const sorted = column.key === key ? (direction > 0 ? "ascending" : "descending") : null;
    const button = make("button", { type: "button", id: `${id}-by-${column.key}`, onclick }, column.label);
    const printed = make("span", { class: "printed" }, column.label); // a heading with a button is not repeated on the next sheet
    return make("th", { class: kindOf(column), scope: "col", "aria-sort": sorted }, button, printed);
  };
  const text = (row, column) => (column.show ? marked(row, column.key, column.show) : (row[column.key] ?? ""));
  const line = (row, kind) =>
    make(
      "tr",
      { class: kind },
      columns.map((column) => {
        const cell = make("td", { class: kindOf(column), "data-label": isStacked ? column.label : null }, column.cell && (kind !== "total" || column.show) ? column.cell(row) : text(row, column));
        cell.classList.toggle("long", /[^\s-]{17}/.test(cell.textContent)); // only such a name may break within a word
        return cell;
      }),
    );
  const toggle = () => choose({ [`all-${id}`]: showsAll ? null : "yes" });
  const more = make("button", { type: "button", id: `${id}-more`, onclick: toggle }, showsAll ? "Show fewer" : `Show ${rows.length - FIRST_ROWS} more`);
  // The total is a row of the body, since a footer would be printed on every page. Folded rows are printed too.
  const body = [
    ...rows.map((row, place) => line(row, showsAll || place < FIRST_ROWS ? null : "folded")),
    rows.length > FIRST_ROWS + 1 && make("tr", { class: "more" }, make("td", { colspan: columns.length }, more)),
    totalRow && rows.length > 1 && line(totalRow, "total"),
  ];
  return make(
    "div",
    { class: "table" },
    make("table", { id, class: isStacked ? "stacked" : null }, make("thead", {}, make("tr", {}, columns.map(heading))), make("tbody", {}, body)),
    make("button", { type: "button", class: "download", id: `${id}-csv`, onclick: () => download(id, columns, rows) }, "Download as CSV"),
  );
}

// What is unknown comes last, whichever way the rest goes.
function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
}

function download(id, columns, rows) {
  // A spreadsheet would run text that begins like a formula.
  const quoted = (text) => `"${text.replace(/^(?=\s*[=+\-@]|[\t\r\n])/, "'").replaceAll('"', '""')}"`;
  const isPercent = (column) => column.show === showShare || column.show === showChange;
  const unit = (column) => (isPercent(column) ? " (%)" : column.show === showWait ? " (seconds)" : "");
  const cell = (value, column) =>
    typeof value === "number" ? Number((isPercent(column) ? 100 * value : value).toFixed(6)) : value ? quoted(value) : "";
  const marks = (row) => columns.filter(({ key }) => row.marks?.[key] && (row[key] ?? null) !== null).map(({ key, label }) => `${label} ${row.marks[key]}`).join("; ");
  const hasMarks = rows.some(marks);
  const lines = [
    [...columns.map((column) => quoted(column.label + unit(column))), ...(hasMarks ? ["Marks"] : [])],
    ...rows.map((row) => [...columns.map((column) => cell(row[column.key], column)), ...(hasMarks ? [quoted(marks(row))] : [])]),
  ];
  const file = new Blob(["\ufeff", lines.map((line) => `${line.join(",")}\r\n`).join("")], { type: "text/csv" });
  const view = currentView();
  const name = [id, view.id, view.cluster ?? "all-clusters", view.group, view.measure, `by-${view.by}`].filter(Boolean).join("_").replace(/[^\p{L}\p{N}_-]+/gu, "-");
  make("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
}
