
// Finds the items of a timeline by name, counts them, and goes from one to the next.
function forSearch(text) {
  return text.toLowerCase().replace(/\s+/g, " ").trim();
}

// A timeline cuts long names. The page's tables have them whole, and it is from there that they are pasted.
let wholeNames;

function wholeNameOf({ label, whole }) {
  const entryOf = (details) => [details.firstChild.textContent, details.lastChild.textContent];
  wholeNames ??= new Map([...document.querySelectorAll("details.name")].map(entryOf));
  return wholeNames.get(label) ?? whole;
}

class TimelineSearch {
  constructor(owner) {
    this.owner = owner;
    this.input = owner.control("find");
    follow(this.input, () => this.search());
    this.input.addEventListener("keydown", (event) => event.key === "Enter" && this.jump(event.shiftKey ? -1 : 1));
    owner.control("previous").addEventListener("click", () => this.jump(-1));
    owner.control("next").addEventListener("click", () => this.jump(1));
    this.search();
  }

  search() {
    const { timeline, view } = this.owner;
    const wanted = forSearch(this.input.value);
    view.isSearching = wanted !== "";
    for (const name of timeline.names) name.matches = view.isSearching && forSearch(`${name.label} ${wholeNameOf(name)}`).includes(wanted);
    // The critical path and the gaps only repeat the names of the other tracks.
    const tracks = timeline.tracks.filter(({ kind }) => kind !== "path" && kind !== "idle");
    this.found = tracks.flatMap(({ items }) => items.filter((item) => item.name.matches)).sort((a, b) => a.start - b.start);
    this.index = undefined;
    this.tell();
    this.owner.schedule();
  }

  // The first jump is from the start of the view.
  jump(direction) {
    const count = this.found.length;
    if (count === 0) return;
    const ahead = this.found.findIndex((item) => item.start >= this.owner.view.start);
    const from = this.index ?? (ahead < 0 ? count : ahead) - (direction > 0 ? 1 : 0);
    this.index = (from + direction + count) % count;
    this.owner.select(this.found[this.index]);
    this.owner.reveal(this.found[this.index]);
    this.tell();
  }

  tell() {
    const { section, view, timeline } = this.owner;
    const count = formatCount(this.found.length);
    const place = this.index === undefined ? `${count} found` : `${formatCount(this.index + 1)} of ${count}`;
    section.querySelector(".found").hidden = !view.isSearching;
    section.querySelector(".found output").textContent = timeline.summed.length ? `${place} in the exact part` : place;
  }
}
