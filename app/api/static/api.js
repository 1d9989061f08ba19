// Calls to the server. Addresses are relative, so that the page works under a proxy's prefix.
import { byId } from "./dom.js";

const KEY = "saidwhen-key";
const CHECK_MS = 5000;
const NO_PING_MS = 22_000; // a stream has one every 15 s

let asking = null;

/** Whether a key was given. Calls that are refused together share one question. */
export function askForKey(refused = false) {
  return (asking ??= new Promise((resolve) => {
    const dialog = byId("key-dialog");
    byId("change-key").hidden = false;
    byId("key-note").textContent = refused
      ? "That key was refused. Try another."
      : "It is kept in this tab until you close it.";
    byId("key").value = dialog.returnValue = "";
    dialog.showModal();
    const closed = () => {
      asking = null;
      if (dialog.returnValue) sessionStorage.setItem(KEY, byId("key").value.trim());
      resolve(Boolean(dialog.returnValue));
    };
    dialog.addEventListener("close", closed, { once: true });
  }));
}

const entriesOf = (fields) =>
  Object.entries(fields ?? {}).flatMap(([name, value]) =>
    Array.isArray(value) ? value.map((each) => [name, each]) : value ? [[name, value]] : []);

export function openSocket(path, fields) {
  const key = sessionStorage.getItem(KEY);
  const escaped = key && encodeURIComponent(key).replace(/[()]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return new WebSocket(`${path}?${new URLSearchParams(entriesOf(fields))}`, key ? ["bearer", escaped] : []);
}

/** Calls `onLost` if the server goes quiet. Before a reply begins it has no pings, so it is asked. */
function watch(request, onLost) {
  let heardAt = performance.now();
  const timer = setInterval(() => {
    const quiet = performance.now() - heardAt;
    if (request.status && quiet > NO_PING_MS) onLost();
    else if (quiet > CHECK_MS) fetch("health", { signal: AbortSignal.timeout(2 * CHECK_MS) }).catch(onLost);
  }, CHECK_MS);
  for (const side of [request, request.upload]) side.addEventListener("progress", () => (heardAt = performance.now()));
  request.addEventListener("loadend", () => clearInterval(timer));
}

// XMLHttpRequest, since fetch tells nothing of an upload's progress.
function send(path, fields, { signal, onUpload, onText, type = "text" }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(fields ? "POST" : "GET", path);
    request.responseType = type;
    const key = sessionStorage.getItem(KEY);
    if (key) {
      byId("change-key").hidden = false;
      const bytes = String.fromCharCode(...new TextEncoder().encode(key));
      request.setRequestHeader("Authorization", `Bearer ${bytes}`);
    }
    request.upload.onprogress = (event) => onUpload?.(event.loaded / event.total);
    request.onprogress = () => request.status === 200 && onText?.(request.response);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error("The connection to the server failed."));
    request.onabort = () => reject(signal?.reason ?? new Error("The request was stopped."));
    signal?.addEventListener("abort", () => request.abort());
    const form = new FormData();
    for (const [name, value] of entriesOf(fields)) form.append(name, value);
    watch(request, () => {
      reject(new Error("The server has stopped answering."));
      request.abort();
    });
    request.send(fields && form);
  });
}

async function call(path, fields, how = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const { status, response } = await send(path, fields, how);
    if (status === 200) return response;
    // A dialog's `close` event comes late, so a call can leave with the key that was just replaced.
    const isReplaced = key !== sessionStorage.getItem(KEY);
    if (status === 401 && (isReplaced || (await askForKey(key !== null)))) continue;
    if (status === 401) throw new Error("This server needs a key. Press “API key” to give one.");
    const body = await new Response(response).json().catch(() => null);
    throw new Error(body?.error?.message ?? `The server answered with status ${status}.`);
  }
}

export const listModels = async (signal) =>
  JSON.parse(await call("v1/models", null, { signal })).data.map(({ id }) => id);

export const fetchFile = (path, fields) => call(path, fields, { type: "blob" });

/** Passes on `upload`, `progress`, `sound` and `segment` events, and returns the transcript. */
export async function stream(path, fields, signal, on) {
  let read = 0;
  const last = {};
  const onText = (text) => {
    for (let end; (end = text.indexOf("\n\n", read)) >= 0; read = end + 2) {
      const event = /^event: (\w+)\ndata: (.*)$/s.exec(text.slice(read, end));
      if (!event) continue; // a keep-alive
      last[event[1]] = JSON.parse(event[2]);
      on[event[1]]?.(last[event[1]]);
    }
  };
  onText(await call(path, { ...fields, stream: true }, { signal, onUpload: on.upload, onText }));
  if (last.done) return last.done;
  throw new Error(last.error?.error.message ?? "The server stopped before it had finished.");
}
