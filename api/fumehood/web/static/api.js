// Talks to the controller.
import { say, stored } from "./dom.js";

export class SignedOut extends Error {}

/** Who is signed in. */
export const me = { name: null, scopes: [], may: (scope) => me.scopes.includes(scope) };

export async function request(path, { method = "GET", body, signal, token = stored.get("session") } = {}) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`v1/${path}`, { method, headers, signal, body: JSON.stringify(body) }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error(say("The controller does not answer. Start it with `fumehood show --open`.", "控制器没有响应。请用 `fumehood show --open` 启动。"));
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `HTTP ${response.status}` }));
  throw response.status === 401 ? new SignedOut(detail) : new Error(detail);
}

// Keeps every digit of a number that a double would round, so that editing an endpoint cannot change it.
const exactly = (key, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
export const parse = (json) => JSON.parse(json, exactly);

export const text = async (path, signal) => (await request(path, { signal })).text();
export const get = async (path, signal) => parse(await text(path, signal));
export const send = async (method, path, body) => parse((await (await request(path, { method, body })).text()) || "null");

export const pause = (seconds, signal) =>
  new Promise((resolve, reject) => setTimeout(() => (signal.aborted ? reject(signal.reason) : resolve()), seconds * 1000));

/** Yields a job's events in batches until it ends, and resumes if the connection drops. */
export async function* events(job, signal) {
  for (let offset = 0; ; await pause(1, signal)) {
    const response = await request(`jobs/${job}/events?offset=${offset}`, { signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", piece; (piece = await reader.read().catch(() => null)) && !piece.done; ) {
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop();
      const batch = lines.filter(Boolean).map((line) => JSON.parse(line));
      offset = batch.at(-1)?.offset ?? offset;
      yield batch;
      if (batch.at(-1)?.type === "end") return;
    }
  }
}

/** Saves a reply as a file. It is never opened, and has no type under which a browser would run it. */
export async function download(path, name) {
  const content = new Blob([await (await request(path)).blob()], { type: "application/octet-stream" });
  const anchor = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
