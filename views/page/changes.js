// The tab that lists a stage's ops, and what its pass changed.

const changesView = {
  title: "Changes",
  CONTEXT: 2,

  // Replaces each long run of unchanged lines by its length.
  folded(lines) {
    const isNearChange = (index) =>
      lines.slice(Math.max(index - this.CONTEXT, 0), index + this.CONTEXT + 1).some((line) => line.change !== "same");
    const kept = [];
    lines.forEach((line, index) => {
      if (isNearChange(index)) kept.push(line);
      else if (kept.at(-1)?.hidden) kept.at(-1).hidden++;
      else kept.push({ hidden: 1, first: line.node });
    });
    return kept;
  },

  row({ change, node, hidden, first }) {
    if (hidden) {
      return clickable(element("button.fold", counted(hidden, "unchanged op")), () => {
        this.build(true);
        show({ node: first });
      });
    }
    const text = highlighted(node.text);
    text.style.paddingLeft = `${2 * node.depth}ch`;
    const mark = { added: element("span.plus", "+"), removed: element("span.minus", "\u2212") }[change];
    const { stage } = state;
    return clickable(element(`div.line.${change}`, mark ?? element("span"), text), () =>
      show({ node: (change === "removed" ? follow(node, stage.before.graph, stage.graph) : node) ?? null }));
  },

  summary({ added, removed }) {
    const { name, before, graph } = state.stage;
    if (!before) {
      const what = name === "saved" ? "The program as Paddle saved it" : "The IR as imported";
      return [`${what}, in ${counted(graph.nodes.length, "statement")}. Choose a pass to see what it changed.`];
    }
    return added.size + removed === 0
      ? [element("b", name), " changed nothing."]
      : [element("b", name), " took out ", element("span.minus", counted(removed, "op")), " and put in ",
         element("span.plus", counted(added.size, "op")), "."];
  },

  build(isWhole) {
    const panel = byId("changes");
    const changes = changesOf(state.stage);
    this.stage = state.stage;
    panel.replaceChildren(element("p.summary", this.summary(changes)));
    panel.scrollTop = 0;
    const lines = isWhole || !state.stage.before ? changes.lines : this.folded(changes.lines);
    this.list = new LongList(panel, lines, (line) => this.row(line), 30);
  },

  show() {
    if (this.stage !== state.stage) this.build(false);
    this.list.choose((line) => line.node === state.node);
  },
};
