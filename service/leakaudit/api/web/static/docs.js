// Sends the calls that the API docs offer to try.

import { key, send } from "./api.js";
import { askForKey, guarded, start } from "./page.js";

const MOST_SHOWN = 200_000;

function request(form) {
  let path = `.${form.dataset.path}`;
  const query = new URLSearchParams();
  const headers = {};
  for (const { name, value, dataset } of form.querySelectorAll("[data-in]")) {
    if (!value) continue;
    if (dataset.in === "path") path = path.replace(`{${name}}`, encodeURIComponent(value));
    else if (dataset.in === "query") query.set(name, value);
    else headers[name] = value;
  }
  const body = form.elements.file ? new FormData(form) : form.elements.json?.value;
  return send(form.dataset.method, `${path}?${query}`, { body, headers });
}

async function shown(body) {
  const text = await body.slice(0, MOST_SHOWN).text();
  if (body.size > MOST_SHOWN) return `${text}…`;
  return text && body.type.endsWith("json") ? JSON.stringify(JSON.parse(text), null, 2) : text;
}

function load() {
  for (const form of document.querySelectorAll(".trial")) {
    form.onsubmit = guarded(async () => {
      if ("keyed" in form.dataset && !key.get()) return askForKey();
      const reply = await request(form);
      const textContent = `${reply.status} ${reply.statusText}\n${await shown(reply.response)}`;
      Object.assign(form.querySelector("pre"), { textContent, hidden: false });
    });
  }
}

start(load, { needsKey: false });
