// The map with a slider, its layers, and the numbers of the cell that is chosen.

function drawOverlay({ pen, X, Y, width }, overlay, day, frame, shown) {
  const trace = (points) => {
    pen.beginPath();
    for (const [lon, lat] of points) pen.lineTo(X(lon), Y(lat));
    pen.stroke();
  };
  if (shown("currents")) {
    const { lat, lon, u, v, spacingSpeed } = overlay.currents;
    const size = width / lon.length / spacingSpeed;
    Object.assign(pen, { strokeStyle: "#1c2a33b0", lineWidth: 0.8 });
    lat.forEach((north, row) => lon.forEach((east, column) => {
      const [dx, dy] = [size * u[frame][row][column], -size * v[frame][row][column]];
      const [x, y] = [X(east) + dx / 2, Y(north) + dy / 2];
      pen.beginPath();
      for (const [back, side] of [[1, 0], [0.3, 0.16], [0.3, -0.16]]) {
        pen.moveTo(x, y);
        pen.lineTo(x - back * dx - side * dy, y - back * dy + side * dx);
      }
      pen.stroke();
    }));
  }
  if (!shown("eddies")) return;
  overlay.eddies.forEach((eddy, index) => {
    if (eddy.day !== day) return;
    Object.assign(pen, { strokeStyle: overlay.colours[eddy.polarity], lineWidth: 1.6 });
    trace(overlay.outlines[index]);
    const { days, path } = overlay.tracks[eddy.track] ?? { path: [] };
    pen.lineWidth = 1;
    trace(path.filter((_, k) => days[k] <= day && days[k] >= day - overlay.trailDays));
  });
}

function drawMarker({ pen, X, Y, width }, [lat, lon], name, chosen) {
  const [x, y] = [X(lon), Y(lat)];
  for (const [strokeStyle, lineWidth] of [["#fff", 4.5], ["#111", 1.8]]) {
    Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
    pen.arc(x, y, chosen ? 7 : 2.5, 0, 7);
    pen.stroke();
  }
  const onLeft = x > 0.7 * width;
  const style = { strokeStyle: "#fff", lineWidth: 3, fillStyle: "#111", lineJoin: "round", font: "600 12px system-ui, sans-serif" };
  Object.assign(pen, style, { textAlign: onLeft ? "right" : "left" });
  for (const write of ["strokeText", "fillText"]) pen[write](name.length > 24 ? `${name.slice(0, 23)}…` : name, x + (onLeft ? -11 : 11), y + 4);
}

function showExplorer(holder, data) {
  const sea = new Sea(data);
  const part = (name) => holder.querySelector(`.${name}`);
  const [canvas, slider, play] = ["map", "slider", "play"].map(part);
  const middle = (edges) => (edges[0] + edges.at(-1)) / 2;
  let layer = data.layers[0];
  let cell = data.sites.length ? sea.count : sea.nearest(middle(sea.north), middle(sea.east));
  let drawn, timer;

  function showCell(frame) {
    const [lat, lon] = sea.centres[cell];
    const site = data.sites[cell - sea.count];
    part("where").textContent = `${site ? `${site}: ` : ""}${degrees(lat, "SN")} ${degrees(wrapped(lon), "WE")}`;
    part("numbers").replaceChildren(...data.layers.flatMap((each) => {
      const text = (array) => sea.text(array, frame, cell);
      const rows = [[each.name, each.classes[sea.value(each.values, frame, cell)] ?? `${text(each.values)} ${each.units}`]];
      if (each.interval.length) rows.push(["90% interval", `${each.interval.map(text).join(" to ")} ${each.units}`]);
      return rows.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
    }));
    const lines = data.chart.lines.map((line) => {
      const series = (array) => (array === null ? null : line.x.map((_, k) => sea.value(array, k, cell)));
      return { ...line, y: series(line.y), low: series(line.low), high: series(line.high) };
    });
    const plot = chartSvg({ ...data.chart, lines }, part("plot").clientWidth, data.positions[frame]);
    part("plot").replaceChildren(plot, legend([data.chart]));
  }

  function show() {
    const frame = slider.value - 1;
    part("frame").textContent = slider.ariaValueText = data.frames[frame];
    drawn = drawMap(canvas, sea, layer, frame, part("stage").clientWidth, 520);
    if (data.overlay) drawOverlay(drawn, data.overlay, data.positions[frame], frame, (name) => part(name).checked);
    data.sites.forEach((name, k) => drawMarker(drawn, sea.centres[sea.count + k], k < 12 ? name : "", false));
    part("key").replaceChildren(colourBar(layer), element("p", { class: "quiet" }, layer.note));
    if (cell < 0) return;
    drawMarker(drawn, sea.centres[cell], "", true);
    showCell(frame);
  }

  function togglePlay() {
    const step = () => ((slider.value = (slider.value % data.frames.length) + 1), show());
    timer = timer ? clearInterval(timer) : setInterval(step, 450);
    play.textContent = timer ? "Pause" : "Play";
  }

  canvas.addEventListener("click", ({ offsetX, offsetY }) => {
    const [lat, lon] = drawn.place(offsetX, offsetY);
    const under = sea.cell(cellIndex(sea.north, lat), cellIndex(sea.east, lon));
    cell = under < 0 ? sea.nearest(lat, lon) : under;
    show();
  });
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowUp: [1, 0], ArrowDown: [-1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step || cell < 0) return;
    event.preventDefault();
    let [row, column] = [cellIndex(sea.north, sea.centres[cell][0]), cellIndex(sea.east, sea.centres[cell][1])];
    let next = -1;
    while (next !== null && next < 0) next = sea.cell((row += step[0]), (column += step[1]));
    cell = next ?? cell;
    show();
  });
  holder.addEventListener("input", () => {
    layer = data.layers[holder.querySelector("[name=layer]:checked").value];
    show();
  });
  holder.querySelectorAll(".site").forEach((button, k) =>
    button.addEventListener("click", () => ((cell = sea.count + k), show())));
  play.addEventListener("click", togglePlay);
  part("panes").classList.toggle("wide", sea.aspect < 0.55);
  whenSized(part("stage"), show);
}
