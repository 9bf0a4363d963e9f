// Eddies and currents over the interactive map, with the numbers of each day's eddies.

const KM_PER_DEGREE = 111.2;
const LISTED_EDDIES = 10;

class Eddies {
  constructor(overlay) {
    Object.assign(this, overlay, { arrows: new Int8Array(bytes(overlay.currents.steps).buffer) });
    const all = overlay.eddies.map(([frame, track, lat, lon, amplitude, radius, speed, outline]) => {
      // The page has room for the outlines of the strongest only. The others get a circle.
      const [up, right] = [1, Math.cos((lat * Math.PI) / 180)].map((shrink) => radius / KM_PER_DEGREE / shrink);
      outline ??= Array.from({ length: 17 }, (_, k) => [lon + right * Math.cos((k * Math.PI) / 8), lat + up * Math.sin((k * Math.PI) / 8)]);
      return { frame, track: String(track), lat, lon, amplitude, radius, speed, outline, life: overlay.lives[track] };
    });
    this.byFrame = Map.groupBy(all, (eddy) => eddy.frame);
  }

  on(frame) {
    return this.byFrame.get(frame) ?? [];
  }

  // The smallest eddy whose outline holds or touches a pixel.
  at({ pen, pathOf }, frame, x, y) {
    const { a: ratio } = pen.getTransform();
    pen.lineWidth = 10;
    const isHit = (path) => pen.isPointInPath(path, x * ratio, y * ratio) || pen.isPointInStroke(path, x * ratio, y * ratio);
    return this.on(frame).filter((eddy) => isHit(pathOf(eddy.outline))).sort((a, b) => a.radius - b.radius)[0];
  }

  drawCurrents({ pen, X, Y }, frame) {
    const { lat, lon, stepsPerSpacing } = this.currents;
    const size = (X(lon.at(-1)) - X(lon[0])) / Math.max(lon.length - 1, 1) / stepsPerSpacing;
    Object.assign(pen, { strokeStyle: "#1c2a33b0", lineWidth: 0.8 }).beginPath();
    lat.forEach((north, row) => lon.forEach((east, column) => {
      const k = (frame * lat.length + row) * lon.length + column;
      const [dx, dy] = [size * this.arrows[k], -size * this.arrows[k + this.arrows.length / 2]];
      const [x, y] = [X(east) + dx / 2, Y(north) + dy / 2];
      for (const [back, side] of [[1, 0], [0.3, 0.16], [0.3, -0.16]]) {
        pen.moveTo(x, y);
        pen.lineTo(x - back * dx - side * dy, y - back * dy + side * dx);
      }
    }));
    pen.stroke();
  }

  draw(drawn, frame, day, chosen) {
    for (const { track, life, outline, lat, lon } of this.on(frame)) {
      const colour = this.colours[life.polarity];
      drawLine(drawn, outline, colour, track === chosen ? 3.2 : 1.4);
      const trail = track === chosen ? life.points : [...life.points.filter((_, k) => life.dates[k] < day), [lon, lat]];
      drawLine(drawn, trail, colour, track === chosen ? 1.8 : 0.7);
      if (track === chosen) drawDot(drawn, [lon, lat], colour);
    }
  }

  numbers(eddy) {
    return [
      ["Centre", placeName(eddy.lat, eddy.lon)],
      ["Amplitude", `${eddy.amplitude.toFixed(1)} cm`],
      ["Radius", `${eddy.radius} km`],
      ["Swirl speed", eddy.speed === null ? "–" : `${eddy.speed.toFixed(2)} m/s`],
      ["First seen", eddy.life.firstSeen],
    ];
  }

  describe(track, frame) {
    if (!this.lives[track]) return [];
    const eddy = this.on(frame).find((each) => each.track === track);
    const heading = element("h3", {}, `Eddy ${track}, ${this.lives[track].polarity}`);
    if (!eddy) return [heading, element("p", {}, "On this day it is not found, or is too weak to be shown.")];
    const error = this.errors[frame] ? [["Past forecasts at this lead", this.errors[frame]]] : [];
    return [heading, element("dl", {}, ...definitions([...this.numbers(eddy), ...error]))];
  }

  table(frame, title) {
    const eddies = this.on(frame).slice(0, LISTED_EDDIES);
    const heading = element("h3", {}, `The strongest eddies: ${title}`);
    if (!eddies.length) return [heading, element("p", {}, "There are none.")];
    const names = ["Eddy", "Polarity", ...this.numbers(eddies[0]).map(([name]) => name)];
    const rows = eddies.map((eddy) => element("tr", {},
      element("th", {}, element("button", { type: "button", "data-eddy": eddy.track }, eddy.track)),
      ...[eddy.life.polarity, ...this.numbers(eddy).map(([, value]) => value)].map((value) => element("td", {}, value))));
    const head = element("thead", {}, element("tr", {}, ...names.map((name) => element("th", {}, name))));
    return [heading, element("div", { class: "scroll", tabindex: 0 }, element("table", {}, head, element("tbody", {}, ...rows)))];
  }
}
