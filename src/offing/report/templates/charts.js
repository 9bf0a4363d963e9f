// Line charts, drawn as SVG at the width that they are given.

const DAY_MS = 864e5;

// Figures are drawn again for paper, at its width.
addEventListener("beforeprint", () => document.body.classList.add("printing"));
addEventListener("afterprint", () => document.body.classList.remove("printing"));

function element(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "path", "line", "rect", "circle", "text"].includes(tag);
  const node = isSvg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Calls `draw` with the width of `node`, once it has one and whenever it changes.
function whenSized(node, draw) {
  let width = 0;
  addEventListener("beforeprint", () => node.clientWidth && draw((width = node.clientWidth)));
  new ResizeObserver(() => {
    if (node.clientWidth && node.clientWidth !== width) {
      width = node.clientWidth;
      requestAnimationFrame(() => draw(width));
    }
  }).observe(node);
}

// The two darkest colours of the lines have lighter ones in the dark theme.
const themed = (colour) => ({ "#1c2a33": "var(--ink)", "#0b6e99": "var(--blue)" })[colour] ?? colour;
const dateName = (day, parts) => new Date(day * DAY_MS).toLocaleDateString("en-GB", { timeZone: "UTC", ...parts });
const tickLabel = (value) => String(+value.toPrecision(6)).replace("-", "−");

function extent(values) {
  const known = values.filter(Number.isFinite);
  if (!known.length) return [0, 1];
  return [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))];
}

// About `count` round numbers from low to high.
function ticks(low, high, count, leastStep = 0) {
  const rough = Math.max((high - low) / count, leastStep, 1e-30);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((size) => size * power >= 0.85 * rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, k) => (first + k) * step + 0);
}

function dateTicks(low, high, count) {
  if (high - low < 30 * count) {
    return ticks(low, high, count, 1).map((day) => [day, dateName(day, { day: "numeric", month: "short" })]);
  }
  const months = [1, 2, 3, 6, 12, 24, 60, 120, 600].find((n) => 30 * n * count >= high - low) ?? 1200;
  const parts = months < 12 ? { month: "short", year: "numeric" } : { year: "numeric" };
  const found = [];
  for (let month = Math.floor(low / 30.44 / months - 1) * months; ; month += months) {
    const day = Date.UTC(1970, month) / DAY_MS;
    if (day > high) return found;
    if (day >= low) found.push([day, dateName(day, parts)]);
  }
}

// The runs of positions at which a series has values.
function runs(values) {
  const found = [[]];
  values.forEach((value, k) => (Number.isFinite(value) ? found.at(-1).push(k) : found.push([])));
  return found.filter((run) => run.length);
}

function chartSvg(chart, width, cursor) {
  const height = Math.min(250, Math.max(190, 0.55 * width));
  const [left, right, top, bottom] = [44, width - 12, 8, height - 38];
  const bars = chart.lines.some((line) => line.kind === "bars");
  let [x0, x1] = extent(chart.lines.flatMap((line) => line.x));
  if (bars || x0 === x1) [x0, x1] = [x0 - 0.6, x1 + 0.6];
  let [y0, y1] = extent(chart.lines.flatMap((line) => [...line.y, ...(line.low ?? []), ...(line.high ?? [])]));
  const padding = 0.05 * (y1 - y0) || 0.5;
  [y0, y1] = [chart.ylim[0] ?? y0 - padding, chart.ylim[1] ?? y1 + padding];
  const X = (x) => (left + ((x - x0) / (x1 - x0)) * (right - left)).toFixed(1);
  const Y = (y) => (bottom - Math.min(Math.max((y - y0) / (y1 - y0), 0), 1) * (bottom - top)).toFixed(1);

  const svg = element("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": chart.ylabel });
  const add = (...parts) => svg.append(element(...parts));
  for (const y of ticks(y0, y1, 5)) {
    add("line", { x1: left, x2: right, y1: Y(y), y2: Y(y), stroke: y ? "var(--line)" : "var(--rule)" });
    add("text", { x: left - 7, y: +Y(y) + 4, "text-anchor": "end" }, tickLabel(y));
  }
  const count = Math.max((right - left) / (chart.dated ? 70 : 50), 2);
  const labels = chart.ticks.length
    ? chart.ticks.map((name, k) => [k + 1, name])
    : chart.dated ? dateTicks(x0, x1, count) : ticks(x0, x1, count, 1).map((x) => [x, tickLabel(x)]);
  for (const [x, name] of labels) {
    if (+X(x) + 3 * name.length < width) add("text", { x: X(x), y: bottom + 16, "text-anchor": "middle" }, name);
  }
  const lacksYears = chart.dated && !/\d{4}/.test(labels[0]?.[1]);
  const years = lacksYears ? [...new Set([x0, x1].map((day) => dateName(day, { year: "numeric" })))].join("–") : "";
  add("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, [years, chart.xlabel].filter(Boolean).join(". "));
  for (const [x, name] of [...chart.marks, ...(cursor === undefined ? [] : [[cursor, ""]])]) {
    add("line", { x1: X(x), x2: X(x), y1: top, y2: bottom, stroke: "var(--rule)" });
    add("text", { transform: `translate(${X(x) - 3} ${top}) rotate(-90)`, "text-anchor": "end" }, name);
  }
  for (const line of chart.lines.toSorted((a, b) => a.on_top - b.on_top)) {
    const colour = themed(line.colour);
    const points = (values, run) => run.map((k) => `${X(line.x[k])},${Y(values[k])}`);
    for (const run of runs(line.low ?? [])) {
      const asBar = run.length === 1 ? { stroke: colour, "stroke-width": 10 } : {};
      const outline = [...points(line.low, run), ...points(line.high, run).reverse()];
      add("path", { d: `M${outline.join("L")}Z`, fill: colour, opacity: 0.2, ...asBar });
    }
    for (const run of runs(line.y)) {
      if (line.kind === "line") {
        const style = { stroke: colour, "stroke-width": line.width, "stroke-dasharray": line.dash.join(" ") };
        add("path", { d: `M${points(line.y, run).join("L")}`, fill: "none", ...style });
      }
      for (const k of run) {
        const [x, y, half] = [+X(line.x[k]), +Y(line.y[k]), (0.4 * (right - left)) / (x1 - x0)];
        if (line.kind === "bars") add("rect", { x: x - half, y, width: 2 * half, height: bottom - y, fill: colour });
        else if (line.kind === "dots" || run.length === 1) add("circle", { cx: x, cy: y, r: 2.2, fill: colour });
      }
    }
  }
  showValuesOnHover(svg, chart, (pixel) => x0 + ((pixel - left) / (right - left)) * (x1 - x0));
  return svg;
}

