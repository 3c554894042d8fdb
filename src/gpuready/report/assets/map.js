// The fleet map: a card for each stack, and in it a cell for each node.

const MOST_NAMED = 48;
const BASE = ["driver", "cuda"];
const DOT = " \u00b7 ";
const NOT_READ = "Not read";
// Each gives a node's cards, as a title and perhaps a second line.
const ARRANGEMENTS = new Map([
  ["stack", (node) => {
    const title = versionsOf(node, (layer) => BASE.includes(layer)).join(DOT);
    const rest = versionsOf(node, (layer) => !BASE.includes(layer)).join(DOT);
    return node.system ? `${title || "No driver"}\n${rest}` : NOT_READ;
  }],
  ["GPU", (node) => node.hardware || (node.system ? "No GPU" : NOT_READ)],
  ["system", (node) => (node.system ? `${node.system}\nLinux ${node.kernel}` : NOT_READ)],
  ["group", (node) => (node.groups.length ? node.groups : "ungrouped")],
]);

function drawMap(shown) {
  const cards = [...gather(shown, ARRANGEMENTS.get(byId("arrange").value))];
  cards.sort(([one, ones], [other, others]) => others.length - ones.length || natural(one, other));
  const isNamed = shown.length <= MOST_NAMED;
  byId("map").replaceChildren(...cards.map(([heading, members]) => card(heading, members, isNamed)));
  if (!shown.length) byId("map").append(element("p.card.empty", "No node matches the filters."));
}

function card(heading, members, isNamed) {
  const [title, subtitle] = heading.split("\n");
  const cells = members.map((node) => cell(node, isNamed));
  const healths = gather(members, (node) => node.health);
  const tally = RANKS.filter((health) => healths.has(health)).map((health) =>
    element("span.badge", { title: HEALTHS.get(health).label }, mark(health), number(healths.get(health).length)));
  cells[0].tabIndex = 0;
  return element(
    members.length > (isNamed ? 1 : 120) ? "article.card.wide" : "article.card",
    element("div.top", element("div", element("h3", title), element("p.muted.small", subtitle)), !isNamed && element("span.tally", tally)),
    element(
      isNamed ? "div.cells.named" : "div.cells",
      { role: "toolbar", "aria-label": `${title}: ${counted(members.length, "node")}`, onkeydown: (event) => move(event, cells) },
      cells,
    ),
  );
}

function cell(node, isNamed) {
  const { label, mark: sign } = HEALTHS.get(node.health);
  const shared = { tabIndex: -1, "aria-label": `${node.name}: ${label}` };
  if (isNamed) {
    const lines = element("span.lines", element("b", node.name), element("span.muted.small", node.hardware || label));
    return button(`.cell.tile.${node.health}`, () => showDetails(node), shared, { title: `${node.name}: ${label}` }, mark(node.health), lines);
  }
  const tell = (event) => showTip(event.target, node);
  const hints = { onmouseenter: tell, onfocus: tell, onmouseleave: hideTip, onblur: hideTip };
  return button(`.cell.mark.${node.health}`, () => showDetails(node), shared, hints, node.health !== "healthy" && sign);
}

/** A card is one stop for Tab, and the arrow keys move within it. */
function move(event, cells) {
  const perRow = cells.filter((each) => each.offsetTop === cells[0].offsetTop).length;
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow, Home: -Infinity, End: Infinity };
  if (!(event.key in steps)) return;
  event.preventDefault();
  const next = cells[Math.min(Math.max(cells.indexOf(event.target) + steps[event.key], 0), cells.length - 1)];
  event.target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

function showTip(target, node) {
  const tip = byId("tip");
  const box = target.getBoundingClientRect();
  tip.replaceChildren(element("b", node.name), badge(node.health), element("span.muted", node.hardware));
  tip.hidden = false;
  tip.style.left = `${scrollX + Math.max(4, Math.min(box.left - 8, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${scrollY + box.top - tip.offsetHeight - 8}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}
