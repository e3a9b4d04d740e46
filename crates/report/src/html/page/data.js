// The records in the page, and what follows from them.

/** Red is kept for failures, and orange for shuffles. */
const STAGE_COLOURS = ["#3b6fe0", "#12988a", "#8a5cd6", "#5f8f22", "#2491c4", "#b5569f", "#8c7a3c", "#5f6f94"];

/** Each figure of a task or a stage: its field, its heading, and how it is written. */
const FIGURES = [
  ["time", "Task time", time],
  ["rowsIn", "Rows in", whole],
  ["rowsOut", "Rows out", whole],
  ["read", "Shuffle read", bytes],
  ["written", "Shuffle written", bytes],
  ["spilled", "Spilled", bytes],
  ["peak", "Peak memory", bytes],
  ["hits", "Cache hits", whole],
];

const figureHeadings = FIGURES.map(([, label]) => label);
const figureCells = (figures) => FIGURES.map(([field, , show]) => (figures[field] ? show(figures[field]) : soft("–")));
const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);
const most = (items, figure) => items.reduce((highest, item) => Math.max(highest, figure(item)), 0);

function readRecords(kind) {
  return [...document.querySelectorAll(`script[data-record=${kind}]`)].flatMap((script) => {
    try {
      return [JSON.parse(script.textContent)];
    } catch {
      // The program is writing this record, or was killed as it did.
      return [];
    }
  });
}

function readTask(stage, list, index) {
  const [partition, attempt, place, failed, start, time, rowsIn, rowsOut, read, written, spilled, peak, hits] = list;
  const error = failed ? (stage.failures[index] ?? "failed") : null;
  return { stage, partition, attempt, place, error, start, time, rowsIn, rowsOut, read, written, spilled, peak, hits };
}

/** Done only for a job that is shown. */
function unpack(job) {
  if (job.isUnpacked) return;
  job.isUnpacked = true;
  job.stages.forEach((stage, index) => {
    stage.number = index + 1;
    stage.colour = STAGE_COLOURS[index % STAGE_COLOURS.length];
    stage.span = Math.max(0, stage.end - stage.start);
    stage.tasks = stage.tasks.map((list, at) => readTask(stage, list, at));
    stage.finished = stage.tasks.filter((task) => !task.error).sort((a, b) => a.partition - b.partition);
    stage.findings = [];
  });
  for (const finding of job.findings) job.stages[finding.stage].findings.push(finding);
}

/** Those of one kind and site become one, which costs what they all did. The costliest is first. */
function mergeFindings(jobs) {
  const merged = new Map();
  for (const job of jobs) {
    for (const finding of job.findings) {
      const key = `${finding.kind} ${finding.site.operator} ${where(finding.site)}`;
      const group = merged.get(key) ?? { cost: 0, times: 0, finding, job };
      // A count of repeats only grows, so the latest says it all.
      const isRepeat = finding.kind === "recomputed";
      if (isRepeat || finding.cost > group.finding.cost) Object.assign(group, { finding, job });
      group.cost += finding.cost;
      group.times += isRepeat ? 0 : 1;
      merged.set(key, group);
    }
  }
  return [...merged.values()].sort((a, b) => b.cost - a.cost);
}

function describeTask(task) {
  const attempt = task.attempt > 1 ? `, attempt ${task.attempt}` : "";
  const figures = FIGURES.filter(([field]) => task[field]).map(([field, label, show]) => `${label}: ${show(task[field])}`);
  const lines = [`Stage ${task.stage.number}, partition ${task.partition}${attempt}`, ...figures, task.error];
  return lines.filter(Boolean).join("\n");
}
