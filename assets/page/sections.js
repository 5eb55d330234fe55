// What the page says of a view, in the order of a director's questions.

const SOURCES = { jobs: "job log", profiles: "profiles", counters: "running totals", snapshots: "snapshots" };
const SPLIT_NAMES = { qos: "QOS", gpu_type: "GPU type" };
const splitName = (by) => SPLIT_NAMES[by] ?? by[0].toUpperCase() + by.slice(1);
const section = (id, title, ...content) => make("section", { id }, make("h2", {}, title), ...content);
const titled = (title, content, ...notes) => content && make("div", { class: "part" }, make("h3", {}, title), ...notes, content);
const texts = (findings, view) => distinct(findings.filter(bearsOn(view)).map((finding) => finding.text));
const bullets = (lines) => make("ul", {}, lines.map((line) => make("li", {}, line)));

function caveats(view) {
  const months = monthsOf(view);
  const lines = texts(data.caveats, view);
  if (months.length < lengthOf(view)) {
    const span = spanName({ first: months[0], last: months.at(-1) });
    lines.unshift(`${view.name} is partial: there are records for ${months.length} of its ${lengthOf(view)} months (${span}).`);
  }
  const closed = months.filter((month) => month in data.closed);
  const restated = groupBy(within(view, tables.restated), (row) => row.month).map(([month, rows]) => {
    const moved = rows.reduce((sum, row) => sum + Math.abs(row.core_hours - row.issued), 0);
    const net = total(rows, "core_hours") - total(rows, "issued");
    const change = Math.abs(net) < 1e-6 * moved ? `${showAmount(moved / 2)} core-hours have moved between groups` : `it has ${showAmount(Math.abs(net))} ${net > 0 ? "more" : "fewer"} core-hours than were issued`;
    return `${monthName(month)} has been restated since it was closed: ${change}. This page shows what is now known, so it differs from that month's statements.`;
  });
  const when = closed.length === 1 ? `${monthName(closed[0])} was closed on ${data.closed[closed[0]]}.` : `${closed.length} of these months are closed.`;
  return [
    lines.length + restated.length > 0 && make("div", { class: "notice", id: "caveats" }, make("strong", {}, "Before you use these figures"), bullets([...lines, ...restated])),
    closed.length > 0 && make("p", { class: "quiet", id: "closed" }, when),
  ];
}

function fullness(view) {
  const clusters = groupBy(within(view, tables.clusters), (row) => row.cluster).sort().map(([cluster, rows]) => {
    const all = sums(rows, ["core_hours", "available", "utilized", "down", "reserved", "idle"]);
    const others = [[all.reserved, "reserved and not used"], [all.idle, "idle"]].filter(([hours]) => hours >= 0.5);
    const unrated = all.core_hours - all.utilized;
    const words = all.available === null
      ? `${showAmount(all.core_hours)} core-hours used. Its capacity is not known.`
      : `${showAmount(all.utilized)} of ${showAmount(all.available)} available core-hours used` +
        others.map(([hours, word]) => `, ${showAmount(hours)} ${word}`).join("") +
        (all.down >= 0.5 ? `. Another ${showAmount(all.down)} were down.` : ".") +
        (unrated >= 0.5 ? ` This leaves out ${showAmount(unrated)} that were used while its capacity was not known.` : "");
    const share = ratio(all.utilized, all.available);
    const verdict = share !== null && make("strong", { class: "full" }, `${showShare(share)} full`);
    return make("div", { class: "cluster" }, make("div", {}, make("h3", {}, cluster), verdict, quiet(words)), daysChart(view, cluster));
  });
  const equipment = (kind, label, unit) => {
    const rows = groupBy(within(view, tables.equipment).filter((row) => row.kind === kind), (row) => JSON.stringify([row.cluster, row.name]));
    const columns = [
      { key: "name", label },
      { key: "cluster", label: "Cluster" },
      { key: "used", label: `${unit} used`, show: showAmount },
      { key: "available", label: "Available", show: showAmount, isOptional: true },
      { key: "full", label: "Full", show: showShare },
    ];
    const summed = rows.map(([, own]) => {
      const all = sums(own, ["used", "available", "utilized"]);
      return { name: own[0].name ?? "(no type)", cluster: own[0].cluster, ...all, full: ratio(all.utilized, all.available) };
    });
    return table(`${kind}s`, columns, summed, { sort: "-used" });
  };
  return section(
    "fullness",
    "How full each cluster was",
    clusters.length ? [...clusters, legend(Object.values(PARTS), "One bar for each day.")] : quiet("There are no records for this period."),
    titled("GPUs by type", equipment("gpu", "Type", "GPU-hours")),
    titled("Queues", equipment("queue", "Queue", "Core-hours"), quiet("Queues may share nodes, so their capacities do not add up.")),
  );
}

