
// A drawing whose points can be read with a mouse, the keys or a finger, and may lead to a timeline.
// A subclass has draw(width), cursorAt(x, y), moved(key), boxOf(cursor) and describe(cursor).
class Figure {
  constructor(element) {
    this.element = element;
    this.data = JSON.parse(element.querySelector("script").textContent);
    this.svg = element.querySelector("svg");
    this.link = element.querySelector("button");
    // Drawing changes the height, which an observer may not do.
    const refit = () => this.width !== this.svg.clientWidth && this.redraw();
    new ResizeObserver(() => requestAnimationFrame(refit)).observe(element);

    const pointAt = (event) => {
      const { left, top } = this.svg.getBoundingClientRect();
      this.read(this.cursorAt(event.clientX - left, event.clientY - top));
      if (event.pointerType !== "touch") showTip(this.describe(this.cursor).text, event);
      this.isTouched = event.pointerType === "touch";
    };
    this.svg.addEventListener("pointerdown", pointAt);
    this.svg.addEventListener("pointermove", pointAt);
    // A tap only reads a point, as a finger cannot hover.
    this.svg.addEventListener("click", () => this.isTouched || this.goToPlace());
    this.link.addEventListener("click", () => this.goToPlace());
    this.svg.addEventListener("keydown", (event) => {
      if (event.key === "Enter") return this.goToPlace();
      const cursor = event.altKey || event.metaKey ? undefined : this.moved(event.key);
      if (cursor === undefined) return;
      event.preventDefault();
      showTip(null);
      this.read(cursor);
    });
  }

  redraw() {
    this.width = this.svg.clientWidth;
    if (this.width === 0) return;
    this.svg.replaceChildren();
    this.svg.style.height = `${this.draw(this.width)}px`;
    this.marker = this.add("rect", { class: "cursor" });
    if (this.cursor !== undefined) this.read(this.cursor);
  }

  add(tag, attributes, text = "") {
    const element = document.createElementNS(this.svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return this.svg.appendChild(element);
  }

  read(cursor) {
    this.cursor = cursor;
    const { text, place } = this.describe(cursor);
    this.element.querySelector("output").textContent = text.replaceAll("\n", " · ");
    this.link.hidden = !place;
    for (const [name, value] of Object.entries(this.boxOf(cursor))) this.marker.setAttribute(name, value);
  }

  goToPlace() {
    const place = this.cursor === undefined ? undefined : this.describe(this.cursor).place;
    if (place) this.element.dispatchEvent(new CustomEvent("goto", { bubbles: true, detail: { start: place[0], end: place[1] } }));
  }
}

// Where a key moves a cursor among `count` points in a row. The first key lands on an end.
function movedAlong(index, key, count) {
  const strides = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -count, End: count };
  if (!(key in strides)) return undefined;
  const isFromEnd = key === "ArrowLeft" || key === "PageUp";
  return clamp((index ?? (isFromEnd ? count : -1)) + strides[key], 0, count - 1);
}
