// So many lines on each side of the current one are in the document. A log may have a million.
const LINES_AROUND = 1000;

// An interleaving as a list of headings and rows.
function unpack([runs, files, legend]) {
  const lines = [];
  for (const [heading, call, rows] of runs) {
    if (heading !== null) lines.push({ kind: "heading", text: heading, file: null });
    for (const [kind, text, file, line] of rows) {
      lines.push({ kind, text, file: files[file] ?? null, line, call, at: lines.length });
    }
  }
  return { lines, legend };
}

// The interleaving, one row at a time, beside the source of the current row.
class Stepper {
  constructor(excerpts, onMove) {
    this.excerpts = excerpts;
    this.onMove = onMove;
  }

  load({ lines, legend }) {
    this.lines = lines;
    this.rows = lines.filter((line) => line.kind !== "heading" && line.kind !== "fold");
    this.rows.forEach((row, index) => (row.index = index));
    byId("legend").textContent = legend.join("\n");
    this.current = 0;
    this.draw(0);
    const telling = ["preemption", "fault"].map((kind) => this.rows.findIndex((row) => row.kind === kind));
    this.go(telling.find((index) => index >= 0) ?? 0);
  }

  draw(centre) {
    this.first = Math.max(0, centre - LINES_AROUND);
    const end = this.first + 2 * LINES_AROUND;
    this.nodes = this.lines.slice(this.first, end).map((line) => {
      if (line.kind === "heading") return element("div", "heading", line.text);
      const node = element("div", `row ${line.kind}`, "");
      node.append(element("span", "", line.text));
      if (line.file !== null) node.append(element("span", "place", `${line.file}:${line.line}`));
      if (line.kind !== "fold") node.addEventListener("click", () => this.go(line.index));
      return node;
    });
    const link = (row, text) => {
      if (!row) return [];
      const node = element("div", "row fold more", text);
      node.addEventListener("click", () => this.go(row.index));
      return [node];
    };
    const earlier = link(this.rows.findLast((row) => row.at < this.first), "show earlier steps");
    const later = link(this.rows.find((row) => row.at >= end), "show later steps");
    byId("steps").replaceChildren(...earlier, ...this.nodes, ...later);
  }

  go(index) {
    const row = this.rows[index];
    if (!row) return;
    this.nodes[this.rows[this.current].at - this.first]?.classList.remove("current");
    this.current = index;
    if (!this.nodes[row.at - this.first]) this.draw(row.at);
    const node = this.nodes[row.at - this.first];
    node.classList.add("current");
    const pane = byId("steps");
    const offset = node.offsetTop - pane.scrollTop;
    if (offset < 30 || offset > pane.clientHeight - 30) {
      pane.scrollTop = node.offsetTop - pane.clientHeight / 2;
    }
    byId("position").textContent = `step ${index + 1} of ${this.rows.length}`;
    byId("previous").disabled = index === 0;
    byId("next").disabled = index === this.rows.length - 1;
    byId("source").replaceChildren(...this.source(row));
    this.onMove(row.call);
  }

  source(row) {
    if (row.file === null) return [element("div", "missing", "This step has no source line.")];
    const heading = element("div", "heading", `${row.file}:${row.line}`);
    const excerpt = this.excerpts.find(
      ({ file, first, lines }) => file === row.file && first <= row.line && row.line < first + lines.length,
    );
    if (!excerpt) return [heading, element("div", "missing", "The log does not hold this file's text.")];
    const first = Math.max(excerpt.first, row.line - 6);
    const texts = excerpt.lines.slice(first - excerpt.first, row.line - excerpt.first + 7);
    const indent = Math.min(...texts.map((text) => text.search(/\S/)).filter((at) => at >= 0));
    const lines = texts.map((text, offset) => {
      const line = element("div", first + offset === row.line ? "line current" : "line", text.slice(indent));
      line.prepend(element("span", "number", first + offset));
      return line;
    });
    return [heading, ...lines];
  }
}
