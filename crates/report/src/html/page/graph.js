// The stages as cards, from sources on the left to the action on the right.

const MOST_CARDS = 80;
const MOST_OPERATORS = 14;
const FINDING_TAGS = {
  skew: "skewed",
  "few-partitions": "too few partitions",
  "tiny-tasks": "too many partitions",
  "avoidable-shuffle": "avoidable shuffle",
  recomputed: "computed again",
  spill: "spilled",
  retries: "retries",
};

/** Those that matter most, if there are too many to show. */
function notableStages(job, limit) {
  const weight = (stage) => (stage.tasks.some((task) => task.error) ? Infinity : stage.span);
  const ranked = job.stages.map((stage) => [weight(stage), stage]).sort((a, b) => b[0] - a[0]);
  return ranked.slice(0, limit).map(([, stage]) => stage).sort((a, b) => a.number - b.number);
}

/** One operator may be several RDDs, of which the last gives its rows. */
function operatorsOf(stage) {
  const operators = [];
  for (const rdd of stage.rdds) {
    const last = operators.at(-1);
    const isSame = last && last.site.operator === rdd.site.operator && where(last.site) === where(rdd.site);
    if (isSame && !last.name && !last.cached) operators.pop();
    operators.push(rdd);
  }
  return operators;
}

function operatorItem(stage, rdd, previous) {
  const { site } = rdd;
  const isFrom = (input) => input.site.operator === site.operator && where(input.site) === where(site);
  const isOnNewLine = !previous || where(previous.site) !== where(site);
  const line = el(
    "",
    el("b", site.operator),
    rdd.name && titled(el("span.clip", `“${rdd.name}”`), rdd.name),
    titled(el("span.soft.clip", whereBriefly(site)), where(site)),
    rdd.cached && el("span.tag", rdd.computed || !rdd.rows ? "cached" : "from cache"),
    stage.finished.length > 0 && titled(el("span.end", brief(rdd.rows)), `${counted(rdd.rows, "row")} out`),
  );
  const code = isOnNewLine && site.code && titled(el("code.clip", site.code), site.code);
  return el(stage.inputs.some(isFrom) ? "li.reads-shuffle" : "li", line, code);
}

function operatorList(stage) {
  const operators = operatorsOf(stage);
  const item = (at) => operatorItem(stage, operators[at], operators[at - 1]);
  const places = [...operators.keys()];
  if (places.length <= MOST_OPERATORS) return el("ol", places.map(item));
  const gap = el("li.soft", `${whole(places.length - 12)} more operators`);
  return el("ol", places.slice(0, 6).map(item), gap, places.slice(-6).map(item));
}

function shuffleNote(shuffle, size) {
  const what = `${shuffle.combines ? "Combined and shuffled" : "Shuffled"} into ${shuffle.partitioner}`;
  return el(".output", el("b", what), size ? `, ${bytes(size)}` : "", el("", `Why: ${shuffle.reason}`));
}

function stageCard(stage) {
  const state = stage.taskCount ? `${time(stage.span)} · ${counted(stage.taskCount, "task")}` : "did not run";
  const tags = new Set(stage.findings.map((finding) => FINDING_TAGS[finding.kind]));
  const title = heading(
    el("h3", swatch(stage.colour), `Stage ${stage.number}`),
    [...tags].map((tag) => el("span.tag", tag)),
    stage.error && stage.taskCount > 0 && el("b.bad", "stopped"),
    el("span.end", state),
  );
  const sizes = stage.finished.length > 0 && el(".sizes", soft("Rows in, by partition"), bars(stage, "rowsIn", 22));
  const action = () => el(".heading", el("b", `→ ${stage.feeds.operator}`), soft(whereBriefly(stage.feeds)));
  const end = stage.output ? shuffleNote(stage.output, stage.figures.written) : action();
  return el(stage.taskCount ? ".card" : ".card.idle", title, operatorList(stage), sizes, end);
}

function reusedCard(shuffle) {
  const note = el("", `Another job wrote the shuffle for ${shuffle.site.operator} at ${whereBriefly(shuffle.site)}.`);
  return el(".card.idle", heading(el("h3", "Reused")), note, shuffleNote(shuffle, 0));
}

function drawEdges(graph, svg, edges) {
  const origin = graph.getBoundingClientRect();
  const path = (d, kind) => {
    const node = document.createElementNS(svg.namespaceURI, "path");
    node.setAttribute("d", d);
    node.setAttribute("class", kind);
    return node;
  };
  const shapes = edges.flatMap(([from, to]) => {
    const [a, b] = [from.lastChild.getBoundingClientRect(), to.getBoundingClientRect()];
    const [x1, y1] = [a.right - origin.left, a.top + a.height / 2 - origin.top];
    const [x2, y2] = [b.left - origin.left - 8, b.top + 45 - origin.top];
    const curve = `M${x1} ${y1}C${x1 + 24} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}`;
    return [path(curve, "wide"), path(`M${x2 - 1} ${y2 - 6}l9 6l-9 6z`, "head")];
  });
  svg.replaceChildren(...shapes);
}

/** Returns the graph, and the card of each stage. */
function stageGraph(job) {
  const stages = notableStages(job, MOST_CARDS);
  const cards = new Map(stages.map((stage) => [stage, stageCard(stage)]));
  const writers = new Map(job.stages.filter((stage) => stage.output).map((stage) => [stage.output.id, stage]));
  const [reused, edges, depths] = [new Map(), [], new Map()];

  // Readers come last, so going backwards puts each stage just before its first reader.
  let deepest = -1;
  for (const stage of [...stages].reverse()) {
    const card = cards.get(stage);
    if (!depths.has(card)) depths.set(card, deepest + 1);
    deepest = Math.max(deepest, depths.get(card));
    for (const input of stage.inputs) {
      if (!writers.has(input.id) && !reused.has(input.id)) reused.set(input.id, reusedCard(input));
      const source = reused.get(input.id) ?? cards.get(writers.get(input.id));
      if (!source) continue;
      edges.push([source, card]);
      depths.set(source, Math.max(depths.get(source) ?? 0, depths.get(card) + 1));
    }
  }
  const layers = Array.from({ length: 1 + most([...depths.values()], (depth) => depth) }, () => el(".layer"));
  for (const card of [...reused.values(), ...cards.values()]) layers[depths.get(card)].append(card);

  // The parser knows the namespace, so the page need not hold a URL.
  const graph = Object.assign(el(".graph"), { innerHTML: "<svg></svg>" });
  const svg = graph.firstChild;
  graph.append(...layers.reverse().filter((layer) => layer.firstChild));
  new ResizeObserver(() => drawEdges(graph, svg, edges)).observe(graph);

  const note =
    stages.length < job.stages.length
      ? `The ${stages.length} slowest of ${whole(job.stages.length)} stages.`
      : "Thick arrows are shuffles. Numbers are rows out.";
  return [el("", heading(el("h3", "Stages"), el("span.soft.end", note)), el(".scroll", graph)), cards];
}
