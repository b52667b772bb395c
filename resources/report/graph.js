// The graph: one of the levels of detail, with elements only for what is in sight.

const MARGIN = 28;
/** Beyond the edges, in pixels on the screen, so that scrolling finds the elements there. */
const SPARE_ROOM = 400;
const LEAST_ZOOM = 0.1;
/** The page makes nothing smaller than this by itself. */
const LEGIBLE_ZOOM = 0.7;
const MOST_ZOOM = 2.5;
const ZOOM_STEP = 1.25;

class GraphView {
  #canvas = part("canvas");
  #sheet = part("sheet");
  #slider = partOfKind("level", HTMLInputElement);
  #colourings = partOfKind("colouring", HTMLSelectElement);
  #zoom = 1;
  #hasReaderZoomed = false;
  /** Where the sheet's corner lies in the canvas. */
  #inset = MARGIN;
  /** @type {Map<ItemId, Placed>} */
  #places = new Map();
  /** @type {Map<number[], Element>} */
  #elements = new Map();
  #wasDragged = false;
  #graph;
  #levelNumber;
  #cards;

  /** @param {Graph} graph */
  constructor(graph) {
    this.#graph = graph;
    this.#levelNumber = graph.firstLevel;
    this.#cards = new CardMaker(graph, graph.firstLevel, graph.colourings[graph.firstColouring]);
    this.#colourings.append(...graph.colourings.map(({ name }) => new Option(say(name))));
    this.#colourings.selectedIndex = graph.firstColouring;
    this.#slider.max = String(graph.levels.length - 1);
    this.#slider.disabled = graph.levels.length === 1;
    this.#fitLetters();
    this.#connectControls();
    this.#connectCanvas();
    selection.followers.push((picker) => this.#follow(picker));
    this.#showLevel(graph.firstLevel);
    this.#fitWidth(this.#level.width);
    this.#moveTo(this.#level.width / 2, 0, this.#canvas.clientWidth / 2, MARGIN);
  }

  get #level() {
    return this.#graph.levels[this.#levelNumber];
  }

