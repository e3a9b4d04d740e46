// Tasks over time, in a lane for each thread or worker.

const AXIS_HEIGHT = 18;

/** A place that ran several tasks at once gets several lanes. */
function lanesOf(job) {
  const byPlace = job.places.map((name) => ({ name, lanes: [] }));
  const tasks = job.stages.flatMap((stage) => stage.tasks).sort((a, b) => a.start - b.start);
  for (const task of tasks) {
    const { lanes } = byPlace[task.place];
    // Times are rounded to microseconds.
    const free = lanes.find((lane) => lane.at(-1).start + lane.at(-1).time <= task.start + 2);
    if (free) free.push(task);
    else lanes.push([task]);
  }
  byPlace.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return byPlace.flatMap(({ name, lanes }) => lanes.map((tasks, at) => ({ name: at ? "" : name, tasks })));
}

function firstEndingAfter(tasks, moment) {
  let [low, high] = [0, tasks.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (tasks[middle].start + tasks[middle].time < moment) low = middle + 1;
    else high = middle;
  }
  return low;
}

function timeline(job, chooseStage) {
  const lanes = lanesOf(job);
  const laneHeight = Math.max(5, Math.min(24, Math.floor(360 / lanes.length)));
  const left = 16 + 6.5 * Math.min(18, most(lanes, (lane) => lane.name.length));
  const all = [job.start, job.start + Math.max(1, job.time)];
  let [from, to] = all;
  let drag = null;
  let scale = 1;
  const xOf = (moment) => left + (moment - from) * scale;
  const momentAt = (x) => from + (Math.max(left, x) - left) / scale;

  function drawAxis(context, width) {
    const roughStep = Math.max(1, 110 / scale);
    const power = 10 ** Math.floor(Math.log10(roughStep));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= roughStep);
    // Zoomed far in, the ticks would all read the same.
    const [unit, name] = step >= 1e5 ? [1e6, "s"] : [1e3, "ms"];
    for (let tick = Math.ceil((from - job.start) / step) * step; xOf(job.start + tick) < width; tick += step) {
      const x = Math.round(xOf(job.start + tick));
      context.fillStyle = themed("line");
      context.fillRect(x, 2, 1, AXIS_HEIGHT + lanes.length * laneHeight);
      context.fillStyle = themed("soft");
      if (x < width - 50) context.fillText(`${whole(tick / unit)} ${name}`, x + 5, 8);
    }
  }

  function drawLane(context, { tasks }, top) {
    const failure = themed("bad");
    let drawnTo = 0;
    for (let at = firstEndingAfter(tasks, from); at < tasks.length && tasks[at].start <= to; at++) {
      const task = tasks[at];
      const [x, end] = [Math.max(left, xOf(task.start)), xOf(Math.min(to, task.start + task.time))];
      // Thousands of tasks may share one pixel.
      if (end < drawnTo && !task.error) continue;
      const width = Math.max(1, end - x - (end - x > 4 ? 1 : 0));
      context.fillStyle = task.error ? failure : task.stage.colour;
      context.fillRect(x, top + 1, task.error ? Math.max(2, width) : width, laneHeight - 2);
      drawnTo = x + (task.error ? 3 : 0.5);
      const label = width > 130 ? `stage ${task.stage.number}, partition ${task.partition}` : "";
      if (label && laneHeight >= 14 && context.measureText(label).width < width - 8) {
        context.fillStyle = "#fff";
        context.fillText(label, x + 6, top + laneHeight / 2 + 1);
      }
    }
  }

  const node = canvas(".timeline", AXIS_HEIGHT + lanes.length * laneHeight, (context, width) => {
    scale = (width - left) / (to - from);
    drawAxis(context, width);
    let labelledTo = 0;
    lanes.forEach((lane, at) => {
      const top = AXIS_HEIGHT + at * laneHeight;
      if (lane.name && top >= labelledTo) {
        context.fillStyle = themed("soft");
        context.fillText(lane.name, 0, top + laneHeight / 2, left - 8);
        labelledTo = top + 12;
      }
      drawLane(context, lane, top);
    });
    if (drag) {
      context.fillStyle = "#8884";
      context.fillRect(drag.start, 0, drag.end - drag.start, node.clientHeight);
    }
  });

  function taskAt(x, y) {
    const tasks = lanes[Math.floor((y - AXIS_HEIGHT) / laneHeight)]?.tasks ?? [];
    const task = tasks[firstEndingAfter(tasks, momentAt(x - 1))];
    return x >= left && task && task.start <= momentAt(x + 1) ? task : null;
  }

  function show(range) {
    [from, to] = range;
    [hint.hidden, reset.hidden] = [range !== all, range === all];
    node.redraw();
  }

  node.onpointerdown = (event) => {
    node.setPointerCapture(event.pointerId);
    drag = { start: event.offsetX, end: event.offsetX };
  };
  node.onpointermove = (event) => {
    if (!drag) return;
    drag.end = Math.min(event.offsetX, node.clientWidth);
    node.redraw();
  };
  node.onpointercancel = () => (drag = null);
  node.onpointerup = (event) => {
    if (!drag) return;
    const [start, end] = [drag.start, drag.end].sort((a, b) => a - b);
    drag = null;
    if (end - start > 4) return show([momentAt(start), Math.max(momentAt(end), momentAt(start) + 10)]);
    const task = taskAt(event.offsetX, event.offsetY);
    if (task) chooseStage(task.stage);
    node.redraw();
  };
  withTip(node, (x, y) => {
    const task = taskAt(x, y);
    return task && describeTask(task);
  });

  const hint = el("span.soft.end", "Gaps are idle time. Drag to zoom.");
  const reset = pressable(el("button.link.end", "Show the whole job"), () => show(all));
  reset.hidden = true;
  return el("", heading(el("h3", "Timeline"), hint, reset), node);
}
