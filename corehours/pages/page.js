// The address holds the whole view, so it can be sent and reloaded. The menus and the figures both follow it.

const byId = (id) => document.getElementById(id);
const clusterNames = distinct([...data.states, ...tables.groups].map((row) => row.cluster)).sort();
const groupNames = distinct([...tables.groups, ...tables.storage].map((row) => row.group)).sort();
const measures = Object.keys(data.measures).filter((name) => name === "core_hours" || total(tables.groups, name));
const periods = Object.values(data.periods).flat();

const choice = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

function addressOf(changes) {
  const choices = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value) choices.set(name, value);
    else choices.delete(name);
  }
  return `#${choices}`;
}

function choose(changes) {
  history.pushState(null, "", addressOf(changes));
  draw();
}

function splitsOf(group) {
  const known = tables.parts.filter((row) => row.name !== "(none)" && (!group || row.group === group));
  const dimensions = [...(group ? [] : Object.keys(data.columns)), ...data.dimensions].filter((name) => known.some((row) => row.dimension === name));
  const users = known.some((row) => row.dimension === "user") ? ["user"] : [];
  return [...(group ? [] : ["group"]), ...users, "cluster", ...dimensions];
}

function currentView() {
  const among = (name, values) => (values.includes(choice(name)) ? choice(name) : null);
  const period = periods.find((each) => each.id === choice("period")) ?? periods.find((each) => each.id === data.opening);
  const [cluster, group] = [among("cluster", clusterNames), data.group ?? among("group", groupNames)];
  const view = {
    ...period,
    cluster,
    clusters: cluster ? [cluster] : clusterNames,
    group,
    measure: among("measure", measures) ?? "core_hours",
    by: among("by", splitsOf(group)) ?? splitsOf(group)[0],
  };
  const shown = { period: view.id, cluster, group, measure: view.measure, by: view.by };
  const missed = Object.keys(shown).filter((name) => choice(name) && choice(name) !== shown[name] && (name !== "by" || !group));
  return { ...view, unknown: missed.map((name) => `This page has no ${name === "by" ? "split by" : name} “${choice(name)}”, so it shows ${name === "period" ? view.name : (shown[name] ?? "all")}.`) };
}

const scopeOf = (view) => [view.group, view.name, view.cluster ?? "all clusters"].filter(Boolean).join(" · ");
const option = (value, label) => make("option", { value }, label);

function drawMenus(view) {
  byId("by").replaceChildren(...splitsOf(view.group).map((name) => option(name, splitName(name))));
  const chosen = { period: view.id, cluster: view.cluster, group: view.group, measure: view.measure, by: view.by };
  for (const [name, value] of Object.entries(chosen)) byId(name).value = value ?? "";
}

function draw() {
  const view = currentView();
  const focused = document.activeElement?.id;
  const scope = scopeOf(view);
  if (!choice("period")) history.replaceState(null, "", addressOf({ period: view.id })); // or it would open on another next month
  document.title = `Research computing usage: ${scope}`;
  byId("scope").replaceChildren(...(view.group && !data.group ? [swatch(colourOf("group", view.group))] : []), scope);
  drawMenus(view);
  const details = view.group ? [budgets, usage, storage, owners, charges, waste, changes] : [fullness, demand, usage, changes, storage, budgets, owners, attention];
  const hasOnlyStorage = !tables.groups.length && tables.storage.length > 0;
  const parts = hasOnlyStorage ? [storage, budgets, view.group ? charges : attention] : [summary, ...details];
  const content = make("div", {}, caveats(view), parts.map((each) => each(view)));
  byId("report").replaceChildren(content);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

byId("period").append(
  ...Object.entries(data.periods).map(([label, own]) => make("optgroup", { label }, own.map((each) => option(each.id, each.name)))),
);
byId("cluster").append(option("", "All clusters"), ...clusterNames.map((name) => option(name, name)));
byId("group").append(option("", "All groups"), ...groupNames.map((name) => option(name, name)));
byId("measure").append(...measures.map((name) => option(name, data.measures[name])));
byId("choices").onchange = (event) => choose({ [event.target.id]: event.target.value });
byId("choices").hidden = false;
byId("plain").hidden = true;

addEventListener("hashchange", () => {
  const wasGroup = byId("group").value;
  draw();
  if (byId("group").value !== wasGroup) byId("group").focus();
});
// After Back or a reload, a browser may put its own memory into the menus.
addEventListener("pageshow", () => setTimeout(() => drawMenus(currentView())));
draw();
