import { cell, list } from "./list.js";
import { element, guarded, start, when } from "./page.js";
import { underway, watch } from "./watch.js";

function row(audit) {
  const tag = element("span");
  function show(now) {
    const percent = now.status === "running" ? ` ${Math.floor(100 * now.progress.fraction)}%` : "";
    // "failed" would read as the verdict "fail".
    tag.textContent = now.verdict ?? (now.status === "failed" ? "error" : now.status + percent);
    tag.className = `tag ${now.verdict ?? ""}`;
  }
  show(audit);
  if (underway(audit)) guarded(() => watch(audit, 3, show))();
  const link = element("a", { href: `audit?id=${audit.id}` }, audit.model_name ?? audit.id);
  const label = audit.request.label ?? "";
  return element("tr", {}, cell(link), cell(tag), cell(label, "minor"), cell(when(audit.created_at)));
}

start(() => list("audits", row));
