// Following an audit until it ends.

import { call } from "./api.js";
import { pause } from "./page.js";

export const underway = (audit) => ["queued", "running"].includes(audit.status);

export async function watch(audit, seconds, show) {
  while (underway(audit)) {
    await pause(seconds);
    try {
      audit = await call("GET", `v1/audits/${audit.id}`);
      show(audit);
    } catch (problem) {
      // Audits outlive a restart of the service, so their page does too.
      if (problem.status !== 0 && !(problem.status >= 500)) throw problem;
    }
  }
  return audit;
}
