// Adds up the monthly figures for a view: a period, and perhaps a cluster and a group. It follows rules.py.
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
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const splitName = (by, isWithin) => SPLIT_NAMES[by] ?? (isWithin ? String : capitalized)(data.columns[by] ?? by);
const spanName = ({ first, last }) =>
  first === last ? shortName(first) : `${shortName(first).replace(` ${last.slice(0, 4)}`, "")} – ${shortName(last)}`;
const monthNumber = (month) => month.slice(0, 4) * 12 + (month.slice(5) - 1);
const lengthOf = (view) => monthNumber(view.last) - monthNumber(view.first) + 1;
const monthsOf = (view) => allMonths.filter((month) => month >= view.first && month <= view.last);

function shift(month, by) {
  const number = monthNumber(month) + by;
  return `${Math.floor(number / 12)}-${String((number % 12) + 1).padStart(2, "0")}`;
}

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
const lacksHours = (view) => within(view, data.states).some((state) => state.lacksHours);
const isIncomplete = (view) => within(view, data.states).some((state) => state.lacksHours || state.isUnfinished);

const { rules } = data;
const ratioOf = (name, row) => ratio(...rules.ratios[name].map((each) => row[each]));
const verdictOf = (name, value) => (value === null ? null : rules.verdicts[name][value > rules.verdicts[name].above ? "then" : "else"]);

// A sum has the signs of its parts. `figures` are the names that reports give it.
function markOf(rows, ...figures) {
  const own = distinct(rows.map((row) => row.marks ?? "")).flatMap((marks) => marks.split(" "));
  const signs = own.filter((each) => figures.includes(each.match(/\w*/)[0])).join("");
  return rules.signs.filter((sign) => signs.includes(sign)).join("");
}

// The same for a figure that also lacks what the view's records lack.
function markOfSum(view, rows, figure, isUnknown = false) {
  const clusters = new Set(rows.map((row) => row.cluster));
  const isOfAll = view.clusters.length > 1 && !view.isByCluster;
  const isPartial = within(view, data.states).some((state) => (state.isPartial && clusters.has(state.cluster)) || (isOfAll && state.lacksRecords));
  const isBounded = (isPartial && rules.boundedIfPartial.includes(figure)) || (isUnknown && rules.boundedIfUnknown.includes(figure));
  return markOf([...rows, { marks: isBounded ? figure + rules.lowerBound : "" }], figure);
}

const markOfHours = (view, rows, figure) =>
  total(rows, figure) === null ? "" : markOfSum(view, rows, figure, rows.some((row) => row[figure] === null && row.core_hours > 0));

const isOfGroups = (view) => view.by === "group" || view.by === "cluster";
const partsOf = (view) => within(view, isOfGroups(view) ? tables.groups : tables.parts.filter((row) => row.dimension === view.by));

// One row for each value of the view's split. `shared` is its amount without the centre's own use.
function split(view) {
  const scope = { ...view, isByCluster: view.by === "cluster" };
  return groupBy(partsOf(view), (row) => (isOfGroups(view) ? row[view.by] : row.name)).map(([name, own]) => ({
    name,
    ...sums(own),
    shared: total(own.filter((row) => row.is_shared), view.measure),
    get marks() {
      return { [view.measure]: markOfHours(scope, own, view.measure), jobs: markOfHours(scope, own, "jobs") };
    },
  }));
}

// The view's split, with each row's share of all use but the centre's own.
function withShares(view) {
  const [rows, shared] = [split(view), partsOf(view).filter((row) => row.is_shared)];
  const mark = markOfHours(view, shared, view.measure) && rules.inexactShare;
  const whole = total(shared, view.measure);
  return rows.map((row) => ({ ...row, share: ratio(row.shared, whole), marks: { ...row.marks, share: mark } }));
}

