// Who used how much, how that changed, and how well it was used.

const restNote = (rows) =>
  rows.some((row) => row.name === "(other)") && quiet("Each month's smallest are under “(other)”, so a figure for several months may be too low.");

const withoutName = (view) => `(no ${data.measures[view.measure]})`;

function nameColumn(view) {
  const cell = (row) => {
    const id = `open-${view.by}-${encodeURIComponent(row.name)}`;
    const name = view.by === "group" && row.name !== withoutName(view) ? make("a", { href: addressOf({ group: row.name, by: null }), id: row.isLinked ? id : null }, row.name) : row.name;
    return [swatch(colourOf(view.by, row.name)), name];
  };
  return { key: "name", label: splitName(view.by), cell };
}

function shares(view, id) {
  const all = withShares(view);
  const parts = all.filter((row) => row[view.measure] > 0 || (view.measure === "core_hours" && row.jobs));
  const others = all.filter((row) => !parts.includes(row) && row.jobs);
  if (parts.length && others.length) parts.push({ ...sums(others), name: withoutName(view) }); // so that the jobs add up
  const derived = (row) => ({ ...row, estimatedShare: ratioOf("estimatedShare", row) || null, efficiency: ratioOf("efficiency", row), isLinked: true });
  const whole = view.group ? "the group's" : view.by === "cluster" ? "all clusters" : null;
  const columns = [
    nameColumn(view),
    { key: view.measure, label: data.measures[view.measure], show: showAmount },
    { key: "share", label: whole ? `Share of ${whole}` : "Share", show: showShare },
    { key: "estimatedShare", label: view.measure === "core_hours" ? "Estimated" : "Core-hours estimated", show: showShare, isOptional: true },
    { key: "jobs", label: "Jobs", show: showCount, isOptional: true },
    { key: "efficiency", label: "CPU efficiency", show: showShare, isOptional: true },
  ];
  const marks = Object.fromEntries([view.measure, "jobs"].map((name) => [name, markOfHours(view, partsOf(view), name)]));
  const hasInternal = partsOf(view).some((row) => !row.is_shared && row[view.measure]);
  const totalRow = derived({ ...sums(parts), name: "Total", marks });
  return parts.length > 0 && [table(id, columns, parts.map(derived), { totalRow, sort: `-${view.measure}` }), restNote(parts), hasInternal && quiet("Shares leave out the centre's own tests, “(internal)”.")];
}

function usage(view) {
  const also = view.group ? splitsOf(view.group).filter((by) => by !== view.by && ["user", "queue", "gpu_type"].includes(by)) : [];
  const other = (by) => titled(`By ${splitName(by, true)}`, shares({ ...view, by, measure: by === "gpu_type" ? "gpu_hours" : view.measure }, `shares-${by}`));
  const main = shares(view, "shares");
  return main && section("usage", view.group ? `What ${view.group} used` : `Use by ${splitName(view.by, true)}`, main, also.map(other), howUsed(view));
}

