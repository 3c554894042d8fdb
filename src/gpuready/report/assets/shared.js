// The data, and the elements that every part is built from. Text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// From the worst to the best. Each has a mark, so that none is told by its colour alone.
const HEALTHS = new Map([
  ["broken", { label: "Broken", mark: "\u00d7" }],
  ["unreachable", { label: "Unreachable", mark: "?" }],
  ["unknown", { label: "Not judged", mark: "!" }],
  ["drifted", { label: "Drifted", mark: "\u2260" }],
  ["pending", { label: "Reboot pending", mark: "\u21bb" }],
  ["healthy", { label: "Healthy", mark: "\u2713" }],
  ["no-gpu", { label: "No GPU", mark: "\u2013" }],
]);
const RANKS = [...HEALTHS.keys()];
const natural = new Intl.Collator("en", { numeric: true }).compare;
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const titleOf = (layer) => (Object.hasOwn(data.titles, layer) ? data.titles[layer] : layer);
const versionsOf = (node, isWanted) =>
  Object.entries(node.installed)
    .filter(([layer]) => isWanted(layer))
    .map(([layer, version]) => `${titleOf(layer)} ${version}`);
const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

const nodes = data.nodes.sort((one, other) => natural(one.name, other.name));
for (const node of nodes) {
  node.problems = node.problems.map((index) => data.problems[index]);
  node.hardware = Object.entries(node.gpus).map(([model, count]) => `${count} \u00d7 ${model}`).join(", ");
  node.frameworks = versionsOf(node, (layer) => !Object.hasOwn(data.titles, layer)).join(", ");
  node.words = [
    node.name, HEALTHS.get(node.health).label, node.hardware, node.system, node.kernel, ...node.groups,
    ...versionsOf(node, () => true), ...node.problems.flatMap((problem) => [problem.rule, problem.message]),
  ].join("\n").toLowerCase();
}

/** element("p.muted", {title: "x"}, "text", child). The object's keys are properties, or aria- attributes. */
function element(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const part of content.flat()) {
    if (part?.constructor === Object) {
      for (const [key, value] of Object.entries(part)) {
        if (key.startsWith("aria-")) made.setAttribute(key, value);
        else made[key] = value;
      }
    } else if (part) made.append(part);
  }
  return made;
}

const button = (classes, onclick, ...content) => element(`button${classes}`, { type: "button", onclick }, ...content);
const mark = (health) => element(`span.mark.${health}`, { "aria-hidden": true }, HEALTHS.get(health).mark);
const badge = (health) => element("span.badge", mark(health), HEALTHS.get(health).label);
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", part) : part));

/** Items by key. `keysOf` may give several. */
function gather(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of [keysOf(item)].flat()) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(item);
    }
  }
  return groups;
}

/** Fills `list` a page at a time, with a button in `footer` for the next. */
function paged(list, footer, items, size, draw) {
  const extend = (from) => {
    const added = items.slice(from, from + size).map(draw);
    const left = items.length - from - size;
    list.append(...added);
    footer.replaceChildren();
    if (left > 0) footer.append(button(".more", () => extend(from + size), `Show more (${number(left)} left)`));
    if (from) added[0].querySelector("button")?.focus({ preventScroll: true });
  };
  list.replaceChildren();
  extend(0);
}
