// Charts are plain elements that stretch, so they fit any width and any paper without being drawn again.

// Groups have cool colours. Green, amber and red are kept for a rise, a fall and trouble.
const COLOURS = ["#17406d", "#3f88c5", "#9ccbe8", "#6a55a3", "#b7a6dc", "#167f8f", "#7fcfcf", "#4d5fc1"];
const OTHER_COLOUR = "#c3cad3";
const MOST_SERIES = 8;
const PARTS = {
  used: ["Used", "#2a6aa8"],
  reserved: ["Reserved, not used", "#b7a6dc"],
  down: ["Down", "#c2383f"],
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
  return COLOURS[rank] ?? `hsl(${185 + (Math.round(rank * 37.5) % 100)} 40% ${38 + (rank % 3) * 12}%)`;
}

const legend = (entries, note) =>
  make("div", { class: "legend" }, entries.map(([name, colour]) => make("span", {}, swatch(colour), name)), note && make("span", { class: "quiet" }, note));

// The round figure at which an axis with two steps ends.
function axisTop(peak) {
  const power = 10 ** Math.floor(Math.log10(peak || 1));
  return [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((each) => each * power).find((each) => each >= peak);
}

function plot({ title, top, body, ticks, id = null, show = showShort }) {
  const axis = make("div", { class: "axis" }, [1, 0.5, 0].map((part) => make("span", {}, show(top * part))));
  const area = make("div", { class: "area", role: "img", "aria-label": title }, body);
  return make("figure", { class: "plot", id }, make("figcaption", {}, title), axis, area, make("div", { class: "ticks" }, ticks));
}

// Each row has a `name`, a `share` of the full width, its `text`, and perhaps a `colour`.
function bars(title, rows) {
  const bar = (row) => [
    make("span", { class: "name" }, row.name),
    row.share === null ? make("span", { class: "unknown" }, row.text) : [gauge(row.share, row.colour), make("span", { class: "number" }, row.text)],
  ];
  const scale = make("span", { class: "scale" }, ["0", "50", "100%"].map((tick) => make("span", {}, tick)));
  return make("figure", { class: "bars" }, make("figcaption", {}, title), rows.flatMap(bar).flat(), rows.some((row) => row.share !== null) && scale);
}

const gauge = (share, colour) =>
  make("span", { class: "gauge" }, make("i", { style: `width: ${Math.min(100 * share, 100)}%; background: ${share > 1.0001 ? "var(--trouble)" : (colour ?? "var(--accent)")}` }));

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
    return { month, amounts, sum: [...amounts.values()].reduce((a, b) => a + b, 0), isPartial: isIncomplete(own), isKnown: total(within(own, tables.groups), view.measure) !== null };
  });
  const names = [...leaders, ...(columns.some((column) => column.amounts.get("(other)")) ? ["(other)"] : [])];
  const top = axisTop(Math.max(...columns.map((column) => column.sum)));
  const every = Math.ceil(months.length / 12);
  const isChosen = (month) => month >= view.first && months[0] < view.first;
  const stacks = columns.map(({ month, amounts, sum, isPartial, isKnown }) => {
    const blocks = names.filter((name) => amounts.get(name)).map((name) =>
      make("div", {
        style: `height: ${(100 * amounts.get(name)) / sum}%; background-color: ${colourOf(view.by, name)}`,
        title: `${name}, ${monthName(month)}: ${showAmount(amounts.get(name))}`,
      }),
    );
    const stack = make("div", { class: isPartial ? "stack partial" : "stack", style: `height: ${(100 * sum) / top}%` }, blocks);
    return make("div", { class: isChosen(month) ? "slot chosen" : "slot" }, isKnown ? stack : "–");
  });
  const ticks = columns.map(({ month, isPartial }, place) => {
    const [name, year] = shortName(month).split(" ");
    const label = [name + (isPartial ? "*" : ""), make("br", {}), every > 1 || !place || name === "Jan" ? year : "\u00a0"];
    return make("span", { class: ["month", isChosen(month) && "chosen", (months.length - 1 - place) % (2 * every) && months.length > 6 && "minor"].filter(Boolean).join(" ") }, (months.length - 1 - place) % every ? [] : label);
  });
  if (!columns.some((column) => column.sum)) return [];
  return [
    plot({ id: "months-chart", title: `${data.measures[view.measure]} each month, by ${splitName(view.by, true)}`, top, body: stacks, ticks }),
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
  const top = axisTop(Math.max(...floors));
  const body = make("svg", { viewBox: `0 ${-top} ${days.length} ${top}`, preserveAspectRatio: "none", class: "days" }, paths);
  const ticks = [days[0], days[days.length >> 1], days.at(-1)].map((day) => make("span", {}, dayName(day)));
  return plot({ title: `Core-hours each day on ${cluster}`, top, body, ticks });
}

function burnDown(budget) {
  const points = budget.history.map(([day, used]) => `${(100 * day) / budget.days},${Math.min(100 * (ratio(used, budget.granted) ?? 1), 100)}`);
  const body = make(
    "svg",
    { class: budget.remaining < 0 ? "burn overdrawn" : "burn", viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    make("line", { x1: 0, y1: 0, x2: 100, y2: 100 }),
    make("polyline", { points: `0,0 ${points.join(" ")}` }),
  );
  const ticks = [budget.starts, budget.ends].map((day) => make("span", {}, dayName(day)));
  return plot({ title: `${budget.name}: ${budget.unitName} left`, top: budget.granted, body, ticks });
}
