// Lays a graph out in rows, in time close to linear. An edge that passes rows by runs through a
// waypoint in each, which all edges from one node share. Edges too long for that stay unrouted.

const BOX = { width: 284, height: 46, gap: 20, row: 72, waypoint: 14 };

// Each box goes below its inputs, and then down to its first user where that shortens the edges.
// Its `chain` is the length of the longest path on each side of it.
function assignRows(boxes) {
  for (const box of boxes) {
    box.row = box.inputs.reduce((row, input) => Math.max(row, input.row + 1), 0);
    box.chain = { above: box.row };
  }
  for (const box of [...boxes].reverse()) {
    box.chain.below = box.users.reduce((length, user) => Math.max(length, user.chain.below + 1), 0);
    if (box.users.length > 0 && box.users.length >= box.inputs.length) {
      box.row = box.users.reduce((row, user) => Math.min(row, user.row - 1), Infinity);
    }
  }
}

const reachOf = (box, limit) =>
  box.users.reduce((most, user) => (user.row - box.row <= limit ? Math.max(most, user.row - box.row) : most), 1);

// The most rows that an edge may span, if there are not to be far more waypoints than boxes.
function longestRoute(boxes) {
  let limit = 256;
  const waypoints = () => boxes.reduce((sum, box) => sum + reachOf(box, limit) - 1, 0);
  while (waypoints() > 5 * boxes.length + 2000) limit >>= 1;
  return limit;
}

function route(boxes) {
  const rows = [];
  const edges = [];
  const limit = longestRoute(boxes);
  const add = (point) => {
    while (rows.length <= point.row) rows.push([]);
    point.place = rows[point.row].push(point) - 1;
  };
  const join = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
  };
  for (const box of boxes) {
    add(box);
    const trunk = [box];
    for (let reach = reachOf(box, limit); trunk.length < reach; ) {
      const point = { row: box.row + trunk.length, width: BOX.waypoint, above: [], below: [] };
      add(point);
      join(trunk.at(-1), point);
      trunk.push(point);
    }
    for (const user of box.users) {
      const isRouted = user.row - box.row <= limit;
      if (isRouted) join(trunk[user.row - box.row - 1], user);
      edges.push({ from: box, to: user, trunk: isRouted ? trunk : null });
    }
  }
  return { rows, edges };
}

const meanOf = (points, field) => points.reduce((sum, point) => sum + point[field], 0) / points.length;

// Sorts a row by where its neighbours on one side are. A point that has none keeps its place.
function untangle(row, side) {
  const free = row.filter((point) => point[side].length > 0);
  const places = free.map((point) => point.place);
  free.forEach((point) => (point.pull = meanOf(point[side], "place")));
  free.sort((left, right) => left.pull - right.pull);
  free.forEach((point, rank) => (row[(point.place = places[rank])] = point));
}

// The neighbours on one side that a point should line up with: those on the longest paths.
function guidesOf(point, side) {
  const boxes = point.node ? point[side].filter((other) => other.node) : [];
  const longest = boxes.reduce((most, box) => Math.max(most, box.chain[side]), 0);
  return boxes.length ? boxes.filter((box) => box.chain[side] >= 0.9 * longest - 1) : point[side];
}

// Moves each point as near its guides as its row allows, by pooling those that would overlap.
// Waypoints give way to boxes, and short paths to long ones, so that the main path stays straight.
function align(row, side) {
  const pools = [];
  let edge = 0;
  for (const point of row) {
    const guides = guidesOf(point, side);
    const standing = point.node ? (1 + point.chain.above) * (1 + point.chain.below) : 1e-3;
    const weight = standing * (guides.length ? 1 : 1e-3);
    const room = point.width + (point.node ? BOX.gap : 0);
    point.packed = edge + room / 2;
    edge += room;
    const pool = { weight, sum: weight * ((guides.length ? meanOf(guides, "x") : point.x) - point.packed), count: 1 };
    while (pools.length && pools.at(-1).sum / pools.at(-1).weight >= pool.sum / pool.weight) {
      const left = pools.pop();
      for (const field of ["weight", "sum", "count"]) pool[field] += left[field];
    }
    pools.push(pool);
  }
  let next = 0;
  for (const { sum, weight, count } of pools) {
    for (const point of row.slice(next, (next += count))) point.x = point.packed + sum / weight;
  }
}

function layOut(nodes) {
  const boxOf = new Map();
  for (const node of nodes.filter(isDrawn)) {
    const inputs = node.inputs.filter(isDrawn).map((input) => boxOf.get(input));
    const box = { node, inputs, users: [], width: BOX.width, above: [], below: [] };
    inputs.forEach((input) => input.users.push(box));
    boxOf.set(node, box);
  }
  const boxes = [...boxOf.values()];
  assignRows(boxes);
  const { rows, edges } = route(boxes);
  const upwards = [...rows].reverse();
  rows.forEach((row, number) => row.forEach((point) => Object.assign(point, { x: 0, y: number * BOX.row })));
  for (const adjust of [untangle, align]) {
    for (let sweep = 0; sweep < 2; sweep++) {
      rows.forEach((row) => adjust(row, "above"));
      upwards.forEach((row) => adjust(row, "below"));
    }
    rows.forEach((row) => adjust(row, "above"));
  }
  const bounds = { left: 0, right: 0, top: -BOX.row / 2, bottom: Math.max(rows.length - 0.5, 0.5) * BOX.row };
  bounds.left = rows.reduce((least, row) => Math.min(least, row[0]?.x ?? least), boxes[0]?.x ?? 0) - BOX.width / 2;
  bounds.right = rows.reduce((most, row) => Math.max(most, row.at(-1)?.x ?? most), boxes[0]?.x ?? 0) + BOX.width / 2;
  return { boxes, boxOf, rows, edges, bounds };
}
