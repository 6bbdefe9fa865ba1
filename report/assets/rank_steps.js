
// Draws the grid that src/trace/job/steps.rs writes: a row for each rank, and a column for each step.
const STEP_PARTS = ["waiting for peers", "pipeline bubbles", "transfer", "compute", "idle"];
const GRID_TOP = 18;
// Noise of under this share of a step is not blown up to the darkest colour.
const LEAST_GRID_SCALE = 0.01;

class RankSteps extends Figure {
  constructor(element) {
    super(element);
    this.chooser = element.closest("section").querySelector("select");
    follow(this.chooser, () => this.redraw());
  }

  draw(width) {
    const { rows, columns } = this.data;
    const part = this.chooser.selectedIndex;
    this.left = 12 + 7 * Math.max(0, ...rows.map(({ label }) => Math.min(label.length, 18)));
    this.cellWidth = (width - this.left) / Math.max(1, columns.length);
    this.cellHeight = clamp(Math.floor(260 / rows.length), 12, 36);
    const cells = rows.flatMap((row) => row.cells).filter(Boolean);
    const most = Math.max(1, ...cells.map((cell) => Math.max(cell[part], LEAST_GRID_SCALE * cell.reduce((a, b) => a + b))));
    rows.forEach(({ label, cells }, row) => {
      this.add("text", { x: this.left - 6, y: GRID_TOP + (row + 0.5) * this.cellHeight + 3, "text-anchor": "end" }, label);
      cells.forEach((cell, column) => {
        const style = cell && `fill: color-mix(in srgb, var(--heat) ${Math.round((100 * cell[part]) / most)}%, var(--band))`;
        if (cell) this.add("rect", { class: "cell", style, ...this.boxOf({ row, column }) });
      });
    });
    const stride = roundStep(Math.max(1, 44 / this.cellWidth));
    columns.forEach(({ steps }, column) => {
      const x = this.left + (column + 0.5) * this.cellWidth;
      if (column % stride === 0 && x + 12 < width) this.add("text", { x, y: 12, "text-anchor": "middle" }, steps?.[0] ?? "all");
    });
    this.element.querySelector("output").textContent = `The strongest colour is ${formatTime(most)}. Point, tap or use the arrow keys to read a cell.`;
    return GRID_TOP + rows.length * this.cellHeight;
  }

  cursorAt(x, y) {
    return {
      row: clamp(Math.floor((y - GRID_TOP) / this.cellHeight), 0, this.data.rows.length - 1),
      column: clamp(Math.floor((x - this.left) / this.cellWidth), 0, this.data.columns.length - 1),
    };
  }

  moved(key) {
    const { row, column } = this.cursor ?? {};
    const down = { ArrowUp: -1, ArrowDown: 1 }[key];
    if (down) return { row: clamp((row ?? -1) + down, 0, this.data.rows.length - 1), column: column ?? 0 };
    const along = movedAlong(column, key, this.data.columns.length);
    return along === undefined ? undefined : { row: row ?? 0, column: along };
  }

  boxOf({ row, column }) {
    const width = this.cellWidth - (this.cellWidth > 5 ? 1 : 0);
    return { x: this.left + column * this.cellWidth, y: GRID_TOP + row * this.cellHeight, width, height: this.cellHeight - 1 };
  }

  describe({ row, column }) {
    const { label, cells } = this.data.rows[row];
    const { steps, place } = this.data.columns[column];
    const when = !steps ? "the whole run" : steps[0] === steps[1] ? `step ${steps[0]}` : `the mean of steps ${steps[0]} to ${steps[1]}`;
    const parts = cells[column]?.flatMap((time, part) => (time > 0 || part === 0 ? `${STEP_PARTS[part]} ${formatTime(time)}` : []));
    return { text: [`${label}, ${when}`, ...(parts ?? ["none of its steps lies here"])].join("\n"), place };
  }
}