  /** The layout knew no font, so a wide one is set smaller. */
  #fitLetters() {
    const [text, allowed] = this.#graph.fontSample;
    const sample = make("span", "sample", say(text));
    document.body.append(sample);
    const { width } = sample.getBoundingClientRect();
    sample.remove();
    this.#sheet.style.fontSize = `${10 * Math.min(1, width > 0 ? allowed / width : 1)}px`;
  }

  #connectControls() {
    const canvas = this.#canvas;
    const zoomBy = (/** @type {number} */ factor) =>
      this.#zoomAt(this.#zoom * factor, canvas.clientWidth / 2, canvas.clientHeight / 2);
    part("zoom-in").addEventListener("click", () => zoomBy(ZOOM_STEP));
    part("zoom-out").addEventListener("click", () => zoomBy(1 / ZOOM_STEP));
    part("fit").addEventListener("click", () => {
      const across = (canvas.clientWidth - 2 * MARGIN) / this.#level.width;
      zoomBy(Math.min(1, across, (canvas.clientHeight - 2 * MARGIN) / this.#level.height) / this.#zoom);
    });
    this.#colourings.addEventListener("change", () => {
      this.#showLevel(this.#levelNumber);
      this.#draw();
    });
    this.#slider.addEventListener("input", () =>
      this.#changeLevel(this.#slider.valueAsNumber, this.#itemInSight()),
    );
  }

  #connectCanvas() {
    const canvas = this.#canvas;
    canvas.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => {
      this.#setZoom(this.#zoom);
      this.#draw();
    }).observe(canvas);
    canvas.addEventListener("click", (event) => this.#click(event));
    canvas.addEventListener("pointerdown", (event) => this.#drag(event));
    const zoomByWheel = (/** @type {WheelEvent} */ event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = canvas.getBoundingClientRect();
      const factor = ZOOM_STEP ** clamp(-event.deltaY / 40, -1, 1);
      this.#zoomAt(this.#zoom * factor, event.clientX - left, event.clientY - top);
    };
    canvas.addEventListener("wheel", zoomByWheel, { passive: false });
  }

  /**
   * A finger scrolls by itself, and so does a press on a scroll bar.
   * @param {PointerEvent} press
   */
  #drag(press) {
    this.#wasDragged = false;
    if (press.pointerType !== "mouse" || press.button !== 0 || press.target === this.#canvas) return;
    const { scrollLeft, scrollTop } = this.#canvas;
    const released = new AbortController();
    const move = (/** @type {PointerEvent} */ { clientX, clientY }) => {
      const [across, down] = [clientX - press.clientX, clientY - press.clientY];
      this.#wasDragged ||= Math.hypot(across, down) > 4;
      if (this.#wasDragged) this.#canvas.scrollTo(scrollLeft - across, scrollTop - down);
    };
    window.addEventListener("pointermove", move, { signal: released.signal });
    window.addEventListener("pointerup", () => released.abort(), { signal: released.signal });
  }

  /** @param {MouseEvent} event */
  #click(event) {
    if (this.#wasDragged) return;
    const tag = hit(event, "[data-giver]");
    if (tag) return selection.set(this.#pickOf(Number(tag.dataset.giver)));
    if (hit(event, ".chevron")) return event.detail > 1 ? undefined : this.#toggle(event);
    if (event.detail === 2) return this.#toggle(event);
    selection.set(this.#pickOf(Number(hit(event, "[data-item]")?.dataset.item ?? 0)), this);
  }

  /**
   * Its own, or that of the nearest box around it that any level shows.
   * @param {ItemId} id
   * @returns {PickId}
   */
  #pickOf(id) {
    const [parent, , pick] = this.#graph.items[id];
    if (id === 0) return data.tree.rows[0].pick;
    return pick >= 0 ? pick : this.#pickOf(parent);
  }

  /** @param {MouseEvent} event */
  #toggle(event) {
    const element = hit(event, ".card, .box");
    const id = Number(element?.dataset.item ?? 0);
    const [, , , , , opensAt] = this.#graph.items[id];
    if (opensAt >= 0) this.#changeLevel(opensAt > this.#levelNumber ? opensAt : opensAt - 1, id);
  }

  /**
   * The item itself, or the closed box that hides it.
   * @param {ItemId} id
   * @returns {Placed | undefined}
   */
  #showing(id) {
    return id <= 0 ? undefined : (this.#places.get(id) ?? this.#showing(this.#graph.items[id][0]));
  }

  /** @returns {Area} */
  #sight(spare = 0) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.#canvas;
    const zoom = this.#zoom;
    return [
      (scrollLeft - this.#inset - spare) / zoom,
      (scrollTop - MARGIN - spare) / zoom,
      (clientWidth + 2 * spare) / zoom,
      (clientHeight + 2 * spare) / zoom,
    ];
  }

  /** The selection where that is in sight, and otherwise the first layer or op that is. */
  #itemInSight() {
    const sight = this.#sight();
    const selected = this.#showing(selection.current.item);
    if (selected && overlap(selected, sight)) return selection.current.item;
    return this.#level.placed.find((placed) => placed[1] >= sight[1] && overlap(placed, sight))?.[4] ?? 0;
  }

  /**
   * @param {number} number
   * @param {ItemId} anchor It stays where it is on the screen, as far as the edges allow.
   */
  #changeLevel(number, anchor) {
    const [, top] = this.#showing(anchor) ?? [0, 0];
    const screenTop = clamp((top - this.#sight()[1]) * this.#zoom, MARGIN, this.#canvas.clientHeight / 2);
    this.#showLevel(number);
    const [left, newTop, width] = this.#showing(anchor) ?? [0, 0, this.#level.width];
    this.#fitWidth(width);
    this.#centre(left, newTop, width, screenTop);
  }

  /** @param {number} number */
  #showLevel(number) {
    if (number !== this.#levelNumber || this.#places.size === 0)
      this.#places = new Map(this.#graph.levels[number].placed.map((placed) => [placed[4], placed]));
    this.#levelNumber = number;
    this.#slider.valueAsNumber = number;
    const colouring = this.#graph.colourings[this.#colourings.selectedIndex];
    this.#cards = new CardMaker(this.#graph, number, colouring);
    this.#elements.clear();
    this.#sheet.replaceChildren();
    this.#sheet.classList.toggle("faint", colouring.isFaint);
    part("legend").replaceChildren(...this.#cards.makeLegend());
    this.#setZoom(this.#zoom);
  }

  /** @param {number} width */
  #fitWidth(width) {
    if (!this.#hasReaderZoomed)
      this.#setZoom(clamp((this.#canvas.clientWidth - MARGIN) / width, LEGIBLE_ZOOM, 1));
  }

  /** @param {number} zoom */
  #setZoom(zoom) {
    this.#zoom = clamp(zoom, LEAST_ZOOM, MOST_ZOOM);
    const [width, height] = [this.#level.width * this.#zoom, this.#level.height * this.#zoom];
    this.#inset = Math.floor(Math.max(MARGIN / 2, (this.#canvas.clientWidth - width) / 2));
    placedAt(part("extent"), [0, 0, Math.floor(width) + 2 * this.#inset, height + 2 * MARGIN]);
    this.#sheet.style.transform = `translate(${this.#inset}px, ${MARGIN}px) scale(${this.#zoom})`;
  }

  /**
   * Keeps a point of the canvas where it is.
   * @param {number} zoom
   * @param {number} screenX
   * @param {number} screenY
   */
  #zoomAt(zoom, screenX, screenY) {
    const [left, top] = this.#sight();
    const [x, y] = [left + screenX / this.#zoom, top + screenY / this.#zoom];
    this.#hasReaderZoomed = true;
    this.#setZoom(zoom);
    this.#moveTo(x, y, screenX, screenY);
  }

  /**
   * Brings a point of the sheet to a point of the canvas.
   * @param {number} x
   * @param {number} y
   * @param {number} screenX
   * @param {number} screenY
   */
  #moveTo(x, y, screenX, screenY) {
    this.#canvas.scrollTo(this.#inset + x * this.#zoom - screenX, MARGIN + y * this.#zoom - screenY);
    this.#draw();
  }

  /**
   * What is wider than the canvas shows its left side, which has its title.
   * @param {number} left
   * @param {number} top
   * @param {number} width
   * @param {number} screenTop
   */
  #centre(left, top, width, screenTop) {
    this.#moveTo(
      left,
      top,
      Math.max(MARGIN / 2, (this.#canvas.clientWidth - width * this.#zoom) / 2),
      screenTop,
    );
  }

  #draw() {
    const near = this.#sight(SPARE_ROOM);
    for (const [area, element] of this.#elements) {
      if (overlap(area, near)) continue;
      element.remove();
      this.#elements.delete(area);
    }
    /** @type {<Thing extends number[]>(things: Thing[], makeOne: (thing: Thing) => Element) => void} */
    const add = (things, makeOne) => {
      for (const thing of things) {
        if (overlap(thing, near) && !this.#elements.has(thing))
          this.#elements.set(thing, this.#sheet.appendChild(makeOne(thing)));
      }
    };
    add(this.#level.placed, (placed) => this.#marked(this.#cards.make(placed)));
    add(this.#level.wires, makeWire);
    add(this.#level.labels, makeLabel);
    this.#showTrail();
  }

  /** Names the boxes whose headers have scrolled out of sight. */
  #showTrail() {
    const [left, top, width] = this.#sight();
    const around = this.#level.placed.filter(
      (placed) => placed[5] >= 0 && overlap(placed, [left + width / 2, top - 1, 0, 0]),
    );
    const trail = part("trail");
    const key = around.map(([, , , , id]) => id).join();
    if (trail.dataset.boxes === key) return;
    trail.dataset.boxes = key;
    const links = around.map(([, , , , id]) => {
      const [, card, pick] = this.#graph.items[id];
      return makeLink(say(this.#graph.cards[card].title), pick);
    });
    trail.replaceChildren(...links);
  }

  /**
   * Gives it, and the ops that it lists, their part in the selection.
   * @param {HTMLElement} card
   */
  #marked(card) {
    for (const element of [card, ...card.querySelectorAll("span")]) {
      if (element.dataset.item === undefined) continue;
      const [, , pick, firstNode, endNode] = this.#graph.items[Number(element.dataset.item)];
      const count = selection.countWithin(firstNode, endNode);
      const isWhole = pick === selection.pick || (count > 0 && count === endNode - firstNode);
      element.classList.toggle("picked", pick === selection.pick);
      element.classList.toggle("lit", isWhole);
      element.classList.toggle("partly-lit", count > 0 && !isWhole);
    }
    return card;
  }

  /** @param {unknown} picker */
  #follow(picker) {
    for (const element of this.#elements.values()) {
      if (element instanceof HTMLElement) this.#marked(element);
    }
    const { item, level } = selection.current;
    if (picker === this || item < 0) return;
    const isNewLevel = level > this.#levelNumber;
    if (isNewLevel) this.#showLevel(level);
    const [left, top, width, height] = this.#showing(item) ?? [0, 0, this.#level.width, this.#level.height];
    const [sightLeft, sightTop, sightWidth, sightHeight] = this.#sight();
    const isInSight =
      left >= sightLeft &&
      top >= sightTop &&
      left + width <= sightLeft + sightWidth &&
      top + height <= sightTop + sightHeight;
    if (isInSight && !isNewLevel) return;
    this.#fitWidth(width);
    this.#centre(
      left,
      top,
      width,
      Math.max(MARGIN + 12, (this.#canvas.clientHeight - height * this.#zoom) / 2),
    );
  }
}

/**
 * @param {number[]} one
 * @param {Area} other
 */
function overlap(one, other) {
  return (
    one[1] <= other[1] + other[3] &&
    other[1] <= one[1] + one[3] &&
    one[0] <= other[0] + other[2] &&
    other[0] <= one[0] + one[2]
  );
}
