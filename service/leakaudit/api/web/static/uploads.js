import { call } from "./api.js";
import { cell, list } from "./list.js";
import { byId, element, guarded, start, when } from "./page.js";

const kilobytes = new Intl.NumberFormat([], { style: "unit", unit: "kilobyte" });

const row = (collection) => (file) => {
  const name = file.name ?? file.id;
  const erase = element("button", { className: "quiet", ariaLabel: `Delete ${name}` }, "Delete");
  const size = cell(kilobytes.format(Math.ceil(file.size / 1000)), "minor");
  const made = element("tr", {}, cell(name), size, cell(when(file.created_at)), cell(erase));
  erase.onclick = guarded(async () => {
    if (!confirm(`Delete ${name} for good?`)) return;
    await call("DELETE", `v1/${collection}/${file.id}`);
    (made.nextElementSibling?.querySelector("button") ?? byId("page")).focus();
    made.remove();
  });
  return made;
};

start(() => Promise.all(["models", "datasets"].map((name) => list(name, row(name)))));
