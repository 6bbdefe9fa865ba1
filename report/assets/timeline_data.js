// Reads the data that src/trace/timeline/ writes, and lays its tracks out from top to bottom.
// Times are nanoseconds since the trace's start.
"use strict";

const AXIS_HEIGHT = 22;
const ROW_HEIGHT = 20;
const TRACK_GAP = 8;
// Items that overlap get rows of their own, up to this many. The rest share the last.
const MOST_ROWS = 6;
// None of these is near the colour of another kind of time.
const KERNEL_COLOURS = ["#6a9cf5", "#58c78d", "#5cc4ec", "#b3d35c", "#9db8fa", "#8fdc9f", "#4fb0d8", "#86b96a"];
const EVIDENCE = ["observed", "inferred from the calls", "deduced from timing"];

function* groupsOf(size, numbers) {
  for (let at = 0; at < numbers.length; at += size) yield numbers.slice(at, at + size);
}

// A kernel has a colour of its own. Other items take that of their kind from the style sheet.
function readNames(entries) {
  let kernels = 0;
  return entries.map(([short, whole, kind]) => {
    const colour = kind === "kernel" ? KERNEL_COLOURS[kernels++ % KERNEL_COLOURS.length] : null;
    return { label: short || whole, whole, kind, colour, matches: false };
  });
}

function readBins(data, names, origin, length) {
  const bins = [];
  let number = 0;
  for (const [gap, thousandths, code] of groupsOf(3, data)) {
    number += gap;
    if (gap > 0 || bins.length === 0) bins.push({ start: origin + number * length, end: origin + (number + 1) * length, parts: [] });
    bins.at(-1).parts.push({ name: names[code >> 1], critical: code % 2 === 1, share: thousandths / 1000 });
  }
  return bins;
}

function readTrack(data, names, origin, binLength, top) {
  const { kind, label } = data;
  const track = { kind, label, top, isWork: kind === "queue" || kind === "copies", items: [], rows: [[]] };
  let start = origin;
  for (let at = 0; at < data.items.length; at += 3) {
    const code = data.items[at + 2];
    start += data.items[at];
    let row = track.rows.findIndex((items) => (items.at(-1)?.end ?? -Infinity) <= start);
    if (row < 0) row = track.rows.length < MOST_ROWS ? track.rows.push([]) - 1 : MOST_ROWS - 1;
    const end = start + data.items[at + 1];
    const item = { start, end, name: names[code >> 1], critical: code % 2 === 1, track, row, arrows: null };
    track.items.push(item);
    track.rows[row].push(item);
  }
  track.bins = readBins(data.bins, names, origin, binLength);
  track.height = track.rows.length * ROW_HEIGHT;
  return track;
}

function readArrow([fromTrack, fromItem, toTrack, toItem, stall, code], tracks) {
  const [from, to] = [tracks[fromTrack].items[fromItem], tracks[toTrack].items[toItem]];
  const arrow = { from, to, stall, evidence: code >> 1, critical: code % 2 === 1, isOfCall: to.track.kind === "calls" };
  for (const item of [from, to]) (item.arrows ??= []).push(arrow);
  return arrow;
}

function readTimeline(json) {
  const data = JSON.parse(json);
  const names = readNames(data.names);
  const [start, end] = [data.whole[0], Math.max(data.whole[1], data.whole[0] + 1)];
  let height = AXIS_HEIGHT + TRACK_GAP / 2;
  const tracks = data.tracks.map((entry) => {
    const track = readTrack(entry, names, start, data.bin_ns, height);
    height += track.height + TRACK_GAP;
    return track;
  });
  const arrows = [...groupsOf(6, data.arrows)].map((numbers) => readArrow(numbers, tracks));
  // What lies before, between and after the exact windows.
  const summed = [...groupsOf(2, [start, ...data.exact.flat(), data.whole[1]])].filter(([from, to]) => from < to);
  return { names, tracks, arrows, height, start, end, exact: data.exact, summed, opening: data.opening };
}

function topOf(item) {
  return item.track.top + item.row * ROW_HEIGHT;
}

// The index of the last of `items` that starts by `time`, or 0.
function indexAt(items, time) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].start <= time) low = middle + 1;
    else high = middle;
  }
  return Math.max(0, low - 1);
}

function distanceTo({ start, end }, time) {
  return Math.max(0, start - time, time - end);
}

// The one of `items` that is nearest to `time`, if there are any.
function nearest(items, time) {
  const index = indexAt(items, time);
  const [before, after] = [items[index], items[index + 1]];
  return after && distanceTo(after, time) < distanceTo(before, time) ? after : before;
}

function overlaps(one, other) {
  return one.start < other.end && other.start < one.end;
}