// One of the period's comparisons, on the clusters that are whole and give the measure in all its months.
function comparison(view, id) {
  const declared = view.comparisons.find((each) => each.id === id);
  if (!declared) return null;
  const isComparable = (cluster) => {
    const states = [declared.now, declared.before].flatMap((period) => within({ ...period, clusters: [cluster] }, data.states));
    const known = states.filter((state) => state.measures).map((state) => state.measures.includes(view.measure));
    return states.filter((state) => state.isWhole).length === 2 * lengthOf(declared.now) && distinct(known).length < 2;
  };
  const clusters = view.clusters.filter(isComparable);
  const [now, before] = [declared.now, declared.before].map((period) => ({ ...view, ...period, clusters }));
  const [later, former] = [now, before].map((period) => within(period, tables.groups).filter((row) => row.is_shared));
  const [is, was] = [later, former].map((rows) => total(rows, view.measure) ?? 0);
  const isUsed = (cluster) => [now, before].some((period) => within({ ...period, clusters: [cluster] }, tables.groups).length);
  return {
    now,
    before,
    left: view.clusters.filter((cluster) => !clusters.includes(cluster) && isUsed(cluster)),
    change: clusters.length ? ratio(is - was, was) : null,
    mark: markOf([...later, ...former], view.measure) && rules.inexactShare,
  };
}

function coverage(view, cluster) {
  const states = within({ ...view, clusters: [cluster] }, data.states);
  const share = ratio(total(states, "covered"), total(states, "expected"));
  return share === null ? null : Math.min(share, 1);
}

// Every cluster that should have records in the view. One that has none yet has no `rows`.
function fullnessOf(view) {
  const expected = within(view, data.states).filter((state) => state.expected > 0).map((state) => state.cluster);
  const names = distinct([...within(view, tables.clusters).map((row) => row.cluster), ...expected, ...(view.cluster ? [] : data.silent)]);
  return names.sort().map((cluster) => {
    const own = { ...view, clusters: [cluster], group: null };
    const rows = within(own, tables.clusters);
    const all = sums(rows, ["core_hours", "available", "utilized", "down", "reserved", "idle", "waiting", "wasted"]);
    return { cluster, isMissing: !rows.length, ...all, share: ratioOf("full", all), mark: markOf(rows, "utilization_pct"), idleMark: markOf(rows, "idle_core_hours") };
  });
}

// The sum of each cluster's own average.
function averageWaiting(view, name) {
  const ofCluster = ([, rows]) => rules.averages[name].map((sides) => ratio(...sides.map((each) => total(rows, each)))).find((each) => each !== null);
  return total(groupBy(within(view, tables.demand), (row) => row.cluster).map((each) => ({ average: ofCluster(each) })), "average");
}

// Each queue or type of GPU, with the share of its waiting for which there was room.
function equipmentOf(view, kind) {
  const rows = within(view, tables.equipment).filter((row) => row.kind === kind);
  return groupBy(rows, (row) => JSON.stringify([row.cluster, row.name])).map(([, own]) => {
    const all = sums(own, ["used", "available", "utilized", "waiting", "wasted"]);
    const name = own[0].name ?? (kind === "gpu" ? "(no type)" : "(no queue)");
    const hours = kind === "gpu" ? "gpu_hours" : "core_hours";
    const figures = { used: hours, full: "utilization_pct", waiting: `waiting_${hours}`, wasted: `idle_while_waiting_${hours}` };
    const marks = Object.fromEntries(Object.entries(figures).map(([key, figure]) => [key, markOf(own, figure)]));
    return { name, kind, cluster: own[0].cluster, ...all, full: ratioOf("full", all), room: ratioOf("room", all), marks };
  });
}

// Budgets are about today, whatever the period.
const budgetsOf = (view) =>
  tables.budgets
    .filter((row) => !view.group || data.group || (row.shared_by ?? [row.group]).includes(view.group))
    .filter((row) => row.cluster === null || !view.cluster || row.cluster === view.cluster)
    .map((row) => ({
      ...row,
      unitName: data.units[row.unit],
      title: data.group === row.group ? row.name : `${row.group}: ${row.name}`,
      marks: { remaining: markOf([row], "remaining"), share: markOf([row], "used_pct") },
    }));
