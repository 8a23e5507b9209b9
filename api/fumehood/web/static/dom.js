// Builds the page. Text only ever becomes text nodes, so nothing that a job wrote can be markup.

// A frame in another site's page may be denied storage.
const memory = new Map();
export const stored = {
  get(name) {
    try {
      return localStorage.getItem(name);
    } catch {
      return memory.get(name) ?? null;
    }
  },
  set(name, value) {
    try {
      value === null ? localStorage.removeItem(name) : localStorage.setItem(name, value);
    } catch {
      memory.set(name, value);
    }
  },
};

export const language = () => stored.get("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
export const say = (en, zh) => (language() === "zh" ? zh : en);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `name` is a tag with its classes, as in "p.faint". A plain object as the first child gives its properties. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** Redrawing must not drop the keyboard's place. */
export function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button, input, select, textarea, summary")];
  const place = controls().indexOf(document.activeElement);
  fill(element, children);
  if (place >= 0) (controls()[place] ?? document.querySelector("main")).focus({ preventScroll: true });
}

export const link = (path, ...children) => el("a", { href: `#/${path}` }, children);
export const badge = (tone, text) => el(`span.badge.${tone}`, text);
export const field = (label, control, hint) => el("label", el("span", label), control, hint && el("small", hint));
export const empty = (...children) => el("p.empty", children);
export const when = (time) => new Date(time).toLocaleString(say("en-GB", "zh-CN"));

export const choice = (options, chosen) => el("select", options.map(([value, label]) => el("option", { value, selected: value === chosen }, label)));

/** Its `read` gives null if it is empty. */
export function number(value, usual) {
  const input = el("input", { type: "number", min: 1, value: value ?? "", placeholder: usual ?? "" });
  return Object.assign(input, { read: () => (input.value ? input.valueAsNumber : null) });
}

export function table(headings, rows) {
  const head = el("thead", el("tr", headings.map((text) => el("th", { scope: "col" }, text))));
  return el("table", head, el("tbody", rows.map((cells) => el("tr", cells.map((cell) => el("td", cell))))));
}

export function showProblem(error) {
  if (error?.name !== "AbortError") fill(document.querySelector("#problem"), error && el("p", error.message));
}

/** Runs an action once at a time, and shows what goes wrong. */
function guarded(action) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    showProblem(null);
    await Promise.resolve().then(action).catch(showProblem);
    busy = false;
  };
}

export const button = (label, action, { kind = "", ...properties } = {}) =>
  el(`button.${kind}`, { type: "button", onclick: guarded(action), ...properties }, label);

export const form = (action, ...children) => el("form", { onsubmit: guarded(action) }, children);

/** Its content is made when it is first opened. */
export function folded(summary, make, open = false) {
  const details = el("details", el("summary", summary));
  const show = guarded(async () => details.append(...present([await make()])));
  // If making it fails, opening it again tries again.
  details.addEventListener("toggle", () => details.open && details.childNodes.length === 1 && show());
  details.open = open;
  return details;
}

export const navLinks = (prefix, current, names) =>
  Object.entries(names).map(([name, label]) => Object.assign(link(prefix + name, label), { ariaCurrent: name === current ? "page" : null }));

export const tabs = (base, current, names) => el("nav.tabs", { ariaLabel: say("Sections", "分区") }, navLinks(`${base}/`, current, names));
