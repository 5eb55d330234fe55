// How full the machines were, what waited for them, and where the figures come from.

const SOURCES = { jobs: "job log", profiles: "profiles", counters: "running totals", snapshots: "snapshots" };

// Whether most of the waiting was while there was room.
const verdict = (row) => make("span", { class: row.room > rules.verdicts.room.above ? null : "trouble" }, verdictOf("room", row.room));

function fullness(view) {
  const clusters = fullnessOf(view).map((all) => {
    const others = [[all.reserved, "reserved and not used"], [all.idle, "idle"]].filter(([hours]) => hours >= 0.5);
    const unrated = all.core_hours - all.utilized;
    const heading = make("h3", {}, all.cluster);
    if (all.isMissing) return make("div", { class: "cluster" }, make("div", {}, heading, make("strong", { class: "trouble" }, "Missing"), quiet("Its records for this period have not come yet.")));
    const words = all.available === null
      ? `${all.mark}${showAmount(all.core_hours)} core-hours used. ${lacksHours({ ...view, clusters: [all.cluster] }) ? "Records of this period are missing." : "Its capacity is not known."}`
      : `${all.mark}${showAmount(all.utilized)} of ${showAmount(all.available)} available core-hours used` +
        others.map(([hours, word]) => `, ${word === "idle" ? all.idleMark : ""}${showAmount(hours)} ${word}`).join("") +
        (all.down >= 0.5 ? `. Another ${showAmount(all.down)} were down.` : ".") +
        (unrated >= 0.5 ? ` This leaves out ${showAmount(unrated)} that were used in a time with ${lacksHours({ ...view, clusters: [all.cluster] }) ? "missing records" : "no known capacity"}.` : "");
    const full = all.share !== null && make("strong", { class: "full" }, `${all.mark}${showShare(all.share)} full`);
    return make("div", { class: "cluster" }, make("div", {}, heading, full, quiet(words)), daysChart(view, all.cluster));
  });
  return clusters.length > 0 && section("fullness", "Each cluster, day by day", legend(Object.values(PARTS)), clusters);
}

function demand(view) {
  const equipment = (kind, label, unit) => {
    const columns = [
      { key: "name", label },
      { key: "cluster", label: "Cluster" },
      { key: "used", label: `${unit} used`, show: showAmount, isOptional: true },
      { key: "available", label: "Available", show: showAmount, isOptional: true },
      { key: "full", label: "Full", show: showShare },
      { key: "waiting", label: `${unit} waiting`, show: showAmount },
      { key: "wasted", label: "Idle while work waited", show: showAmount },
    ];
    return table(`${kind}s`, columns, equipmentOf(view, kind), { sort: "-waiting" });
  };
  const unstarted = total(within(view, tables.demand), "unstarted");
  const parts = [
    titled("GPUs by type", equipment("gpu", "Type", "GPU-hours")),
    titled("Queues", equipment("queue", "Queue", "Core-hours"), quiet("Queues may share nodes, so their capacities do not add up.")),
    waits(view),
  ];
  const advice = quiet("Work that waits while nothing is idle calls for more machines. If they are idle meanwhile, look at the limits.");
  return parts.some(Boolean) && section("demand", "Demand", advice, unstarted > 0 && make("p", {}, `${showCount(unstarted)} job(s) were given up or are still waiting.`), ...parts);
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
      estimated: ratioOf("estimatedShare", all),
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
  const lines = texts(data.attention, view);
  const parts = [lines.length > 0 && make("div", { class: "troubles" }, bullets(lines)), todayNote(view), sources(view)];
  return parts.some(Boolean) && section("attention", "Attention and sources", parts);
}
