// The table of nodes, and one node's details.

const ROWS_PER_PAGE = 50;
const COLUMNS = [
  { title: "Node", text: (node) => node.name, draw: (node) => button(".link", () => showDetails(node), node.name) },
  { title: "Health", text: (node) => String(RANKS.indexOf(node.health)), draw: (node) => badge(node.health) },
  { title: "GPUs", text: (node) => node.hardware },
  { title: "Driver", text: (node) => node.installed.driver },
  ...["cuda", "cudnn", "nccl"].map((layer) => ({ title: titleOf(layer), text: (node) => node.installed[layer] })),
  { title: "Frameworks", text: (node) => node.frameworks },
];
const order = { column: COLUMNS[1], sign: 1 };

function drawHeadings(redraw) {
  const sortBy = (column) => {
    Object.assign(order, { column, sign: column === order.column ? -order.sign : 1 });
    redraw();
  };
  for (const column of COLUMNS) {
    column.heading = element("th", { scope: "col" }, button("", () => sortBy(column), column.title));
    byId("columns").append(column.heading);
  }
}

function drawTable(shown) {
  const { column: chosen, sign } = order;
  for (const column of COLUMNS) column.heading.ariaSort = column === chosen ? (sign > 0 ? "ascending" : "descending") : null;
  const sorted = [...shown].sort((one, other) => sign * natural(chosen.text(one) ?? "", chosen.text(other) ?? ""));
  const row = (node) => element("tr", COLUMNS.map(({ text, draw = text }) => element("td", draw(node) || element("span.muted", "\u2013"))));
  paged(byId("rows"), byId("more-rows"), sorted, ROWS_PER_PAGE, row);
}

function showDetails(node) {
  const dialog = byId("details");
  const facts = [
    ["GPUs", node.hardware && `${node.hardware} (${node.answering} answering)`],
    ["System", node.system],
    ["Kernel", node.kernel],
    ["Driver loaded", node.system && (node.driver.loaded ?? "none")],
    ["At next boot", node.system && (node.driver.next_boot ?? "none")],
    ["Kernel module", node.driver.kernel_module],
    ["Groups", node.groups.join(", ")],
  ].filter(([, value]) => value);
  const layers = [...new Set([...Object.keys(node.installed), ...Object.keys(node.planned)])];
  const version = (layer) => {
    const [has, wants] = [node.installed[layer], node.planned[layer]];
    const cells = [titleOf(layer), has ?? "\u2013", wants ?? "\u2013"].map((text) => element("td", text));
    return element(wants && wants !== has ? "tr.differs" : "tr", cells);
  };
  const headings = element("tr", ["Layer", "Installed", "Planned"].map((title) => element("th", { scope: "col" }, title)));
  dialog.replaceChildren(element(
    "div",
    element("div.top", element("h2", { id: "details-title" }, node.name), button(".more.end", () => dialog.close(), "Close")),
    badge(node.health),
    element("dl", facts.flatMap(([name, value]) => [element("dt.muted", name), element("dd", value)])),
    layers.length > 0 && element("div.card.scroll", element("table", element("thead", headings), element("tbody", layers.map(version)))),
    node.problems.length > 0 && element("ul.card.findings", node.problems.map((problem) => finding(problem, [withCode(problem.message)]))),
  ));
  hideTip();
  dialog.showModal();
}
