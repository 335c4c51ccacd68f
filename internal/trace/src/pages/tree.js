// An interleaving as a list of headings and rows, in which each call knows the rows below it.
function unpack([runs, files, legend]) {
  const lines = [];
  for (const [heading, call, rows] of runs) {
    if (heading !== null) lines.push({ kind: "heading", text: heading, file: null, parent: null });
    const branches = [];
    for (const [kind, text, file, line, depth, step] of rows) {
      branches.length = depth;
      const row = { kind, text, file: files[file] ?? null, line, call, depth, step, parent: branches.at(-1) ?? null };
      if (kind === "branch") branches.push(Object.assign(row, { isOpen: true }));
      lines.push(row);
    }
  }
  return { lines, legend };
}

function reveal(line) {
  for (let branch = line.parent; branch; branch = branch.parent) branch.isOpen = true;
}

function isVisible(line) {
  return line.parent === null || (line.parent.isOpen && isVisible(line.parent));
}

// Leaves the calls of the full interleaving open only along the way to what the brief one shows.
function closeUnlessShown(full, brief) {
  const shown = new Set(brief.lines.filter((line) => line.kind !== "fold").map((line) => line.step));
  for (const line of full.lines) line.isOpen = false;
  for (const line of full.lines) {
    if (["preemption", "cause", "fault"].includes(line.kind) || (line.step !== null && shown.has(line.step))) reveal(line);
  }
}
