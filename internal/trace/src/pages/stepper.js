// So many lines on each side of the current one are in the document. A log may have a million.
const LINES_AROUND = 1000;

function isStep(line) {
  return !["heading", "branch", "fold"].includes(line.kind);
}

// The interleaving, one row at a time, beside the source of the current row.
class Stepper {
  constructor(excerpts, onMove, onUnfold) {
    this.excerpts = excerpts;
    this.onMove = onMove;
    this.onUnfold = onUnfold;
  }

  // Starts at the first row of a step, or else at what says most.
  load({ lines, legend }, step) {
    this.all = lines;
    byId("legend").textContent = legend.join("\n");
    const ofKind = (kind) => lines.find((line) => line.kind === kind);
    const start =
      step === undefined
        ? (ofKind("preemption") ?? ofKind("fault"))
        : lines.find((line) => isStep(line) && line.step !== null && line.step >= step);
    if (start) reveal(start);
    this.list();
    this.current = 0;
    this.draw(start?.at ?? 0);
    this.go(start?.index ?? 0);
  }

  // Numbers the lines that no closed call hides.
  list() {
    this.lines = this.all.filter(isVisible);
    this.lines.forEach((line, at) => (line.at = at));
    this.rows = this.lines.filter(isStep);
    this.rows.forEach((row, index) => (row.index = index));
  }

  toggle(branch) {
    const [current, offset] = [this.rows[this.current], byId("steps").scrollTop];
    branch.isOpen = !branch.isOpen;
    this.list();
    const isKept = current && isVisible(current);
    this.current = isKept ? current.index : Math.max(0, this.rows.findIndex((row) => row.at > branch.at));
    this.draw(branch.at);
    this.nodes[this.rows[this.current]?.at - this.first]?.classList.add("current");
    if (!isKept) this.go(this.current);
    this.showPosition();
    byId("steps").scrollTop = offset;
    this.nodes[branch.at - this.first]?.focus({ preventScroll: true });
  }

  node(line) {
    if (line.kind === "heading") return element("div", "heading", line.text);
    const node = element(line.kind === "branch" ? "button" : "div", `row ${line.kind}`, "");
    node.style.setProperty("--depth", line.depth);
    node.append(element("span", "", line.text));
    if (line.kind === "branch") {
      node.setAttribute("aria-expanded", line.isOpen);
      node.addEventListener("click", () => this.toggle(line));
    } else if (isStep(line)) {
      if (line.file !== null) node.append(element("span", "place", `${line.file}:${line.line}`));
      node.addEventListener("click", () => this.go(line.index));
    } else if (line.step !== null) {
      node.addEventListener("click", () => this.onUnfold(line.step));
    }
    return node;
  }

  draw(centre) {
    this.first = Math.max(0, centre - LINES_AROUND);
    const end = this.first + 2 * LINES_AROUND;
    this.nodes = this.lines.slice(this.first, end).map((line) => this.node(line));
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
    this.showPosition();
    byId("source").replaceChildren(...this.source(row));
    this.onMove(row.call);
  }

  showPosition() {
    byId("position").textContent = `step ${Math.min(this.current + 1, this.rows.length)} of ${this.rows.length}`;
    byId("previous").disabled = this.current === 0;
    byId("next").disabled = this.current >= this.rows.length - 1;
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
