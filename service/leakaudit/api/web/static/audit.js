// One audit: its progress, and then its report.

import { call, fetchFile } from "./api.js";
import { byId, element, guarded, start, when } from "./page.js";
import { underway, watch } from "./watch.js";

const id = new URLSearchParams(location.search).get("id");
const path = `v1/audits/${encodeURIComponent(id)}`;
const FILE_NAMES = { report: "report.json", records: "records.csv" };

function show(audit) {
  const stage = audit.status === "cancelled" ? "The audit was cancelled." : audit.progress.stage;
  const said = audit.status === "failed" ? `The audit stopped. ${audit.error.detail}` : stage;
  // Screen readers would repeat a stage that is set again.
  if (byId("stage").textContent !== said) byId("stage").textContent = said;
  byId("stage").className = audit.status === "failed" ? "callout fail" : "";
  byId("model").textContent = `Audit of ${audit.model_name ?? audit.id}`;
  byId("started").textContent = `Started ${when(audit.created_at)}`;
  byId("progress").value = audit.progress.fraction;
  byId("progress").hidden = byId("cancel").hidden = !underway(audit);
  byId("delete").hidden = underway(audit);
}

async function showReport() {
  const page = await fetchFile("GET", `${path}/report.html`, { responseType: "document" });
  byId("state").replaceWith(page.querySelector(".report"));
  document.title = page.title;
  for (const button of document.querySelectorAll("[data-file]")) {
    button.hidden = false;
    button.onclick = guarded(() => save(button.dataset.file));
  }
}

async function save(file) {
  const href = URL.createObjectURL(await fetchFile("GET", `${path}/${file}`));
  element("a", { href, download: `${id}-${FILE_NAMES[file] ?? file}` }).click();
  URL.revokeObjectURL(href);
}

byId("cancel").onclick = guarded(async () => show(await call("POST", `${path}/cancel`)));
byId("delete").onclick = guarded(async () => {
  if (!confirm("Delete this audit and its report for good?")) return;
  await call("DELETE", path);
  location.assign("./");
});

start(async () => {
  const audit = await call("GET", path);
  show(audit);
  if ((await watch(audit, 0.5, show)).status === "succeeded") await showReport();
});
