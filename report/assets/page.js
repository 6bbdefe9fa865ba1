// What every page has: the theme switch, tips, and tables that sort and filter.
// A trace's text only ever reaches the page through textContent or a canvas.
"use strict";

const tip = document.getElementById("tip");

function showTip(text, pointer) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const gap = 14;
  const below = pointer.clientY + gap;
  tip.style.left = `${Math.max(0, Math.min(pointer.clientX + gap, innerWidth - tip.offsetWidth - gap))}px`;
  tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : pointer.clientY - gap - tip.offsetHeight}px`;
}

function switchTheme() {
  const root = document.documentElement;
  const current = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = current === "dark" ? "light" : "dark";
  dispatchEvent(new Event("themechange"));
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const cellOf = (row) => row.cells[heading.cellIndex];
  const rows = [...body.rows];
  const isNumeric = rows.some((row) => "value" in cellOf(row).dataset);
  const current = heading.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : isNumeric;
  const compare = isNumeric
    ? (a, b) => (cellOf(a).dataset.value ?? 0) - (cellOf(b).dataset.value ?? 0)
    : (a, b) => cellOf(a).textContent.localeCompare(cellOf(b).textContent);
  body.append(...rows.sort((a, b) => (descending ? compare(b, a) : compare(a, b))));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

function filterBy(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of input.closest("section").querySelectorAll("tbody tr")) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

document.getElementById("theme")?.addEventListener("click", switchTheme);
addEventListener("pointermove", (event) => {
  if (!event.target.matches?.("canvas.tracks")) showTip(event.target.closest?.("[data-tip]")?.dataset.tip, event);
});
for (const heading of document.querySelectorAll(".sortable th")) {
  heading.tabIndex = 0;
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}
for (const input of document.querySelectorAll("input.filter")) {
  input.addEventListener("input", () => filterBy(input));
}
