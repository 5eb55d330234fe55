// Adds up the monthly figures for a view: a period, and perhaps a cluster and a group. Rules belong in Python and SQL.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const tables = Object.fromEntries(
  Object.entries(data.tables).map(([table, { names, rows }]) => [
    table,
    rows.map((row) => Object.fromEntries(names.map((name, place) => [name, row[place]]))),
  ]),
);
const allMonths = data.months;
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

const lacksHours = (view) => within(view, data.states).some((state) => state.lacksHours);

// One row for each value of the view's split.
function split(view) {
  const isOfGroups = view.by === "group" || view.by === "cluster";
  const rows = within(view, isOfGroups ? tables.groups : tables.parts.filter((row) => row.dimension === view.by));
  return groupBy(rows, (row) => (isOfGroups ? row[view.by] : row.name)).map(([name, own]) => ({
    name,
    isShared: view.by !== "group" || own[0].is_shared,
    ...sums(own),
  }));
}

// Whether a cluster's records give a figure in some of these rows' months, and not in others.
const hasUnknownMonths = (rows, name) =>
  groupBy(rows, (row) => row.cluster).some(([, own]) => distinct(groupBy(own, (row) => row.month).map(([, ofMonth]) => total(ofMonth, name) === null)).length > 1);

// The view and an earlier one, with the clusters that are whole in both.
function comparison(view, monthsBack) {
  const before = earlier(view, monthsBack);
  const isWhole = (period, cluster) =>
    within({ ...period, clusters: [cluster] }, data.states).filter((state) => state.isWhole).length === lengthOf(period);
  const isMeasured = (cluster) => !hasUnknownMonths([view, before].flatMap((period) => within({ ...period, clusters: [cluster], group: null }, tables.groups)), view.measure);
  const clusters = view.clusters.filter((cluster) => isWhole(view, cluster) && isWhole(before, cluster) && isMeasured(cluster));
  return { now: { ...view, clusters }, before: { ...before, clusters } };
}

function coverage(view, cluster) {
  const states = within({ ...view, clusters: [cluster] }, data.states);
  const share = ratio(total(states, "covered"), total(states, "expected"));
  return share === null ? null : Math.min(share, 1);
}
