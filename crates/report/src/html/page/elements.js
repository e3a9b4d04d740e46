// Building blocks. Text only ever goes in as a text node, so no name or message can be markup.

function el(tagAndClasses, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  for (const child of children.flat(2)) if (child || child === 0) node.append(child);
  return node;
}

function pressable(node, press) {
  node.onclick = press;
  if (node.tagName !== "BUTTON") {
    node.tabIndex = 0;
    node.onkeydown = (event) => event.key === "Enter" && press();
  }
  return node;
}

const titled = (node, title) => Object.assign(node, { title });
const heading = (...children) => el(".heading", ...children);
const soft = (...children) => el("span.soft", ...children);

function swatch(colour) {
  const node = el("span.swatch");
  node.style.background = colour;
  return node;
}

function meter(share) {
  const fill = el("span");
  fill.style.width = `${100 * Math.min(1, share)}%`;
  return el("span.meter", fill);
}

function table(headers, rows) {
  const head = el("tr", headers.map((header) => el("th", header)));
  return el(".scroll", el("table", head, rows));
}

const row = (...cells) => el("tr", cells.flat().map((cell) => el("td", cell)));

// Numbers

const digits = (n) => (n >= 100 || Number.isInteger(n) ? n.toFixed(0) : n.toFixed(n >= 10 ? 1 : 2));
const whole = (n) => n.toLocaleString("en-US");
const counted = (n, thing) => `${whole(n)} ${thing}${n === 1 ? "" : "s"}`;

function scaled(n, step, units) {
  let unit = 0;
  for (; n >= step && unit < units.length - 1; unit++) n /= step;
  return digits(n) + units[unit];
}

const brief = (n) => scaled(n, 1000, ["", "k", "M", "G", "T"]);
const bytes = (n) => scaled(n, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const time = (micros) =>
  micros < 120e6 ? scaled(micros, 1000, [" µs", " ms", " s"]) : scaled(micros / 60e6, 60, [" min", " h"]);

const where = (site) => `${site.file}:${site.line}`;
const whereBriefly = (site) => where(site).split(/[\\/]/).pop();

// Canvases

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** A canvas that calls `draw(context, width)` when it is shown or resized, or on `redraw()`. */
function canvas(classes, height, draw) {
  const node = el(`canvas${classes}`);
  node.style.height = `${height}px`;
  node.redraw = () => {
    const width = node.clientWidth;
    if (!width) return;
    [node.width, node.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const context = node.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(node).fontFamily}`;
    context.textBaseline = "middle";
    draw(context, width);
  };
  new ResizeObserver(node.redraw).observe(node);
  return node;
}

const tip = Object.assign(el(".tip"), { hidden: true });

/** Shows what `describe(x, y)` gives beside the pointer. */
function withTip(node, describe) {
  node.addEventListener("pointermove", (event) => {
    tip.textContent = describe(event.offsetX, event.offsetY) ?? "";
    tip.hidden = !tip.textContent;
    const fit = (at, size, room) => `${Math.max(0, at + 14 + size > room ? at - size - 14 : at + 14)}px`;
    tip.style.left = fit(event.clientX, tip.offsetWidth, document.documentElement.clientWidth);
    tip.style.top = fit(event.clientY, tip.offsetHeight, innerHeight);
  });
  node.addEventListener("pointerleave", () => (tip.hidden = true));
  return node;
}
