// The model, from the JSON that page.c writes. There each string is a number in `strings`, and
//
//   a stage is  [name, nodes], with null for nodes that are those of the stage before;
//   a node      [kind, depth, title, origin, type, text, [names], inputs...];
//   a step      [node, label, C, [functions], milliseconds, GFLOP/s, bytes, calls],
//               where the last four come from a profile;
//   a buffer    [first step, last step, offset, bytes].

const data = JSON.parse(byId("model").textContent);
const string = (number) => data.strings[number];

// From the lightest work to the heaviest.
const WORK = ["view", "movement", "elementwise", "reduction", "dense"];

const isDrawn = (node) => node.kind !== "constant" && node.kind !== "check";

function decodeNodes(rows) {
  const nodes = [];
  for (const [kind, depth, title, origin, type, text, names, ...inputs] of rows) {
    const node = {
      index: nodes.length,
      kind: data.kinds[kind],
      depth,
      title: string(title),
      origin: string(origin),
      type: string(type),
      text: string(text),
      names: names.map(string),
      inputs: inputs.map((input) => nodes[input]),
      users: [],
    };
    node.inputs.forEach((input) => input.users.push(node));
    nodes.push(node);
  }
  return nodes;
}

// Of several nodes that bear a name, the one that does the most work answers to it.
function indexNames(nodes) {
  const byName = new Map();
  for (const node of nodes) {
    for (const name of node.names) {
      const known = byName.get(name);
      if (!known || WORK.indexOf(node.kind) > WORK.indexOf(known.kind)) byName.set(name, node);
    }
  }
  return byName;
}

// Stages that a pass left alike share one graph.
const stages = [];
for (const [name, rows] of data.stages) {
  const last = stages.at(-1);
  const nodes = rows && decodeNodes(rows);
  stages.push({
    name: string(name),
    graph: rows ? { nodes, byName: indexNames(nodes) } : last.graph,
    before: last && last.name !== "saved" ? last : null,
  });
}
const saved = stages.find((stage) => stage.name === "saved");
const scheduled = data.steps ? stages.at(-1) : null;

const steps = (data.steps ?? []).map(([node, label, code, functions, ...profile], number) => {
  const [milliseconds = 0, gigaflops, bytes, calls] = profile;
  const step = { number, label: string(label), code: string(code), milliseconds, gigaflops, bytes, calls };
  step.functions = functions.map(string);
  step.node = scheduled.graph.nodes[node];
  step.node.step ??= step;
  return step;
});
const totalTime = steps.reduce((sum, step) => sum + step.milliseconds, 0);
const longestTime = steps.reduce((most, step) => Math.max(most, step.milliseconds), 0);

// A saved op takes the colour of the heaviest work that ops of its type became.
if (saved && stages.length > 1) {
  const kinds = new Map();
  for (const { origin, kind } of stages[1].graph.nodes) {
    if (WORK.indexOf(kind) > WORK.indexOf(kinds.get(origin))) kinds.set(origin, kind);
  }
  for (const node of saved.graph.nodes) {
    if (node.kind === "saved") node.kind = kinds.get(node.origin) ?? "view";
  }
}

// What a node is called: a loop or a kernel by the Paddle ops that it does.
function headingOf(node) {
  const isScheduled = node.title === "loop" || / = call /.test(node.text);
  return isScheduled && node.origin
    ? { main: node.origin, aside: node.title }
    : { main: node.title, aside: node.origin === node.title ? "" : node.origin };
}

// For each node of `from`, the node of `to` that has its result, or else the first later result
// that depends on it: that is the one it was fused into.
function counterparts(from, to) {
  from.counterparts ??= new Map();
  if (!from.counterparts.has(to)) {
    const found = new Array(from.nodes.length);
    for (const node of [...from.nodes].reverse()) {
      let same = to.byName.get(node.names[0]);
      while (same?.kind === "view" && node.kind !== "view" && same.inputs.length) same = same.inputs[0];
      found[node.index] = same ?? node.users.map((user) => found[user.index]).find(Boolean);
    }
    from.counterparts.set(to, found);
  }
  return from.counterparts.get(to);
}

const follow = (node, from, to) => (from === to ? node : counterparts(from, to)[node.index]);

// The positions of a longest rising run within `values`.
function longestRise(values) {
  const ends = [];
  const previous = [];
  values.forEach((value, position) => {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (values[ends[middle]] < value) low = middle + 1;
      else high = middle;
    }
    previous[position] = ends[low - 1];
    ends[low] = position;
  });
  const run = [];
  for (let at = ends.at(-1); at !== undefined; at = previous[at]) run.push(at);
  return run.reverse();
}

// Pairs the ops that have the same text and the same order in both lists.
function commonOps(before, after) {
  const places = new Map();
  for (const node of [...before].reverse()) {
    if (!places.has(node.text)) places.set(node.text, []);
    places.get(node.text).push(node.index);
  }
  const pairs = after
    .map((node) => [places.get(node.text)?.pop(), node.index])
    .filter(([old]) => old !== undefined);
  return longestRise(pairs.map(([old]) => old)).map((position) => pairs[position]);
}

// The stage's ops among those that its pass removed, each "same", "added" or "removed".
function changesOf(stage) {
  if (stage.changes) return stage.changes;
  const after = stage.graph.nodes;
  const before = (stage.before ?? stage).graph.nodes;
  const changes = (stage.changes = { lines: [], added: new Set(), removed: 0 });
  const common = before === after ? after.map(({ index }) => [index, index]) : commonOps(before, after);
  let [old, fresh] = [0, 0];
  for (const [oldEnd, freshEnd] of [...common, [before.length, after.length]]) {
    for (; old < oldEnd; old++, changes.removed++) {
      changes.lines.push({ change: "removed", node: before[old] });
    }
    for (; fresh < freshEnd; fresh++) {
      changes.lines.push({ change: "added", node: after[fresh] });
      changes.added.add(after[fresh]);
    }
    if (fresh < after.length) changes.lines.push({ change: "same", node: after[fresh] });
    [old, fresh] = [old + 1, fresh + 1];
  }
  return changes;
}
