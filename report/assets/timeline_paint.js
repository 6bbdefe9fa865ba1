
// Draws a timeline and its map. A view is { start, end } in nanoseconds, with all that the reader has set.
const MAP_HEIGHT = 30;
const FONT = "11.5px system-ui, sans-serif";
const CHARACTER_WIDTH = 6.6;
const INK_ON_COLOUR = "#10141b";
const DIMMED = 0.42;
// Narrower items are summed up by pixel.
const LEAST_ITEM_PIXELS = 2;
// Beyond a few, arrows that lie closer than this on average would hide what they join.
const FEW_ARROWS = 12;
const LEAST_ARROW_PIXELS = 6;
const KINDS = ["kernel", "transfer", "copy", "fill", "launch", "queue", "compute_units", "sync", "waiting", "host", "tracer", "unknown", "marker", "step", "rank"];

function labelWidthOf(canvas) {
  return canvas.clientWidth < 520 ? 84 : 128;
}

// A canvas cannot read CSS variables, so an element resolves them.
function readColours(element) {
  const colours = {};
  for (const name of ["band", "line", "text", "muted", "accent", "bad", "warning", ...KINDS]) {
    element.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(element).color;
  }
  return colours;
}

// For each pixel of a row, the share of its time that each kind has. They are drawn stacked, so none hides another.
class Columns {
  constructor(width) {
    this.width = width;
    this.layers = new Map();
  }

  add(kind, isDimmed, left, right, share) {
    const key = KINDS.indexOf(kind) + (isDimmed ? KINDS.length : 0);
    if (!this.layers.has(key)) this.layers.set(key, { kind, isDimmed, shares: new Float32Array(this.width + 1) });
    const { shares } = this.layers.get(key);
    for (let x = Math.floor(left); x < right; x++) shares[x] += share * (Math.min(right, x + 1) - Math.max(left, x));
  }

  // A column is at least two pixels high, so that a lone short item can be seen.
  paint(painter, top) {
    const layers = [...this.layers].sort(([a], [b]) => a - b).map(([, layer]) => layer);
    for (let x = 0; x < this.width && layers.length; x++) {
      const total = layers.reduce((sum, { shares }) => sum + shares[x], 0);
      const scale = clamp(total * (ROW_HEIGHT - 1), 2, ROW_HEIGHT - 1) / total;
      let bottom = top + ROW_HEIGHT - 1;
      for (const { kind, isDimmed, shares } of layers.filter(({ shares }) => shares[x] > 0)) {
        bottom -= shares[x] * scale;
        painter.rectangle(painter.colours[kind] ?? painter.colours.unknown, isDimmed ? DIMMED : 1, x, bottom, 1, shares[x] * scale);
      }
    }
  }
}

