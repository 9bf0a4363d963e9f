// The map with a slider, its layers, and the numbers of the cell that is chosen.
// All that the reader chooses is kept in the page's address, from which everything is drawn.

const MAX_ZOOM = 40;

function showExplorer(holder, data) {
  const sea = new Sea(data);
  const eddies = data.overlay && new Eddies(data.overlay);
  const part = (name) => holder.querySelector(`.${name}`);
  const [canvas, slider, play] = ["map", "slider", "play"].map(part);
  const strongest = document.querySelector(".strongest");
  const models = [...new Set(data.layers.map((layer) => layer.model))].filter(Boolean);
  const shortName = (layer) => layer.name.replace(` of ${layer.model}`, "");
  const frameKey = (frame) => (data.chart.dated ? new Date(data.positions[frame] * DAY_MS).toISOString().slice(0, 10) : String(data.positions[frame]));
  let address, now, drawn, timer;

  // What the address asks for. Whatever it lacks, or has wrong, takes its default.
  function chosen() {
    const numbers = (key, count) => {
      const found = address.get(key)?.split(",").map(parseFloat);
      return found?.length === count && found.every(Number.isFinite) ? found : undefined;
    };
    const episode = data.episodes.find((each) => each.key === address.get("episode")) ?? data.episodes[0];
    const within = (x) => !episode || (x >= episode.first && x <= episode.last);
    const frames = data.positions.flatMap((x, frame) => (within(x) ? frame : []));
    const frame = frames.find((each) => frameKey(each) === address.get("day")) ?? frames.find((each) => data.positions[each] === episode?.opens_on) ?? frames[0];
    const model = models.find((each) => each === address.get("model")) ?? models[0] ?? "";
    const layers = data.layers.filter((each) => each.model === model);
    const layer = layers.find((each) => shortName(each) === address.get("layer")) ?? layers[0];
    const middle = (edges) => (edges[0] + edges.at(-1)) / 2;
    const at = numbers("at", 2) ?? episode?.place;
    const site = at ? -1 : Math.max(data.sites.indexOf(address.get("site")), data.sites.length ? 0 : -1);
    const cell = site < 0 ? sea.nearest(...(at ?? [middle(sea.north), middle(sea.east)])) : sea.count + site;
    const [zoom, lat, lon] = numbers("view", 3) ?? [1, 0, 0];
    const view = { zoom: Math.min(Math.max(zoom, 1), MAX_ZOOM), lat, lon };
    return { episode, within, frames, frame, model, layers, layer, cell, view, eddy: address.get("eddy") ?? episode?.key };
  }

  // Sets some keys of the address, and removes those that are undefined.
  function change(changes, how = "replaceState") {
    for (const [key, value] of Object.entries(changes)) value === undefined ? address.delete(key) : address.set(key, value);
    try {
      history[how](null, "", `#${address}`);
    } catch {
      // A notebook's frame has no address, and Safari refuses very frequent changes.
    }
    show();
  }

  function showChoices(name, options, picked) {
    const group = part(`${name}s`);
    if (group.dataset.options !== options.join()) {
      group.dataset.options = options.join();
      group.replaceChildren(...options.map((value) =>
        element("label", {}, element("input", { type: "radio", name, value, autocomplete: "off" }), value)));
    }
    for (const input of group.querySelectorAll("input")) input.checked = input.value === picked;
  }

  function showControls() {
    showChoices("model", models, now.model);
    showChoices("layer", now.layers.map(shortName), shortName(now.layer));
    for (const box of holder.querySelectorAll("[type=checkbox]")) box.checked = address.get(box.name) !== "off";
    for (const select of holder.querySelectorAll("select")) select.value = now.episode.key;
    Object.assign(slider, { max: now.frames.length, value: now.frames.indexOf(now.frame) + 1 });
    part("frame").textContent = slider.ariaValueText = data.frames[now.frame];
    canvas.classList.toggle("zoomed", now.view.zoom > 1);
  }

  function showMap() {
    const { frame, layer, cell, episode } = now;
    const day = data.positions[frame];
    drawn = drawMap(canvas, sea, layer, frame, part("stage").clientWidth, 520, now.view);
    const names = address.get("sites") === "off" ? [] : data.sites.map((name, k) => [name, sea.centres[sea.count + k]]);
    if (eddies && address.get("currents") !== "off") eddies.drawCurrents(drawn, frame);
    for (const [, place] of names) drawRing(drawn, place, 2);
    if (cell >= 0 && cell < sea.count + names.length) drawRing(drawn, sea.centres[cell], eddies ? 3.5 : 6);
    for (const track of data.tracks) {
      const count = track.dates.filter((date) => date <= day).length;
      if (track.episode === episode?.key) drawLine(drawn, track.points, track.colour, 1.8);
      if (track.episode !== null || !count) continue;
      drawLine(drawn, track.points.slice(0, count), track.colour, 1.8);
      drawDot(drawn, track.points[count - 1], track.colour);
      if (track.cones[count - 1]) drawLine(drawn, track.cones[count - 1], track.colour, 0.9);
      names.push([track.label, track.points[0].toReversed()]);
    }
    drawNames(drawn, names);
    if (eddies && address.get("eddies") !== "off") eddies.draw(drawn, frame, day, now.eddy);
    const days = episode ? episode.last - episode.first + 1 : 0;
    const sampled = now.frames.length < days ? ` The page has maps for ${now.frames.length} of these ${days} days.` : "";
    part("key").replaceChildren(colourBar(layer), element("p", { class: "quiet" }, layer.note + sampled));
  }

  function showCell() {
    const { frame, cell } = now;
    const site = data.sites[cell - sea.count];
    part("where").textContent = `${site ? `${site}: ` : "The cell at "}${placeName(...sea.centres[cell])}`;
    part("numbers").replaceChildren(...definitions(now.layers.flatMap((each) => {
      const interval = `${each.interval.map((array) => sea.text(array, frame, cell)).join(" to ")} ${each.units}`;
      return [[shortName(each), valueText(sea, each, frame, cell)], ...(each.interval.length ? [["90% interval", interval]] : [])];
    })));
    const lines = data.chart.lines.map((line) => {
      const kept = line.x.flatMap((x, k) => (now.within(x) ? k : []));
      const series = (array) => (array === null ? null : kept.map((k) => sea.value(array, k, cell)));
      return { ...line, x: kept.map((k) => line.x[k]), y: series(line.y), low: series(line.low), high: series(line.high) };
    });
    const marks = data.chart.marks.filter(([x]) => now.within(x));
    const plot = chartSvg({ ...data.chart, lines, marks }, part("plot").clientWidth, data.positions[frame]);
    part("title").textContent = `${data.chart.ylabel}, in the cell at ${placeName(...sea.centres[cell])}`;
    part("plot").replaceChildren(plot, legend([data.chart]));
  }

  function show() {
    now = chosen();
    showControls();
    showMap();
    if (now.cell >= 0) showCell();
    if (!eddies) return;
    part("eddy").replaceChildren(...eddies.describe(now.eddy, now.frame));
    strongest.replaceChildren(...eddies.table(now.frame, data.frames[now.frame]));
  }

  // Puts the place that is under the pixel `from` at the pixel `to`, at a new zoom.
  function moveView(zoom, from, to) {
    const centre = [MARGIN.left + drawn.width / 2, MARGIN.top + drawn.height / 2];
    zoom = Math.min(Math.max(zoom, 1), MAX_ZOOM);
    const middle = centre.map((pixel, k) => (from ?? centre)[k] + ((pixel - (to ?? centre)[k]) * now.view.zoom) / zoom);
    change({ view: zoom > 1 ? [zoom, ...drawn.place(...middle)].map((value) => +value.toFixed(4)).join() : undefined });
  }

  const cellPixel = () => [drawn.X(sea.centres[now.cell][1]), drawn.Y(sea.centres[now.cell][0])];
  const chooseCell = (cell, eddy) => change({ at: sea.centres[cell]?.join(), site: undefined, eddy });
  const gestures = {
    zoom(factor, ...pixel) {
      const [x, y] = now.cell < 0 ? [] : cellPixel();
      const isInView = x > MARGIN.left && x < MARGIN.left + drawn.width && y > MARGIN.top && y < MARGIN.top + drawn.height;
      const fixed = pixel.length ? pixel : isInView ? [x, y] : undefined;
      moveView(now.view.zoom * factor, fixed, fixed);
    },
    pan: (right, down) => moveView(now.view.zoom, [right, down], [0, 0]),
    choose(...pixel) {
      const [x, y] = pixel.length ? pixel : cellPixel();
      const eddy = address.get("eddies") === "off" ? undefined : eddies?.at(drawn, now.frame, x, y);
      chooseCell(sea.nearest(...drawn.place(x, y)), eddy?.track);
    },
    step(up, right) {
      let [row, column] = [cellIndex(sea.north, sea.centres[now.cell][0]), cellIndex(sea.east, sea.centres[now.cell][1])];
      let next = -1;
      while (next !== null && next < 0) next = sea.cell((row += up), (column += right));
      chooseCell(next ?? now.cell, now.eddy);
    },
  };
  const chooseEpisode = (episode) => change({ episode, day: undefined, at: undefined, eddy: undefined }, "pushState");

  watchGestures(canvas, gestures);
  holder.querySelectorAll(".zoom").forEach((button, k) =>
    button.addEventListener("click", () => gestures.zoom([ZOOM_STEP, 1 / ZOOM_STEP, 0][k])));
  holder.querySelectorAll(".site").forEach((button, k) =>
    button.addEventListener("click", () => change({ site: data.sites[k], at: undefined })));
  holder.addEventListener("input", ({ target }) => {
    if (target === slider) change({ day: frameKey(now.frames[slider.value - 1]) });
    else if (target.name === "episode") chooseEpisode(target.value);
    else change({ [target.name]: target.type !== "checkbox" ? target.value : target.checked ? undefined : "off" });
  });
  document.addEventListener("click", ({ target }) => {
    const { episode, eddy } = target.dataset;
    if (!episode && !eddy) return;
    const { lat, lon } = eddies?.on(now.frame).find((each) => each.track === eddy) ?? {};
    episode ? chooseEpisode(episode) : chooseCell(sea.nearest(lat, lon), eddy);
    part("stage").scrollIntoView();
    canvas.focus({ preventScroll: true });
  });
  play.addEventListener("click", () => {
    const step = () => change({ day: frameKey(now.frames[slider.value % now.frames.length]) });
    timer = timer ? clearInterval(timer) : setInterval(step, 450);
    play.textContent = timer ? "Pause" : "Play";
  });

  const readAddress = () => ((address = new URLSearchParams(location.hash.slice(1))), show());
  addEventListener("hashchange", readAddress);
  part("panes").classList.toggle("wide", sea.aspect < 0.55);
  readAddress();
  whenSized(part("stage"), show);
}
