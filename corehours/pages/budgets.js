// Budgets, owners' shares and charges.

const showMoney = orDash((value) => digits(value, 2));
const CHARGE_KINDS = { usage: "Usage", allowance: "Covered", credit: "Credits", extra: "Extras", adjustment: "Adjustments" };
const inMonths = (view, rows = []) => rows.filter((row) => row.month >= view.first && row.month <= view.last);
const chargesOf = (view) => inMonths(view, tables.charges);

const troubled = (budget, text) => make("span", { class: budget.remaining < 0 ? "trouble" : null }, text);

function budgets(view) {
  const all = budgetsOf(view).map((row) => ({ ...row, where: row.cluster ?? "all" }));
  const left = all.filter((row) => !row.has_ended && row.former.includes(view.group));
  const [running, ended] = [false, true].map((hasEnded) => all.filter((row) => row.has_ended === hasEnded && !left.includes(row)));
  const gone = left.length > 0 && quiet(`${view.group} no longer shares ${distinct(left.map((row) => row.name)).join(", ")}.`);
  const columns = [
    { key: "title", label: "Allocation" },
    { key: "where", label: "Cluster" },
    { key: "unitName", label: "Unit" },
    { key: "granted", label: "Granted", show: showAmount },
    { key: "remaining", label: "Left", show: showAmount, cell: (row) => troubled(row, marked(row, "remaining", showAmount)) },
    { key: "share", label: "Used", show: showShare, cell: (row) => [troubled(row, marked(row, "share", showShare)), gauge(row.share ?? 1)] },
    { key: "ends", label: "Ends", show: dayName },
    { key: "runs_out", label: "Runs out", show: orDash(dayName) },
  ];
  const listed = (id, rows) => table(id, columns, rows, { sort: "none", isStacked: true });
  const detail = (budget) => make("div", { class: "pair" }, burnDown(budget), spenders(budget));
  const note = quiet(`As of ${data.ends}, whatever period is chosen.${view.group && running.length ? " Below the dashed line, one is going faster than an even pace." : ""}`);
  const isOpen = ["sort", "all"].some((each) => choice(`${each}-ended`) !== null);
  const folded = ended.length > 0 && make("details", { open: isOpen ? "" : null }, make("summary", {}, `${ended.length} that have ended`), listed("ended", ended));
  return all.length > 0 && section("allocations", "Budgets", note, listed("budgets", running), gone, view.group && running.map(detail), folded);
}

function spenders(budget) {
  const rows = (tables.spenders ?? []).filter((row) => row.place === budget.place).map((row) => ({ ...row, share: ratio(row.drawn, budget.used), marks: { drawn: markOf([row], "drawn"), share: (budget.marks.share || row.marks) && rules.inexactShare } }));
  const columns = [
    { key: "user", label: `Who used ${budget.name}` },
    { key: "drawn", label: budget.unitName, show: showAmount },
    { key: "share", label: "Share of its use", show: showShare },
  ];
  return table(`spenders-${budget.place}`, columns, rows, { sort: "-drawn" });
}

function owners(view) {
  const own = inMonths(view, tables.owners).filter((row) => (!view.cluster || row.cluster === view.cluster) && (!view.group || row.group === view.group));
  const rows = groupBy(own, (row) => JSON.stringify([row.group, row.cluster, row.name, row.unit])).map(([, months]) => {
    const all = sums(months, ["entitled", "used"]);
    const owns = `${showCount(months.at(-1).owned)} ${months[0].unit.replace("gpus", "GPUs")} of ${months[0].cluster}`;
    const marks = { entitled: markOf(months, "entitled_hours"), used: markOf(months, "used_hours"), share: markOf(months, "used_pct") };
    const share = ratioOf("balance", all);
    return { name: months[0].group, owns, ...all, marks, share, balance: verdictOf("balance", share) };
  });
  const columns = [
    { key: "name", label: "Owner" },
    { key: "owns", label: "Owns" },
    { key: "entitled", label: "Hours entitled to", show: showAmount, isOptional: true },
    { key: "used", label: "Hours used", show: showAmount, isOptional: true },
    { key: "share", label: "Used", show: showShare },
    { key: "balance", label: "On balance" },
  ];
  const note = quiet("An owner's hours are counted for the time that the records cover.");
  return rows.length > 0 && section("ownership", "Owners' shares", note, table("owners", columns, rows, { sort: "-share" }));
}

function inexactCharges(rows) {
  return rows.some((row) => row.is_inexact) && "Some of the use that is charged is an estimate or a bound, so the amount may be adjusted.";
}

function charges(view) {
  const byKind = (rows) => Object.fromEntries(Object.keys(CHARGE_KINDS).map((kind) => [kind, total(rows.filter((row) => row.kind === kind), "amount")]));
  const line = (month, rows) => ({ month, ...byKind(rows), amount: total(rows, "amount") });
  const rows = groupBy(chargesOf(view), (row) => row.month).map(([month, own]) => line(month, own));
  const columns = [
    { key: "month", label: "Billed in", cell: (row) => monthName(row.month) },
    ...Object.entries(CHARGE_KINDS).map(([key, label]) => ({ key, label, show: showMoney })),
    { key: "amount", label: `Owed (${data.currency})`, show: showMoney },
  ];
  const covered = groupBy(inMonths(view, tables.covered), (row) => JSON.stringify([row.name, row.unit])).map(([, own]) => ({
    name: own[0].name,
    unitName: data.units[own[0].unit],
    ...sums(own, ["used", "covered", "amount"]),
    marks: { used: markOf(own, "used"), covered: markOf(own, "covered") },
  }));
  const coveredColumns = [
    { key: "name", label: "Covered by" },
    { key: "unitName", label: "Unit" },
    { key: "used", label: "Used", show: showAmount },
    { key: "covered", label: "Covered", show: showAmount },
    { key: "amount", label: data.currency, show: showMoney },
  ];
  const bills = table("charges", columns, rows, { totalRow: line("Total", chargesOf(view)), isStacked: true });
  const note = inexactCharges(chargesOf(view));
  return bills && section("bills", "Charges", bills, note && quiet(note), titled("What was covered, as now known", table("covered", coveredColumns, covered, { isStacked: true })));
}
