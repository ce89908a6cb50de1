// Calls to the service, with the key that this tab signed in with.

// One host may serve several services under different prefixes, each with its own keys.
const KEY = `leakaudit key for ${new URL(".", location)}`;

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

// XMLHttpRequest, because fetch does not tell how far an upload has got.
export function send(method, path, options = {}) {
  const { body, headers = {}, responseType = "blob", onProgress, signal } = options;
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, path);
    request.responseType = responseType;
    if (key.get()) request.setRequestHeader("Authorization", `Bearer ${key.get()}`);
    if (typeof body === "string") request.setRequestHeader("Content-Type", "application/json");
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    if (onProgress) request.upload.onprogress = (sent) => onProgress(sent.loaded / sent.total);
    signal?.addEventListener("abort", () => request.abort());
    request.onload = () => resolve(request);
    request.onabort = () => reject(signal?.reason);
    request.onerror = () => reject(new Problem(0, "The service cannot be reached."));
    request.send(body);
  });
}

export async function fetchFile(method, path, options) {
  const reply = await send(method, path, options);
  if (reply.status < 400) return reply.response;
  // A proxy's refusal is no problem document.
  const detail =
    reply.response?.type === "application/problem+json"
      ? JSON.parse(await reply.response.text()).detail
      : `The service answered ${reply.status} ${reply.statusText}.`;
  throw new Problem(reply.status, detail);
}

export async function call(method, path, options) {
  const text = await (await fetchFile(method, path, options)).text();
  return text && JSON.parse(text);
}
