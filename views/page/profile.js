// The profile's tab: the time by kernel, and then by step.

const profileView = {
  title: "Profile",
  needsSchedule: true,

  heading(first) {
    const titles = [first, "", "time", "share", "GFLOP/s", "bytes"];
    return element("div.cost.heading", titles.map((title) => element("span", title)));
  },

  row({ label, node, milliseconds, gigaflops, bytes }, longest, tag) {
    const bar = coloured(element("span.bar"), node.kind);
    bar.style.width = percent(milliseconds / longest);
    const figures = [formatTime(milliseconds), percent(milliseconds / totalTime), gigaflops.toFixed(1), formatBytes(bytes)];
    const name = Object.assign(element("span.clipped", label), { title: label });
    return element(`${tag}.cost`, name, bar, figures.map((figure) => element("span", figure)));
  },

  byKernel(ran) {
    const groups = new Map();
    for (const { node, milliseconds, gigaflops, bytes } of ran) {
      if (!groups.has(node.title)) groups.set(node.title, { node, count: 0, milliseconds: 0, work: 0, bytes: 0 });
      const group = groups.get(node.title);
      group.count++;
      group.milliseconds += milliseconds;
      group.work += milliseconds * gigaflops;
      group.bytes += bytes;
      group.label = `${node.title} \u00d7 ${group.count}`;
      group.gigaflops = group.work / group.milliseconds;
    }
    return [...groups.values()];
  },

  build(panel) {
    if (totalTime === 0) {
      panel.append(element("p.summary", "This page has no profile. To add one:"),
        element("pre.summary", "pdcc run MODEL --input IN.npz --repeat 20 --profile > profile.txt\n" +
          "pdcc ir MODEL --format html --profile profile.txt -o page.html"));
      return new LongList(panel, []);
    }
    const slowestFirst = (left, right) => right.milliseconds - left.milliseconds;
    const ran = steps.filter((step) => step.milliseconds > 0).sort(slowestFirst);
    const groups = this.byKernel(ran).sort(slowestFirst);
    panel.append(
      element("p.summary", "A run takes ", element("b", formatTime(totalTime)), "."),
      this.heading("kernel"),
      ...groups.map((group) => this.row(group, groups[0].milliseconds, "div")),
      this.heading("step"),
    );
    return new LongList(panel, ran, (step) =>
      clickable(this.row(step, longestTime, "button"), () => show({ node: step.node })), 24);
  },

  show() {
    this.list ??= this.build(byId("profile"));
    this.list.choose((step) => step.node === state.node);
  },
};