function change(view, id, title) {
  const compared = comparison(view, id);
  if (!compared) return false;
  const { now, before, left, mark } = compared;
  const heading = make("h3", {}, title);
  if (!now.clusters.length) {
    const cause = before.first < allMonths[0] ? "the records do not go back that far" : "the records of one of the two periods are incomplete";
    return make("div", { class: "part", id }, heading, quiet(`Not compared with ${spanName(before)}: ${cause}.`));
  }
  const [later, former] = [now, before].map((period) => new Map(split(period).map((row) => [row.name, row])));
  const amount = (rows, name) => (rows.has(name) ? (rows.get(name).shared ?? 0) : rows.has("(other)") ? null : 0);
  const row = (name, is, was, marks) => ({ name, now: is, before: was, change: is === null ? null : ratio(is - was, was), marks });
  const marksOf = (is, was) => ({ now: is, before: was, change: (is || was) && rules.inexactShare });
  const rows = distinct([...later.keys(), ...former.keys()])
    .map((name) => row(name, amount(later, name), amount(former, name), marksOf(...[later, former].map((each) => each.get(name)?.marks[view.measure] ?? ""))))
    .filter((each) => each.now || each.before);
  const columns = [
    nameColumn(view),
    { key: "before", label: spanName(before), show: showAmount, isOptional: true },
    { key: "now", label: spanName(now), show: showAmount },
    { key: "change", label: "Change", show: showChange, cell: (row) => trend(row.change, row.marks.change) },
  ];
  const ofTotal = (period) => markOfHours(period, partsOf(period).filter((each) => each.is_shared), view.measure);
  const totalRow = row("Total", total(rows, "now"), total(rows, "before"), marksOf(ofTotal(now), ofTotal(before)));
  const went = `${data.measures[view.measure]} went from ${marked(totalRow, "before", showAmount)} to ${marked(totalRow, "now", showAmount)}`;
  const hasInternal = [now, before].some((period) => within(period, tables.groups).some((each) => !each.is_shared));
  return (
    rows.length > 0 &&
    make(
      "div",
      { class: "part", id },
      heading,
      make("p", {}, went, totalRow.change === null ? "" : ` (${mark}${showChange(totalRow.change)})`, hasInternal ? ", without (internal)." : "."),
      left.length > 0 && quiet(`This leaves out ${listOf(left)}, whose records do not cover both periods.`),
      table(`${id}-table`, columns, rows, { totalRow, sort: "-now" }),
      restNote(rows),
      texts(data.caveats, before).filter((text) => !texts(data.caveats, view).includes(text)).map((text) => quiet(text)),
    )
  );
}

function changes(view) {
  const parts = [
    change(view, "since-before", lengthOf(view) === 1 ? "Since the month before" : "Since the period before"),
    change(view, "since-last-year", "Since a year before"),
  ];
  const isUsed = within({ ...view, first: shift(view.first, -12) }, tables.groups).length > 0;
  return isUsed && parts.some(Boolean) && section("changes", "What changed", make("div", { class: "pair" }, parts));
}

function howUsed(view) {
  const whole = within(view, tables.groups);
  const judged = whole.filter((row) => row.failed !== null);
  const sizes = view.group ? [] : data.sizes.map((_, place) => total(within(view, tables.sizes).map((row) => ({ hours: row.sizes[place] })), "hours"));
  const rows = [
    { name: "Spent computing (CPU efficiency)", share: ratioOf("efficiency", sums(whole)) },
    { name: "Held by jobs that failed", share: ratio(total(judged, "failed"), total(judged, "core_hours")) },
    ...sizes.map((hours, place) => ({ name: `Held by jobs of ${data.sizes[place]}`, share: ratio(hours, sizes.reduce((a, b) => a + b, 0)) })),
  ];
  const columns = [{ key: "name", label: "Core-hours" }, { key: "share", label: "Share", show: showShare }];
  const note = quiet("Each share is of the hours for which it is known.");
  return titled("How the hours were used", table("efficiency", columns, rows.filter((row) => row.share !== null), { sort: "none" }), note);
}

function waste(view) {
  const rows = groupBy(within(view, tables.waste ?? []), (row) => JSON.stringify([row.cluster, row.job])).map(([, own]) => {
    const all = sums(own, ["core_hours", "wasted"]);
    return { ...own[0], ...all, efficiency: 1 - all.wasted / all.core_hours, marks: { wasted: markOf(own, "core_hours") } };
  });
  const columns = [
    { key: "job", label: "Job" },
    { key: "user", label: "User" },
    { key: "cluster", label: "Cluster", isOptional: true },
    { key: "queue", label: "Queue", isOptional: true },
    { key: "cores", label: "Cores", show: showCount, isOptional: true },
    { key: "efficiency", label: "CPU efficiency", show: showShare },
    { key: "wasted", label: "Core-hours wasted", show: showAmount },
  ];
  const all = make("p", {}, `${markOf(within(view, tables.groups), "idle_core_hours")}${showAmount(total(within(view, tables.groups), "idle"))} core-hours were held and not used for computing. These jobs wasted the most.`);
  return rows.length > 0 && section("waste", "Least efficient work", all, table("wasteful", columns, rows, { sort: "-wasted" }));
}
