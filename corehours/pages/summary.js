// The first screen: a short answer to each of a reader's questions, in their order.

const MOST_IN_A_CARD = 5;
const inSentence = (label) => label.replace(/^(?!.[A-Z]|GiB)./, (letter) => letter.toLowerCase());

function caveats(view) {
  const months = monthsOf(view);
  const lines = [...view.unknown, ...texts(data.caveats, view)];
  if (months.length < lengthOf(view)) {
    const span = spanName({ first: months[0], last: months.at(-1) });
    lines.unshift(`${view.name} is not whole: there are records for ${months.length} of its ${lengthOf(view)} months (${span}).`);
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

function headlines(view, whole) {
  const byCluster = groupBy(whole, (row) => row.cluster);
  // A figure that only some clusters or months give says so.
  const from = (name) => {
    const known = byCluster.filter(([, rows]) => total(rows, name) !== null).map(([cluster]) => cluster).sort();
    const limits = [
      known.length < byCluster.length && `${listOf(known)} only`,
      name in data.measures && within(view, data.states).some((state) => known.includes(state.cluster) && state.measures?.includes(name) === false) && "not recorded in every month",
    ].filter(Boolean);
    return limits.length > 0 && make("small", {}, limits.join("; "));
  };
  const mark = (name) => markOfHours(view, whole, name);
  const internal = total(whole.filter((row) => !row.is_shared), view.measure);
  const card = (name, label, text, note) => make("div", {}, make("span", {}, label), make("strong", { id: `headline-${name}` }, text), note);
  const measured = (name) => card(name, data.measures[name], mark(name) + showAmount(total(whole, name)), total(whole, name) !== null && from(name));
  const groups = distinct(whole.filter((row) => row.core_hours > 0 && row.is_named).map((row) => row.group));
  const others = ["core_hours", "gpu_hours"].filter((name) => name !== view.measure && total(whole, name));
  return [
    make("div", { class: "lead" }, measured(view.measure), internal > 0 && !view.group && make("small", {}, `${showAmount(internal)} of them are the centre's own tests, “(internal)”`)),
    trends(view),
    make(
      "div",
      { class: "lesser" },
      others.map(measured),
      total(whole, "jobs") !== null && card("jobs", "Jobs ended", mark("jobs") + showCount(total(whole, "jobs")), from("jobs")),
      !view.group && card("groups", "Active groups", showCount(groups.length)),
    ),
    emitted(view),
  ];
}

function emitted(view) {
  const rows = within(view, tables.emissions);
  const [kg, leftOut] = [total(rows, "kg"), total(rows, "left_out")];
  const figure = make("strong", {}, `${markOfSum(view, rows, "kg_co2e")}${showAmount(kg)} kg CO₂e`);
  return kg !== null && make("p", { id: "emissions" }, "Emissions: ", figure, leftOut >= 0.5 && `, without ${showAmount(leftOut)} core-hours whose energy is not known`);
}

function trends(view) {
  const line = ({ now, before, change, mark, left }) => {
    const subject = now.first === view.first && now.last === view.last ? "" : `${spanName(now)} `;
    if (change === null) return make("li", { class: "quiet" }, `${subject}not compared with ${spanName(before)}`.replace(/^n/, "N"));
    return make("li", {}, trend(change, mark), ` ${subject}against ${spanName(before)}`, left.length > 0 && make("small", {}, ` without ${listOf(left)}`));
  };
  const compared = [comparison(view, "since-before") ?? comparison(view, "since-last-year"), comparison(view, "this-year")];
  return make("ul", { id: "trends" }, compared.filter(Boolean).map(line));
}

function howMuch(view) {
  const whole = within(view, tables.groups);
  const answer = whole.length ? headlines(view, whole) : make("p", { id: "nothing" }, `No use is on record for ${scopeOf(view)}.`);
  return make("section", { id: "used" }, make("div", {}, make("h2", {}, "How much was used"), answer), make("div", {}, monthsChart(view)));
}

function howFull(view) {
  const rows = fullnessOf(view).map((row) => ({
    name: row.cluster,
    share: row.share,
    text: row.isMissing ? "no records yet" : row.share === null ? (lacksHours({ ...view, clusters: [row.cluster] }) ? "records missing" : "capacity unknown") : row.mark + showShare(row.share),
  }));
  return section("how-full", "How full the machines were", rows.length ? bars("Share of available core-hours", rows) : quiet("There are no records."));
}

function whatWaited(view) {
  const rows = within(view, tables.demand).filter((row) => row.cores_waited !== null);
  const [cores, gpus] = ["cores", "gpus"].map((name) => averageWaiting(view, name));
  if (!cores && !gpus) return section("what-waited", "Was work waiting?", quiet(rows.length ? "No work waited." : "These records do not tell."));
  const amount = (name, value, unit) => `${markOfSum({ ...view, isByCluster: true }, rows, `${name}_waiting`)}${showAmount(value)} ${unit}`;
  const told = distinct(rows.map((row) => row.cluster)).sort();
  const types = equipmentOf(view, "gpu").filter((row) => row.waiting > 0);
  const queues = equipmentOf(view, "queue").filter((row) => row.waiting > 0 && !types.some((type) => type.cluster === row.cluster && type.name === row.name));
  const pressure = (row) => ratio(row.waiting, row.available ?? total(within({ ...view, clusters: [row.cluster] }, tables.clusters), "available")) ?? 0;
  const worst = [...types, ...queues].sort((a, b) => pressure(b) - pressure(a) || b.waiting - a.waiting).slice(0, 3);
  const line = (row) => [make("b", {}, row.kind === "gpu" ? `${row.name} GPUs` : `The queue “${row.name}”`), ` on ${row.cluster}`, " ", row.room === null ? `had ${marked(row, "waiting", showAmount)} ${row.kind === "gpu" ? "GPU" : "core"}-hours of work waiting` : verdict(row)];
  return section(
    "what-waited",
    "Was work waiting?",
    make("p", { class: "answer" }, make("strong", {}, listOf([amount("cores", cores, "cores"), ...(gpus ? [amount("gpus", gpus, "GPUs")] : [])]))),
    quiet(`on average${told.length < fullnessOf(view).length ? `, on ${listOf(told)}` : ""}. The most waited for:`),
    bullets(worst.map(line)),
  );
}

function whoUsed(view) {
  const rows = withShares(view).filter((row) => row.share > 0).sort((a, b) => b.share - a.share);
  const shown = rows.slice(0, MOST_IN_A_CARD).map((row) => ({ ...row, text: marked(row, "share", showShare), colour: colourOf(view.by, row.name) }));
  const title = `Share of the ${inSentence(data.measures[view.measure])}, by ${splitName(view.by, true)}, in ${view.name}`;
  return shown.length > 0 && section("who-used", "Who used it", bars(title, shown), rows.length > shown.length && quiet(`and ${rows.length - shown.length} more`));
}

// Some findings, such as those about budgets, belong to no month or to no cluster.
function todayNote(view) {
  const shown = data.attention.filter(bearsOn(view));
  const limits = [shown.some((each) => !each.months.length) && `as of ${data.ends}, whatever the period`, view.cluster && shown.some((each) => !each.cluster) && "about all clusters"];
  return limits.some(Boolean) && quiet(`Some of this is ${limits.filter(Boolean).join(", or ")}.`);
}

function whatToDo(view) {
  const missing = fullnessOf(view).filter((row) => row.isMissing).map((row) => `${row.cluster} has no records yet.`);
  const lines = [...missing, ...texts(data.attention, view)];
  const more = lines.length > 2 && quiet(`and ${lines.length - 2} more, below`);
  return section("what-to-do", "What needs attention", lines.length ? make("div", { class: "troubles" }, bullets(lines.slice(0, 2))) : quiet("Nothing."), more, todayNote(view));
}

function whatIsLeft(view) {
  const rows = budgetsOf(view).filter((row) => !row.has_ended && row.has_begun && !row.former.includes(view.group));
  const line = (row) => [
    make("b", {}, row.name),
    `${row.cluster ? ` on ${row.cluster}` : ""}: `,
    troubled(row, `${marked(row, "remaining", showAmount)} ${inSentence(row.unitName)} left`),
    row.runs_out && `; ${row.remaining > 0 ? "runs" : "ran"} out on ${dayName(row.runs_out)}`,
  ];
  const more = rows.length > MOST_IN_A_CARD ? `, and ${rows.length - MOST_IN_A_CARD} more below` : "";
  return rows.length > 0 && section("what-is-left", "What is left today", bullets(rows.slice(0, MOST_IN_A_CARD).map(line)), quiet(`As of ${data.ends}${more}.`));
}

function whatIsOwed(view) {
  const rows = chargesOf(view);
  if (!rows.length) return false;
  const note = [rows.some((row) => row.is_open) && "Not closed yet, so it may change.", rows.some((row) => row.is_unpriced) && "Some hours have no price yet.", inexactCharges(rows)];
  return section("what-is-owed", "Charges", make("div", { class: "lead" }, make("strong", {}, `${showMoney(total(rows, "amount"))} ${data.currency ?? ""}`)), quiet(["On all clusters.", ...note].filter(Boolean).join(" ")));
}

function summary(view) {
  const cards = view.group ? [whatIsLeft(view), whoUsed(view), whatIsOwed(view)] : [howFull(view), whatWaited(view), whoUsed(view), whatToDo(view)];
  return [howMuch(view), make("div", { class: "answers" }, cards)];
}
