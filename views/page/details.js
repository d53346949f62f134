// The panel about the chosen node.

function nodeLink(node, action, name = node.names[0] ?? node.title, note = node.type) {
  const link = element("button.link", dot(node.kind), element("span.clipped", name), element("span.faint.clipped", note));
  return clickable(link, action);
}

function linkSection(title, nodes, makeLink) {
  const MOST_SHOWN = 40;
  const rest = nodes.length > MOST_SHOWN ? element("p.faint", `and ${nodes.length - MOST_SHOWN} more`) : null;
  return nodes.length ? [element("h2", title), ...nodes.slice(0, MOST_SHOWN).map(makeLink), rest] : [];
}

// The saved ops that a node does, or for one of those, the step that it ended in.
function lineage(node) {
  const { stage } = state;
  if (!saved || stages.length === 1 || !isDrawn(node) || node.kind === "port") return [];
  const link = (to) => (other) =>
    nodeLink(other, () => show({ stage: to, node: other }), headingOf(other).main, other.names[0]);
  if (stage === saved) {
    const last = stages.at(-1);
    return linkSection("Ends up in", [follow(node, saved.graph, last.graph)].filter(Boolean), link(last));
  }
  const homes = counterparts(saved.graph, stage.graph);
  const done = saved.graph.nodes.filter((other) => homes[other.index] === node && isDrawn(other) && other.kind !== "port");
  return linkSection("Paddle ops", done, link(saved));
}

function costOf({ milliseconds, gigaflops, bytes, calls }) {
  const repeats = calls === 1 ? "" : `, in ${calls} calls`;
  const figures = [percent(milliseconds / totalTime), gigaflops && `${gigaflops} GFLOP/s`, bytes && formatBytes(bytes)];
  return element("p.faint", element("span.time", formatTime(milliseconds)),
    ` \u00b7 ${figures.filter(Boolean).join(" \u00b7 ")}${repeats}`);
}

function nodeDetails(node) {
  const { main, aside } = headingOf(node);
  const { step } = node;
  const link = (other) => nodeLink(other, () => show({ node: other }));
  return [
    element("h3", dot(node.kind), main),
    element("p.faint", [node.names[0], node.type, aside].filter(Boolean).join(" \u00b7 ")),
    step?.milliseconds ? costOf(step) : null,
    node.kind === "unsupported" ? element("p.minus", "pdcc does not support this op.") : null,
    ...lineage(node),
    ...(step ? [element("h2", "Emitted C"), ...codeOf(step)] : []),
    element("h2", state.stage === saved ? "As saved" : "IR"),
    highlighted(node.text),
    ...linkSection("Reads", node.inputs, link),
    ...linkSection("Read by", node.users, link),
  ];
}

function stageDetails({ name, graph }) {
  const drawn = graph.nodes.filter((node) => isDrawn(node) && node.kind !== "port");
  const types = new Map();
  for (const node of drawn) {
    if (!types.has(node.title)) types.set(node.title, []);
    types.get(node.title).push(node);
  }
  const isUnsupported = (nodes) => nodes[0].kind === "unsupported";
  const commonest = [...types.values()].sort((left, right) =>
    isUnsupported(right) - isUnsupported(left) || right.length - left.length);
  const ports = graph.nodes.filter((node) => node.kind === "port" && node.names.length);
  const link = (node) => nodeLink(node, () => show({ node }));
  return [
    element("h3", name === "saved" ? "As saved" : `After ${name}`),
    element("p.faint", `${counted(drawn.length, "op")}. Click one to see it here.`),
    ...linkSection("Inputs", ports.filter((node) => !node.inputs.length), link),
    ...linkSection("Outputs", ports.filter((node) => node.inputs.length), link),
    ...linkSection("Ops", commonest, (nodes) =>
      nodeLink(nodes[0], () => search.open(nodes[0].title), nodes[0].title, nodes.length)),
  ];
}

function showDetails() {
  const panel = byId("details");
  panel.replaceChildren(...(state.node ? nodeDetails(state.node) : stageDetails(state.stage)).filter(Boolean));
  panel.scrollTop = 0;
}