const restNote = (rows) =>
  rows.some((row) => row.name === "(other)") && quiet("Each month's smallest are under “(other)”, so a figure for several months may be too low.");

function nameColumn(view) {
  const cell = (row) => {
    const id = `open-${view.by}-${encodeURIComponent(row.name)}`;
    const name = view.by === "group" ? make("a", { href: addressOf({ group: row.name, by: null }), id: row.isLinked ? id : null }, row.name) : row.name;
    const mark = view.measure === "core_hours" && row.estimatedShare >= 0.01 && make("abbr", { title: `${showShare(row.estimatedShare)} of the core-hours are estimated` }, " ≈");
    return [swatch(colourOf(view.by, row.name)), name, mark];
  };
  return { key: "name", label: splitName(view.by), cell };
}

function headlines(view, whole) {
  const byCluster = groupBy(whole, (row) => row.cluster);
  // A figure that only some clusters or months give says so.
  const from = (name) => {
    const known = byCluster.filter(([, rows]) => total(rows, name) !== null).map(([cluster]) => cluster).sort();
    const limits = [
      known.length < byCluster.length && `${listOf(known)} only`,
      hasUnknownMonths(within({ ...view, group: null }, tables.groups), name) && "not recorded in every month",
    ].filter(Boolean);
    return limits.length > 0 && make("small", {}, limits.join("; "));
  };
  const card = (name, label, text, note) => make("div", {}, make("span", {}, label), make("strong", { id: `headline-${name}` }, text), note);
  const groups = distinct(whole.filter((row) => row.core_hours > 0 && row.is_named).map((row) => row.group));
  const measures = distinct(["core_hours", "gpu_hours", view.measure]).filter((name) => name === view.measure || total(whole, name));
  return make(
    "div",
    { class: "headlines" },
    measures.map((name) => card(name, data.measures[name], showAmount(total(whole, name)), total(whole, name) !== null && from(name))),
    total(whole, "jobs") !== null && card("jobs", "Jobs ended", showCount(total(whole, "jobs")), from("jobs")),
    !view.group && card("groups", "Active groups", showCount(groups.length)),
  );
}

function usage(view) {
  const whole = within(view, tables.groups);
  const parts = split(view).filter((row) => row[view.measure] > 0 || (view.measure === "core_hours" && row.jobs));
  const shared = total(parts.filter((row) => row.isShared), view.measure);
  const derived = (row) => ({
    ...row,
    share: row.isShared ? ratio(row[view.measure], shared) : null,
    estimatedShare: ratio(row.estimated || null, row.core_hours),
    efficiency: ratio(row.cpu_hours, row.measured),
    isLinked: true,
  });
  const columns = [
    nameColumn(view),
    { key: view.measure, label: data.measures[view.measure], show: showAmount },
    { key: "share", label: "Share", show: showShare },
    { key: "estimatedShare", label: view.measure === "core_hours" ? "Estimated" : "Core-hours estimated", show: showShare, isOptional: true },
    { key: "jobs", label: "Jobs", show: showCount, isOptional: true },
    { key: "efficiency", label: "CPU efficiency", show: showShare, isOptional: true },
  ];
  const totalRow = { ...derived({ ...sums(parts), name: "Total" }), share: null };
  return section(
    "usage",
    view.group ? `What ${view.group} used` : "Who used it",
    headlines(view, whole),
    monthsChart(view),
    table("shares", columns, parts.map(derived), { totalRow, sort: `-${view.measure}` }),
    restNote(parts),
  );
}

