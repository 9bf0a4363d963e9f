// Maps on a canvas, at true aspect. The land is drawn over the cells.

const [LAND, COAST, NO_DATA] = ["#cdc8be", "#4d4a44", [226, 231, 235]];
const AXIS = "#74838d"; // legible on a light page and on a dark one
const MISSING = -32768;
const MARGIN = { left: 48, bottom: 18, top: 4, right: 4 };

const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const channels = (colour) => [1, 3, 5].map((k) => parseInt(colour.slice(k, k + 2), 16));
const wrapped = (lon) => ((((lon + 180) % 360) + 360) % 360) - 180;
const degrees = (value, sides) => `${+Math.abs(value).toFixed(3)}°${value % 180 ? sides[+(value > 0)] : ""}`;

const placeName = (lat, lon) => `${degrees(lat, "SN")} ${degrees(wrapped(lon), "WE")}`;
const valueText = (sea, layer, frame, cell) =>
  layer.classes[sea.value(layer.values, frame, cell)] ?? `${sea.text(layer.values, frame, cell)} ${layer.units}`.replace(/^–.*/, "no data");

// The index of the cell that holds a value, or of the nearest one, given the cells' edges.
function cellIndex(edges, value) {
  const next = edges.findIndex((edge) => edge > value);
  return Math.max((next < 0 ? edges.length - 1 : next) - 1, 0);
}

// Sea cells are numbered row by row from the south-west, and the sites' cells follow them.
class Sea {
  constructor(data) {
    Object.assign(this, { lat: data.lat, lon: data.lon, north: data.edges[0], east: data.edges[1] });
    this.land = data.land ?? [];
    this.centres = [];
    this.numbers = Int32Array.from(bytes(data.sea), (wet, k) =>
      wet ? this.centres.push([this.lat[Math.floor(k / this.lon.length)], this.lon[k % this.lon.length]]) - 1 : -1);
    this.count = this.centres.length;
    this.centres.push(...data.siteCentres);
    this.arrays = data.arrays.map((array) => ({ ...array, steps: new Int16Array(bytes(array.steps).buffer) }));
  }

  cell(row, column) {
    const inside = row >= 0 && row < this.lat.length && column >= 0 && column < this.lon.length;
    return inside ? this.numbers[row * this.lon.length + column] : null;
  }

  value(array, frame, cell) {
    const { steps, offset, decimals } = this.arrays[array];
    const step = steps[frame * this.centres.length + cell];
    return step === MISSING ? NaN : (step + offset) / 10 ** decimals;
  }

  text(array, frame, cell) {
    const value = this.value(array, frame, cell);
    return Number.isNaN(value) ? "–" : value.toFixed(Math.max(this.arrays[array].decimals, 0)).replace("-", "−");
  }

  nearest(lat, lon) {
    const cosLat = Math.cos((lat * Math.PI) / 180);
    const distances = this.centres.slice(0, this.count).map(([y, x]) => Math.hypot(y - lat, (x - lon) * cosLat));
    return distances.indexOf(extent(distances)[0]);
  }

  // Height over width.
  get aspect() {
    const middle = (((this.north[0] + this.north.at(-1)) / 2) * Math.PI) / 180;
    const across = (this.east.at(-1) - this.east[0]) * Math.max(Math.cos(middle), 0.1);
    return Math.min(Math.max((this.north.at(-1) - this.north[0]) / across, 0.04), 25);
  }
}

function colourOf(layer) {
  const stops = layer.colours.map(channels);
  const [low, high] = layer.scale;
  return (value) => {
    if (Number.isNaN(value)) return NO_DATA;
    if (layer.classes.length) return stops[value];
    const at = Math.min(Math.max((value - low) / (high - low), 0), 0.99999) * (stops.length - 1);
    return stops[Math.floor(at)].map((start, k) => start + (at % 1) * (stops[Math.floor(at) + 1][k] - start));
  };
}

// The part of the sea that a view shows. A view is a zoom, and the centre that it aims for.
function boundsOf(sea, { zoom = 1, lat = 0, lon = 0 }) {
  return [[sea.east, lon], [sea.north, lat]].flatMap(([edges, centre]) => {
    const half = (edges.at(-1) - edges[0]) / zoom / 2;
    const middle = Math.min(Math.max(centre, edges[0] + half), edges.at(-1) - half);
    return [middle - half, middle + half];
  });
}

// Round angles for an axis of so many pixels. There are two at least, to give the scale.
function axisTicks(low, high, pixels) {
  const inner = (high - low) * Math.min(14 / pixels, 0.2);
  for (let count = Math.max(pixels / 85, 1.5); ; count *= 1.3) {
    const found = ticks(low, high, count).filter((angle) => angle < high - inner);
    if (found.length > 1) return found;
  }
}

