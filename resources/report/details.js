// The details of the selection, and the note on its layer.

/** @param {Fact} fact */
function makeFact([label, text, tone, link]) {
  const value = make("span", ["plain", "code", "quiet"][tone], makeLink(say(text), link));
  return make("div", label ? "fact labelled" : "fact", makeText("quiet", label), value);
}

function showDetails() {
  const { title, subtitle, sections, rows } = selection.current;
  const { note } = data.tree.rows[rows[0]];
  const parts = sections.flatMap((section) => {
    const [heading, ...facts] = data.details.sections[section];
    return [make("h3", "", say(heading)), ...facts.map((fact) => makeFact(data.details.facts[fact]))];
  });
  const panel = part("details");
  panel.replaceChildren(make("h2", "", ...breakable(say(title))), make("p", "quiet", say(subtitle)));
  if (note) panel.append(make("p", "note", say(note)));
  panel.append(...parts);
  panel.scrollTop = 0;
}
