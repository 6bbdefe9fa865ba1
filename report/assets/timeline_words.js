
// What is said of an item or a bin that is pointed at or selected.
const MOST_WAITS_TOLD = 6;
const KIND_WORDS = { host: "host", launch: "launching", queue: "gap between kernels", sync: "synchronisation", waiting: "in a collective" };

function describeWait({ from, to, stall, evidence }, item) {
  const how = `(${EVIDENCE[evidence]})`;
  if (item === to) return stall > 0 ? `waited ${formatTime(stall)} for ${from.name.label} ${how}` : `depends on ${from.name.label}, and did not stall ${how}`;
  return stall > 0 ? `held ${to.name.label} up for ${formatTime(stall)}` : `${to.name.label} depends on it, and did not stall`;
}

function kindOf(name, track) {
  return { calls: "call", idle: "GPU idle" }[track.kind] ?? KIND_WORDS[name.kind] ?? name.kind;
}

function describeItem(item) {
  const { name, track, start, end } = item;
  const facts = [kindOf(name, track), formatTime(end - start), `at ${formatTime(start, clamp((end - start) / 10, 1, start / 100 + 1))}`];
  if (item.critical) facts.push("on the critical path");
  const waits = (item.arrows ?? []).toSorted((a, b) => b.stall - a.stall).slice(0, MOST_WAITS_TOLD);
  const names = name.label === name.whole ? [name.label] : [name.label, name.whole];
  return [...names, facts.join(", "), ...waits.map((arrow) => describeWait(arrow, item))].join("\n");
}

function describeBin({ start, end, parts }, track) {
  const describePart = ({ name, critical, share }) =>
    `${(100 * share).toFixed(1)}% ${kindOf(name, track)}${critical ? " on the critical path" : ""}, above all ${name.label}`;
  const lines = parts.toSorted((a, b) => b.share - a.share).map(describePart);
  return [`${formatTime(end - start)} at ${formatTime(start, Math.min(end - start, start / 100 + 1))}, summed up`, ...lines].join("\n");
}

function describeStretch({ start, end }) {
  const at = formatTime(start, Math.min(Math.max(end - start, 1e3) / 10, start / 100 + 1));
  return start === end ? `At ${at}.` : `${formatTime(end - start)} from ${at}.`;
}
