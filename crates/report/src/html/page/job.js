// One job: its totals, timeline and stages.

const MOST_LISTED_STAGES = 200;

const jobTitle = (job) => job.name ?? job.action.operator;

function jobTiles(job) {
  const total = (field) => sum(job.stages, (stage) => stage.figures[field]);
  const failedTime = sum(job.stages, (stage) => sum(stage.tasks, (task) => (task.error ? task.time : 0)));
  const busy = Math.min(1, (total("time") + failedTime) / (job.slots * job.time || 1));
  const tiles = [
    [time(job.time), "in all"],
    [`${Math.round(100 * busy)}%`, `of ${counted(job.slots, "core")} busy`],
    [whole(sum(job.stages, (stage) => stage.taskCount)), "tasks"],
    [bytes(total("written")), "shuffled"],
    [bytes(total("spilled")), "spilled"],
    [bytes(most(job.stages, (stage) => stage.figures.peak)), "peak in a task"],
    [whole(total("hits")), "cache hits"],
    [whole(sum(job.stages, (stage) => stage.retries)), "retries"],
  ];
  return el(".tiles", tiles.map(([value, label]) => el("", el("b", value), soft(label))));
}

function stageRow(stage) {
  const name = el("span", swatch(stage.colour), `Stage ${stage.number} `, soft(`for ${stage.feeds.operator}`));
  return row(name, time(stage.span), whole(stage.taskCount), figureCells(stage.figures), stage.retries || soft("–"));
}

/** Starts with `firstStage` chosen, or else the one that failed or was slowest. */
function jobView(job, firstStage) {
  unpack(job);
  const detail = el("section.panel.detail");
  const [graph, cards] = stageGraph(job);
  const rows = new Map(notableStages(job, MOST_LISTED_STAGES).map((stage) => [stage, stageRow(stage)]));
  const choices = [...cards, ...rows];

  function chooseStage(chosen) {
    for (const [stage, node] of choices) node.classList.toggle("chosen", stage === chosen);
    detail.replaceChildren(...stageDetail(job, chosen));
  }

  for (const [stage, node] of choices) pressable(node, () => chooseStage(stage));
  chooseStage(job.stages[firstStage] ?? notableStages(job, 1)[0]);
  const hasTasks = job.stages.some((stage) => stage.tasks.length);
  const overview = el(
    "section.panel",
    heading(el("h2", `Job ${job.id}: ${jobTitle(job)}`), soft(`${job.action.operator} at ${where(job.action)}`)),
    job.error && el(".error", job.error),
    jobTiles(job),
    hasTasks && timeline(job, chooseStage),
    graph,
  );
  const headers = ["Stage", "Took", "Tasks", ...figureHeadings, "Retries"];
  return [overview, detail, el("section.panel", table(headers, [...rows.values()]))];
}
