// Tick boxes for a table's columns. A wide table gets a search box, not thousands of tab stops.

import { element } from "./page.js";

const MOST_SHOWN = 40;

export function columnPicker(fieldset) {
  const [search, options] = fieldset.querySelectorAll("[type=search], .options");
  const ticked = new Set();
  let columns = [];

  function box(name) {
    const onchange = () => ticked.delete(name) || ticked.add(name);
    const input = element("input", { type: "checkbox", checked: ticked.has(name), onchange });
    return element("label", {}, input, " ", name);
  }

  function draw() {
    const sought = search.value.toLowerCase();
    const found = columns.filter((name) => name.toLowerCase().includes(sought));
    const shown = new Set([...ticked, ...found.slice(0, MOST_SHOWN)]);
    options.replaceChildren(...columns.filter((name) => shown.has(name)).map(box));
  }

  search.oninput = draw;
  search.onkeydown = (event) => event.key !== "Enter";
  return {
    chosen: () => columns.filter((name) => ticked.has(name)),
    offer(names) {
      columns = names;
      search.value = "";
      search.hidden = names.length <= MOST_SHOWN;
      draw();
    },
  };
}