// A box that follows the pointer over `node`, with the lines that `describe` gives for a position.
function withTooltip(node, describe) {
  const tip = document.querySelector(".tooltip") ?? document.body.appendChild(element("div", { class: "tooltip", hidden: "" }));
  function move(event) {
    const box = node.getBoundingClientRect();
    const lines = describe(event.clientX - box.left, event.clientY - box.top);
    tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    tip.hidden = !lines.length;
    const left = Math.max(Math.min(event.pageX + 12, document.documentElement.clientWidth - tip.offsetWidth - 4), 0);
    Object.assign(tip.style, { left: `${left}px`, top: `${event.pageY - tip.offsetHeight - 14}px` });
  }
  for (const name of ["pointermove", "pointerdown"]) node.addEventListener(name, move);
  node.addEventListener("pointerleave", (event) => (tip.hidden ||= event.pointerType !== "touch"));
  addEventListener("scroll", hideTooltip);
}

const hideTooltip = () => (document.querySelector(".tooltip").hidden = true);

function showValuesOnHover(svg, chart, toX) {
  withTooltip(svg, (pixel) => {
    const wanted = toX(pixel);
    const known = chart.lines.flatMap((line) => line.x.filter((_, k) => Number.isFinite(line.y[k])));
    if (!known.length) return [];
    const x = known.reduce((best, each) => (Math.abs(each - wanted) < Math.abs(best - wanted) ? each : best));
    const values = chart.lines.flatMap((line) => {
      const k = line.x.indexOf(x);
      if (!Number.isFinite(line.y[k])) return [];
      const band = Number.isFinite(line.low?.[k]) && Number.isFinite(line.high[k]) ? ` (${tickLabel(line.low[k])} to ${tickLabel(line.high[k])})` : "";
      return `${line.label || chart.ylabel}: ${tickLabel(line.y[k])}${band}`;
    });
    return [chart.dated ? dateName(x, { dateStyle: "medium" }) : `${chart.xlabel} ${tickLabel(x)}`, ...values];
  });
}

function legend(charts) {
  const lines = new Map(charts.flatMap((chart) => chart.lines).map((line) => [line.label, line]));
  lines.delete("");
  const sample = (line) => element("svg", { viewBox: "0 0 22 8", "aria-hidden": true }, element("line", {
    x1: 0, x2: 22, y1: 4, y2: 4, stroke: themed(line.colour),
    "stroke-width": line.kind === "line" ? line.width : 7, "stroke-dasharray": line.dash.join(" "),
  }));
  const items = [...lines.values()].map((line) => element("span", {}, sample(line), line.label));
  return element("div", { class: "legend" }, ...(items.length > 1 ? items : []));
}

function showCharts(holder, { charts }) {
  const stacked = charts.every((chart) => chart.dated);
  const row = element("div", { class: `charts of-${stacked ? 1 : charts.length}` });
  for (const chart of charts) {
    const plot = element("div");
    row.append(element("div", {}, element("p", { class: "title" }, chart.ylabel), plot));
    whenSized(plot, (width) => plot.replaceChildren(chartSvg(chart, width)));
  }
  holder.append(row, legend(charts));
}
