// The form that uploads an audit's inputs and starts it.

import { call } from "./api.js";
import { columnPicker } from "./columns.js";
import { byId, guarded, start } from "./page.js";

const form = byId("request");
const sensitive = columnPicker(byId("sensitive"));
const predictions = columnPicker(byId("predictions"));
let columns = [];
const audited = new Set();

// Uploads a file as soon as it is chosen. Returns a function that waits for its id.
function uploader(input, onStored = () => {}) {
  const path = `v1/${input.dataset.collection}`;
  const say = (textContent, className = "note") =>
    Object.assign(byId(`${input.id}-state`), { textContent, className });
  let upload, controller;

  async function send(file, signal) {
    const body = new FormData();
    body.set("file", file);
    const onProgress = (share) => say(`Uploading: ${Math.floor(100 * share)}%`);
    try {
      const stored = await call("POST", path, { body, signal, onProgress });
      say(stored.columns ? `Uploaded, with ${stored.columns.length} columns.` : "Uploaded.");
      onStored(stored);
      return stored;
    } catch (problem) {
      if (signal.aborted) return;
      say(problem.message, "note refused");
      input.value = "";
    }
  }

  input.onchange = () => {
    // A file chosen by mistake should not stay on the service.
    controller?.abort();
    upload?.then((old) => old && !audited.has(old.id) && call("DELETE", `${path}/${old.id}`));
    controller = new AbortController();
    say("");
    upload = input.files[0] && send(input.files[0], controller.signal);
  };
  return async () => {
    const stored = await upload;
    if (!stored) throw new Error(`${input.labels[0].textContent}: choose the file again.`);
    return stored.id;
  };
}

function offerColumns(table) {
  const before = columns[byId("label").value];
  columns = table.columns ?? [];
  byId("label").replaceChildren(new Option("Choose a column", ""));
  columns.forEach((name, at) => byId("label").add(new Option(name, at, false, name === before)));
  byId("label").add(new Option("(no label: this may understate the leak)", "none"));
  sensitive.offer(columns);
  predictions.offer(columns);
}

const modelId = uploader(byId("model"));
const candidatesId = uploader(byId("candidates"), offerColumns);
const holdoutId = uploader(byId("holdout"));

const SOURCES = {
  file: async () => ({ model_id: await modelId() }),
  predictions: () => ({ predictions: predictions.chosen() }),
  endpoint() {
    const Authorization = byId("authorization").value || undefined;
    const [url, protocol] = [byId("url").value, byId("protocol").value];
    return { endpoint: { url, protocol, headers: { Authorization } } };
  },
};

function showSource() {
  for (const part of form.querySelectorAll("[data-source]")) {
    part.hidden = part.disabled = part.dataset.source !== form.elements.source.value;
  }
}

function otherFields() {
  try {
    return JSON.parse(byId("extra").value.trim() || "{}");
  } catch (error) {
    throw new Error(`The other fields are not valid JSON: ${error.message}`);
  }
}

async function request() {
  const limits = [...form.querySelectorAll("[data-policy]")];
  const { policy, ...others } = otherFields();
  // Shifting the decimal point in the text keeps 0.7% from becoming 0.006999999999999999.
  const rates = limits.map((input) => [input.id, Number(`${input.valueAsNumber}e-2`)]);
  return {
    ...(await SOURCES[form.elements.source.value]()),
    candidates_id: await candidatesId(),
    holdout_id: await holdoutId(),
    label: columns[byId("label").value],
    sensitive: sensitive.chosen(),
    release: byId("release").value || undefined,
    policy: { ...Object.fromEntries(rates), ...policy },
    ...others,
  };
}

form.onsubmit = guarded(async () => {
  // Not `disabled`, which would throw the keyboard's focus away.
  if (byId("start").ariaDisabled) return;
  byId("start").ariaDisabled = "true";
  try {
    const fields = await request();
    const audit = await call("POST", "v1/audits", { body: JSON.stringify(fields) });
    // The browser's Back button brings this form back as it was.
    audited.add(fields.model_id).add(fields.candidates_id).add(fields.holdout_id);
    location.assign(`audit?id=${audit.id}`);
  } finally {
    byId("start").ariaDisabled = null;
  }
});
for (const radio of form.elements.source) radio.onchange = showSource;

start(() => {
  showSource();
  offerColumns({});
});
