// Paints a laid-out graph. A camera has the point at the middle of the canvas, and a scale.

const LEGIBLE_SCALE = 0.42;

function traceHop(pen, upper, lower) {
  const [top, bottom] = [upper.y + BOX.height / 2, lower.y - BOX.height / 2];
  const inset = (box, other) => (box.node ? clamp((other.x - box.x) / 3, -box.width / 3, box.width / 3) : 0);
  const [start, end] = [upper.x + inset(upper, lower), lower.x + inset(lower, upper)];
  const middle = (top + bottom) / 2;
  pen.moveTo(start, top);
  pen.bezierCurveTo(start, middle, end, middle, end, bottom);
  if (lower.node) {
    pen.moveTo(end - 3.5, bottom - 5);
    pen.lineTo(end, bottom);
    pen.lineTo(end + 3.5, bottom - 5);
  } else {
    pen.lineTo(end, bottom + BOX.height);
  }
}

function traceEdge(pen, { from, to, trunk }) {
  const points = trunk ? [...trunk.slice(0, to.row - from.row), to] : [from, to];
  points.slice(1).forEach((point, index) => traceHop(pen, points[index], point));
}

// An unrouted edge shows as a stub at each end, until one of them is chosen.
function traceStubs(pen, { from, to }) {
  for (const [box, side] of [[from, 1], [to, -1]]) {
    const [x, y] = [box.x + BOX.width / 2 - 14, box.y + (side * BOX.height) / 2];
    pen.moveTo(x, y);
    pen.lineTo(x, y + side * 7);
    pen.arc(x, y + side * 9, 2, -side * (Math.PI / 2), 2.5 * Math.PI);
  }
}

function fitText(pen, text, room) {
  text = text.slice(0, 120);
  const width = pen.measureText(text).width;
  if (width <= room) return text;
  let length = Math.floor((text.length * room) / width);
  while (length > 0 && pen.measureText(`${text.slice(0, length)}\u2026`).width > room) length--;
  return length > 0 ? `${text.slice(0, length)}\u2026` : "";
}

// Two texts on one line, at its two ends. The second gets what the first leaves.
function paintPair(pen, box, y, [main, mainFont, mainInk], [aside, asideFont, asideInk], reserved) {
  const room = BOX.width - 24;
  Object.assign(pen, { font: asideFont });
  const kept = aside ? Math.min(pen.measureText(aside).width + 8, reserved) : 0;
  Object.assign(pen, { font: mainFont, fillStyle: mainInk, textAlign: "left" });
  main = fitText(pen, main, room - kept);
  pen.fillText(main, box.x - room / 2 + 2, y);
  const left = room - pen.measureText(main).width - 7;
  Object.assign(pen, { font: asideFont, fillStyle: asideInk, textAlign: "right" });
  pen.fillText(left > 30 || kept > 0 ? fitText(pen, aside, left) : "", box.x + room / 2 + 2, y);
}

const shortened = (ops) => ops.replace(/pd_op\.|elementwise_/g, "");

function paintLabels(pen, theme, box) {
  const { node } = box;
  const { main, aside } = headingOf(node);
  const small = `10px ${theme("sans")}`;
  const time = node.step?.milliseconds;
  paintPair(pen, box, box.y - 4, [shortened(main), `600 11.5px ${theme("sans")}`, theme("ink")],
    time ? [formatTime(time), small, theme("heat")] : [shortened(aside), small, theme("faint")], time ? 70 : 0);
  paintPair(pen, box, box.y + 13, [node.names[0] ?? "", small, theme("faint")],
    [node.type, small, theme("faint")], 120);
}

