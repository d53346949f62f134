// The tab that sets each step beside its emitted C.

const codeOf = (step) => [step.code, ...step.functions].map(highlighted);

const codeView = {
  title: "Code",
  needsSchedule: true,
  isWide: true,

  row(step) {
    const heading = element("h3", dot(step.node.kind), element("span.clipped", step.label),
      element("span.faint", `step ${step.number}`),
      step.milliseconds ? element("span.time", formatTime(step.milliseconds)) : null);
    clickable(heading, () => show({ node: step.node }));
    return element("div.step", heading, highlighted(step.node.text), element("div", codeOf(step)));
  },

  show() {
    const panel = byId("code");
    if (!this.list) {
      panel.append(element("p.summary", element("b", counted(steps.length, "step")),
        ", each beside the C that runs it. Kernels are in the files that pdcc emit writes."));
      this.list = new LongList(panel, steps, (step) => this.row(step), 260);
    }
    this.list.choose((step) => step.node === state.node);
  },
};
