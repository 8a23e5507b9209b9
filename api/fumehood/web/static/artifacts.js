// A run's artifacts, each shown as what it is: a patch, data or text.
import { download, text as getText } from "./api.js";
import { button, el, empty, folded, say } from "./dom.js";
import { patch } from "./parts.js";

const SHOWN_BYTES = 400_000;
// These could hide or reorder what a person is asked to approve.
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const visible = (text) => text.replaceAll("\r\n", "\n").replace(UNSEEN, (each) => `<U+${each.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`);
const sizeText = (size) => (size < 1024 ? `${size} B` : `${Math.round(size / 1024)} KiB`);

function data(value) {
  if (value === null || value === "" || value.length === 0) return el("span.faint", "–");
  if (Array.isArray(value)) return el("ul", value.map((each) => el("li", data(each))));
  if (typeof value !== "object") return el("span.value", visible(String(value)));
  return el("dl", Object.entries(value).map(([key, each]) => [el("dt", visible(key).replaceAll("_", " ")), el("dd", data(each))]));
}

function drawn(name, text) {
  if (name.endsWith(".json")) return el("div.data", data(JSON.parse(text)));
  return name.endsWith(".diff") ? patch(visible(text)) : el("pre", { tabIndex: 0 }, visible(text));
}

/** The hash names one version, so what is shown is what the run listed, whatever has happened since. */
const pathOf = (run, { name, sha256 }) => `fixes/${run.id}/artifacts/${name.split("/").map(encodeURIComponent).join("/")}${sha256 && `?sha256=${sha256}`}`;

async function artifactBody(run, file) {
  const large = say("Too large to show. Save it to read it.", "内容过大，无法显示。请保存后阅读。");
  return [
    file.size > SHOWN_BYTES ? empty(large) : drawn(file.name, await getText(pathOf(run, file))),
    el("div.actions", button(say("Save the file", "保存文件"), () => download(pathOf(run, file), file.name.split("/").pop()), { kind: "quiet" })),
  ];
}

const artifactTitle = (file) => [el("code", file.name), " ", el("small", sizeText(file.size))];
export const foldedArtifact = (run, file) => folded(artifactTitle(file), () => artifactBody(run, file));

/** Loaded before it is drawn, so that nobody can decide on what has not arrived. */
export const openArtifacts = (run, files) =>
  Promise.all(files.map(async (file) => el("details", { open: true }, el("summary", artifactTitle(file)), await artifactBody(run, file))));
