// A rollout: how many nodes were out of service, and a line for each node.

const MOST_LABELLED = 40;
// The phases in which a node's states are drawn. The others draw nothing.
const PHASES = [
  { name: "staging", label: "Staging, in service", states: ["staging"] },
  { name: "draining", label: "Draining", states: ["draining"], isOut: true },
  { name: "changing", label: "Changing", states: ["changing", "returning"], isOut: true },
  { name: "undoing", label: "Rolling back", states: ["undoing"], isOut: true },
  { name: "out", label: "Left out of service", states: ["out", "lost"], isOut: true },
];
const TROUBLE = ["out", "lost", "rolled-back", "failed", "refused"];
const phaseOf = (state) => PHASES.find((phase) => phase.states.includes(state));

function duration(seconds) {
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 600) return [whole >= 60 && `${Math.floor(whole / 60)} min`, (whole % 60 || !whole) && `${whole % 60} s`].filter(Boolean).join(" ");
  return [minutes >= 60 && `${Math.floor(minutes / 60)} h`, minutes % 60 && `${minutes % 60} min`].filter(Boolean).join(" ");
}

function lanesOf(rollout) {
  const lanes = rollout.nodes.map((node) => {
    const spans = node.steps
      .map(([from, state], index) => ({ from, to: node.steps[index + 1]?.[0] ?? rollout.seconds, phase: phaseOf(state) }))
      .filter((span) => span.phase);
    const turn = spans.find((span) => span.phase.isOut)?.from ?? Infinity;
    return { ...node, spans, turn, state: node.steps.at(-1)[1] };
  });
  return lanes.sort((one, other) => one.turn - other.turn || natural(one.name, other.name));
}

/** The number of nodes that are out of service, as [time, count] at each change. */
function outages(lanes) {
  const spans = lanes.flatMap((lane) => lane.spans.filter((span) => span.phase.isOut));
  const changes = spans.flatMap((span) => [[span.from, 1], [span.to, -1]]).sort(([one], [other]) => one - other);
  let count = 0;
  // Of the changes at one time, the map keeps the last.
  return [...new Map(changes.map(([time, change]) => [time, (count += change)]))];
}

/** An SVG that stretches `paths`, which are [class, outline], over its box. */
function chart(width, height, pixels, label, paths) {
  const make = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
    return made;
  };
  const box = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", height: pixels };
  const svg = make("svg", { ...box, role: "img", "aria-label": label });
  svg.append(...paths.map(([name, d]) => make("path", { class: name, d })));
  return svg;
}

function drawRollout(isShown) {
  const rollout = data.rollout;
  const all = lanesOf(rollout);
  const [lanes, counts, width] = [all.filter((lane) => isShown(lane.name)), outages(all), rollout.seconds || 1];
  const peak = counts.reduce((most, [, count]) => Math.max(most, count), 0);
  const step = [1, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400].find((each) => width / each < 8) ?? width / 4;
  const ticks = Array.from({ length: Math.ceil(width / step - 0.3) }, (_, index) => index * step);
  const grid = (height) => ["grid", ticks.map((tick) => `M${tick} 0V${height}`).join("")];
  const area = `M0 ${peak}${counts.map(([time, count]) => `H${time}V${peak - count}`).join("")}Z`;
  const isLabelled = lanes.length <= MOST_LABELLED;
  const gap = isLabelled ? 0.2 : 0;
  const bars = PHASES.map((phase) => [
    `phase ${phase.name}`,
    lanes.flatMap((lane, row) => lane.spans.filter((span) => span.phase === phase)
      .map((span) => `M${span.from} ${row + gap}H${span.to}v${1 - 2 * gap}H${span.from}Z`)).join(""),
  ]);
  const column = (draw) => element("div.labels", lanes.map(draw));
  const axis = element("div.axis", ticks.map((tick) => element("span", duration(tick))));
  [...axis.children].forEach((label, index) => (label.style.left = `${(100 * ticks[index]) / width}%`));
  const endings = [...gather(all, (lane) => lane.state)].sort(([, one], [, other]) => other.length - one.length);
  byId("rollout").replaceChildren(
    element(
      "div.top",
      element(rollout.result === "done" ? "span.level.good" : "span.level.fault", rollout.result),
      element("b", endings.map(([state, each]) => `${number(each.length)} ${state}`).join(", ")),
      element("span.muted.small.end", `${moment(rollout.start * 1000)}, for ${duration(rollout.seconds)}`),
    ),
    element("p.muted", withCode(rollout.detail)),
    element(
      "div.gantt",
      element("span.muted.small.side", "Out of service"),
      chart(width, peak || 1, 48, `At most ${peak} out of service at once`, [grid(peak || 1), ["area", area]]),
      element("span.muted.small", `at most ${number(peak)}`),
      isLabelled ? column(laneName) : element("span.muted.small.side", `${counted(lanes.length, "node")}, in turn`),
      chart(width, lanes.length || 1, isLabelled ? 22 * lanes.length : 240, "Each node's phases", [grid(lanes.length), ...bars]),
      isLabelled ? column(laneEnding) : element("span"),
      element("span"),
      axis,
    ),
    element("p.legend.small", PHASES.map((phase) => element("span.badge", element(`i.phase.${phase.name}`), phase.label))),
    ...troubles(lanes.filter((lane) => TROUBLE.includes(lane.state))),
  );
}

function laneName(lane) {
  const node = nodes.find((each) => each.name === lane.name);
  const name = node ? button(".link", () => showDetails(node), { title: lane.name }, lane.name) : element("span", lane.name);
  return element("div", lane.canary && element("span.level.note", "canary"), name);
}

function laneEnding(lane) {
  return element(TROUBLE.includes(lane.state) ? "div.trouble" : "div.muted", lane.state);
}

function troubles(lanes) {
  const [list, footer] = [element("ul.troubles"), element("div")];
  paged(list, footer, lanes, FINDINGS_PER_PAGE, (lane) => element("li", laneName(lane), laneEnding(lane), element("p", withCode(lane.detail))));
  return lanes.length ? [list, footer] : [];
}
