// What every page shares: signing in, showing a problem, and building elements.

import { call, key } from "./api.js";

export const byId = (id) => document.getElementById(id);

// Children that are strings become text nodes, so a name can never become markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function complain(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
  if (message) byId("problem").focus();
}

export function askForKey() {
  key.forget();
  byId("page").hidden = byId("sign-out").hidden = true;
  byId("sign-in").hidden = false;
  byId("key").focus();
}

// Wraps an event handler so that whatever goes wrong is said on the page.
export const guarded = (action) => async (event) => {
  event?.preventDefault();
  complain("");
  try {
    await action(event);
  } catch (error) {
    complain(error.message);
    if (error.status === 401) askForKey();
  }
};

// Shows the page once there is a key; `load` fills it.
export function start(load, { needsKey = true } = {}) {
  let loaded = false;
  async function show() {
    byId("sign-in").hidden = true;
    byId("page").hidden = false;
    byId("sign-out").hidden = !key.get();
    if (!loaded) await load();
    loaded = true;
  }
  byId("sign-in").onsubmit = guarded(async () => {
    key.set(byId("key").value.trim());
    byId("key").value = "";
    await call("GET", "v1/audits?limit=1");
    await show();
    byId("page").focus();
  });
  byId("sign-out").onclick = () => {
    key.forget();
    location.assign("./");
  };
  if (key.get() || !needsKey) guarded(show)();
  else askForKey();
}

export const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));

export const when = (moment) =>
  new Date(moment).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
