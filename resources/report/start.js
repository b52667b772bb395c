// Puts the page together.

function showHeading() {
  document.title = `${say(data.title)} – Spanlight report`;
  part("title").textContent = say(data.title);
  const rules = data.rules.map((rule) => make("code", "", say(rule)));
  part("subtitle").append(make("span", "", data.subtitle.map(say).join(" · ")), ...rules);
  for (const { value, meaning, isAlarming } of data.figures) {
    const figure = make(
      "div",
      isAlarming ? "alarming" : "",
      make("b", "", say(value)),
      makeText("quiet", meaning),
    );
    part("figures").append(figure);
  }
}

/**
 * Dragging it sets a size in the style.
 * @param {string} id
 * @param {string} property
 * @param {(event: PointerEvent) => number} sizeAt
 */
function connectHandle(id, property, sizeAt) {
  const handle = part(id);
  handle.addEventListener("pointerdown", (event) => handle.setPointerCapture(event.pointerId));
  handle.addEventListener("pointermove", (event) => {
    if (handle.hasPointerCapture(event.pointerId))
      document.body.style.setProperty(property, `${sizeAt(event)}px`);
  });
}

/** The address names the selected layer, so that a link can lead to it. A page in a notebook has none. */
function connectAddress() {
  if (location.protocol === "about:") return;
  const addressOf = (/** @type {Layer} */ layer) => `#${encodeURIComponent(say(layer.path))}`;
  const followAddress = () =>
    selection.set(data.tree.rows.find((row) => addressOf(row) === location.hash)?.pick ?? -1);
  followAddress();
  window.addEventListener("hashchange", followAddress);
  selection.followers.push(() =>
    history.replaceState(null, "", addressOf(data.tree.rows[selection.current.rows[0]])),
  );
}

function start() {
  document.body.classList.toggle("no-graph", data.graph === null);
  document.body.classList.toggle("no-results", data.results.length === 0);
  showHeading();
  new ResultsView();
  new TreeView();
  if (data.graph) new GraphView(data.graph);
  selection.followers.push(showDetails);
  selection.set(data.firstPick < 0 ? selection.pick : data.firstPick);
  connectAddress();
  connectHandle("tree-handle", "--tree-width", ({ clientX }) => clamp(clientX, 200, innerWidth - 400));
  connectHandle("results-handle", "--results-height", ({ clientY }) =>
    clamp(innerHeight - clientY, 90, innerHeight - 220),
  );
  window.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") selection.set(data.tree.rows[0].pick);
  });
  document.documentElement.dataset.ready = "";
}

// A frame that is hidden, as in a notebook's background tab, has no size to fit the graph to until it is shown.
const firstSight = new ResizeObserver(() => {
  if (document.body.clientWidth === 0) return;
  firstSight.disconnect();
  start();
});
firstSight.observe(document.body);
