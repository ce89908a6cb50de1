// A collection of the API as a table, a page at a time.

import { call } from "./api.js";
import { byId, element, guarded } from "./page.js";

export const cell = (content, className = "") => element("td", { className }, content);

export async function list(collection, row) {
  const [rows, none, older] = byId(collection).querySelectorAll("tbody, p, :scope > button");
  let cursor;
  async function extend() {
    const page = await call("GET", `v1/${collection}?${new URLSearchParams(cursor && { cursor })}`);
    const added = page.items.map(row);
    rows.append(...added);
    cursor = page.next_cursor;
    older.hidden = !cursor;
    none.hidden = rows.children.length > 0;
    return added;
  }
  older.onclick = guarded(async () => (await extend())[0]?.querySelector("a, button").focus());
  await extend();
}