function paintBox(pen, theme, box, { isChosen, isNew, isLegible }) {
  const { node } = box;
  const frame = [box.x - BOX.width / 2, box.y - BOX.height / 2, BOX.width, BOX.height];
  const colour = theme(node.kind);
  if (!isLegible) {
    pen.fillStyle = isChosen ? theme("heat") : colour;
    pen.fillRect(...frame);
    return;
  }
  pen.beginPath();
  pen.roundRect(...frame, node.kind === "port" ? 18 : 7);
  pen.fillStyle = theme("panel");
  pen.fill();
  pen.save();
  pen.clip();
  pen.fillStyle = colour;
  if (node.kind !== "port") pen.fillRect(frame[0], frame[1], 5, BOX.height);
  pen.globalAlpha = 0.09;
  pen.fillRect(...frame);
  if (node.step?.milliseconds) {
    Object.assign(pen, { globalAlpha: 1, fillStyle: theme("heat") });
    pen.fillRect(frame[0] + 5, box.y + BOX.height / 2 - 3.5, (BOX.width * node.step.milliseconds) / longestTime, 4);
  }
  pen.restore();
  Object.assign(pen, { strokeStyle: isChosen ? theme("accent") : colour, lineWidth: isChosen ? 2.5 : 1 });
  pen.globalAlpha = isChosen ? 1 : 0.5;
  pen.stroke();
  pen.globalAlpha = 1;
  if (isNew) {
    pen.beginPath();
    pen.arc(frame[0] + BOX.width - 2, frame[1] + 2, 4.5, 0, 2 * Math.PI);
    pen.fillStyle = theme("added-ink");
    pen.fill();
  }
  paintLabels(pen, theme, box);
}

function paintGraph(canvas, layout, camera, chosen, added) {
  const { pen, width, height } = prepareCanvas(canvas);
  const theme = readTheme();
  const reach = { x: width / 2 / camera.scale + BOX.width, y: height / 2 / camera.scale + BOX.row };
  const rowAt = (y) => Math.max(Math.round(y / BOX.row), 0);
  const points = layout.rows.slice(rowAt(camera.y - reach.y), rowAt(camera.y + reach.y) + 1).flat();
  const boxes = points.filter((point) => point.node && Math.abs(point.x - camera.x) < reach.x);
  pen.translate(width / 2, height / 2);
  pen.scale(camera.scale, camera.scale);
  pen.translate(-camera.x, -camera.y);

  pen.fillStyle = theme("control");
  for (const box of boxes.filter(({ node }) => node.depth > 0)) {
    pen.globalAlpha = Math.min(0.08 * box.node.depth, 0.3);
    pen.fillRect(box.x - (BOX.width + BOX.gap) / 2, box.y - BOX.row / 2, BOX.width + BOX.gap, BOX.row);
  }
  Object.assign(pen, { globalAlpha: 1, strokeStyle: theme("edge"), lineWidth: Math.max(1.2, 0.5 / camera.scale) });
  if (camera.scale > 0.03) {
    pen.beginPath();
    points.forEach((point) => point.below.forEach((lower) => traceHop(pen, point, lower)));
    const isNear = (box) => Math.abs(box.y - camera.y) < reach.y;
    layout.edges.filter((edge) => !edge.trunk && (isNear(edge.from) || isNear(edge.to))).forEach((edge) => traceStubs(pen, edge));
    pen.stroke();
  }
  Object.assign(pen, { strokeStyle: theme("accent"), lineWidth: Math.max(2, 1 / camera.scale) });
  pen.beginPath();
  layout.edges.filter(({ from, to }) => from.node === chosen || to.node === chosen).forEach((edge) => traceEdge(pen, edge));
  pen.stroke();

  const isLegible = camera.scale >= LEGIBLE_SCALE;
  for (const box of boxes) {
    paintBox(pen, theme, box, { isChosen: box.node === chosen, isNew: added.has(box.node), isLegible });
  }
}

// The whole graph, squeezed into a strip. With a profile, each step's time is a bar across it.
function pictureOverview({ boxes, bounds }, width, height) {
  const { pen } = prepareCanvas(element("canvas"), width, height);
  const theme = readTheme();
  const across = (width - 16) / Math.max(bounds.right - bounds.left, 3 * BOX.width);
  const down = height / (bounds.bottom - bounds.top);
  const thickness = clamp(BOX.height * down, 1, 8);
  for (const { node, x, y } of boxes) {
    const top = (y - bounds.top) * down - thickness / 2;
    const left = width / 2 + (x - BOX.width / 2 - (bounds.left + bounds.right) / 2) * across;
    pen.fillStyle = theme(node.kind);
    pen.fillRect(left, top, Math.max(BOX.width * across, 1.5), thickness);
    if (node.step?.milliseconds) {
      pen.fillStyle = theme("heat");
      pen.fillRect(width, top, (-width / 3) * (node.step.milliseconds / longestTime), thickness);
    }
  }
  return pen.canvas;
}