class Painter {
  constructor(canvas, height, view, colours) {
    this.width = canvas.clientWidth;
    this.left = labelWidthOf(canvas);
    canvas.style.height = `${height}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = FONT;
    this.pen.textBaseline = "middle";
    Object.assign(this, { height, view, colours });
    this.scale = (this.width - this.left) / (view.end - view.start);
  }

  x(time) {
    return this.left + (time - this.view.start) * this.scale;
  }

  // The left edge and the width of what is in view of a stretch, at least two pixels wide.
  extent({ start, end }) {
    const [left, right] = [start, end].map((time) => clamp(this.x(time), this.left - 4, this.width + 4));
    return [left, Math.max(2, right - left)];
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
    const labelWidth = CHARACTER_WIDTH * formatTime(end, (end - start) / 20, end).length;
    const step = roundStep(Math.max(1, Math.max(70, labelWidth + 20) / this.scale));
    for (let count = 0, time = Math.ceil(start / step) * step; time <= end && count < 100; count++, time += step) {
      const x = Math.round(this.x(time));
      this.rectangle(this.colours.line, 1, x, 4, 1, this.height);
      if (x + labelWidth < this.width) this.text(this.colours.muted, formatTime(time, step, end), x + 5, AXIS_HEIGHT / 2);
    }
  }

  // Calls `paint` with each of `items` that is in view within `spans`, and with its edges there.
  each(items, spans, paint) {
    for (const span of spans) {
      const [start, end] = [Math.max(span[0], this.view.start), Math.min(span[1], this.view.end)];
      for (let index = indexAt(items, start); start <= end && index < items.length && items[index].start <= end; index++) {
        const item = items[index];
        if (item.end >= start) paint(item, this.x(Math.max(item.start, start)), this.x(Math.min(item.end, end)));
      }
    }
  }

  // Waiting for a peer is never on the critical path, but is what a job's timeline is there to show.
  isDimmed({ name, critical }, track) {
    return this.view.isSearching ? !name.matches : track.isWork && this.view.critical && !critical && name.kind !== "waiting";
  }

  item(item, left, right) {
    const [{ name, track }, top, isDimmed] = [item, topOf(item), this.isDimmed(item, item.track)];
    const width = right - left - (right - left > 4 ? 1 : 0);
    this.rectangle(name.colour ?? this.colours[name.kind] ?? this.colours.unknown, isDimmed ? DIMMED : 1, left, top, width, ROW_HEIGHT - 1);
    if (track.isWork && this.view.critical && item.critical) this.rectangle(this.colours.bad, 1, left, top + ROW_HEIGHT - 3, width, 2.5);
    this.text(isDimmed ? this.colours.muted : INK_ON_COLOUR, name.label, left + 4, top + ROW_HEIGHT / 2, width - 6);
  }

  // Returns how many exact items are in view.
  track(track, { exact, summed }) {
    // Where there is no room for a whole label, its end tells more.
    const label = track.label.length * CHARACTER_WIDTH > this.left ? track.label.replace(/^GPU (\d+) · /, "$1 · ") : track.label;
    this.text(this.colours.text, label, 0, track.top + ROW_HEIGHT / 2, this.left + 4);
    // A mark has no length, and a match is to be seen from afar.
    const fillsPixel = ({ name, start, end }) => name.matches || (start === end && track.kind === "markers");
    let count = 0;
    track.rows.forEach((items, row) => {
      const columns = new Columns(this.width);
      this.each(items, exact, (item, left, right) => {
        count++;
        if (right - left >= LEAST_ITEM_PIXELS) this.item(item, left, right);
        else columns.add(item.name.kind, this.isDimmed(item, track), left, fillsPixel(item) ? left + 1 : right, 1);
      });
      this.each(row === 0 ? track.bins : [], summed, (bin, left, right) => {
        // A bin knows only its main names, so it can be no match.
        const add = (part) => columns.add(part.name.kind, this.view.isSearching || this.isDimmed(part, track), left, right, part.share);
        if (left < right) bin.parts.forEach(add);
      });
      columns.paint(this, track.top + row * ROW_HEIGHT);
    });
    return count;
  }

  // An arrow to a call ends where the call returns.
  arrow({ from, to, evidence, critical, isOfCall }, isFollowed) {
    const { pen } = this;
    const place = (time) => clamp(this.x(time), -this.width, 2 * this.width);
    const [x0, y0] = [place(from.end) - 1, topOf(from) + ROW_HEIGHT / 2];
    const [x1, y1] = [place(isOfCall ? to.end : to.start), topOf(to) + ROW_HEIGHT / 2];
    const bend = clamp((x1 - x0) / 2, 14, 60);
    const isCritical = this.view.critical && critical;
    pen.strokeStyle = pen.fillStyle = isFollowed ? this.colours.accent : isCritical ? this.colours.bad : this.colours.muted;
    pen.lineWidth = isFollowed ? 2.2 : isCritical ? 1.5 : 1;
    pen.setLineDash([[], [4, 2], [1.5, 2.5]][evidence]);
    pen.stroke(new Path2D(`M${x0} ${y0} C${x0 + bend} ${y0} ${x1 - bend - 5} ${y1} ${x1 - 5} ${y1}`));
    pen.fill(new Path2D(`M${x1} ${y1} l-6 -3.5 v7 z`));
  }

  // An item gets a frame, and a stretch of time a bar along the axis.
  selection(selected) {
    const [left, width] = this.extent(selected);
    this.rectangle(this.colours.accent, 1, left, AXIS_HEIGHT - 3, width, 3);
    if (!selected.name) return this.rectangle(this.colours.accent, 0.07, left, AXIS_HEIGHT, width, this.height);
    Object.assign(this.pen, { strokeStyle: this.colours.text, lineWidth: 2 }).setLineDash([]);
    this.pen.strokeRect(left - 1, topOf(selected) - 1, width + 1, ROW_HEIGHT + 1);
  }
}

// Returns a line that says what is in view.
function paintTimeline(canvas, timeline, view, colours) {
  const painter = new Painter(canvas, timeline.height, view, colours);
  for (const track of timeline.tracks) {
    painter.rectangle(colours.band, 1, painter.left, track.top - 2, painter.width, track.height + 3);
  }
  painter.axis();
  const items = timeline.tracks.reduce((count, track) => count + painter.track(track, timeline), 0);

  const isInView = (time) => view.start <= time && time <= view.end;
  const isFollowed = ({ from, to }) => [view.pointed, view.selected].some((item) => item === from || item === to);
  // Every synchronisation waits for something, so only those that matter get an arrow unasked.
  const isWanted = (arrow) => isFollowed(arrow) || (view.arrows && (!arrow.isOfCall || arrow.critical));
  const arrows = timeline.arrows.filter((arrow) => (isInView(arrow.from.end) || isInView(arrow.to.start)) && isWanted(arrow));
  const ends = arrows.map(({ from }) => clamp(painter.x(from.end), painter.left, painter.width)).sort((a, b) => a - b);
  const isCrowded = arrows.length > FEW_ARROWS && ends.at(-1) - ends[0] < LEAST_ARROW_PIXELS * arrows.length;
  painter.pen.clip(new Path2D(`M${painter.left} 0 H${painter.width} V${timeline.height} H${painter.left} z`));
  for (const arrow of isCrowded ? arrows.filter(isFollowed) : arrows) painter.arrow(arrow, isFollowed(arrow));
  if (view.selected) painter.selection(view.selected);
  const counts = `items: ${formatCount(items)}, arrows: ${formatCount(arrows.length)}${isCrowded ? " (zoom in to see them)" : ""}`;
  return `${formatTime(view.end - view.start)} in view from ${formatTime(view.start, Math.min(view.start, view.end - view.start) / 100)} · ${counts}`;
}

// For each of `count` equal stretches of the run, how many queues were at work on average.
function measureLoad(timeline, count) {
  const load = new Float64Array(count);
  const scale = count / (timeline.end - timeline.start);
  for (const track of timeline.tracks.filter(({ kind }) => kind === "queue")) {
    for (const { start, end, parts } of track.bins.length ? track.bins : track.items) {
      const share = parts?.reduce((sum, part) => sum + part.share, 0) ?? 1;
      const [left, right] = [start, end].map((time) => (time - timeline.start) * scale);
      for (let at = Math.floor(left); at < Math.min(right, count); at++) load[at] += share * (Math.min(right, at + 1) - Math.max(left, at));
    }
  }
  return load;
}

function paintMap(canvas, timeline, view, colours) {
  const painter = new Painter(canvas, MAP_HEIGHT, timeline, colours);
  const width = painter.width - painter.left;
  if (timeline.load?.length !== width) timeline.load = measureLoad(timeline, width);
  const peak = Math.max(...timeline.load, 1);
  painter.text(colours.muted, "Whole run", 0, MAP_HEIGHT / 2);
  painter.rectangle(colours.band, 1, painter.left, 0, width, MAP_HEIGHT);
  timeline.load.forEach((load, at) => {
    painter.rectangle(colours.muted, 0.45, painter.left + at, MAP_HEIGHT, 1, (-load / peak) * (MAP_HEIGHT - 4));
  });
  for (const [start, end] of timeline.summed.length ? timeline.exact : []) {
    const [left, extent] = painter.extent({ start, end });
    painter.rectangle(colours.warning, 1, left, 0, extent, 3);
  }
  const [left, extent] = painter.extent(view);
  painter.rectangle(colours.accent, 0.25, left, 0, extent, MAP_HEIGHT);
  painter.pen.strokeStyle = colours.accent;
  painter.pen.strokeRect(left, 0, extent, MAP_HEIGHT);
}
