// Draws a timeline and its map. A view is { start, end } in nanoseconds, with the switches that the reader has set.
"use strict";

const LABEL_WIDTH = 128;
const MAP_HEIGHT = 30;
const FONT = "11.5px system-ui, sans-serif";
const CHARACTER_WIDTH = 6.6;
const INK_ON_COLOUR = "#10141b";
const DIMMED = 0.3;
// More arrows than this would hide what they join.
const MOST_ARROWS = 250;

// A canvas cannot read CSS variables, so an element resolves them.
function readColours(element) {
  const kinds = ["kernel", "copy", "host", "launch", "queue", "sync", "tracer", "unknown", "marker"];
  const colours = {};
  for (const name of ["band", "line", "text", "muted", "accent", "bad", "warning", ...kinds]) {
    element.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(element).color;
  }
  return colours;
}

class Painter {
  constructor(canvas, height, view, colours) {
    this.width = canvas.clientWidth;
    canvas.style.height = `${height}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = FONT;
    this.pen.textBaseline = "middle";
    Object.assign(this, { height, view, colours });
    this.scale = (this.width - LABEL_WIDTH) / (view.end - view.start);
  }

  x(time) {
    return LABEL_WIDTH + (time - this.view.start) * this.scale;
  }

  rectangle(colour, alpha, ...place) {
    this.pen.fillStyle = colour;
    this.pen.globalAlpha = alpha;
    this.pen.fillRect(...place);
    this.pen.globalAlpha = 1;
  }

  // Cut to `room` pixels, if that is given.
  text(colour, text, x, y, room = Infinity) {
    const fitting = Math.floor(room / CHARACTER_WIDTH);
    if (fitting < 4) return;
    this.pen.fillStyle = colour;
    this.pen.fillText(text.length > fitting ? `${text.slice(0, fitting - 1)}…` : text, x, y, Math.min(room, this.width));
  }

  axis() {
    const { start, end } = this.view;
    const rough = Math.max(1, 110 / this.scale);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
    for (let tick = Math.max(0, Math.ceil(start / step)), last = Math.min(end / step, tick + 100); tick <= last; tick++) {
      const x = Math.round(this.x(tick * step));
      this.rectangle(this.colours.line, 1, x, 4, 1, this.height);
      this.text(this.colours.muted, formatTime(tick * step, step, end), x + 5, AXIS_HEIGHT / 2);
    }
  }

  // Draws what lies between two times. Items narrower than a pixel add up to a column whose height is the time covered.
  items(items, [start, end], top, height, isWork) {
    let column = null;
    let count = 0;
    const flush = () => column && this.item(column.main, column.x, column.x + 1, top, height, column.fill, isWork);
    for (let index = indexAt(items, start); index < items.length && items[index].start <= end; index++) {
      const item = items[index];
      if (item.end < start) continue;
      count++;
      const left = this.x(Math.max(item.start, start));
      const right = this.x(Math.min(item.end, end));
      if (right - left >= 1) {
        this.item(item, left, right, top, height, item.fill, isWork);
        continue;
      }
      if (column?.x !== Math.floor(left)) {
        flush();
        column = { x: Math.floor(left), fill: 0, main: item, longest: 0 };
      }
      // A mark has no length, and would not show.
      column.fill += item.start === item.end ? 1 : (right - left) * item.fill;
      if (right - left > column.longest) column.main = item;
      column.longest = Math.max(column.longest, right - left);
    }
    flush();
    return count;
  }

  item(item, left, right, top, height, fill, isWork) {
    const { name } = item;
    const isJudged = isWork && this.view.critical && !item.isBin;
    const isDimmed = this.view.find ? !name.matches : isJudged && !item.critical;
    const width = right - left - (right - left > 4 && !item.isBin ? 1 : 0);
    const filled = Math.min(1, Math.max(fill, 0.12)) * (height - 1);
    const colour = name.colour ?? this.colours[name.kind] ?? this.colours.unknown;
    this.rectangle(colour, isDimmed ? DIMMED : 1, left, top + height - 1 - filled, width, filled);
    if (isJudged && item.critical) this.rectangle(this.colours.bad, 1, left, top + height - 1, width, 2.5);
    if (!item.isBin) this.text(isDimmed ? this.colours.muted : INK_ON_COLOUR, name.label, left + 4, top + height / 2, width - 6);
  }

  // Returns how many exact items are in view.
  track(track, [exactStart, exactEnd]) {
    const { start, end } = this.view;
    const isWork = track.kind === "queue" || track.kind === "copies";
    this.text(this.colours.text, track.label, 0, track.top + ROW_HEIGHT / 2, LABEL_WIDTH - 6);
    for (const span of [[start, Math.min(end, exactStart)], [Math.max(start, exactEnd), end]]) {
      if (span[0] < span[1]) this.items(track.bins, span, track.top, track.height, isWork);
    }
    const paintRow = (row, index) => this.items(row, [start, end], track.top + index * ROW_HEIGHT, ROW_HEIGHT, isWork);
    return track.rows.map(paintRow).reduce((a, b) => a + b);
  }

  arrow({ from, to, inferred }, isPointedAt) {
    const { pen } = this;
    const clamp = (x) => Math.max(-this.width, Math.min(x, 2 * this.width));
    const [x0, y0] = [clamp(this.x(from.end)) - 1, from.top + ROW_HEIGHT / 2];
    const [x1, y1] = [clamp(this.x(to.start)), to.top + ROW_HEIGHT / 2];
    const bend = Math.min(60, Math.max(14, (x1 - x0) / 2));
    const isCritical = this.view.critical && from.next === to;
    pen.strokeStyle = pen.fillStyle = isPointedAt ? this.colours.accent : isCritical ? this.colours.bad : this.colours.muted;
    pen.lineWidth = isPointedAt ? 2.2 : isCritical ? 1.5 : 1;
    pen.setLineDash(inferred ? [4, 2] : []);
    pen.stroke(new Path2D(`M${x0} ${y0} C${x0 + bend} ${y0} ${x1 - bend - 5} ${y1} ${x1 - 5} ${y1}`));
    pen.fill(new Path2D(`M${x1} ${y1} l-6 -3.5 v7 z`));
  }
}

// Returns a line that says what is in view.
function paintTimeline(canvas, timeline, view, colours) {
  const painter = new Painter(canvas, timeline.height, view, colours);
  for (const track of timeline.tracks) {
    painter.rectangle(colours.band, 1, LABEL_WIDTH, track.top - 2, painter.width, track.height + 4);
  }
  painter.axis();
  const items = timeline.tracks.reduce((count, track) => count + painter.track(track, timeline.exact), 0);

  const isInView = (time) => view.start <= time && time <= view.end;
  const arrows = view.arrows ? timeline.arrows.filter(({ from, to }) => isInView(from.end) || isInView(to.start)) : [];
  const isCrowded = arrows.length > MOST_ARROWS;
  painter.pen.clip(new Path2D(`M${LABEL_WIDTH} 0 H${painter.width} V${timeline.height} H${LABEL_WIDTH} z`));
  for (const arrow of arrows) {
    const isPointedAt = arrow.from === view.pointed || arrow.to === view.pointed;
    if (isPointedAt || !isCrowded) painter.arrow(arrow, isPointedAt);
  }
  const counts = `items: ${items.toLocaleString("en")}, arrows: ${arrows.length.toLocaleString("en")}`;
  return `${formatTime(view.end - view.start)} in view · ${counts}${isCrowded ? " (zoom in to see them)" : ""}`;
}

// For each of `count` equal stretches of the run, how many queues were at work on average.
function measureLoad(timeline, count) {
  const load = new Float64Array(count);
  const scale = count / timeline.length;
  for (const track of timeline.tracks.filter(({ kind }) => kind === "queue")) {
    for (const { start, end, fill } of track.bins.length ? track.bins : track.items) {
      for (let at = Math.floor(start * scale); at < Math.min(end * scale, count); at++) {
        load[at] += fill * (Math.min(end * scale, at + 1) - Math.max(start * scale, at));
      }
    }
  }
  return load;
}

function paintMap(canvas, timeline, view, colours) {
  const painter = new Painter(canvas, MAP_HEIGHT, { start: 0, end: timeline.length }, colours);
  const width = Math.max(1, painter.width - LABEL_WIDTH);
  if (timeline.load?.length !== width) timeline.load = measureLoad(timeline, width);
  const peak = Math.max(...timeline.load, 1);
  painter.text(colours.muted, "Whole run", 0, MAP_HEIGHT / 2);
  painter.rectangle(colours.band, 1, LABEL_WIDTH, 0, width, MAP_HEIGHT);
  timeline.load.forEach((load, at) => {
    painter.rectangle(colours.muted, 0.45, LABEL_WIDTH + at, MAP_HEIGHT, 1, (-load / peak) * (MAP_HEIGHT - 4));
  });
  const place = (start, end) => [painter.x(start), 0, Math.max(2, (end - start) * painter.scale)];
  if (timeline.tracks.some((track) => track.bins.length)) painter.rectangle(colours.warning, 1, ...place(...timeline.exact), 3);
  painter.rectangle(colours.accent, 0.25, ...place(view.start, view.end), MAP_HEIGHT);
  painter.pen.strokeStyle = colours.accent;
  painter.pen.strokeRect(...place(view.start, view.end), MAP_HEIGHT);
}
