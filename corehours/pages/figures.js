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
const SUMMED = [...Object.keys(data.measures), "estimated", "jobs", "measured", "failed", "idle"];
const MONTH_NAMES = "January February March April May June July August September October November December".split(" ");

const distinct = (values) => [...new Set(values)];
const ratio = (part, whole) => (whole && part !== null ? part / whole : null);
const monthName = (month) => `${MONTH_NAMES[month.slice(5, 7) - 1]} ${month.slice(0, 4)}`;
const shortName = (month) => `${MONTH_NAMES[month.slice(5, 7) - 1].slice(0, 3)} ${month.slice(0, 4)}`;
const dayName = (day) => `${Number(day.slice(8))} ${shortName(day)}`;
const SPLIT_NAMES = { qos: "QOS", gpu_type: "GPU type" };
const splitName = (by, isWithin) => SPLIT_NAMES[by] ?? (isWithin ? by : by[0].toUpperCase() + by.slice(1));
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

const texts = (findings, view) => distinct(findings.filter(bearsOn(view)).map((finding) => finding.text));
const isEstimated = (rows) => ratio(total(rows, "estimated"), total(rows, "core_hours")) >= 0.01;
const markOf = (rows) => (rows.some((row) => row.is_bound) ? "≤" : rows.some((row) => row.is_estimate) ? "≈" : "");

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

// The view's total against that of some months before, on the clusters that are whole in both. Null if there are none.
function growth(view, monthsBack) {
  const { now, before } = comparison(view, monthsBack);
  const [is, was] = [now, before].map((period) => total(within(period, tables.groups), view.measure) ?? 0);
  const left = view.clusters.filter((cluster) => !now.clusters.includes(cluster) && [view, before].some((period) => within({ ...period, clusters: [cluster] }, tables.groups).length));
  return { before, is, was, left, change: now.clusters.length ? ratio(is - was, was) : null };
}

// Every cluster that should have records in the view. One that has none yet has no `rows`.
function fullnessOf(view) {
  const expected = within(view, data.states).filter((state) => state.expected > 0).map((state) => state.cluster);
  const names = distinct([...within(view, tables.clusters).map((row) => row.cluster), ...expected, ...(view.cluster ? [] : data.silent)]);
  return names.sort().map((cluster) => {
    const own = { ...view, clusters: [cluster], group: null };
    const rows = within(own, tables.clusters);
    const all = sums(rows, ["core_hours", "available", "utilized", "down", "reserved", "idle", "waiting", "wasted"]);
    return { cluster, isMissing: !rows.length, ...all, share: ratio(all.utilized, all.available), mark: isEstimated(within(own, tables.groups)) ? "≈" : "" };
  });
}

// Months' averages, each for as long as its month has lasted.
function average(view, rows, name) {
  const lasted = (month) => Math.max(0, ...data.states.filter((state) => state.month === month).map((state) => state.expected));
  const weighed = rows.map((row) => ({ amount: row[name] === null ? null : row[name] * lasted(row.month) }));
  return ratio(total(weighed, "amount"), monthsOf(view).reduce((sum, month) => sum + lasted(month), 0));
}

// Each queue or type of GPU, with the share of its waiting for which there was room.
function equipmentOf(view, kind) {
  const rows = within(view, tables.equipment).filter((row) => row.kind === kind);
  return groupBy(rows, (row) => JSON.stringify([row.cluster, row.name])).map(([, own]) => {
    const all = sums(own, ["used", "available", "utilized", "waiting", "wasted"]);
    const name = own[0].name ?? (kind === "gpu" ? "(no type)" : "(no queue)");
    return { name, kind, cluster: own[0].cluster, ...all, full: ratio(all.utilized, all.available), room: ratio(all.wasted, all.waiting), mark: markOf(own) };
  });
}

const budgetsOf = (view) =>
  tables.budgets
    .filter((row) => row.starts.slice(0, 7) <= view.last && row.ends.slice(0, 7) >= view.first)
    .filter((row) => !view.group || data.group || (row.shared_by ?? [row.group]).includes(view.group))
    .filter((row) => row.cluster === null || !view.cluster || row.cluster === view.cluster)
    .map((row) => ({ ...row, unitName: data.units[row.unit], left: row.granted - row.used, share: ratio(row.used, row.granted) }));
