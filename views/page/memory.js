// The memory timeline: each buffer is a rectangle, as wide as its life and as high as its bytes.

const memoryView = {
  title: "Memory",
  needsSchedule: true,
  canvas: byId("timeline"),
  MARGIN: { left: 84, right: 20, top: 10, bottom: 40 },
  HINT: "Scroll to zoom, drag to move, and click a buffer to see its op.",

  read() {
    const nodes = data.memory.steps.map((index) => scheduled.graph.nodes[index]);
    const change = new Array(nodes.length + 1).fill(0);
    this.buffers = data.memory.buffers.map(([first, last, offset, bytes]) => {
      change[first] += bytes;
      change[last + 1] -= bytes;
      return { node: nodes[first], first, last, offset, bytes };
    });
    let bytes = 0;
    this.live = nodes.map((node, step) => (bytes += change[step]));
    this.window = { start: 0, span: Math.max(nodes.length, 1) };
    const peak = this.live.reduce((best, now, step) => (now > this.live[best] ? step : best), 0);
    byId("memory-summary").append(
      element("b", formatBytes(data.memory.bytes)),
      ` hold ${counted(this.buffers.length, "buffer")}, at ${string(data.memory.sizes)}. `,
      ...(nodes.length
        ? ["At most ", element("b", formatBytes(this.live[peak])), " are in use, during ",
           clickable(element("button.variable", nodes[peak].names[0] ?? nodes[peak].title), () => show({ node: nodes[peak] })), "."]
        : []),
    );
    byId("memory-hint").textContent = this.HINT;
  },

  // From steps and bytes to the canvas, and back.
  scales() {
    const { left, right, top, bottom } = this.MARGIN;
    const [width, height] = [this.canvas.clientWidth - left - right, this.canvas.clientHeight - top - bottom];
    const most = Math.max(data.memory.bytes, 1);
    const { start, span } = this.window;
    return {
      frame: [left, top, width, height],
      x: (step) => left + ((step - start) * width) / span,
      y: (bytes) => top + height * (1 - bytes / most),
      step: (x) => start + ((x - left) * span) / width,
      bytes: (y) => most * (1 - (y - top) / height),
    };
  },

  paintAxes(pen, theme, { frame: [left, top, width, height], x, y }) {
    Object.assign(pen, { font: `11px ${theme("sans")}`, textAlign: "right", textBaseline: "middle" });
    const rise = 2 ** Math.ceil(Math.log2(Math.max(data.memory.bytes / 8, 1)));
    for (let bytes = 0; bytes <= data.memory.bytes; bytes += rise) {
      pen.fillStyle = theme("line");
      pen.fillRect(left, y(bytes), width, 1);
      pen.fillStyle = theme("faint");
      pen.fillText(formatBytes(bytes), left - 8, y(bytes));
    }
    const { start, span } = this.window;
    const decade = 10 ** Math.floor(Math.log10(Math.max(span / 8, 1)));
    const stride = decade * [1, 2, 5, 10].find((factor) => span / (decade * factor) <= 8);
    pen.textAlign = "center";
    for (let step = Math.ceil(start / stride) * stride; step + 0.5 < start + span; step += stride) {
      pen.fillText(step, x(step + 0.5), top + height + 12);
    }
    pen.fillText("loops and kernels, in order; the line is the memory in use", left + width / 2, top + height + 30);
  },

  paint() {
    const { window, live } = this;
    window.span = clamp(window.span, Math.min(4, live.length || 1), live.length || 1);
    window.start = clamp(window.start, 0, Math.max(live.length - window.span, 0));
    const { pen } = prepareCanvas(this.canvas);
    const theme = readTheme();
    const scales = this.scales();
    const { x, y, frame } = scales;
    this.paintAxes(pen, theme, scales);
    pen.beginPath();
    pen.rect(frame[0], frame[1] - 2, frame[2], frame[3] + 3);
    pen.clip();
    Object.assign(pen, { font: `10px ${theme("sans")}`, textAlign: "left" });
    for (const { node, first, last, offset, bytes } of this.buffers) {
      const [left, top] = [x(first), y(offset + bytes)];
      const [width, height] = [x(last + 1) - left, y(offset) - top];
      const gap = width > 5 ? 1 : 0;
      const isChosen = node === state.node;
      Object.assign(pen, { fillStyle: theme(isChosen ? "heat" : node.kind), globalAlpha: isChosen ? 1 : 0.6 });
      pen.fillRect(left, top, Math.max(width - gap, 0.5), Math.max(height - gap, 1));
      if (width > 60 && height > 16 && left < frame[0] + frame[2] && left + width > 0) {
        Object.assign(pen, { fillStyle: theme("ink"), globalAlpha: 1 });
        pen.fillText(fitText(pen, node.names[0], width - 8), left + 4, top + 9);
      }
    }
    Object.assign(pen, { strokeStyle: theme("ink"), globalAlpha: 0.85, lineWidth: window.span > 400 ? 0.5 : 1.25 });
    pen.beginPath();
    live.forEach((bytes, step) => [step, step + 1].forEach((edge) => pen.lineTo(x(edge), y(bytes))));
    pen.stroke();
  },

  bufferAt(event) {
    const scales = this.scales();
    const step = Math.floor(scales.step(event.offsetX));
    const [low, high] = [scales.bytes(event.offsetY + 1), scales.bytes(event.offsetY - 1)];
    return this.buffers.find(({ first, last, offset, bytes }) =>
      first <= step && step <= last && offset <= high && low <= offset + bytes);
  },

  describe(buffer) {
    const { node, bytes, offset, first, last } = buffer;
    return `${node.names[0]}: ${node.type}, ${formatBytes(bytes)} at ${formatBytes(offset)}, from ${first} to ${last}`;
  },

  start() {
    const { canvas } = this;
    onDrag(canvas, (dx) => {
      this.window.start -= (dx * this.window.span) / this.scales().frame[2];
      this.paint();
    }, (event) => show({ node: this.bufferAt(event)?.node ?? null }));
    canvas.addEventListener("mousemove", (event) => {
      const buffer = this.bufferAt(event);
      byId("memory-hint").textContent = buffer ? this.describe(buffer) : this.HINT;
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const anchor = this.scales().step(event.offsetX);
      this.window.span *= Math.exp(wheelPixels(event, event.deltaY) / 400);
      this.window.span = clamp(this.window.span, 4, Math.max(this.live.length, 4));
      this.window.start += anchor - this.scales().step(event.offsetX);
      this.paint();
    }, { passive: false });
  },

  show() {
    if (!this.buffers) this.read();
    const { window } = this;
    const chosen = this.buffers.find((buffer) => buffer.node === state.node);
    if (chosen && (chosen.last < window.start || chosen.first >= window.start + window.span)) {
      window.start = chosen.first - window.span / 2;
    }
    this.paint();
  },

  repaint() {
    this.paint();
  },
};
