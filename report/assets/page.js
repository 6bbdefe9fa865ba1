// What every page has: the theme switch, tips, numbers, and tables that sort and filter.
// A trace's text only ever reaches the page through textContent or a canvas.
"use strict";

const tip = document.getElementById("tip");

function showTip(text, pointer) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  const gap = 14;
  const below = pointer.clientY + gap;
  tip.style.left = `${Math.max(0, Math.min(pointer.clientX + gap, innerWidth - tip.offsetWidth - gap))}px`;
  tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : pointer.clientY - gap - tip.offsetHeight}px`;
}

// In the unit that suits `scale`, with the digits that it takes to tell steps of `precision` apart.
function formatIn(units, base, value, precision, scale) {
  const power = Math.min(units.length - 1, Math.floor(Math.log(Math.max(scale, 1)) / Math.log(base) + 1e-9));
  const digits = -Math.floor(Math.log10(Math.max(precision, 1) / base ** power) + 1e-9);
  return `${(value / base ** power).toFixed(Math.max(0, digits))} ${units[power]}`;
}

function formatTime(nanoseconds, precision = nanoseconds / 100, scale = nanoseconds) {
  return formatIn(["ns", "µs", "ms", "s"], 1000, nanoseconds, precision, scale);
}

function formatBytes(count, precision = count / 100, scale = count) {
  return formatIn(["B", "KiB", "MiB", "GiB", "TiB"], 1024, count, precision, scale);
}

function formatCount(count) {
  return count.toLocaleString("en");
}

// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

// Calls `apply` whenever a control is set. Back restores its value after the scripts have run, and tells nobody.
function follow(control, apply) {
  control.addEventListener("input", apply);
  addEventListener("pageshow", () => setTimeout(apply));
}

function switchTheme() {
  const root = document.documentElement;
  const current = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = current === "dark" ? "light" : "dark";
  dispatchEvent(new Event("themechange"));
}

// In a column of numbers, the cells without one come last either way.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const cellOf = (row) => row.cells[heading.cellIndex];
  const numbered = [...body.rows].filter((row) => "value" in cellOf(row).dataset);
  const isNumeric = numbered.length > 0;
  const current = heading.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : isNumeric;
  const compare = isNumeric
    ? (a, b) => cellOf(a).dataset.value - cellOf(b).dataset.value
    : (a, b) => cellOf(a).textContent.trim().localeCompare(cellOf(b).textContent.trim(), "en", { numeric: true });
  body.prepend(...(isNumeric ? numbered : [...body.rows]).sort((a, b) => (descending ? compare(b, a) : compare(a, b))));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

// A row is also found by what its tips say, such as the whole of a commit's hash.
function filterBy(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of input.closest("section").querySelectorAll("tbody tr")) {
    const tips = [...row.querySelectorAll("[data-tip]")].map((element) => element.dataset.tip);
    const text = [row.textContent, ...tips].join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

// Timelines and figures show tips of their own.
function showTipOfTarget(event) {
  if (!event.target.closest?.("canvas.tracks, .figure svg")) showTip(event.target.closest?.("[data-tip]")?.dataset.tip, event);
}

document.getElementById("theme")?.addEventListener("click", switchTheme);
addEventListener("pointermove", showTipOfTarget);
addEventListener("pointerdown", showTipOfTarget);
addEventListener("scroll", () => showTip(null), true);
for (const heading of document.querySelectorAll(".sortable th")) {
  heading.tabIndex = 0;
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}
for (const input of document.querySelectorAll("input.filter")) follow(input, () => filterBy(input));
