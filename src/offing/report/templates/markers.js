// Marked places on a map, with names that are whole and do not cover each other.

const LINE_HEIGHT = 14;

function drawRing({ pen, X, Y }, [lat, lon], radius) {
  for (const [strokeStyle, lineWidth] of [["#fff", 3], ["#111", 1.4]]) {
    Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
    pen.arc(X(lon), Y(lat), radius, 0, 7);
    pen.stroke();
  }
}

// Breaks a name between words, which in Chinese have no spaces.
function linesOf(pen, name, width) {
  const lines = [""];
  for (const { segment } of new Intl.Segmenter(undefined, { granularity: "word" }).segment(name)) {
    for (const piece of pen.measureText(segment).width > width ? segment : [segment]) {
      if (lines.at(-1) && pen.measureText(lines.at(-1) + piece).width > width) lines.push("");
      lines[lines.length - 1] += piece;
    }
  }
  return lines.map((line) => line.trim()).filter(Boolean);
}

// `places` are [name, [lat, lon]]. A name that has no room is left out until the map is zoomed.
function drawNames({ pen, X, Y, width, height }, places) {
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3, fillStyle: "#111", font: "600 12px system-ui, sans-serif", textAlign: "left" });
  const taken = places.map(([, [lat, lon]]) => [X(lon) - 3, Y(lat) - 3, 6, 6]);
  const isFree = ([x, y, w, h]) =>
    x >= MARGIN.left && y >= MARGIN.top && x + w <= MARGIN.left + width && y + h <= MARGIN.top + height &&
    taken.every(([a, b, c, d]) => x >= a + c || a >= x + w || y >= b + d || b >= y + h);
  for (const [name, [lat, lon]] of places) {
    const lines = linesOf(pen, name, Math.min(130, width / 2.2));
    const [w, h] = [Math.max(...lines.map((line) => pen.measureText(line).width)), LINE_HEIGHT * lines.length];
    const offsets = [[9, -h / 2], [-9 - w, -h / 2], [6, -6 - h], [6, 6], [-6 - w, -6 - h], [-6 - w, 6], [-w / 2, -9 - h], [-w / 2, 9]];
    const box = offsets.map(([right, down]) => [X(lon) + right, Y(lat) + down, w, h]).find(isFree);
    if (!box) continue;
    taken.push(box);
    for (const write of ["strokeText", "fillText"]) lines.forEach((line, k) => pen[write](line, box[0], box[1] + 11 + k * LINE_HEIGHT));
  }
}
