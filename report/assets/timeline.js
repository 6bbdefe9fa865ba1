// Makes the timelines answer to the pointer, the keys and their controls.
"use strict";

const SHORTEST_VIEW_NS = 100;
const ZOOM_STEP = 1.6;
// An item this near the pointer counts as pointed at.
const REACH_PIXELS = 2;

class TimelineView {
  constructor(section) {
    this.section = section;
    this.canvas = section.querySelector("canvas.tracks");
    this.map = section.querySelector("canvas.map");
    this.timeline = readTimeline(section.querySelector("script").textContent);
    this.view = { critical: this.control("critical").checked, arrows: this.control("arrows").checked };
    this.listenToControls();
    this.listenToPointer();
    this.listenToKeys();
    for (const change of ["resize", "themechange"]) addEventListener(change, () => this.schedule());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.schedule());
    this.fit(...this.timeline.opening);
  }

  control(name) {
    return this.section.querySelector(`[name="${name}"]`);
  }

  paint() {
    this.isScheduled = false;
    if (this.canvas.clientWidth <= LABEL_WIDTH) return;
    const colours = readColours(this.canvas);
    paintMap(this.map, this.timeline, this.view, colours);
    this.section.querySelector("output").textContent = paintTimeline(this.canvas, this.timeline, this.view, colours);
  }

  schedule() {
    if (!this.isScheduled) setTimeout(() => this.paint());
    this.isScheduled = true;
  }

  get span() {
    return this.view.end - this.view.start;
  }

  show(start, wantedSpan) {
    const { length } = this.timeline;
    const span = Math.min(Math.max(wantedSpan, SHORTEST_VIEW_NS), length);
    this.view.start = Math.max(0, Math.min(start, length - span));
    this.view.end = this.view.start + span;
    this.schedule();
  }

  fit(start, end) {
    const margin = (end - start) / 100;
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

  get plotWidth() {
    return this.canvas.clientWidth - LABEL_WIDTH;
  }

  shareAt(pointer) {
    return (pointer.clientX - this.canvas.getBoundingClientRect().left - LABEL_WIDTH) / this.plotWidth;
  }

  itemAt(pointer) {
    const y = pointer.clientY - this.canvas.getBoundingClientRect().top;
    const track = this.timeline.tracks.find(({ top, height }) => top <= y && y < top + height);
    if (!track || this.shareAt(pointer) < 0) return undefined;
    const time = this.view.start + this.shareAt(pointer) * this.span;
    const reach = (REACH_PIXELS * this.span) / this.plotWidth;
    const near = (items) => {
      const index = indexAt(items, time);
      return items.slice(index, index + 2).find(({ start, end }) => start - reach <= time && time <= end + reach);
    };
    const [exactStart, exactEnd] = this.timeline.exact;
    const item = near(track.rows[Math.floor((y - track.top) / ROW_HEIGHT)]);
    return item ?? (time < exactStart || time > exactEnd ? near(track.bins) : undefined);
  }

  describe(item) {
    const duration = formatTime(item.end - item.start);
    if (item.isBin) return `${Math.round(100 * item.fill)}% of ${duration} is covered. The longest stretch:\n${item.name.whole}`;
    const start = this.timeline.origin + BigInt(Math.round(item.start));
    const lines = [item.name.whole, `${item.name.kind}, ${duration}${item.critical ? ", on the critical path" : ""}`];
    for (const { from, to } of this.timeline.arrows) {
      if (to === item) lines.push(`waited for ${from.name.label}`);
      if (from === item) lines.push(`released ${to.name.label}`);
    }
    return [...lines.slice(0, 10), `starts at ${start} ns`].join("\n");
  }

  listenToControls() {
    const clicks = {
      in: () => this.zoom(1 / ZOOM_STEP),
      out: () => this.zoom(ZOOM_STEP),
      opening: () => this.fit(...this.timeline.opening),
      whole: () => this.fit(0, this.timeline.length),
    };
    for (const [name, action] of Object.entries(clicks)) this.control(name).addEventListener("click", action);
    this.section.addEventListener("input", () => {
      const find = this.control("find").value.trim().toLowerCase();
      for (const name of this.timeline.names) name.matches = name.whole.toLowerCase().includes(find);
      Object.assign(this.view, { find, critical: this.control("critical").checked, arrows: this.control("arrows").checked });
      this.schedule();
    });
  }

  listenToPointer() {
    const { canvas, map } = this;
    const centre = (event) => event.buttons && this.show(this.shareAt(event) * this.timeline.length - this.span / 2, this.span);
    map.addEventListener("pointerdown", centre);
    map.addEventListener("pointermove", centre);

    let lastShare = 0;
    canvas.addEventListener("pointerdown", (event) => {
      lastShare = this.shareAt(event);
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      const item = event.buttons ? undefined : this.itemAt(event);
      showTip(item && this.describe(item), event);
      if (event.buttons) this.pan(lastShare - this.shareAt(event));
      if (item !== this.view.pointed) this.schedule();
      this.view.pointed = item;
      lastShare = this.shareAt(event);
    });
    canvas.addEventListener("pointerleave", (event) => showTip(null, event));
    canvas.addEventListener("dblclick", (event) => {
      const item = this.itemAt(event);
      if (item) this.fit(item.start, item.end);
    });
    // The plain wheel is left to scroll the page.
    canvas.addEventListener("wheel", (event) => {
      if (event.ctrlKey || event.metaKey) this.zoom(1.01 ** Math.max(-40, Math.min(event.deltaY, 40)), this.shareAt(event));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / this.plotWidth);
      else return;
      event.preventDefault();
    });
  }

  listenToKeys() {
    const actions = {
      w: () => this.zoom(1 / ZOOM_STEP),
      s: () => this.zoom(ZOOM_STEP),
      a: () => this.pan(-0.15),
      d: () => this.pan(0.15),
    };
    const others = { "+": "w", "-": "s", ArrowLeft: "a", ArrowRight: "d" };
    addEventListener("keydown", (event) => {
      const isMeant = this.canvas.matches(":hover, :focus") && !event.target.matches?.("input, select");
      if (isMeant && !event.ctrlKey && !event.metaKey) actions[others[event.key] ?? event.key]?.();
    });
  }
}

// A timeline is read when it is first shown.
const timelineViews = [];

function showRecording(chosen) {
  document.querySelectorAll(".recording").forEach((recording, index) => {
    recording.hidden = index !== chosen;
    if (index !== chosen) return;
    timelineViews[index] ??= new TimelineView(recording.querySelector(".timeline"));
    timelineViews[index].paint();
  });
}

const recordingChooser = document.getElementById("recording");
recordingChooser?.addEventListener("change", () => showRecording(recordingChooser.selectedIndex));
showRecording(recordingChooser?.selectedIndex ?? 0);
