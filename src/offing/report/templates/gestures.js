// What the mouse, fingers and keys do on a map, as calls of `zoom`, `pan`, `choose` and `step`.

const ZOOM_STEP = 1.6;
const [DRAG_PIXELS, PAN_PIXELS] = [5, 50];

function watchGestures(canvas, { zoom, pan, choose, step }) {
  const pointers = new Map();
  let moved = 0;
  canvas.addEventListener("pointerdown", (event) => {
    moved = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
    if (!pointers.has(pointerId)) return;
    const [x0, y0] = pointers.get(pointerId);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    pointers.set(pointerId, [x, y]);
    moved += Math.hypot(x - x0, y - y0);
    if (other) zoom(Math.hypot(x - other[0], y - other[1]) / (Math.hypot(x0 - other[0], y0 - other[1]) || 1), ...other);
    else if (moved > DRAG_PIXELS) pan(x0 - x, y0 - y);
  });
  for (const name of ["pointerup", "pointercancel"]) canvas.addEventListener(name, (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("click", (event) => moved > DRAG_PIXELS || choose(event.offsetX, event.offsetY));
  canvas.addEventListener("dblclick", (event) => zoom(ZOOM_STEP, event.offsetX, event.offsetY));
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // the wheel alone scrolls the page
    event.preventDefault();
    zoom(ZOOM_STEP ** -Math.max(Math.min(event.deltaY / 100, 1), -1), event.offsetX, event.offsetY);
  }, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const arrow = { ArrowUp: [1, 0], ArrowDown: [-1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[event.key];
    if (factor) zoom(factor);
    else if (arrow && event.shiftKey) pan(PAN_PIXELS * arrow[1], -PAN_PIXELS * arrow[0]);
    else if (arrow) step(...arrow);
    else if (event.key === "Enter") choose();
    else return;
    event.preventDefault();
  });
}