function change(view, id, title, monthsBack) {
  const { now, before } = comparison(view, monthsBack);
  const heading = make("h3", {}, title);
  if (!now.clusters.length) {
    const cause = before.first < allMonths[0] ? "the records do not go back that far" : "the records of one of the two periods are incomplete";
    return make("div", { class: "part", id }, heading, quiet(`Not compared with ${spanName(before)}: ${cause}.`));
  }
  const [later, former] = [now, before].map((period) => new Map(split(period).map((row) => [row.name, row[view.measure] ?? 0])));
  const amount = (amounts, name) => amounts.get(name) ?? (amounts.has("(other)") ? null : 0);
  const row = (name, is, was) => ({ name, now: is, before: was, change: is === null ? null : ratio(is - was, was) });
  const rows = distinct([...later.keys(), ...former.keys()])
    .map((name) => row(name, amount(later, name), amount(former, name)))
    .filter((each) => each.now || each.before);
  const columns = [
    nameColumn(view),
    { key: "before", label: spanName(before), show: showAmount, isOptional: true },
    { key: "now", label: spanName(now), show: showAmount },
    { key: "change", label: "Change", show: showChange },
  ];
  const totalRow = row("Total", total(rows, "now"), total(rows, "before"));
  const left = view.clusters.filter((cluster) => !now.clusters.includes(cluster) && [view, before].some((period) => within({ ...period, clusters: [cluster] }, tables.groups).length));
  return make(
    "div",
    { class: "part", id },
    heading,
    rows.length > 0 && make("p", {}, `${data.measures[view.measure]} went from ${showAmount(totalRow.before)} to ${showAmount(totalRow.now)}`, totalRow.change === null ? "." : ` (${showChange(totalRow.change)}).`),
    left.length > 0 && quiet(`This leaves out ${listOf(left)}, whose records do not cover both periods.`),
    table(`${id}-table`, columns, rows, { totalRow, sort: "-now" }),
    restNote(rows),
    texts(data.caveats, before).filter((text) => !texts(data.caveats, view).includes(text)).map((text) => quiet(text)),
  );
}

function changes(view) {
  const length = lengthOf(view);
  const parts = [
    length !== 12 && change(view, "since-before", length === 1 ? "Since the month before" : "Since the period before", length),
    length <= 12 && change(view, "since-last-year", "Since a year before", 12),
  ];
  return section("changes", "What changed", make("div", { class: "pair" }, parts));
}

function budgets(view) {
  const rows = tables.budgets
    .filter((row) => row.starts.slice(0, 7) <= view.last && row.ends.slice(0, 7) >= view.first)
    .filter((row) => (!view.group || row.group === view.group) && (row.cluster === null || view.clusters.includes(row.cluster)))
    .map((row) => ({ ...row, title: `${row.group}: ${row.name}`, unitName: data.units[row.unit], left: row.granted - row.used, share: ratio(row.used, row.granted) }));
  const columns = [
    { key: "title", label: "Allocation", cell: (row) => [swatch(colourOf("group", row.group)), row.title] },
    { key: "unitName", label: "Unit", isOptional: true },
    { key: "granted", label: "Granted", show: showAmount, isOptional: true },
    { key: "left", label: "Left", show: showAmount, isOptional: true },
    { key: "share", label: "Used", show: showShare, cell: (row) => [showShare(row.share), burnDown(row)] },
    { key: "ends", label: "Ends", show: String, isOptional: true },
    { key: "runs_out", label: "Runs out", show: orDash(String) },
  ];
  const note = `As of ${data.ends}. The line is what is left; below the dashed one, it is going faster than an even pace.`;
  return titled("Budgets", table("budgets", columns, rows, { sort: "runs_out" }), quiet(note));
}

