function byId(id) {
  return document.getElementById(id);
}

// The one way in which the record's text enters the page: as text.
function element(tag, className, text) {
  const node = document.createElement(tag);
  node.className = className;
  node.textContent = text;
  return node;
}

const [overview, calls, brief, full] = JSON.parse(byId("data").textContent);
const data = { ...overview, calls, brief: unpack(brief), full: unpack(full) };
closeUnlessShown(data.full, data.brief);
document.title = `${data.title}${data.test && ` in ${data.test}`}`;
byId("title").textContent = data.title;
byId("title").classList.toggle("failed", data.failed);
byId("test").textContent = data.test;
byId("summary").textContent = data.summary.replace(/^ {2}/gm, "");
byId("closing").textContent = data.closing;
byId("history").hidden = data.calls.length === 0;
byId("interleaving").hidden = data.full.lines.every((line) => line.kind === "heading");
byId("order-key").hidden = data.order.length === 0;
byId("core-key").hidden = data.core.length === 0;
byId("culprit-key").hidden = byId("to-culprit").hidden = data.culprit === null;
byId("selection").textContent = data.state && `The model after the longest order: ${data.state}`;

const timeline = new Timeline(data, (index) => {
  const call = data.calls[index];
  byId("selection").textContent = `${data.lanes[call.lane]}: ${call.label}`;
  stepper.go(stepper.rows.findIndex((row) => row.call === index));
  timeline.select(index);
});
const followCall = (call) => {
  if (call !== null) timeline.reveal(call);
  timeline.select(call);
};
const unfold = (step) => {
  byId("full").checked = true;
  stepper.load(data.full, step);
};
const stepper = new Stepper(data.excerpts, followCall, unfold);

const loadSteps = () => stepper.load(byId("full").checked ? data.full : data.brief);
byId("full").checked = data.brief.lines.length === 0;
byId("full").addEventListener("change", loadSteps);
loadSteps();
if (data.culprit !== null) timeline.reveal(data.culprit);

const actions = {
  "to-start": () => timeline.reveal(0),
  "to-culprit": () => timeline.reveal(data.culprit),
  "to-end": () => timeline.reveal(data.calls.length - 1),
  previous: () => stepper.go(stepper.current - 1),
  next: () => stepper.go(stepper.current + 1),
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
document.addEventListener("keydown", (event) => {
  const action = { ArrowLeft: actions.previous, ArrowRight: actions.next }[event.key];
  // In the timeline, the arrows scroll.
  if (action && event.target !== byId("timeline") && !event.altKey && !event.metaKey) action();
});
