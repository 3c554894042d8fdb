// The heading and the filters, which every part follows.

const SELECTS = {
  gpu: (node) => Object.keys(node.gpus),
  driver: (node) => [node.installed.driver].filter(Boolean),
  group: (node) => node.groups,
};
const byHealth = gather(nodes, (node) => node.health);
const chosen = { healths: new Set(), problem: null };

function drawHeading() {
  const count = (health) => byHealth.get(health)?.length ?? 0;
  const [healthy, judged] = [count("healthy"), nodes.length - count("no-gpu")];
  const ailing = judged - healthy;
  const headline = ailing
    ? `${number(ailing)} of ${counted(judged, "GPU node")} ${ailing === 1 ? "needs" : "need"} attention`
    : ["No node has a GPU", "The GPU node is healthy"][judged] ?? `All ${number(judged)} GPU nodes are healthy`;
  const models = new Set(nodes.flatMap(SELECTS.gpu));
  const gpus = sum(nodes.flatMap((node) => Object.values(node.gpus)));
  const answering = sum(nodes.map((node) => node.answering));
  byId("headline").textContent = headline;
  document.title = `GPU fleet: ${headline}`;
  Object.assign(byId("time"), { dateTime: data.time, textContent: moment(data.time) });
  byId("totals").textContent = [
    counted(nodes.length, "node") + (count("no-gpu") ? `, ${number(count("no-gpu"))} without a GPU` : ""),
    `${counted(gpus, "GPU")} of ${counted(models.size, "model")}, ${number(answering)} answering`,
    counted(new Set(nodes.flatMap(SELECTS.driver)).size, "driver release"),
  ].join(DOT);
  for (const health of RANKS.filter(count)) {
    const share = element(`span.${health}`);
    share.style.flexGrow = count(health);
    byId("bar").append(share);
    const toggle = () => {
      if (!chosen.healths.delete(health)) chosen.healths.add(health);
      redraw();
    };
    byId("healths").append(button(".chip", toggle, { value: health }, badge(health), element("b", number(count(health)))));
  }
}

function filtered() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const selected = Object.entries(SELECTS).map(([id, valuesOf]) => [byId(id).value, valuesOf]).filter(([value]) => value);
  const kind = chosen.problem && kindOf(chosen.problem);
  const tests = [
    ...words.map((word) => (node) => node.words.includes(word)),
    ...selected.map(([value, valuesOf]) => (node) => valuesOf(node).includes(value)),
    chosen.healths.size && ((node) => chosen.healths.has(node.health)),
    kind && ((node) => node.problems.some((problem) => kindOf(problem) === kind)),
  ].filter(Boolean);
  return { shown: nodes.filter((node) => tests.every((test) => test(node))), isFiltered: tests.length > 0 };
}

function redraw() {
  const { shown, isFiltered } = filtered();
  const names = new Set(shown.map((node) => node.name));
  const reason = chosen.problem ? `, with ${chosen.problem.rule}` : "";
  for (const chip of byId("healths").children) chip.ariaPressed = chosen.healths.has(chip.value);
  byId("shown").textContent = isFiltered ? `${number(shown.length)} of ${counted(nodes.length, "node")}${reason}` : "";
  byId("clear").hidden = !isFiltered;
  hideTip();
  drawMap(shown);
  drawFindings(shown);
  drawTable(shown);
  if (data.rollout) drawRollout((name) => !isFiltered || names.has(name));
}

function showOnly(problem) {
  chosen.problem = problem;
  redraw();
  byId("clear").focus();
}

function clear() {
  byId("filters").reset();
  Object.assign(chosen, { healths: new Set(), problem: null });
  redraw();
  byId("search").focus();
}

for (const [id, valuesOf] of Object.entries(SELECTS)) {
  const values = [...new Set(nodes.flatMap(valuesOf))].sort(natural);
  byId(id).append(...values.map((value) => new Option(value, value)));
  byId(id).hidden = values.length < 2;
}
byId("arrange").append(...[...ARRANGEMENTS.keys()].map((name) => new Option(name)));
byId("arrange").onchange = byId("filters").oninput = redraw;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("clear").onclick = clear;
byId("details").onclick = (event) => event.target === byId("details") && event.target.close();
byId("rollout-section").hidden = !data.rollout;
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === byId("search") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  byId("search").focus();
};
drawHeading();
drawHeadings(() => drawTable(filtered().shown));
redraw();