function waits(view) {
  // Medians of months do not make the median of a longer period.
  const rows = groupBy(within(view, tables.waits), (row) => JSON.stringify([row.cluster, row.queue, row.size])).map(([, own]) => ({
    name: `${own[0].cluster} ${own[0].queue ?? ""}`,
    size: own[0].size,
    jobs: total(own, "jobs"),
    mean: total(own, "waited") / total(own, "jobs"),
    ...(lengthOf(view) === 1 && { median: own[0].median, p90: own[0].p90 }),
  }));
  const columns = [
    { key: "name", label: "Queue" },
    { key: "size", label: "Cores", show: String },
    { key: "jobs", label: "Jobs", show: showCount },
    { key: "mean", label: "Mean", show: showWait },
    { key: "median", label: "Median", show: showWait, isOptional: true },
    { key: "p90", label: "9 in 10 within", show: showWait, isOptional: true },
  ];
  return titled("Time in the queue", table("waits", columns, rows, { sort: "-mean" }));
}

function howUsed(view) {
  const whole = within(view, tables.groups);
  const judged = whole.filter((row) => row.failed !== null);
  const sizes = view.group ? [] : data.sizes.map((_, place) => total(within(view, tables.sizes).map((row) => ({ hours: row.sizes[place] })), "hours"));
  const rows = [
    { name: "Spent computing (CPU efficiency)", share: ratio(total(whole, "cpu_hours"), total(whole, "measured")) },
    { name: "Held by jobs that failed", share: ratio(total(judged, "failed"), total(judged, "core_hours")) },
    ...sizes.map((hours, place) => ({ name: `Held by jobs of ${data.sizes[place]}`, share: ratio(hours, sizes.reduce((a, b) => a + b, 0)) })),
  ];
  const columns = [{ key: "name", label: "Core-hours" }, { key: "share", label: "Share", show: showShare }];
  const note = quiet("Each share is of the hours for which it is known.");
  return titled("How the hours were used", table("efficiency", columns, rows.filter((row) => row.share !== null), { sort: "none" }), note);
}

function sources(view) {
  const named = (rows) => listOf(distinct(rows.filter((row) => row.hours > 0).map((row) => SOURCES[row.evidence]))) || null;
  const rows = view.clusters.map((cluster) => {
    const own = { ...view, clusters: [cluster], group: null };
    const [evidence, all] = [within(own, tables.evidence), sums(within(own, tables.groups))];
    const unassigned = total(within({ ...own, group: "unassigned" }, tables.groups), "core_hours");
    return {
      cluster,
      counted: named(evidence.filter((row) => row.counted)),
      compared: named(evidence.filter((row) => !row.counted)),
      coverage: coverage(view, cluster),
      estimated: ratio(all.estimated, all.core_hours),
      unassigned: ratio(unassigned, all.core_hours),
    };
  });
  const columns = [
    { key: "cluster", label: "Cluster" },
    { key: "counted", label: "Hours from" },
    { key: "compared", label: "Checked against", isOptional: true },
    { key: "coverage", label: "Coverage", show: showShare },
    { key: "estimated", label: "Estimated", show: showShare, isOptional: true },
    { key: "unassigned", label: "Unassigned", show: showShare, isOptional: true },
  ];
  const note = quiet("Coverage is the part of the period so far that the records span.");
  return titled("Where the figures come from", table("sources", columns, rows.filter((row) => row.coverage !== null)), note);
}

function attention(view) {
  const lines = view.group ? [] : texts(data.attention, view);
  return section(
    "attention",
    "What needs attention",
    lines.length > 0 && bullets(lines),
    budgets(view),
    make("div", { class: "pair" }, !view.group && waits(view), howUsed(view)),
    sources(view),
  );
}
