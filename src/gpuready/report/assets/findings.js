// The findings, the gravest and most widespread first. Those with one rule and remedy are one entry.

const FINDINGS_PER_PAGE = 5;
const MOST_WORDINGS = 2;
const kindOf = (problem) => [problem.level, problem.rule, problem.remedy].join("\n");

function drawFindings(shown) {
  const cases = shown.flatMap((node) => node.problems.map((problem) => ({ node, problem })));
  const gravity = ([{ problem }]) => data.levels.indexOf(problem.level);
  const entries = [...gather(cases, ({ problem }) => kindOf(problem)).values()];
  entries.sort((one, other) => gravity(one) - gravity(other) || other.length - one.length);
  const [list, footer] = [element("ul.card.findings"), element("div")];
  paged(list, footer, entries, FINDINGS_PER_PAGE, entry);
  byId("findings").replaceChildren(entries.length ? list : element("p.card.empty", "Nothing to report."), footer);
}

function entry(cases) {
  const wordings = [...gather(cases, ({ problem }) => problem.message)].sort(([, one], [, other]) => other.length - one.length);
  const affected = new Set(cases.map(({ node }) => node));
  const { node, problem } = cases[0];
  const link = affected.size === 1
    ? button(".link", () => showDetails(node), node.name)
    : button(".link", () => showOnly(problem), { title: "Show only these nodes" }, counted(affected.size, "node"));
  const whose = (some) => element("span.muted", some.length === 1 ? some[0].node.name : counted(some.length, "node"), ": ");
  const messages = wordings.slice(0, MOST_WORDINGS).map(([text, some]) => [wordings.length > 1 && whose(some), ...withCode(text)]);
  return finding(problem, messages, link, wordings.length - messages.length);
}

function finding(problem, messages, link, others = 0) {
  const source = /^https?:\/\//.test(problem.source) && element("a", { href: problem.source, rel: "noreferrer" }, "Source");
  return element(
    "li",
    element("div.top", element(`span.level.${problem.level}`, problem.level), element("b.rule", problem.rule), link),
    messages.map((message) => element("p", message)),
    others > 0 && element("p.muted.small", `And ${number(others)} more like it.`),
    problem.remedy && element("p.remedy", withCode(problem.remedy), " ", source),
  );
}
