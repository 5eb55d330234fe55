// Adds up the monthly figures for a view: a period, and perhaps a cluster and a group.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const tables = Object.fromEntries(
  Object.entries(data.tables).map(([table, { names, rows }]) => [
    table,
    rows.map((row) => Object.fromEntries(names.map((name, place) => [name, row[place]]))),
  ]),
);
const allMonths = Object.keys(data.months);
const SUMMED = [...Object.keys(data.measures), "estimated", "jobs", "measured", "failed"];
const MONTH_NAMES = "January February March April May June July August September October November December".split(" ");

const distinct = (values) => [...new Set(values)];
const ratio = (part, whole) => (whole && part !== null ? part / whole : null);
const monthName = (month) => `${MONTH_NAMES[month.slice(5, 7) - 1]} ${month.slice(0, 4)}`;
const shortName = (month) => `${MONTH_NAMES[month.slice(5, 7) - 1].slice(0, 3)} ${month.slice(0, 4)}`;
const spanName = ({ first, last }) => (first === last ? shortName(first) : `${shortName(first)} – ${shortName(last)}`);
const monthNumber = (month) => month.slice(0, 4) * 12 + (month.slice(5) - 1);
const lengthOf = (view) => monthNumber(view.last) - monthNumber(view.first) + 1;
const monthsOf = (view) => allMonths.filter((month) => month >= view.first && month <= view.last);

function shift(month, by) {
  const number = monthNumber(month) + by;
  return `${Math.floor(number / 12)}-${String((number % 12) + 1).padStart(2, "0")}`;
}

const earlier = (view, months) => ({ ...view, first: shift(view.first, -months), last: shift(view.last, -months) });

function total(rows, name) {
  const known = rows.map((row) => row[name] ?? null).filter((value) => value !== null);
  return known.length ? known.reduce((sum, value) => sum + value, 0) : null;
}

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return [...groups];
}

const sums = (rows, names = SUMMED) => Object.fromEntries(names.map((name) => [name, total(rows, name)]));

const within = (view, rows) =>
  rows.filter(
    (row) =>
      row.month >= view.first &&
      row.month <= view.last &&
      view.clusters.includes(row.cluster) &&
      (!view.group || !("group" in row) || row.group === view.group),
  );

const bearsOn = (view) => (finding) =>
  (finding.cluster === null || view.clusters.includes(finding.cluster)) &&
  (!finding.months.length || finding.months.some((month) => month >= view.first && month <= view.last));

const lacksHours = (view) => data.caveats.some((caveat) => caveat.isMissing && bearsOn(view)(caveat));

// One row for each value of the view's split. What has no value is one more, so that the rows add up.
function split(view) {
  const whole = within(view, tables.groups);
  if (view.by === "group" || view.by === "cluster") {
    return groupBy(whole, (row) => row[view.by]).map(([name, rows]) => ({ name, ...sums(rows) }));
  }
  const parts = within(view, view.by === "user" ? tables.users : tables.splits.filter((row) => row.dimension === view.by));
  const named = groupBy(parts, (row) => row.name).map(([name, rows]) => ({ name, ...sums(rows) }));
  const rest = { name: view.by === "user" ? "(no user named)" : "(none)" };
  for (const name of [...Object.keys(data.measures), "estimated"]) {
    const left = (total(whole, name) ?? 0) - (total(named, name) ?? 0);
    rest[name] = left > 1e-6 * (parts.length + whole.length) ? left : null;
  }
  return rest[view.measure] ? [...named, rest] : named;
}

// Whether a cluster's records give a figure in some of these rows' months, and not in others.
const hasUnknownMonths = (rows, name) =>
  groupBy(rows, (row) => row.cluster).some(([, own]) => distinct(groupBy(own, (row) => row.month).map(([, ofMonth]) => total(ofMonth, name) === null)).length > 1);

// Only clusters whose records are whole in both periods are compared, or a missing log would look like change.
function comparison(view, monthsBack) {
  const before = earlier(view, monthsBack);
  const isWhole = (period, cluster) => {
    const own = { ...period, clusters: [cluster] };
    const retired = (data.retired[cluster] ?? []).filter((month) => month >= period.first && month <= period.last);
    const known = distinct([...within(own, tables.clusters).map((row) => row.month), ...retired]);
    return known.length === lengthOf(period) && !lacksHours(own);
  };
  const isMeasured = (cluster) => !hasUnknownMonths([view, before].flatMap((period) => within({ ...period, clusters: [cluster], group: null }, tables.groups)), view.measure);
  const clusters = view.clusters.filter((cluster) => isWhole(view, cluster) && isWhole(before, cluster) && isMeasured(cluster));
  return { now: { ...view, clusters }, before: { ...before, clusters } };
}

function coverage(view, cluster) {
  const rows = within({ ...view, clusters: [cluster] }, tables.clusters);
  const first = tables.clusters.find((row) => row.cluster === cluster)?.month;
  const expected = monthsOf(view).filter((month) => month >= first && !data.retired[cluster]?.includes(month));
  const covered = rows.reduce((sum, row) => sum + (row.coverage / 100) * data.months[row.month].length, 0);
  const share = ratio(covered, expected.reduce((sum, month) => sum + data.months[month].elapsed, 0));
  return share === null ? null : Math.min(share, 1);
}
