
// Draws the line charts that src/chart.rs describes.
const CHART = { height: 190, top: 12, bottom: 166, left: 66, right: 14 };
// Dots that lie closer than this would hide the line.
const LEAST_DOT_PIXELS = 7;
// A value is left off the scale if it lies this many times the spread of the others away from them.
const OUTLIER_SPREADS = 3;
const LEAST_VALUES_FOR_OUTLIERS = 5;

const sharedPoints = JSON.parse(document.getElementById("points")?.textContent ?? "[]");

// The least and the greatest of `values`, without those so far out that they would flatten the rest.
function rangeOfBulk(values) {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  if (sorted.length < LEAST_VALUES_FOR_OUTLIERS) return sorted;
  const tenth = Math.ceil(sorted.length / 10);
  const [low, high] = [sorted[tenth], sorted.at(-1 - tenth)];
  const reach = OUTLIER_SPREADS * Math.max(high - low, high / 10);
  const near = sorted.filter((value) => low - reach <= value && value <= high + reach);
  return [near[0], near.at(-1)];
}

function namedByTime(point, _, points) {
  if (point.title) return point;
  const [[start, end], last] = [point.place, points.at(-1).place[1]];
  const tick = formatTime(start, (last - points[0].place[0]) / 20, last);
  return { ...point, tick, title: `the most in ${formatTime(end - start)} from ${formatTime(start, end - start)}` };
}

class Chart extends Figure {
  points = this.data.points.length ? this.data.points.map(namedByTime) : sharedPoints;

  get isOfBytes() {
    return this.data.unit === "bytes";
  }

  format(...numbers) {
    return (this.isOfBytes ? formatBytes : formatTime)(...numbers);
  }

  // The margin is never so tight that a quiet series looks wild. Memory keeps its peak, which is the point of it.
  valueRange() {
    const { lines, bands } = this.data;
    if (this.isOfBytes) return [0, 1.08 * Math.max(1, ...lines.flatMap((line) => line.values))];
    const edges = [...lines.flatMap((line) => rangeOfBulk(line.values)), ...bands.flatMap((band) => [band.low, band.high])];
    const high = Math.max(0, ...edges);
    const low = Math.min(high, ...edges);
    const margin = Math.max(0.2 * (high - low), 0.03 * high, 1);
    return [Math.max(0, low - margin), high + margin];
  }

  x(index) {
    return CHART.left + (index + 0.5) * this.pitch;
  }

  y(value) {
    const [low, high] = this.range;
    return CHART.bottom - clamp((value - low) / (high - low), 0, 1) * (CHART.bottom - CHART.top);
  }

  draw(width) {
    this.range = this.valueRange();
    this.pitch = (width - CHART.left - CHART.right) / Math.max(1, this.points.length);
    this.drawAxes(width);
    this.data.bands.forEach((band) => this.drawBand(band));
    const outliers = new Set(this.data.lines.flatMap((line) => this.drawLine(line)));
    const remark = outliers.size ? `${outliers.size} off the scale. ` : "";
    this.element.querySelector("output").textContent = `${remark}Point, tap or use the arrow keys to read a value.`;
    return CHART.height;
  }

  drawAxes(width) {
    const [low, high] = this.range;
    const unit = this.isOfBytes ? 1024 ** Math.floor(Math.log2(high) / 10) : 1;
    const step = Math.max(1, unit * roundStep((high - low) / unit / 5));
    for (let tick = Math.ceil(low / step), last = Math.min(high / step, tick + 10); tick <= last; tick++) {
      const y = this.y(tick * step);
      this.add("path", { class: "grid", d: `M${CHART.left} ${y} H${width - CHART.right}` });
      this.add("text", { x: CHART.left - 6, y: y + 4, "text-anchor": "end" }, this.format(tick * step, step, high));
    }
    const widest = this.points.reduce((most, point) => Math.max(most, point.tick.length), 0);
    const stride = roundStep(Math.max(1, (7.5 * widest + 24) / this.pitch));
    for (let index = 0; index < this.points.length; index += stride) {
      const { tick } = this.points[index];
      const fits = this.x(index) + 3.5 * tick.length <= width;
      if (fits) this.add("text", { x: this.x(index), y: CHART.height - 6, "text-anchor": "middle" }, tick);
    }
  }

  drawBand({ first, last, level, low, high, shift }) {
    const [left, right] = [this.x(first - 0.5), this.x(last + 0.5)];
    this.add("rect", { class: "band", x: left, y: this.y(high), width: right - left, height: this.y(low) - this.y(high) });
    this.add("path", { class: "level", d: `M${left} ${this.y(level)} H${right}` });
    if (shift === null) return;
    const [tone, sign] = shift > 0 ? ["rise", "+"] : ["fall", "−"];
    this.add("path", { class: `shift ${tone}`, d: `M${left} ${CHART.top} V${CHART.bottom}` });
    this.add("text", { class: tone, x: left - 5, y: CHART.top + 8, "text-anchor": "end" }, `${sign}${Math.abs(100 * shift).toFixed(1)}%`);
  }

  // Returns the points that are off the scale. Each is a triangle at the edge.
  drawLine({ values, is_main }) {
    const ink = is_main ? "main" : "beside";
    const known = values.map((value, index) => ({ value, index, x: this.x(index), y: this.y(value) })).filter(({ value }) => value !== null);
    this.add("polyline", { class: ink, points: known.map(({ x, y }) => `${x},${y}`).join(" ") });
    const isOff = ({ value }) => value < this.range[0] || value > this.range[1];
    for (const point of known) {
      const { x, y, value } = point;
      if (isOff(point)) this.add("path", { class: "outlier", d: `M${x - 5} ${y} h10 l-5 ${value > this.range[1] ? -9 : 9} z` });
      else if (this.pitch >= LEAST_DOT_PIXELS) this.add("circle", { class: ink, cx: x, cy: y, r: 2.5 });
    }
    return known.filter(isOff).map(({ index }) => index);
  }

  cursorAt(x) {
    return clamp(Math.floor((x - CHART.left) / this.pitch), 0, this.points.length - 1);
  }

  moved(key) {
    return movedAlong(this.cursor, key, this.points.length);
  }

  boxOf(index) {
    const width = clamp(this.pitch, 2, 14);
    return { x: this.x(index) - width / 2, y: CHART.top, width, height: CHART.bottom - CHART.top };
  }

  describe(index) {
    const { title, place } = this.points[index];
    const valueOf = ({ label, values }) => `${label} ${(values[index] ?? null) === null ? "no value" : this.format(values[index])}`.trim();
    return { text: [title, ...this.data.lines.map(valueOf).reverse()].join("\n"), place };
  }
}

for (const element of document.querySelectorAll(".figure.chart")) new Chart(element);
