// Making elements. A string only ever becomes a text node, so no name from a model is parsed.

const byId = (id) => document.getElementById(id);

// element("p.faint", "Some ", element("b", "text"))
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.className = classes.join(" ");
  for (const child of children.flat()) {
    made.append(child ?? "");
  }
  return made;
}

function clickable(made, action) {
  made.addEventListener("click", action);
  return made;
}

function coloured(made, colour) {
  made.style.background = `var(--${colour})`;
  return made;
}

const dot = (kind) => coloured(element("span.dot"), kind);

const TOKENS = new RegExp(
  [
    /(?<comment>\/\*.*?\*\/)/,
    /(?<string>"(?:[^"\\\n]|\\.)*")/,
    /(?<variable>[%$][\w.#]+)/,
    /(?<keyword>\b(?:const|static|struct|void|float|double|char|u?int\d+_t|for|if|else|while|return|from|self|counter|defines)\b)/,
    /[A-Za-z_][\w.]*/,
    /(?<number>\d[\w.]*)/,
  ].map((pattern) => pattern.source).join("|"),
  "g",
);

function highlightedLine(text) {
  const made = element("div");
  let done = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    if (kind) {
      made.append(text.slice(done, match.index), element(`span.${kind}`, match[0]));
      done = match.index + match[0].length;
    }
  }
  made.append(text.slice(done), "\n");
  const hang = text.length - text.trimStart().length + 4;
  Object.assign(made.style, { paddingLeft: `${hang}ch`, textIndent: `-${hang}ch` });
  return made;
}

// Colours C, the IR's text and saved ops alike. A line that wraps goes on indented.
const highlighted = (text) => element("pre", text.split("\n").map(highlightedLine));

// A list of any length. Rows are made in batches, as they scroll near.
class LongList {
  static BATCH = 40;

  constructor(scroller, items, makeRow, rowHeight) {
    this.rows = new Map();
    this.batches = [];
    this.makeRow = makeRow;
    this.items = items;
    this.observer = new IntersectionObserver(
      (seen) => seen.forEach((entry) => entry.isIntersecting && this.fill(entry.target)),
      { root: scroller, rootMargin: "600px" },
    );
    for (let first = 0; first < items.length; first += LongList.BATCH) {
      const batch = element("div");
      batch.style.height = `${rowHeight * Math.min(LongList.BATCH, items.length - first)}px`;
      scroller.append(batch);
      this.batches.push(batch);
      this.observer.observe(batch);
    }
    this.fill(this.batches[0]);
  }

  fill(batch) {
    if (!batch || batch.firstChild) return;
    const first = this.batches.indexOf(batch) * LongList.BATCH;
    for (const item of this.items.slice(first, first + LongList.BATCH)) {
      this.rows.set(item, this.makeRow(item));
      batch.append(this.rows.get(item));
    }
    batch.style.height = "";
    this.observer.unobserve(batch);
  }

  // Marks the first item that `isWanted`, and brings it into view.
  choose(isWanted) {
    this.chosen?.classList.remove("chosen");
    const index = this.items.findIndex(isWanted);
    if (index < 0) return;
    const batch = Math.floor(index / LongList.BATCH);
    [batch - 1, batch, batch + 1].forEach((near) => this.fill(this.batches[near]));
    this.chosen = this.rows.get(this.items[index]);
    this.chosen.classList.add("chosen");
    this.chosen.scrollIntoView({ block: "nearest" });
  }
}

// Sizes a canvas to its element, and clears it. Returns its context and its size in CSS pixels.
function prepareCanvas(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = Math.max(Math.round(width * devicePixelRatio), 1);
  canvas.height = Math.max(Math.round(height * devicePixelRatio), 1);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

// The style sheet's variables, as they are now.
function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const known = new Map();
  return (name) => {
    if (!known.has(name)) known.set(name, style.getPropertyValue(`--${name}`).trim());
    return known.get(name);
  };
}

// Calls `move(dx, dy, event)` during a drag, and `tap(event)` after a click that was none.
function onDrag(target, move, tap) {
  target.addEventListener("pointerdown", (down) => {
    let last = down;
    target.setPointerCapture(down.pointerId);
    target.onpointermove = (event) => {
      if (last === down && Math.hypot(event.x - down.x, event.y - down.y) < 4) return;
      move(event.x - last.x, event.y - last.y, event);
      last = event;
    };
    target.onpointerup = target.onpointercancel = (event) => {
      target.onpointermove = null;
      if (last === down && event.type === "pointerup") tap(event);
    };
  });
}

// How far a wheel turned, in pixels.
const wheelPixels = (event, delta) => delta * (event.deltaMode ? 20 : 1);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const threeDigits = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function formatTime(milliseconds) {
  return milliseconds >= 1 ? `${threeDigits(milliseconds)} ms` : `${(milliseconds * 1000).toFixed(1)} \u00b5s`;
}

function formatBytes(bytes) {
  let power = 0;
  for (; bytes >= 999.5 && power < 4; power++) bytes /= 1024;
  return power ? `${threeDigits(bytes)} ${" KMGT"[power]}iB` : `${Math.round(bytes)} B`;
}
