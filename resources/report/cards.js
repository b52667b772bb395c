// Makes the elements of the graph, each at the place that the layout gave it.

/** @param {number} fraction From 0 to 1. */
function heatOf(fraction) {
  const position = 3 * clamp(fraction, 0, 1);
  const below = Math.min(Math.floor(position), 2);
  return `color-mix(in srgb, var(--heat-${below + 1}) ${100 * (position - below)}%, var(--heat-${below}))`;
}

/**
 * @template {HTMLElement | SVGElement} Kind
 * @param {Kind} element
 * @param {number[]} area
 */
function placedAt(element, [left, top, width, height]) {
  Object.assign(element.style, { left: `${left}px`, top: `${top}px`, width: `${width}px` });
  if (height !== undefined) element.style.height = `${height}px`;
  return element;
}

/** @param {Wire} wire */
function makeWire(wire) {
  const [, , , , line, ends, isBundle] = wire;
  const paths = [makeShape("path", { d: say(line) }), makeShape("path", { d: say(ends), class: "ends" })];
  return placedAt(makeShape("svg", { class: isBundle ? "wire bundle" : "wire" }, ...paths), wire);
}

/** @param {Label} label */
function makeLabel(label) {
  const [, , , , text, giver] = label;
  const element = placedAt(make("div", giver < 0 ? "label" : "tag", say(text)), label);
  if (giver >= 0) {
    element.dataset.giver = String(giver);
    element.title = `${say(text)}\nClick to go to where it comes from`;
  }
  return element;
}

const notesByPick = new Map(data.tree.rows.map(({ pick, note }) => [pick, note]));

/** For one level in one colouring. */
class CardMaker {
  /**
   * @param {Graph} graph
   * @param {number} level
   * @param {Colouring} colouring
   */
  constructor(graph, level, colouring) {
    this.graph = graph;
    this.level = level;
    this.colouring = colouring;
  }

  /** @param {Placed} placed */
  make(placed) {
    const [, , , , id, depth] = placed;
    const card = this.graph.cards[this.graph.items[id][1]];
    const isOpen = depth >= 0;
    const element = make(
      "div",
      `${isOpen ? "box" : "card"} ${say(card.classes)}`,
      this.#titleLine(id, card, isOpen),
    );
    element.dataset.item = String(id);
    if (isOpen) {
      element.style.zIndex = String(depth);
      element.classList.toggle("odd", depth % 2 === 1);
      return coloured(placedAt(element, placed), colourOf(card.placement[1]));
    }
    const { stripe, chief } = this.#paintOf(id);
    element.style.setProperty("--stripe", stripe);
    if (chief) coloured(element, chief);
    element.append(...this.#lowerLines(id, card));
    return placedAt(element, placed);
  }

  /**
   * `chief` is absent where the card is not to be tinted.
   * @param {ItemId} id
   * @returns {{ badge: Words, stripe: string, chief?: string }}
   */
  #paintOf(id) {
    if (this.colouring.heat) {
      const { items, slowest } = this.colouring.heat;
      const [milliseconds, time] = items[id];
      const isLayer = say(this.graph.cards[this.graph.items[id][1]].classes).split(" ").includes("layer");
      const heat = heatOf(milliseconds / slowest[this.level][isLayer ? "layer" : "op"][0]);
      return milliseconds > 0
        ? { badge: time, stripe: heat, chief: heat }
        : { badge: 0, stripe: colourOf(-1) };
    }
    const [badge, shares] = this.graph.paints[this.colouring.paints[id]];
    if (shares.length === 0) return { badge, stripe: colourOf(-1) };
    let sum = 0;
    const stops = shares.map(([hue, percent]) => {
      sum += percent;
      return `${colourOf(hue)} ${sum - percent}% ${sum}%`;
    });
    const [chief] = shares.reduce((most, share) => (share[1] > most[1] ? share : most));
    const isTinted = shares.length === 1 || !this.colouring.isFaint;
    return {
      badge,
      stripe: `linear-gradient(${stops.join()})`,
      chief: isTinted ? colourOf(chief) : undefined,
    };
  }

  /**
   * @param {ItemId} id
   * @param {Card} card
   * @param {boolean} isOpen
   */
  #titleLine(id, card, isOpen) {
    const [, , pick, , , opensAt, time] = this.graph.items[id];
    const { badge, chief } = this.#paintOf(id);
    /** @param {Words} text @param {string} colour */
    const makeBadge = (text, colour, classes = "badge") =>
      text ? coloured(make("span", classes, say(text)), colour) : null;
    const isInLine = (/** @type {Chip} */ [, , , width]) => !isOpen && width === 0;
    const line = make(
      "div",
      "line",
      opensAt >= 0 ? make("i", "chevron") : null,
      makeText("title", card.title),
      makeNoteMark(notesByPick.get(pick) ?? 0),
      makeText("repeats", card.repeats),
      makeBadge(card.placement[0], colourOf(card.placement[1])),
      makeBadge(card.precision[0], colourOf(card.precision[1])),
      makeText("quiet", card.note),
      isInLine(card.caption) ? makeText("quiet", card.caption[0]) : null,
      ...card.chips.filter(isInLine).map(([text]) => makeText("chip", text)),
      badge && !this.colouring.heat ? null : makeText("time last", time),
      makeBadge(badge, chief ?? colourOf(-1), "badge last"),
    );
    line.title = [card.title, card.note, card.caption[0]].filter(Boolean).map(say).join("  ");
    return line;
  }

  /**
   * @param {ItemId} id
   * @param {Card} card
   */
  #lowerLines(id, card) {
    /** @param {string} classes @param {Chip} chip */
    const makeChip = (classes, [text, left, top, width]) =>
      placedAt(make("span", `below ${classes}`, say(text)), [left, top, width]);
    const hasPlace = (/** @type {Chip} */ [, , , width]) => width > 0;
    const ops = card.ops.map((op) => {
      const item = id + (op[4] ?? 0);
      const element = coloured(makeChip("op", op), this.#paintOf(item).chief ?? colourOf(-1));
      if (item !== id) element.dataset.item = String(item);
      return element;
    });
    return [
      ...[card.caption].filter(hasPlace).map((caption) => makeChip("quiet", caption)),
      ...ops,
      ...card.chips.filter(hasPlace).map((chip) => makeChip("chip", chip)),
    ];
  }

  makeLegend() {
    /** @param {HTMLElement} symbol @param {Words} text */
    const entry = (symbol, text) => make("span", "", symbol, say(text));
    const scales = Object.values(this.colouring.heat?.slowest[this.level] ?? {}).filter(([time]) => time > 0);
    return [
      ...this.colouring.legend.map(([name, hue]) =>
        entry(coloured(make("i", "swatch"), colourOf(hue)), name),
      ),
      ...scales.map(([, text]) => entry(make("i", "swatch heat"), text)),
      ...this.graph.letters.map(([letter, meaning]) => entry(make("i", "letter", say(letter)), meaning)),
      make("span", "", say(this.graph.defaults)),
    ];
  }
}
