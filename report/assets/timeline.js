
// One timeline: what is in view, what is pointed at and what is selected.
const SHORTEST_VIEW_NS = 100;
// An item this near counts as pointed at. A finger is less exact than a mouse.
const REACH_PIXELS = { touch: 10, other: 2 };
// An item that is led to is shown with this many times its length on each side.
const SURROUNDINGS = 2;

class TimelineView {
  constructor(section) {
    this.section = section;
    this.canvas = section.querySelector("canvas.tracks");
    this.map = section.querySelector("canvas.map");
    this.timeline = readTimeline(section.querySelector("script").textContent);
    this.view = {};
    this.search = new TimelineSearch(this);
    this.listenToControls();
    for (const listen of [listenToMap, listenToPointers, listenToKeys]) listen(this);
    for (const change of ["resize", "themechange"]) addEventListener(change, () => this.schedule());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.schedule());
    this.fit(...this.timeline.opening);
  }

  control(name) {
    return this.section.querySelector(`[name="${name}"]`);
  }

  listenToControls() {
    const clicks = {
      in: () => this.zoom(1 / ZOOM_STEP),
      out: () => this.zoom(ZOOM_STEP),
      opening: () => this.fit(...this.timeline.opening),
      whole: () => this.fit(this.timeline.start, this.timeline.end),
    };
    for (const [name, action] of Object.entries(clicks)) this.control(name).addEventListener("click", action);
    for (const name of ["critical", "arrows"]) follow(this.control(name), () => this.schedule());
  }

  // The tip is made anew with each picture, since what lies under a resting pointer changes with the view.
  paint() {
    this.isScheduled = false;
    if (this.plotWidth <= 0) return;
    const { view, pointer } = this;
    Object.assign(view, { critical: this.control("critical").checked, arrows: this.control("arrows").checked });
    view.pointed = pointer && this.itemAt(pointer);
    if (pointer) showTip(view.pointed && this.describe(view.pointed), pointer);
    const colours = readColours(this.canvas);
    paintMap(this.map, this.timeline, view, colours);
    this.section.querySelector(".in-view").textContent = paintTimeline(this.canvas, this.timeline, view, colours);
  }

  schedule() {
    if (!this.isScheduled) requestAnimationFrame(() => this.paint());
    this.isScheduled = true;
  }

  get span() {
    return this.view.end - this.view.start;
  }

  get plotWidth() {
    return this.canvas.clientWidth - labelWidthOf(this.canvas);
  }

  show(start, wantedSpan) {
    const { timeline, view } = this;
    const span = Math.min(Math.max(wantedSpan, SHORTEST_VIEW_NS), timeline.end - timeline.start);
    view.start = clamp(start, timeline.start, timeline.end - span);
    view.end = view.start + span;
    this.schedule();
  }

  fit(start, end, margin = (end - start) / 100) {
    this.show(start - margin, end - start + 2 * margin);
  }

  // `anchor` is the share of the width that stays in place.
  zoom(factor, anchor = 0.5) {
    const span = Math.max(this.span * factor, SHORTEST_VIEW_NS);
    this.show(this.view.start + anchor * (this.span - span), span);
  }

  pan(shareOfWidth) {
    this.show(this.view.start + shareOfWidth * this.span, this.span);
  }

  // Brings an item into the middle, and zooms no more than it takes to see it.
  reveal({ start, end }) {
    const span = end > start ? clamp(this.span, 1.2 * (end - start), 100 * (end - start)) : this.span;
    this.show((start + end - span) / 2, span);
  }

  // Shows and selects what a finding or a row is about. Without a track, it is a stretch of time.
  goTo({ start, end, track }) {
    const item = this.timeline.tracks[track]?.items.find((item) => item.start === start && item.end === end);
    const [openingStart, openingEnd] = this.timeline.opening;
    const margin = start === end ? (openingEnd - openingStart) / 2 : track === undefined ? undefined : SURROUNDINGS * (end - start);
    this.fit(start, end, margin);
    this.select(item ?? { start, end });
    this.canvas.focus({ preventScroll: true });
    this.section.scrollIntoView();
  }

  hover(pointer) {
    if (!pointer && this.pointer) showTip(null);
    this.pointer = pointer;
    const pointed = pointer && this.itemAt(pointer);
    if (pointed !== this.view.pointed) this.schedule();
    if (pointer) showTip(pointed && this.describe(pointed), pointer);
  }

  select(selected) {
    this.view.selected = selected;
    const output = this.section.querySelector(".selected");
    output.textContent = selected ? this.describe(selected) : "";
    if (selected && !selected.name && this.timeline.summed.some(([start, end]) => overlaps({ start, end }, selected))) {
      output.append("\nThe page has bins here, and no single items.");
      // A window is on each recording's own clock, which a job's timeline is not.
      const flags = `--start ${Math.floor(selected.start / 1e6)}ms --end ${Math.ceil((selected.end + 1) / 1e6)}ms`;
      if (this.section.closest(".recording")) output.append(` A report made with ${flags} is about this part alone.`);
    }
    this.schedule();
  }

  describe(thing) {
    if (thing.name) return describeItem(thing);
    return thing.parts ? describeBin(thing, this.timeline.tracks.find(({ bins }) => bins.includes(thing))) : describeStretch(thing);
  }

  shareAt(clientX) {
    return (clientX - this.canvas.getBoundingClientRect().left - labelWidthOf(this.canvas)) / this.plotWidth;
  }

  // The item or the bin under a pointer.
  itemAt({ clientX, clientY, pointerType }) {
    const y = clientY - this.canvas.getBoundingClientRect().top;
    const track = this.timeline.tracks.find(({ top, height }) => top - TRACK_GAP / 2 <= y && y < top + height + TRACK_GAP / 2);
    if (!track || this.shareAt(clientX) < 0) return undefined;
    const time = this.view.start + this.shareAt(clientX) * this.span;
    const row = clamp(Math.floor((y - track.top) / ROW_HEIGHT), 0, track.rows.length - 1);
    const isSummed = this.timeline.summed.some(([start, end]) => start < time && time < end);
    const found = nearest(isSummed ? track.bins : track.rows[row], time);
    const reach = ((REACH_PIXELS[pointerType] ?? REACH_PIXELS.other) * this.span) / this.plotWidth;
    return found && distanceTo(found, time) <= reach ? found : undefined;
  }
}
