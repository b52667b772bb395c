// A list of any length under a heading, which has elements only for the rows in sight; and its cells.

const ROW_HEIGHT = 24;
const SPARE_ROWS = 8;

/** @template Row */
class RowList {
  /** @type {Row[]} */
  rows = [];
  /** @type {Map<number, HTMLElement>} */
  #elements = new Map();

  /**
   * @param {HTMLElement} frame
   * @param {(row: Row) => HTMLElement} makeRow
   * @param {(row: Row) => boolean} isSelected
   */
  constructor(frame, makeRow, isSelected) {
    this.frame = frame;
    this.makeRow = makeRow;
    this.isSelected = isSelected;
    this.heading = make("div", "heading row");
    this.body = make("div", "rows");
    frame.append(this.heading, this.body);
    frame.addEventListener("scroll", () => this.#fill());
    new ResizeObserver(() => this.#fill()).observe(frame);
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.rows = rows;
    this.#elements.clear();
    this.body.replaceChildren();
    this.body.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.#fill();
  }

  markSelected() {
    for (const [position, element] of this.#elements)
      element.setAttribute("aria-selected", String(this.isSelected(this.rows[position])));
  }

  /**
   * A row that is out of sight comes to the upper third, and with `barely` only to the edge.
   * @param {number} position
   */
  reveal(position, barely = false) {
    const room = this.frame.clientHeight - this.heading.offsetHeight - ROW_HEIGHT;
    const top = position * ROW_HEIGHT;
    const nearest = clamp(this.frame.scrollTop, top - room, top);
    if (position < 0 || nearest === this.frame.scrollTop) return;
    this.frame.scrollTop = barely ? nearest : top - room / 3;
    this.#fill();
  }

  /** @param {Event} event */
  rowAt(event) {
    const element = hit(event, "[data-position]");
    return element ? this.rows[Number(element.dataset.position)] : undefined;
  }

  /**
   * The row that an arrow, Home or End leads to, which it brings into sight.
   * @param {KeyboardEvent} event
   * @param {number} position
   */
  stepFrom(event, position) {
    const last = this.rows.length - 1;
    const to = { ArrowUp: position - 1, ArrowDown: position + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return undefined;
    event.preventDefault();
    this.reveal(clamp(to, 0, last), true);
    return this.rows.at(clamp(to, 0, last));
  }

  #fill() {
    const { scrollTop, clientHeight } = this.frame;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(this.rows.length, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
    for (const [position, element] of this.#elements) {
      if (position >= first && position < end) continue;
      element.remove();
      this.#elements.delete(position);
    }
    for (let position = first; position < end; ++position) {
      if (this.#elements.has(position)) continue;
      const element = this.makeRow(this.rows[position]);
      element.dataset.position = String(position);
      element.style.top = `${position * ROW_HEIGHT}px`;
      this.#elements.set(position, element);
      this.body.append(element);
    }
    this.markSelected();
  }
}

/**
 * @param {Cell} cell
 * @param {Column} column
 */
function makeCell([text, , bar, dot], column) {
  const marker = dot === undefined ? null : coloured(make("i", "dot"), colourOf(dot));
  const cell = make("span", column.isNumber ? "cell number" : "cell", marker, say(text));
  cell.title = say(text);
  // Paths differ at their ends, so one that is too long loses its start.
  if (!marker && !column.isNumber && /^\S+\.\S+$/.test(say(text))) {
    cell.dir = "rtl";
    cell.replaceChildren(make("bdi", "", say(text)));
  }
  if (bar) {
    cell.classList.add("barred");
    cell.style.setProperty("--bar", `${100 * bar}%`);
  }
  return cell;
}
