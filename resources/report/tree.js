// The scope tree with its filter.

const LEAST_NAME_WIDTH = 190;
/** An op that many layers share, such as a mask, does not unfold them all. */
const MOST_UNFOLDED_ROWS = 6;

class TreeView {
  #layers = data.tree.rows;
  #parents = new Set(this.#layers.map((layer) => layer.parent));
  #filter = partOfKind("filter", HTMLInputElement);
  /** @type {Set<number>} */
  #open = new Set();
  /** @type {Set<number>} */
  #selected = new Set();
  /**
   * The rows that the filter lets through, or null for all.
   * @type {Set<number> | null}
   */
  #passing = null;
  /** Those before it have given way to the names. */
  #firstColumn = -1;
  #list = new RowList(
    part("tree"),
    /** @param {number} row */ (row) => this.#makeRow(row),
    (row) => this.#selected.has(row),
  );

  constructor() {
    const frame = this.#list.frame;
    frame.addEventListener("click", (event) => this.#click(event));
    frame.addEventListener("keydown", (event) => this.#press(event));
    this.#filter.addEventListener("input", () => this.#applyFilter());
    new ResizeObserver(() => this.#fitColumns()).observe(frame);
    selection.followers.push((picker) => this.#follow(picker));
    this.#fitColumns();
    this.#applyFilter();
  }

  #fitColumns() {
    const { frame, heading } = this.#list;
    const columns = [...data.tree.columns];
    const widthOfAll = () => columns.reduce((sum, column) => sum + column.width, LEAST_NAME_WIDTH);
    while (columns.length > 1 && widthOfAll() > frame.offsetWidth) columns.shift();
    const first = data.tree.columns.length - columns.length;
    if (first === this.#firstColumn) return;
    this.#firstColumn = first;
    frame.style.setProperty(
      "--columns",
      `minmax(0, 1fr) ${columns.map(({ width }) => `${width}px`).join(" ")}`,
    );
    const titles = columns.map((column) =>
      Object.assign(makeCell([column.title], column), { title: say(column.meaning ?? 0) }),
    );
    heading.replaceChildren(make("span", "cell", "Layer"), ...titles);
    this.#list.show(this.#list.rows);
  }

  /** @param {number} row */
  #ancestorsOf(row) {
    const ancestors = [];
    for (let above = this.#layers[row].parent; above >= 0; above = this.#layers[above].parent)
      ancestors.push(above);
    return ancestors;
  }

  #applyFilter() {
    const wanted = this.#filter.value.trim().toLowerCase();
    const all = [...this.#layers.keys()];
    const matches = (/** @type {number} */ row) =>
      `${say(this.#layers[row].path)} ${say(this.#layers[row].className)}`.toLowerCase().includes(wanted);
    this.#passing = wanted
      ? new Set(all.filter(matches).flatMap((row) => [row, ...this.#ancestorsOf(row)]))
      : null;
    this.#open = new Set(this.#passing ?? all.filter((row) => this.#layers[row].startsOpen));
    this.#showRows();
    this.#follow(null);
  }

  #showRows() {
    /** @type {Set<number>} */
    const shown = new Set();
    for (const [row, { parent }] of this.#layers.entries()) {
      const isUnfolded = parent < 0 || (shown.has(parent) && this.#open.has(parent));
      if (isUnfolded && (this.#passing?.has(row) ?? true)) shown.add(row);
    }
    this.#list.show([...shown]);
  }

  /** @param {number} row */
  #makeRow(row) {
    const layer = this.#layers[row];
    const depth = this.#ancestorsOf(row).length;
    const name = make(
      "span",
      "name",
      make("i", this.#parents.has(row) ? "chevron" : "no-chevron"),
      makeText("own", layer.name),
      makeNoteMark(layer.note),
      makeText("repeats", layer.repeats),
      makeText("quiet", layer.className),
    );
    name.style.paddingLeft = `${4 + 13 * depth}px`;
    name.title = `${say(layer.path)}  ${say(layer.className)}`;
    const cells = layer.cells.map((cell, index) => makeCell(cell, data.tree.columns[index]));
    const element = make("div", "row", name, ...cells.slice(this.#firstColumn));
    element.dataset.path = say(layer.path);
    element.setAttribute("role", "treeitem");
    element.setAttribute("aria-level", String(depth + 1));
    if (this.#parents.has(row)) element.setAttribute("aria-expanded", String(this.#open.has(row)));
    return element;
  }

  /** @param {number} row */
  #toggle(row) {
    if (!this.#open.delete(row)) this.#open.add(row);
    this.#showRows();
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const row = this.#list.rowAt(event);
    if (row === undefined) return;
    if (hit(event, ".chevron") || event.detail === 2) return this.#toggle(row);
    selection.set(this.#layers[row].pick, this);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [row] = selection.current.rows;
    let next = this.#list.stepFrom(event, this.#list.rows.indexOf(row));
    if (event.key === "ArrowRight" && !this.#open.has(row)) this.#toggle(row);
    if (event.key === "ArrowLeft") {
      if (this.#open.has(row) && this.#parents.has(row)) this.#toggle(row);
      else if (row > 0) next = this.#layers[row].parent;
    }
    if (next !== undefined) selection.set(this.#layers[next].pick);
  }

  /** @param {unknown} picker */
  #follow(picker) {
    const { rows } = selection.current;
    this.#selected = new Set(rows);
    if (picker === this) return this.#list.markSelected();
    const unfolded = rows.length > MOST_UNFOLDED_ROWS ? rows.slice(0, 1) : rows;
    for (const above of unfolded.flatMap((row) => this.#ancestorsOf(row))) this.#open.add(above);
    this.#showRows();
    this.#list.reveal(this.#list.rows.indexOf(rows[0]));
  }
}
