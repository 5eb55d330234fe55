// Charts are plain elements that stretch, so they fit any width and any paper without being drawn again.

const COLOURS = ["#1f5c99", "#e08a2e", "#3a9278", "#b8475a", "#7a68b0", "#6fb1d8", "#a6873c", "#d68fb5", "#5d8a32", "#8a5a44"];
const OTHER_COLOUR = "#b9c2cc";
const MOST_SERIES = 8;
const PARTS = {
  used: ["Used", "#1f5c99"],
  reserved: ["Reserved, not used", "#e0b23c"],
  down: ["Down", "#b8475a"],
  idle: ["Idle", "#dde4ec"],
};

// A name keeps its colour in every view, since it comes from its rank over all time.
const ranks = new Map();
function colourOf(by, name) {
  if (!ranks.has(by)) {
    const ever = { first: allMonths[0], last: allMonths.at(-1), clusters: clusterNames, by, measure: "core_hours" };
    const ranked = split(ever).filter((row) => !row.name.startsWith("(")).sort((a, b) => b.core_hours - a.core_hours);
    ranks.set(by, new Map(ranked.map((row, rank) => [row.name, rank])));
  }
  const rank = ranks.get(by).get(name);
  if (rank === undefined) return name === "(other)" ? OTHER_COLOUR : "#7f8b98";
  return COLOURS[rank] ?? `hsl(${Math.round(rank * 137.5) % 360} 45% ${38 + (rank % 3) * 12}%)`;
}

const legend = (entries, note) =>
  make("div", { class: "legend" }, entries.map(([name, colour]) => make("span", {}, swatch(colour), name)), note && make("span", { class: "quiet" }, note));

// A short period is shown after the months that led up to it.
function monthsChart(view) {
  const last = monthsOf(view).at(-1);
  const months = allMonths.filter((month) => month <= last && (month >= view.first || month >= shift(last, -11)));
  const leaders = split({ ...view, first: months[0], last })
    .filter((row) => row[view.measure] > 0 && row.name !== "(other)")
    .sort((a, b) => b[view.measure] - a[view.measure])
    .slice(0, MOST_SERIES)
    .map((row) => row.name);
  const columns = months.map((month) => {
    const own = { ...view, first: month, last: month };
    const parts = groupBy(split(own), (row) => (leaders.includes(row.name) ? row.name : "(other)"));
    const amounts = new Map(parts.map(([name, rows]) => [name, total(rows, view.measure) ?? 0]));
    return { month, amounts, sum: [...amounts.values()].reduce((a, b) => a + b, 0), isPartial: lacksHours(own), isKnown: total(within(own, tables.groups), view.measure) !== null };
  });
  const names = [...leaders, ...(columns.some((column) => column.amounts.get("(other)")) ? ["(other)"] : [])];
  const peak = Math.max(...columns.map((column) => column.sum)) || 1;
  const every = Math.ceil(months.length / 12);
  const bars = columns.map(({ month, amounts, sum, isPartial, isKnown }, place) => {
    const blocks = names.filter((name) => amounts.get(name)).map((name) =>
      make("div", {
        style: `height: ${(100 * amounts.get(name)) / sum}%; background-color: ${colourOf(view.by, name)}`,
        title: `${name}, ${monthName(month)}: ${showAmount(amounts.get(name))}`,
      }),
    );
    const stack = make("div", { class: isPartial ? "stack partial" : "stack", style: `height: ${(80 * sum) / peak}%` }, blocks);
    const [name, year] = shortName(month).split(" ");
    const label = (months.length - 1 - place) % every ? [] : [name + (isPartial ? "*" : ""), make("br", {}), every > 1 || !place || name === "Jan" ? year : "\u00a0"];
    return make(
      "div",
      { class: month >= view.first && months[0] < view.first ? "chosen" : null },
      make("div", { class: "slot" }, every === 1 && make("span", {}, isKnown ? showShort(sum) : "–"), stack),
      make("div", { class: "tick" }, label),
    );
  });
  return [
    every > 1 && quiet(`The highest month has ${showAmount(peak)}.`),
    make("div", { id: "months-chart", class: every > 1 ? "many" : null, role: "img", "aria-label": `${data.measures[view.measure]} by month` }, bars),
    legend(names.map((name) => [name, colourOf(view.by, name)]), columns.some((column) => column.isPartial) && "* Hatched months are incomplete."),
  ];
}

// Every cluster has the same days, so that one whose records end early shows it.
function daysChart(view, cluster) {
  const shown = tables.days.filter((row) => row.day.slice(0, 7) >= view.first && row.day.slice(0, 7) <= view.last);
  const days = distinct(shown.map((row) => row.day));
  const own = new Map(shown.filter((row) => row.cluster === cluster).map((row) => [row.day, row]));
  const floors = days.map(() => 0);
  const paths = Object.entries(PARTS).map(([part, [, colour]]) => {
    const boxes = days.map((day, place) => {
      const [floor, height] = [floors[place], own.get(day)?.[part] ?? 0];
      floors[place] += height;
      return height ? `M${place} ${-floor}v${-height}h${days.length > 62 ? 1 : 0.88}v${height}z` : "";
    });
    return make("path", { d: boxes.join(""), fill: colour, class: part });
  });
  const peak = Math.max(1, ...floors);
  const box = { viewBox: `0 ${-peak} ${days.length} ${peak}`, preserveAspectRatio: "none" };
  return make(
    "div",
    { class: "days" },
    make("svg", { ...box, role: "img", "aria-label": `${cluster}, day by day` }, paths),
    make("div", { class: "quiet" }, make("span", {}, days[0]), make("span", {}, days.at(-1))),
  );
}

function burnDown(budget) {
  const points = budget.history.map(([day, used]) => `${(100 * day) / budget.days},${Math.min(100 * (ratio(used, budget.granted) ?? 1), 100)}`);
  return make(
    "svg",
    { class: "burn", viewBox: "0 -4 100 108", preserveAspectRatio: "none", role: "img", "aria-label": "Burn-down" },
    make("line", { x1: 0, y1: 0, x2: 100, y2: 100 }),
    make("polyline", { points: `0,0 ${points.join(" ")}` }),
  );
}
