// Maps on a canvas, at true aspect. Coasts are the edges of the sea cells.

const LAND = [205, 200, 190];
const MISSING = -32768;
const MARGIN = { left: 48, bottom: 18, top: 4, right: 4 };

const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const channels = (colour) => [1, 3, 5].map((k) => parseInt(colour.slice(k, k + 2), 16));
const wrapped = (lon) => ((((lon + 180) % 360) + 360) % 360) - 180;
const degrees = (value, sides) => `${+Math.abs(value).toFixed(3)}°${value % 180 ? sides[+(value > 0)] : ""}`;

// The index of the cell that holds a value, or of the nearest one, given the cells' edges.
function cellIndex(edges, value) {
  const next = edges.findIndex((edge) => edge > value);
  return Math.max((next < 0 ? edges.length - 1 : next) - 1, 0);
}

// Sea cells are numbered row by row from the south-west, and the sites' cells follow them.
class Sea {
  constructor(data) {
    Object.assign(this, { lat: data.lat, lon: data.lon, north: data.edges[0], east: data.edges[1] });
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
    if (Number.isNaN(value)) return LAND;
    if (layer.classes.length) return stops[value];
    const at = Math.min(Math.max((value - low) / (high - low), 0), 0.99999) * (stops.length - 1);
    return stops[Math.floor(at)].map((start, k) => start + (at % 1) * (stops[Math.floor(at) + 1][k] - start));
  };
}

// Draws one frame. Returns the pen and the conversions between degrees and pixels, to draw on top.
function drawMap(canvas, sea, layer, frame, maxWidth, maxHeight) {
  const { left, top, right, bottom } = MARGIN;
  const width = Math.round(Math.min(maxWidth - left - right, maxHeight / sea.aspect));
  const height = Math.round(width * sea.aspect);
  const pixelRatio = Math.max(devicePixelRatio, 2);
  canvas.width = (width + left + right) * pixelRatio;
  canvas.height = (height + top + bottom) * pixelRatio;
  canvas.style.width = `${width + left + right}px`;
  const [west, east, south, north] = [sea.east[0], sea.east.at(-1), sea.north[0], sea.north.at(-1)];
  const X = (lon) => left + ((lon - west) / (east - west)) * width;
  const Y = (lat) => top + ((north - lat) / (north - south)) * height;

  const pen = canvas.getContext("2d");
  const colour = colourOf(layer);
  const coast = new Path2D();
  const pixel = (position) => Math.round(position * pixelRatio);
  sea.lat.forEach((_, row) => sea.lon.forEach((_, column) => {
    const [x0, x1] = [X(sea.east[column]), X(sea.east[column + 1])];
    const [y0, y1] = [Y(sea.north[row + 1]), Y(sea.north[row])];
    const cell = sea.cell(row, column);
    pen.fillStyle = `rgb(${(cell < 0 ? LAND : colour(sea.value(layer.values, frame, cell))).map(Math.round)})`;
    pen.fillRect(pixel(x0), pixel(y0), pixel(x1) - pixel(x0), pixel(y1) - pixel(y0));
    for (const [next, x, y] of [[sea.cell(row + 1, column), x0, y0], [sea.cell(row, column + 1), x1, y1]]) {
      if (next !== null && next < 0 !== cell < 0) coast.moveTo(x, y), coast.lineTo(x1, y0);
    }
  }));
  pen.scale(pixelRatio, pixelRatio);
  Object.assign(pen, { strokeStyle: "#4d4a44", lineWidth: 0.8, fillStyle: "#586973", font: "11px system-ui, sans-serif" });
  pen.stroke(coast);
  pen.strokeRect(left, top, width, height);
  pen.textAlign = "center";
  for (const lon of ticks(west, east, Math.max(width / 85, 1.5))) {
    pen.fillRect(X(lon) - 0.5, top + height, 1, 3);
    if (X(lon) < left + width - 14) pen.fillText(degrees(wrapped(lon), "WE"), X(lon), top + height + 15);
  }
  pen.textAlign = "right";
  for (const lat of ticks(south, north, Math.max(height / 70, 1.5))) {
    pen.fillRect(left - 3, Y(lat) - 0.5, 3, 1);
    pen.fillText(degrees(lat, "SN"), left - 5, Math.max(Y(lat) + 4, 9));
  }
  pen.beginPath();
  pen.rect(left, top, width, height);
  pen.clip();
  const place = (x, y) => [north - ((y - top) / height) * (north - south), west + ((x - left) / width) * (east - west)];
  return { pen, X, Y, place, width };
}

function colourBar(layer) {
  const painted = (node, background) => Object.assign(node.style, { background }) && node;
  if (layer.classes.length) {
    const items = layer.classes.map((name, k) => element("span", {}, painted(element("i"), layer.colours[k]), name));
    return element("div", { class: "legend" }, ...items);
  }
  const [low, high] = layer.scale;
  const marks = ticks(low, high, 5).map((value) => {
    const mark = element("span", {}, tickLabel(value));
    mark.style.left = `${(100 * (value - low)) / (high - low)}%`;
    return mark;
  });
  const ramp = painted(element("div", {}, ...marks), `linear-gradient(to right, ${layer.colours})`);
  return element("div", { class: "bar" }, element("b", {}, [layer.name, layer.units].filter(Boolean).join(", ")), ramp);
}

function showMaps(holder, data) {
  const sea = new Sea(data);
  const row = element("div", { class: `maps${sea.aspect < 0.6 ? " wide" : ""}` });
  data.titles.forEach((title, frame) => {
    const canvas = element("canvas", { role: "img", "aria-label": title });
    const panel = element("div", {}, element("h4", {}, title), canvas);
    row.append(panel);
    whenSized(panel, (width) => drawMap(canvas, sea, data.layer, frame, width, 340));
  });
  holder.append(row, colourBar(data.layer));
}
