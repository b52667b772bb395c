// The page's data, the one selection, and the ways to make elements. A model's text is only ever a text node.

/**
 * @template {Element} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
function partOfKind(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page has no ${id}.`);
  return found;
}

/** @param {string} id */
const part = (id) => partOfKind(id, HTMLElement);

/** @type {PageData} */
const data = JSON.parse(part("data").textContent);

/** @param {Words} words */
const say = (words) => data.words[words];

/** @param {Hue} hue */
const colourOf = (hue) => (hue < 0 ? "var(--border)" : `var(--hue-${hue})`);

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/**
 * @param {string} tag
 * @param {string} classes
 * @param {(Node | string | null)[]} children
 */
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...children.filter((child) => child !== null));
  return element;
}

/**
 * Null for the empty text.
 * @param {string} classes
 * @param {Words} words
 */
const makeText = (classes, words) => (words ? make("span", classes, say(words)) : null);

/** @param {Words} note */
const makeNoteMark = (note) => (note ? Object.assign(make("i", "noted"), { title: say(note) }) : null);

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function makeShape(tag, attributes, ...children) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.append(...children);
  return shape;
}

/**
 * @template {HTMLElement | SVGElement} Kind
 * @param {Kind} element
 * @param {string} colour
 */
function coloured(element, colour) {
  element.style.setProperty("--colour", colour);
  return element;
}

/**
 * The nearest element around an event's target that matches.
 * @param {Event} event
 * @param {string} selector
 */
function hit(event, selector) {
  const found = event.target instanceof Element ? event.target.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}

/** All views set it and follow it. No view talks to another. */
const selection = {
  /** The model itself stands for no selection. */
  pick: data.tree.rows[0].pick,
  /** @type {((picker: unknown) => void)[]} */
  followers: [],

  /**
   * @param {PickId} pick
   * @param {unknown} [picker] The view in which the reader picked, which therefore holds still.
   */
  set(pick, picker) {
    if (pick < 0) return;
    this.pick = pick;
    for (const follow of this.followers) follow(picker);
  },

  get current() {
    const [title, subtitle, sections, rows, nodes, item, level] = data.details.picks[this.pick];
    return { title, subtitle, sections, rows, nodes, item, level };
  },

  /**
   * How many nodes of a range it covers.
   * @param {number} first
   * @param {number} end
   */
  countWithin(first, end) {
    let count = 0;
    for (const [from, to] of this.current.nodes)
      count += Math.max(0, Math.min(to, end) - Math.max(from, first));
    return count;
  },

  /**
   * Whether it covers any node of another pick.
   * @param {PickId} pick
   */
  touches(pick) {
    if (pick < 0 || pick === this.pick) return pick === this.pick;
    const [, , , , nodes] = data.details.picks[pick];
    return nodes.some(([first, end]) => this.countWithin(first, end) > 0);
  },
};

/**
 * A long name may then break after its dots and underscores.
 * @param {string} text
 */
const breakable = (text) => text.split(/(?<=[._])(?=[a-z])/i).flatMap((piece) => [piece, make("wbr", "")]);

/**
 * A button that selects, or plain text where there is nothing to select.
 * @param {string} text
 * @param {PickId} pick
 */
function makeLink(text, pick) {
  if (pick < 0) return make("span", "", ...breakable(text));
  const link = make("button", "link", ...breakable(text));
  link.addEventListener("click", () => selection.set(pick));
  return link;
}
