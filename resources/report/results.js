// The tabs below the graph. Each has words, a chart or a table, all of which set and follow the selection.

/** @typedef {{ element: HTMLElement, follow: (picker: unknown) => void }} TabPart */

/**
 * @param {Entry[]} entries
 * @returns {TabPart}
 */
function makeEntries(entries) {
  const elements = entries.map(({ kind, title, remark, lines, remedies = [], pick }) =>
    make(
      "article",
      `entry is-${kind}`,
      make("h4", "", makeLink(say(title), pick), makeText("quiet", remark)),
      ...lines.map((line) => make("p", "", say(line))),
      ...remedies.map(([flags, gain]) => make("p", "quiet", make("code", "", say(flags)), ` ${say(gain)}`)),
    ),
  );
  const follow = () => {
    for (const [index, element] of elements.entries())
      element.classList.toggle("picked", entries[index].pick === selection.pick);
  };
  return { element: make("div", "entries", ...elements), follow };
}

/**
 * Each kernel's own noise as a dot, under a line for all that has accumulated. Worse is lower.
 * @param {NoiseDot[]} kernels
 * @returns {TabPart}
 */
function makeNoiseChart(kernels) {
  // Rounding to float32 leaves some 140 dB, which would squeeze all that matters into a strip.
  const MOST_DECIBELS = 80;
  const least = kernels.reduce((lowest, [own, accumulated]) => Math.min(lowest, own, accumulated), 40);
  const floor = 20 * Math.floor(Math.max(least, -40) / 20);
  const xOf = (/** @type {number} */ index) => `${(100 * (index + 0.5)) / kernels.length}%`;
  const yOf = (/** @type {number} */ decibels) =>
    `${(100 * (MOST_DECIBELS - clamp(decibels, floor, MOST_DECIBELS))) / (MOST_DECIBELS - floor)}%`;
  const chart = makeShape("svg", { role: "img", "aria-label": "Signal over noise along the model" });
  for (let decibels = floor; decibels <= MOST_DECIBELS; decibels += 20) {
    const y = yOf(decibels);
    const text = `${decibels === MOST_DECIBELS ? "≥" : ""}${decibels} dB`;
    chart.append(
      makeShape("line", { class: "grid", x2: "100%", y1: y, y2: y }),
      makeShape("text", { x: -6, y }, text),
    );
  }
  for (let index = 1; index < kernels.length; ++index) {
    const [from, to] = [kernels[index - 1][1], kernels[index][1]];
    chart.append(makeShape("line", { x1: xOf(index - 1), y1: yOf(from), x2: xOf(index), y2: yOf(to) }));
  }
  const dots = kernels.map(([own, , hue, pick, layer], index) => {
    const dot = makeShape(
      "circle",
      { cx: xOf(index), cy: yOf(own), r: 3.2 },
      makeShape("title", {}, say(layer)),
    );
    dot.addEventListener("click", () => selection.set(pick));
    return chart.appendChild(coloured(dot, colourOf(hue)));
  });
  const follow = () => {
    for (const [index, dot] of dots.entries())
      dot.classList.toggle("lit", selection.touches(kernels[index][3]));
  };
  const caption = "Signal over noise along the model: each kernel's own (dots), and accumulated (line)";
  return { element: make("figure", "chart", chart, make("figcaption", "quiet", caption)), follow };
}

/**
 * @param {Cell} one
 * @param {Cell} other
 */
function compareCells([oneText, oneOrder], [otherText, otherOrder]) {
  if (typeof oneOrder === "number" && typeof otherOrder === "number") return oneOrder - otherOrder;
  return say(oneText).localeCompare(say(otherText), "en", { numeric: true });
}

/**
 * @param {Table} table
 * @returns {TabPart}
 */
function makeTable({ columns, rows, sortedBy }) {
  const frame = Object.assign(make("div", "list table"), { tabIndex: 0 });
  const widths = columns.map(({ width }) => (width ? `${width + 14}px` : "minmax(170px, 1fr)"));
  frame.style.setProperty("--columns", widths.join(" "));
  const list = new RowList(
    frame,
    /** @param {TableRow} row */
    (row) => make("div", "row", ...row.cells.map((cell, index) => makeCell(cell, columns[index]))),
    (row) => selection.touches(row.pick),
  );
  const titles = columns.map(({ title, isNumber }) =>
    make("button", isNumber ? "cell number" : "cell", say(title)),
  );
  /** @param {number} column @param {"ascending" | "descending"} order */
  const sort = (column, order) => {
    for (const [index, title] of titles.entries()) title.dataset.sort = index === column ? order : "";
    const sign = order === "ascending" ? 1 : -1;
    list.show([...rows].sort((one, other) => sign * compareCells(one.cells[column], other.cells[column])));
  };
  for (const [column, title] of titles.entries()) {
    title.addEventListener("click", () => {
      const isDown = title.dataset.sort ? title.dataset.sort === "ascending" : columns[column].isNumber;
      sort(column, isDown ? "descending" : "ascending");
    });
  }
  list.heading.append(...titles);
  if (sortedBy < 0) list.show(rows);
  else sort(sortedBy, "descending");

  const positionOfSelection = () => {
    const picked = list.rows.findIndex((row) => row.pick === selection.pick);
    return picked >= 0 ? picked : list.rows.findIndex((row) => selection.touches(row.pick));
  };
  frame.addEventListener("click", (event) => selection.set(list.rowAt(event)?.pick ?? -1, list));
  frame.addEventListener("keydown", (event) =>
    selection.set(list.stepFrom(event, positionOfSelection())?.pick ?? -1, list),
  );
  /** @param {unknown} picker */
  const follow = (picker) => {
    list.markSelected();
    if (picker !== list) list.reveal(positionOfSelection());
  };
  return { element: frame, follow };
}

class ResultsView {
  /** @type {TabPart[]} */
  #parts = [];
  #buttons = data.results.map((tab) => {
    const button = make("button", "", say(tab.title));
    button.setAttribute("role", "tab");
    // A click on the open tab leaves the room to the graph.
    button.addEventListener("click", () => this.#show(button.ariaSelected === "true" ? null : tab));
    return button;
  });

  constructor() {
    part("tabs").append(...this.#buttons);
    selection.followers.push((picker) => this.#follow(picker));
    const isMinor = (/** @type {Entry} */ { kind }) => kind === "remark";
    this.#show(data.results.find((tab) => !tab.entries?.every(isMinor)) ?? null);
  }

  /** @param {ResultTab | null} tab */
  #show(tab) {
    for (const [index, button] of this.#buttons.entries())
      button.ariaSelected = String(data.results[index] === tab);
    document.body.classList.toggle("results-closed", tab === null);
    const words = make("div", "words");
    const beside = [tab?.entries && makeEntries(tab.entries), tab?.noise && makeNoiseChart(tab.noise)].filter(
      (made) => made !== undefined,
    );
    const table = tab?.table && makeTable(tab.table);
    if (tab?.summary) words.append(make("p", "summary", say(tab.summary)));
    words.append(...beside.map(({ element }) => element));
    words.append(...(tab?.remarks ?? []).map((remark) => make("p", "quiet", say(remark))));
    const panel = part("tab");
    panel.classList.toggle("side-by-side", beside.length > 0 && table !== undefined);
    panel.replaceChildren(words, ...(table ? [table.element] : []));
    this.#parts = table ? [...beside, table] : beside;
    this.#follow(null);
  }

  /** @param {unknown} picker */
  #follow(picker) {
    for (const { follow } of this.#parts) follow(picker);
  }
}
