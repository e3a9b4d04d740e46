// The whole program: what made it slow, and its jobs.

const FIRST_FINDINGS = 5;
const MOST_FAILED_JOBS = 3;

const withCode = (advice) => advice.split("`").map((part, at) => (at % 2 ? el("code", part) : part));

function findingItem(lead, title, detail, press) {
  const item = el(press ? "button.finding" : ".finding", el("span", lead), el("span", el("strong", title), detail));
  return press ? pressable(item, press) : item;
}

function findingsPanel(program, jobs, totals, chooseJob) {
  const failures = jobs.filter((job) => job.error).slice(-MOST_FAILED_JOBS).map((job) => {
    const title = `Job ${job.id}, ${job.action.operator} at ${where(job.action)}, failed`;
    return findingItem(el("b.bad", "Failed"), title, el("span.bad", job.error.slice(0, 300)), () => chooseJob(job));
  });
  const findings = mergeFindings(jobs).map(({ cost, times, finding, job }) => {
    const lead = cost ? [el("b", time(cost)), meter(cost / totals.time)] : soft("–");
    const scope = times > 1 ? `Job ${job.id}, and ${times - 1} more like it. ` : jobs.length > 1 && `Job ${job.id}. `;
    const detail = [soft(scope, finding.evidence, " "), ...withCode(finding.advice)];
    return findingItem(lead, finding.title, detail, () => chooseJob(job, finding.stage));
  });
  const advice = withCode("Closures and operators are many times slower in one. Build with `--release`.");
  const debugBuild = program.debug ? [findingItem(soft("–"), "This is a debug build", advice)] : [];

  const items = [...failures, ...debugBuild, ...findings];
  const later = items.slice(FIRST_FINDINGS);
  const showLater = (isShown) => [...later, more].forEach((node) => (node.hidden = isShown === (node === more)));
  const more = pressable(el("button.link", `Show ${later.length} more`), () => showLater(true));
  showLater(false);
  return el(
    "section.panel.findings",
    heading(el("h2", "Findings"), findings.length > 0 && soft("with the most time that each could save")),
    items,
    later.length > 0 && more,
    !items.length && el("p", "Nothing stands out. The time went into the work itself: see the longest stage below."),
  );
}

function jobItem(job, longest) {
  const name = el("span.clip", soft(`${job.id} `), el("b", jobTitle(job)), " ", soft(whereBriefly(job.action)));
  const outcome = el(job.error ? "span.bad" : "span", job.error && "failed after ", time(job.time));
  return el(job.error ? "button.job.failed" : "button.job", name, outcome, meter(job.time / longest));
}

function showReport() {
  const [program = {}] = readRecords("program");
  const jobs = readRecords("job").sort((a, b) => a.id - b.id);
  const title = el("h1", program.name ?? "Job report");
  document.title = `${title.textContent}: job report`;
  if (!jobs.length) return document.body.append(heading(title, soft("No job has ended.")));

  const { totals } = jobs.reduce((a, b) => (b.totals.jobs > a.totals.jobs ? b : a));
  const longest = most(jobs, (job) => job.time) || 1;
  const items = new Map(jobs.map((job) => [job, jobItem(job, longest)]));
  const [list, view] = [el(".jobs", [...items.values()]), el("main")];

  function chooseJob(chosen, stage) {
    for (const [job, item] of items) item.classList.toggle("chosen", job === chosen);
    list.scrollTop = items.get(chosen).offsetTop - list.clientHeight / 2;
    view.replaceChildren(...jobView(chosen, stage));
  }

  function goToJob(job, stage) {
    chooseJob(job, stage);
    view.querySelector(".card.chosen")?.scrollIntoView({ behavior: "smooth", block: "nearest", inline: "nearest" });
  }

  for (const [job, item] of items) pressable(item, () => chooseJob(job));
  const summary = soft(`${counted(totals.jobs, "job")} took ${time(totals.time)}`);
  const partial = jobs.length < totals.jobs && soft(`the ${whole(jobs.length)} failed, slowest and latest`);
  const jobsPanel = jobs.length > 1 && el("section.panel", heading(el("h2", "Jobs"), partial), list);
  document.body.append(
    heading(title, summary, totals.failed > 0 && el("b.bad", `${whole(totals.failed)} failed`)),
    el(".columns", findingsPanel(program, jobs, totals, goToJob), jobsPanel),
    view,
    tip,
  );
  chooseJob(jobs.findLast((job) => job.error) ?? jobs.find((job) => job.time === longest) ?? jobs[0]);
}

addEventListener("DOMContentLoaded", showReport);
matchMedia("(prefers-color-scheme: dark)").onchange = () => document.querySelectorAll("canvas").forEach((node) => node.redraw());
