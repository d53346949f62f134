// What is on show, and the bars that change it. The address keeps it too, for links and reloads.

const views = new Map(
  Object.entries({ graph: graphView, changes: changesView, code: codeView, memory: memoryView, profile: profileView })
    .filter(([, view]) => scheduled || !view.needsSchedule),
);
const state = { stage: stages.at(-1), view: "graph", node: null };

// Takes any of the state's fields. The chosen node is followed into another stage.
function show(wanted) {
  let { stage = state.stage, view = state.view, node } = wanted;
  if (views.get(view).needsSchedule && stage !== scheduled) {
    if (wanted.view) stage = scheduled;
    else view = "graph";
  }
  if (node === undefined) node = state.node && (follow(state.node, state.stage.graph, stage.graph) ?? null);
  Object.assign(state, { stage, view, node });
  stages.forEach((other) => other.button.setAttribute("aria-current", other === stage));
  for (const [name, other] of views) {
    other.tab.setAttribute("aria-selected", name === view);
    byId(name).hidden = name !== view;
  }
  document.body.classList.toggle("wide", Boolean(views.get(view).isWide));
  showDetails();
  views.get(view).show();
  const address = new URLSearchParams({ stage: stage.name, view, ...(node?.names.length ? { find: node.names[0] } : {}) });
  history.replaceState(null, "", `#${address}`);
}

function showAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  show({
    stage: stages.find((stage) => stage.name === address.get("stage")) ?? stages.at(-1),
    view: views.has(address.get("view")) ? address.get("view") : "graph",
    node: null,
  });
  if (address.get("find")) show({ node: search.find(address.get("find"))[0]?.node ?? null });
}

function stageButton(stage) {
  const { added, removed } = changesOf(stage);
  const isIdle = stage.before && added.size + removed === 0;
  const counts = !stage.before
    ? [element("small.faint", counted(stage.graph.nodes.filter((node) => isDrawn(node) && node.kind !== "port").length, "op"))]
    : [added.size ? element("small.plus", `+${added.size}`) : null, removed ? element("small.minus", `\u2212${removed}`) : null];
  return clickable(element(isIdle ? "button.idle" : "button", element("span", stage.name), counts), () => show({ stage }));
}

function start() {
  document.title = `${data.title} \u2013 pdcc`;
  byId("title").textContent = byId("title").title = data.title;
  byId("problem").textContent = `This model does not compile as it is: ${data.problem}`;
  byId("problem").hidden = !data.problem;
  for (const [name, value, note] of data.facts) {
    byId("facts").append(Object.assign(element("div", element("dt", name), element("dd", value)), { title: note }));
  }
  for (const stage of stages) {
    if (stage.before && !stage.before.before) byId("stages").append(element("h2", "Passes"));
    byId("stages").append((stage.button = stageButton(stage)));
  }
  for (const [name, view] of views) {
    view.tab = clickable(element("button", view.title), () => show({ view: name }));
    view.tab.setAttribute("role", "tab");
    byId("tabs").append(view.tab);
    view.start?.();
  }
  search.start();
  showAddress();
  const repaint = () => views.get(state.view).repaint?.();
  addEventListener("resize", repaint);
  addEventListener("hashchange", showAddress);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
}

start();
