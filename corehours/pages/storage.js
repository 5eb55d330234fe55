// File systems: their growth and largest owners, or one group's use against its quota.

const QUOTA_COLOUR = "#dde4ec";
const showTiB = orDash((value) => digits(value, 2));
const isWholeMonth = (row) => Boolean(row) && !row.is_partial && !row.is_provisional;

// A file system is no cluster, so it has no part in the view of one.
function storage(view) {
  const all = view.group ? tables.storage.filter((row) => row.group === view.group) : tables.file_systems;
  const shown = all.filter((row) => row.month <= view.last && (row.month >= view.first || row.month >= shift(view.last, -11)));
  const parts = groupBy(view.cluster ? [] : shown, (row) => row.cluster).sort(([a], [b]) => compare(a, b, 1)).map(([name, rows], place) => {
    const details = view.group ? ownMonths(view, rows, place) : largestOwners(view, rows, place);
    return titled(name, make("div", { class: "pair" }, make("div", {}, storageChart(rows)), details), !view.group && growth(rows), storageNotes(view, name, rows));
  });
  return parts.length > 0 && section("storage", "Storage", quiet("A TiB-month is one TiB held for a whole month, so a whole month's figure is its average."), parts);
}

function storageNotes(view, name, rows) {
  const states = inMonths(view, tables.file_systems).filter((row) => row.cluster === name);
  const listed = (month) => tables.storage.filter((row) => row.cluster === name && row.month === month);
  const lines = distinct(states.flatMap((row) => row.missing?.split("; ") ?? [])).map((text) => `${text}, so its figures are lower bounds.`);
  if (!states.length && inMonths(view, rows).some((row) => row.is_partial)) lines.push("Some readings are missing, so figures with ≥ are lower bounds.");
  if (view.group && states.some((row) => listed(row.month).length < row.owners)) lines.push("This page has only each month's largest owners. The group's own page has every month.");
  return lines.map((text) => quiet(text));
}

// Only whole months are compared, or missing readings would look like change.
function growth(rows) {
  const latest = rows.findLast(isWholeMonth);
  if (!latest) return false;
  const against = [1, 12].map((back) => tables.file_systems.find((row) => row.cluster === latest.cluster && row.month === shift(latest.month, -back)));
  const changes = against.filter(isWholeMonth).map((row) => [" · ", trend(ratio(latest.tib_months - row.tib_months, row.tib_months)), ` against ${shortName(row.month)}`]);
  return make("p", {}, make("strong", {}, `${showTiB(latest.tib_months)} TiB`), ` on average in ${monthName(latest.month)}`, changes);
}

function storageChart(rows) {
  const months = Array.from({ length: lengthOf({ first: rows[0].month, last: rows.at(-1).month }) }, (_, place) => shift(rows[0].month, place));
  const top = axisTop(Math.max(...rows.map((row) => Math.max(row.tib_months ?? 0, row.quota_tib_months ?? 0))));
  const bar = (height, style) => make("div", { style: `height: ${(100 * (height ?? 0)) / top}%; ${style}` });
  const body = months.map((month) => {
    const row = rows.find((each) => each.month === month);
    if (!row) return make("div", { class: "slot" }, "–");
    const title = `${monthName(month)}: ${row.is_partial ? rules.lowerBound : ""}${showTiB(row.tib_months)}`;
    return make("div", { class: isWholeMonth(row) ? "slot held" : "slot held partial", title }, bar(row.quota_tib_months, `background-color: ${QUOTA_COLOUR}`), bar(row.tib_months, `width: 50%; max-width: 3.5rem; background-color: ${PARTS.used[1]}`));
  });
  const ticks = (months.length > 4 ? [months[0], months.at(-1)] : months).map((month) => make("span", { style: months.length > 4 ? null : "flex: 1; text-align: center" }, shortName(month)));
  const entries = [PARTS.used, ...(rows.some((row) => row.quota_tib_months) ? [["Quota", QUOTA_COLOUR]] : [])];
  return [plot({ title: `TiB-months each month on ${rows[0].cluster}`, top, body, ticks }), legend(entries, !rows.every(isWholeMonth) && "Hatched months are incomplete.")];
}

function storageTable(id, first, rows, sort) {
  const figures = ["tib_months", "quota_tib_months", "peak_tib"];
  const columns = [
    first,
    { key: "tib_months", label: "TiB-months", show: showTiB },
    { key: "quota_tib_months", label: "Quota", show: showTiB },
    { key: "peak_tib", label: "Peak TiB", show: showTiB },
    { key: "files", label: "Files", show: showCount, isOptional: true },
  ];
  return table(id, columns, rows.map((row) => ({ ...row, marks: Object.fromEntries(figures.map((name) => [name, markOf([row], name)])) })), { sort });
}

function largestOwners(view, rows, place) {
  const month = inMonths(view, rows).findLast((row) => row.owners)?.month;
  const owners = tables.storage.filter((row) => row.cluster === rows[0].cluster && row.month === month);
  return month && storageTable(`largest-${place}`, { key: "group", label: `Largest in ${shortName(month)}` }, owners, "-tib_months");
}

const ownMonths = (view, rows, place) =>
  storageTable(`held-${place}`, { key: "month", label: "Month", cell: (row) => shortName(row.month) }, inMonths(view, rows), "-month");
