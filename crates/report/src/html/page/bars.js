// One figure of each partition, as bars.

function quantiles(tasks, field, shares) {
  const sorted = Float64Array.from(tasks, (task) => task[field]).sort();
  return shares.map((share) => sorted[Math.floor(share * (sorted.length - 1))]);
}

/** Where partitions outnumber pixels, a bar is the highest of its neighbours, so no outlier hides. */
function bars(stage, field, height) {
  const tasks = stage.finished;
  let shown = [];
  let pitch = 1;
  const node = canvas(".bars", height, (context, width) => {
    const each = Math.ceil(tasks.length / (width / 2));
    shown = [];
    tasks.forEach((task, at) => {
      const bar = Math.floor(at / each);
      if (!shown[bar] || task[field] > shown[bar][field]) shown[bar] = task;
    });
    pitch = Math.min(width / shown.length, 3 * height);
    const top = most(shown, (task) => task[field]) || 1;
    context.fillStyle = stage.colour;
    shown.forEach((task, at) => {
      const tall = Math.max(1, (task[field] / top) * height);
      context.fillRect(at * pitch, height - tall, pitch > 4 ? pitch - 1.5 : pitch + 0.5, tall);
    });
  });
  return withTip(node, (x) => {
    const task = shown[Math.floor(x / pitch)];
    return task && describeTask(task);
  });
}
