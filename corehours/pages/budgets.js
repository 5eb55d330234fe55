// Budgets, owners' shares and charges.

const showMoney = orDash((value) => digits(value, 2));
const CHARGE_KINDS = { usage: "Usage", allowance: "Covered", credit: "Credits", extra: "Extras", adjustment: "Adjustments" };
const inMonths = (view, rows = []) => rows.filter((row) => row.month >= view.first && row.month <= view.last);
const chargesOf = (view) => inMonths(view, tables.charges);

function budgets(view) {
  const rows = budgetsOf(view).map((row) => ({ ...row, title: data.group === row.group ? row.name : `${row.group}: ${row.name}` }));
  const troubled = (row, text) => make("span", { class: row.left < 0 ? "trouble" : null }, text);
  const columns = [
    { key: "title", label: "Allocation" },
    { key: "unitName", label: "Unit", isOptional: true },
    { key: "granted", label: "Granted", show: showAmount, isOptional: true },
    { key: "left", label: "Left", show: showAmount, cell: (row) => troubled(row, showAmount(row.left)), isOptional: !data.group },
    { key: "share", label: "Used", show: showShare, cell: (row) => [troubled(row, showShare(row.share)), gauge(row.share ?? 1)] },
    { key: "ends", label: "Ends", show: dayName, isOptional: true },
    { key: "runs_out", label: "Runs out", show: orDash(dayName) },
  ];
  const charts = view.group && make("div", { class: "pair" }, rows.slice(-4).map(burnDown));
  const note = quiet(`As of ${data.ends}.${charts ? " Below the dashed line, it is going faster than an even pace." : ""}`);
  return rows.length > 0 && section("allocations", "Budgets", note, table("budgets", columns, rows, { sort: "runs_out" }), charts);
}

function owners(view) {
  const own = inMonths(view, tables.owners).filter((row) => (!view.cluster || row.cluster === view.cluster) && (!view.group || row.group === view.group));
  const rows = groupBy(own, (row) => JSON.stringify([row.group, row.cluster, row.name, row.unit])).map(([, months]) => {
    const all = sums(months, ["entitled", "used"]);
    const owns = `${showCount(months.at(-1).owned)} ${months[0].unit.replace("gpus", "GPUs")} of ${months[0].cluster}`;
    return { name: months[0].group, owns, ...all, mark: markOf(months), share: ratio(all.used, all.entitled), balance: all.used > all.entitled ? "borrows" : "lends" };
  });
  const columns = [
    { key: "name", label: "Owner" },
    { key: "owns", label: "Owns" },
    { key: "entitled", label: "Hours entitled to", show: showAmount, cell: marked("entitled", showAmount), isOptional: true },
    { key: "used", label: "Hours used", show: showAmount, isOptional: true },
    { key: "share", label: "Used", show: showShare },
    { key: "balance", label: "So it" },
  ];
  return rows.length > 0 && section("ownership", "Owners' shares", table("owners", columns, rows, { sort: "-share" }));
}

function charges(view) {
  const byKind = (rows) => Object.fromEntries(Object.keys(CHARGE_KINDS).map((kind) => [kind, total(rows.filter((row) => row.kind === kind), "amount")]));
  const line = (month, rows) => ({ month, ...byKind(rows), amount: total(rows, "amount") });
  const rows = groupBy(chargesOf(view), (row) => row.month).map(([month, own]) => line(month, own));
  const columns = [
    { key: "month", label: "Billed in", cell: (row) => monthName(row.month) },
    ...Object.entries(CHARGE_KINDS).map(([key, label]) => ({ key, label, show: showMoney, isOptional: !["usage", "allowance"].includes(key) })),
    { key: "amount", label: `Owed (${data.currency})`, show: showMoney },
  ];
  const covered = groupBy(inMonths(view, tables.covered), (row) => JSON.stringify([row.name, row.unit])).map(([, own]) => ({
    name: own[0].name,
    unitName: data.units[own[0].unit],
    ...sums(own, ["used", "covered", "amount"]),
  }));
  const coveredColumns = [
    { key: "name", label: "Covered by" },
    { key: "unitName", label: "Unit", isOptional: true },
    { key: "used", label: "Used", show: showAmount },
    { key: "covered", label: "Covered", show: showAmount },
    { key: "amount", label: data.currency, show: showMoney },
  ];
  const bills = table("charges", columns, rows, { totalRow: line("Total", chargesOf(view)) });
  return bills && section("bills", "Charges", bills, titled("What was covered", table("covered", coveredColumns, covered)));
}
