// Reads the data that src/trace/timeline.rs writes, and lays its tracks out from top to bottom.
"use strict";

const AXIS_HEIGHT = 22;
const ROW_HEIGHT = 20;
const TRACK_GAP = 10;
// Items that overlap get rows of their own, up to this many. The rest share the last.
const MOST_ROWS = 6;
const KERNEL_COLOURS = ["#6a9cf5", "#58c78d", "#d993e0", "#5cc4ec", "#b3d35c", "#9d9af7", "#7fd6c0", "#f59b8b"];

function* groupsOf(size, numbers) {
  for (let at = 0; at < numbers.length; at += size) yield numbers.slice(at, at + size);
}

// A kernel's colour follows its short name. Other items take that of their kind from the style sheet.
function readNames(entries) {
  const colours = new Map();
  return entries.map(([short, whole, kind]) => {
    const label = short || whole;
    if (kind === "kernel" && !colours.has(label)) colours.set(label, KERNEL_COLOURS[colours.size % KERNEL_COLOURS.length]);
    return { label, whole, kind, colour: kind === "kernel" ? colours.get(label) : null, matches: true };
  });
}

function readTrack(data, names, binLength, top) {
  const track = { kind: data.kind, label: data.label, top, items: [], rows: [[]], bins: [] };
  let start = 0;
  for (let at = 0; at < data.items.length; at += 3) {
    const duration = data.items[at + 1];
    const code = data.items[at + 2];
    start += data.items[at];
    let row = track.rows.findIndex((items) => (items.at(-1)?.end ?? 0) <= start);
    if (row < 0) row = track.rows.length < MOST_ROWS ? track.rows.push([]) - 1 : MOST_ROWS - 1;
    const critical = code % 2 === 1;
    const item = { start, end: start + duration, name: names[code >> 1], critical, next: null, fill: 1, top: top + row * ROW_HEIGHT };
    track.items.push(item);
    track.rows[row].push(item);
  }
  let bin = 0;
  for (const [gap, percent, name] of groupsOf(3, data.bins)) {
    bin += gap;
    track.bins.push({ start: bin * binLength, end: (bin + 1) * binLength, name: names[name], fill: percent / 100, isBin: true });
  }
  track.height = track.rows.length * ROW_HEIGHT;
  return track;
}

function readTimeline(json) {
  const data = JSON.parse(json);
  const names = readNames(data.names);
  let height = AXIS_HEIGHT + TRACK_GAP / 2;
  const tracks = data.tracks.map((entry) => {
    const track = readTrack(entry, names, data.bin_ns, height);
    height += track.height + TRACK_GAP;
    return track;
  });
  // Each piece of work on the critical path learns the next, so that an arrow can tell whether the path follows it.
  const path = tracks.flatMap((track) => track.items.filter((item) => item.critical)).sort((a, b) => a.end - b.end);
  path.forEach((item, index) => (item.next = path[index + 1]));
  const arrows = [...groupsOf(5, data.arrows)].map(([fromTrack, from, toTrack, to, inferred]) => ({
    from: tracks[fromTrack].items[from],
    to: tracks[toTrack].items[to],
    inferred: inferred === 1,
  }));
  const { exact, opening } = data;
  return { names, tracks, arrows, height, exact, opening, origin: BigInt(data.origin_ns), length: Math.max(data.length_ns, 1) };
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

// In the unit that suits `scale`, with the digits that it takes to tell steps of `precision` apart.
function formatTime(nanoseconds, precision = nanoseconds / 100, scale = nanoseconds) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(scale, 1)) / 3));
  const digits = 3 * power - Math.floor(Math.log10(Math.max(precision, 1)));
  return `${(nanoseconds / 1000 ** power).toFixed(Math.max(0, digits))} ${["ns", "µs", "ms", "s"][power]}`;
}