// Draws one frame. Returns the pen and the conversions between degrees and pixels, to draw on top.
function drawMap(canvas, sea, layer, frame, maxWidth, maxHeight, view = {}) {
  const { left, top, right, bottom } = MARGIN;
  const width = Math.max(Math.round(Math.min(maxWidth - left - right, maxHeight / sea.aspect)), 1);
  const height = Math.max(Math.round(width * sea.aspect), 1);
  const pixelRatio = Math.max(devicePixelRatio, 2);
  canvas.width = (width + left + right) * pixelRatio;
  canvas.height = (height + top + bottom) * pixelRatio;
  canvas.style.width = `${width + left + right}px`;
  const [west, east, south, north] = boundsOf(sea, view);
  const X = (lon) => left + ((lon - west) / (east - west)) * width;
  const Y = (lat) => top + ((north - lat) / (north - south)) * height;

  const pen = canvas.getContext("2d");
  pen.scale(pixelRatio, pixelRatio);
  Object.assign(pen, { strokeStyle: AXIS, fillStyle: AXIS, font: "11px system-ui, sans-serif", textAlign: "center", lineJoin: "round" });
  pen.strokeRect(left, top, width, height);
  for (const lon of axisTicks(west, east, width)) {
    pen.fillRect(X(lon) - 0.5, top + height, 1, 3);
    pen.fillText(degrees(wrapped(lon), "WE"), X(lon), top + height + 15);
  }
  pen.textAlign = "right";
  for (const lat of axisTicks(south, north, height)) {
    pen.fillRect(left - 3, Y(lat) - 0.5, 3, 1);
    pen.fillText(degrees(lat, "SN"), left - 5, Y(lat) + 4);
  }
  pen.beginPath();
  pen.rect(left, top, width, height);
  pen.clip();

  const colour = colourOf(layer);
  const snapped = (position) => Math.round(position * pixelRatio) / pixelRatio;
  const [xs, ys] = [sea.east.map(X).map(snapped), sea.north.map(Y).map(snapped)];
  for (let row = cellIndex(sea.north, south), lastRow = cellIndex(sea.north, north); row <= lastRow; row++) {
    for (let column = cellIndex(sea.east, west), last = cellIndex(sea.east, east); column <= last; column++) {
      const cell = sea.cell(row, column);
      pen.fillStyle = `rgb(${colour(cell < 0 ? NaN : sea.value(layer.values, frame, cell)).map(Math.round)})`;
      pen.fillRect(xs[column], ys[row + 1], xs[column + 1] - xs[column], ys[row] - ys[row + 1]);
    }
  }
  const pathOf = (...lines) => {
    const path = new Path2D();
    for (const line of lines) line.forEach(([lon, lat], k) => path[k ? "lineTo" : "moveTo"](X(lon), Y(lat)));
    return path;
  };
  const land = pathOf(...sea.land);
  Object.assign(pen, { fillStyle: LAND, strokeStyle: COAST, lineWidth: 0.6 }).fill(land, "evenodd");
  pen.stroke(land);
  const place = (x, y) => [north - ((y - top) / height) * (north - south), west + ((x - left) / width) * (east - west)];
  return { pen, X, Y, place, pathOf, width, height };
}

// A line with a pale edge, which shows on any colour.
function drawLine({ pen, pathOf }, points, colour, width) {
  for (const [strokeStyle, lineWidth] of [["#ffffffb0", width + 1.6], [colour, width]]) {
    Object.assign(pen, { strokeStyle, lineWidth }).stroke(pathOf(points));
  }
}

function drawDot({ pen, X, Y }, [lon, lat], fillStyle) {
  Object.assign(pen, { fillStyle }).beginPath();
  pen.arc(X(lon), Y(lat), 2.5, 0, 7);
  pen.fill();
}

function colourBar(layer) {
  const painted = (node, background) => Object.assign(node.style, { background }) && node;
  const swatch = (name, colour) => element("span", {}, painted(element("i"), colour), name);
  const classes = layer.classes.map((name, k) => swatch(name, layer.colours[k]));
  const key = element("div", { class: "legend" }, ...classes, swatch("no data", `rgb(${NO_DATA})`));
  if (classes.length) return key;
  const [low, high] = layer.scale;
  const marks = ticks(low, high, 5).map((value) => {
    const mark = element("span", {}, tickLabel(value));
    mark.style.left = `${(100 * (value - low)) / (high - low)}%`;
    return mark;
  });
  const ramp = painted(element("div", {}, ...marks), `linear-gradient(to right, ${layer.colours})`);
  // A pointed end says that some values lie beyond the scale.
  ["below", "above"].forEach((side, k) => layer.exceeded[k] && ramp.append(painted(element("i", { class: side }), layer.colours.at(-k))));
  const name = element("b", {}, [layer.name, layer.units].filter(Boolean).join(", "));
  return element("div", { class: "scale" }, element("div", { class: "bar" }, name, ramp), key);
}

function showMaps(holder, data) {
  const sea = new Sea(data);
  const row = element("div", { class: `maps${sea.aspect < 0.6 ? " wide" : ""}` });
  data.titles.forEach((title, frame) => {
    const canvas = element("canvas", { role: "img", "aria-label": title });
    const panel = element("div", {}, element("p", { class: "title" }, title), canvas);
    row.append(panel);
    let drawn;
    whenSized(panel, (width) => {
      drawn = drawMap(canvas, sea, data.layer, frame, width, data.tracks.length ? 520 : 340);
      for (const { points, colour } of data.tracks) drawLine(drawn, points, colour, 1), drawDot(drawn, points.at(-1), colour);
    });
    const trackAt = (x, y) => {
      const distances = data.tracks.map(({ points }) => extent(points.map(([lon, lat]) => Math.hypot(drawn.X(lon) - x, drawn.Y(lat) - y)))[0]);
      return Math.min(...distances) < 14 ? data.tracks[distances.indexOf(Math.min(...distances))] : undefined;
    };
    withTooltip(canvas, (x, y) => {
      const [lat, lon] = drawn.place(x, y);
      const cell = sea.cell(cellIndex(sea.north, lat), cellIndex(sea.east, lon));
      if (trackAt(x, y)) return [trackAt(x, y).label];
      return cell < 0 || x < MARGIN.left ? [] : [placeName(...sea.centres[cell]), valueText(sea, data.layer, frame, cell)];
    });
    canvas.addEventListener("click", ({ offsetX, offsetY }) =>
      document.querySelector(`[data-episode="${trackAt(offsetX, offsetY)?.episode}"]`)?.click());
  });
  holder.append(row, colourBar(data.layer));
}
