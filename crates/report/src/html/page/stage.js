// The partitions and tasks of one stage.

const MOST_LISTED_TASKS = 10;

function partitionChart(stage, [field, label, show]) {
  const [least, median, highest] = quantiles(stage.finished, field, [0, 0.5, 1]).map(show);
  const range = el("p.soft", `least ${least} · median ${median} · most ${highest}`);
  return el("", el("h3", `${label}, by partition`), range, bars(stage, field, 80));
}

function taskTable(job, stage) {
  const byInterest = (a, b) => !!b.error - !!a.error || b.time - a.time;
  const tasks = [...stage.tasks].sort(byInterest).slice(0, MOST_LISTED_TASKS);
  const rows = tasks.map((task) => {
    const name = `Partition ${task.partition}${task.attempt > 1 ? `, attempt ${task.attempt}` : ""}`;
    const first = task.error ? titled(el("span.bad", `${name}: failed`), task.error) : name;
    return row(first, job.places[task.place], figureCells(task));
  });
  return table(["Slowest tasks", "Ran on", ...figureHeadings], rows);
}

function stageDetail(job, stage) {
  const purpose = `for ${stage.feeds.operator} at ${where(stage.feeds)}`;
  const isPartial = stage.tasks.length < stage.taskCount;
  const size = stage.figures.read ? FIGURES[3] : FIGURES[2];
  const charts = () => [FIGURES[0], FIGURES[1], size].map((figure) => partitionChart(stage, figure));
  const errors = [...new Set(Object.values(stage.failures))].slice(0, 3);
  return [
    heading(
      el("h2", swatch(stage.colour), `Stage ${stage.number}`),
      soft(`${counted(stage.partitions, "partition")}, ${purpose}`),
      isPartial && el("span.soft.end", `${whole(stage.tasks.length)} of its ${whole(stage.taskCount)} tasks were kept.`),
    ),
    ...errors.map((error) => el(".error", error)),
    stage.finished.length > 0 ? el(".columns.charts", charts()) : soft("None of its tasks finished."),
    stage.tasks.length > 0 ? taskTable(job, stage) : "",
  ];
}
