
// Makes a timeline answer to the mouse, to fingers and to the keys.
const ZOOM_STEP = 1.6;
const PAN_STEP = 0.15;
// A press that moves less than this is a click or a tap, and no drag.
const CLICK_PIXELS = 5;

function listenToMap(owner) {
  const { map, timeline } = owner;
  const timeAt = (event) => timeline.start + owner.shareAt(event.clientX) * (timeline.end - timeline.start);
  const centre = (event) => event.buttons && owner.show(timeAt(event) - owner.span / 2, owner.span);
  map.addEventListener("pointerdown", centre);
  map.addEventListener("pointermove", centre);
}

// One pointer pans. Two keep the times under them in place, which pans and zooms at once.
function listenToPointers(owner) {
  const { canvas } = owner;
  const pressed = new Map();
  let travel = 0;
  const grip = () => {
    const [a, b = a] = pressed.values();
    return { middle: owner.shareAt((a.clientX + b.clientX) / 2), width: Math.max(20, Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY)) };
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    pressed.set(event.pointerId, event);
    travel = pressed.size > 1 ? Infinity : 0;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (pressed.has(event.pointerId)) {
      const before = grip();
      travel += Math.abs(event.clientX - pressed.get(event.pointerId).clientX);
      pressed.set(event.pointerId, event);
      const after = grip();
      owner.zoom(before.width / after.width, before.middle);
      owner.pan(before.middle - after.middle);
    }
    owner.hover(event.pointerType === "touch" || pressed.size > 0 ? undefined : event);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pressed.delete(event.pointerId) && travel < CLICK_PIXELS) owner.select(owner.itemAt(event));
    if (event.pointerType !== "touch") owner.hover(event);
  });
  canvas.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
  canvas.addEventListener("pointerleave", () => owner.hover(undefined));
  // Without this, the browser takes two fingers that drift up or down for a scroll.
  canvas.addEventListener("touchmove", (event) => event.touches.length > 1 && event.cancelable && event.preventDefault(), { passive: false });
  canvas.addEventListener("dblclick", (event) => {
    const item = owner.itemAt(event);
    if (item) owner.fit(item.start, item.end);
  });
  // The plain wheel is left to scroll the page.
  canvas.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) owner.zoom(1.01 ** clamp(event.deltaY, -40, 40), owner.shareAt(event.clientX));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) owner.pan(event.deltaX / owner.plotWidth);
    else return;
    event.preventDefault();
  });
}

// The item that an arrow key leads to: along the selected one's row, or to the nearest in the next row.
function neighbour({ timeline, view }, along, down) {
  const rows = timeline.tracks.flatMap((track) => track.rows).filter((items) => items.length > 0);
  const { selected } = view;
  if (!selected?.name) {
    const time = selected?.start ?? (view.start + view.end) / 2;
    return nearest(rows.find(([first]) => first.track.isWork) ?? rows[0] ?? [], time);
  }
  const own = selected.track.rows[selected.row];
  if (along) return own[own.indexOf(selected) + along] ?? selected;
  const middle = (Math.max(selected.start, view.start) + Math.min(selected.end, view.end)) / 2;
  const others = down > 0 ? rows.slice(rows.indexOf(own) + 1) : rows.slice(0, rows.indexOf(own)).reverse();
  return others.map((items) => nearest(items, middle)).find((item) => overlaps(view, item)) ?? selected;
}

function listenToKeys(owner) {
  const move = (along, down) => () => {
    const item = neighbour(owner, along, down);
    owner.select(item);
    if (item && !overlaps(owner.view, item)) owner.reveal(item);
  };
  const anchor = () => {
    const { selected, start } = owner.view;
    return selected && overlaps(owner.view, selected) ? clamp(((selected.start + selected.end) / 2 - start) / owner.span, 0, 1) : 0.5;
  };
  const [zoomIn, zoomOut] = [1 / ZOOM_STEP, ZOOM_STEP].map((factor) => () => owner.zoom(factor, anchor()));
  const whenNear = { w: zoomIn, "+": zoomIn, s: zoomOut, "-": zoomOut, a: () => owner.pan(-PAN_STEP), d: () => owner.pan(PAN_STEP) };
  const whenFocused = {
    ...whenNear,
    ArrowLeft: move(-1, 0),
    ArrowRight: move(1, 0),
    ArrowUp: move(0, -1),
    ArrowDown: move(0, 1),
    Enter: () => owner.view.selected && owner.fit(owner.view.selected.start, owner.view.selected.end),
    Escape: () => owner.select(undefined),
  };
  addEventListener("keydown", (event) => {
    const isNear = owner.canvas.matches(":hover") && !event.target.matches?.("input, select, canvas");
    const action = (event.target === owner.canvas ? whenFocused : isNear ? whenNear : {})[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}
