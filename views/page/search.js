// Finds nodes by a part of a name or of an op's type. A Paddle variable that has been fused away
// leads to the op that took it in.

const search = {
  MOST_SHOWN: 100,
  input: byId("query"),
  panel: byId("matches"),

  find(query) {
    const wanted = query.trim().toLowerCase();
    const has = (text) => text.toLowerCase().includes(wanted);
    const { graph } = state.stage;
    const matches = [];
    for (const node of graph.nodes) {
      const name = node.names.find(has);
      if (name !== undefined || has(node.title) || has(node.origin)) {
        matches.push({ node, name: name ?? node.names[0] ?? node.title, note: headingOf(node).main });
      }
    }
    for (const original of saved?.graph.nodes ?? []) {
      const name = original.names.find((known) => has(known) && !graph.byName.has(known));
      const node = name !== undefined && follow(original, saved.graph, graph);
      if (node) matches.push({ node, name, note: `now part of ${node.names[0] ?? node.title}` });
    }
    const rank = ({ node, name }) =>
      (name.toLowerCase() === wanted ? 0 : 3) + (!isDrawn(node) ? 2 : node.kind === "view" ? 1 : 0);
    return matches.sort((left, right) => rank(left) - rank(right));
  },

  update() {
    this.panel.hidden = this.input.value.trim() === "";
    const matches = this.panel.hidden ? [] : this.find(this.input.value);
    this.links = matches.slice(0, this.MOST_SHOWN).map(({ node, name, note }) =>
      nodeLink(node, () => {
        this.panel.hidden = true;
        show({ node });
      }, name, note));
    const more = matches.length - this.links.length;
    this.panel.replaceChildren(...this.links);
    if (more > 0 || matches.length === 0) {
      this.panel.append(element("p.faint", more > 0 ? `and ${more} more` : "Nothing here has such a name."));
    }
    this.move(0);
  },

  move(position) {
    this.position = clamp(position, 0, Math.max(this.links.length - 1, 0));
    this.links.forEach((link, index) => link.setAttribute("aria-selected", index === this.position));
    this.links[this.position]?.scrollIntoView({ block: "nearest" });
  },

  open(query) {
    this.input.value = query;
    this.input.focus();
    this.update();
  },

  press(event) {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      this.panel.hidden = false;
      this.move(this.position + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Enter") {
      this.links[this.position]?.click();
      this.input.blur();
      graphView.canvas.focus();
    } else if (event.key === "Escape") {
      this.input.blur();
    }
  },

  start() {
    const { input, panel } = this;
    input.addEventListener("input", () => this.update());
    input.addEventListener("focus", () => this.update());
    input.addEventListener("blur", () => (panel.hidden = true));
    input.addEventListener("keydown", (event) => this.press(event));
    panel.addEventListener("mousedown", (event) => event.preventDefault());
    document.addEventListener("keydown", (event) => {
      if (event.key === "/" && event.target !== input) {
        event.preventDefault();
        input.focus();
        input.select();
      }
    });
  },
};
