// The graph's tab: moving the camera, and choosing nodes with the pointer and the keys.

const graphView = {
  title: "Graph",
  camera: { x: 0, y: 0, scale: 1 },
  canvas: byId("drawing"),
  overview: byId("overview"),

  show() {
    const { graph } = state.stage;
    const layout = (graph.layout ??= layOut(graph.nodes));
    const box = layout.boxOf.get(state.node) ?? layout.boxOf.get(state.node?.users.find(isDrawn));
    const { camera } = this;
    if (layout !== this.layout) {
      this.layout = layout;
      this.picture = null;
      const { left, right } = layout.bounds;
      const fitsAcross = (right - left) * camera.scale < this.canvas.clientWidth;
      camera.x = fitsAcross ? (left + right) / 2 : (box ?? layout.boxes[0]).x;
      camera.y = box?.y ?? 0;
    }
    if (box && !this.isInSight(box)) {
      Object.assign(camera, { x: box.x, y: box.y, scale: camera.scale < LEGIBLE_SCALE ? 1 : camera.scale });
    }
    this.showLegend();
    this.paint();
  },

  isInSight(box) {
    const { camera, canvas } = this;
    return (
      camera.scale >= LEGIBLE_SCALE &&
      (Math.abs(box.x - camera.x) + BOX.width / 2) * camera.scale < canvas.clientWidth / 2 &&
      (Math.abs(box.y - camera.y) + BOX.height / 2) * camera.scale < canvas.clientHeight / 2
    );
  },

  // What the pass added is marked, except by the last, which touches everything.
  added() {
    const { added } = changesOf(state.stage);
    return state.stage === scheduled ? new Set() : added;
  },

  showLegend() {
    const present = new Set(this.layout.boxes.map((box) => box.node.kind));
    const entries = data.kinds.filter((kind) => present.has(kind) && kind !== "port").map((kind) => [kind, kind]);
    if (this.added().size > 0) entries.push(["added-ink", `changed by ${state.stage.name}`]);
    if (state.stage === scheduled && totalTime > 0) entries.push(["heat", "time"]);
    byId("legend").replaceChildren(...entries.map(([colour, text]) => element("li", dot(colour), text)));
    byId("legend").hidden = entries.length === 0;
  },

  paint() {
    const { camera, overview } = this;
    const { bounds } = this.layout;
    const within = (middle, pixels, least, most) => {
      const half = Math.min(pixels / camera.scale, most - least) / 2;
      return clamp(middle, least + half, most - half);
    };
    camera.x = within(camera.x, this.canvas.clientWidth / 2, bounds.left, bounds.right);
    camera.y = within(camera.y, this.canvas.clientHeight - 40, bounds.top, bounds.bottom);
    paintGraph(this.canvas, this.layout, camera, state.node, this.added());
    const { pen, width, height } = prepareCanvas(overview);
    const down = height / (bounds.bottom - bounds.top);
    const seen = Math.max((this.canvas.clientHeight / camera.scale) * down, 4);
    pen.drawImage((this.picture ??= pictureOverview(this.layout, width, height)), 0, 0, width, height);
    Object.assign(pen, { fillStyle: readTheme()("accent"), globalAlpha: 0.18 });
    pen.fillRect(0, (camera.y - bounds.top) * down - seen / 2, width, seen);
  },

  repaint() {
    this.picture = null;
    this.paint();
  },

  pan(dx, dy) {
    this.camera.x -= dx / this.camera.scale;
    this.camera.y -= dy / this.camera.scale;
    this.paint();
  },

  wholeScale() {
    const { left, right, top, bottom } = this.layout.bounds;
    return Math.min(this.canvas.clientWidth / (right - left + 40), this.canvas.clientHeight / (bottom - top), 1);
  },

  // The point of the graph under the pointer.
  pointAt(event) {
    const { camera, canvas } = this;
    return {
      x: camera.x + (event.offsetX - canvas.clientWidth / 2) / camera.scale,
      y: camera.y + (event.offsetY - canvas.clientHeight / 2) / camera.scale,
    };
  },

  zoom(factor, anchor = { ...this.camera }) {
    const { camera } = this;
    const scale = clamp(camera.scale * factor, Math.min(this.wholeScale(), 0.3), 3);
    camera.x = anchor.x + ((camera.x - anchor.x) * camera.scale) / scale;
    camera.y = anchor.y + ((camera.y - anchor.y) * camera.scale) / scale;
    camera.scale = scale;
    this.paint();
  },

  fit() {
    const { left, right, top, bottom } = this.layout.bounds;
    Object.assign(this.camera, { x: (left + right) / 2, y: (top + bottom) / 2, scale: this.wholeScale() });
    this.paint();
  },

  // From afar, a click near a node is enough.
  tap(event) {
    const { x, y } = this.pointAt(event);
    const slack = this.camera.scale < LEGIBLE_SCALE ? 12 / this.camera.scale : 0;
    const distance = (box) => Math.max(Math.abs(box.x - x) - BOX.width / 2, Math.abs(box.y - y) - BOX.height / 2);
    const near = this.layout.boxes.filter((box) => distance(box) <= slack);
    show({ node: near.sort((left, right) => distance(left) - distance(right))[0]?.node ?? null });
  },

  press(event) {
    const box = this.layout.boxOf.get(state.node);
    const step = (next) => show({ node: (box ? next() ?? box : this.layout.boxes[0])?.node ?? null });
    const nearest = (boxes) => [...boxes].sort((left, right) => Math.abs(left.row - box.row) - Math.abs(right.row - box.row))[0];
    const beside = (side) => {
      const row = this.layout.rows[box.row].filter((point) => point.node);
      return row[row.indexOf(box) + side];
    };
    const action = new Map([
      ["ArrowUp", () => step(() => nearest(box.inputs))],
      ["ArrowDown", () => step(() => nearest(box.users))],
      ["ArrowLeft", () => step(() => beside(-1))],
      ["ArrowRight", () => step(() => beside(1))],
      ["+", () => this.zoom(1.4)],
      ["=", () => this.zoom(1.4)],
      ["-", () => this.zoom(1 / 1.4)],
      ["0", () => this.fit()],
    ]).get(event.key);
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  },

  start() {
    const jump = (event) => {
      const { top, bottom } = this.layout.bounds;
      this.camera.y = top + ((bottom - top) * event.offsetY) / this.overview.clientHeight;
      const row = this.layout.rows[Math.round(this.camera.y / BOX.row)]?.filter((point) => point.node);
      if (row?.length) this.camera.x = row[row.length >> 1].x;
      this.paint();
    };
    onDrag(this.canvas, (dx, dy) => this.pan(dx, dy), (event) => this.tap(event));
    onDrag(this.overview, (dx, dy, event) => jump(event), jump);
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const [dx, dy] = [wheelPixels(event, event.deltaX), wheelPixels(event, event.deltaY)];
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(clamp(-dy / 100, -0.3, 0.3)), this.pointAt(event));
      else this.pan(-dx, -dy);
    }, { passive: false });
    clickable(byId("zoom-in"), () => this.zoom(1.4));
    clickable(byId("zoom-out"), () => this.zoom(1 / 1.4));
    clickable(byId("zoom-fit"), () => this.fit());
  },
};
