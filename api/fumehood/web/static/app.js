// The frame around every page: signing in, the header, and which page an address means.
import { SignedOut, get, me, request, send } from "./api.js";
import { button, el, empty, field, form, language, navLinks, refill, say, showProblem, stored } from "./dom.js";
import { jobPage } from "./job.js";
import { jobList, roundList, runList } from "./lists.js";
import { projectList, projectPage, startPage } from "./projects.js";
import { reference } from "./reference.js";
import { roundPage } from "./round.js";
import { runPage } from "./run.js";
import { settingsPage } from "./settings.js";

const PAGES = {
  jobs: (view, id, tab) => (id ? jobPage(view, id, tab) : jobList(view)),
  rounds: (view, id, tab) => (id ? roundPage(view, id, tab) : roundList(view)),
  fixes: (view, id, rest) => (id === "new" ? startPage(view, rest) : id ? runPage(view, id, rest) : runList(view)),
  projects: (view, name) => (name ? projectPage(view, name) : projectList(view)),
  settings: settingsPage,
};
const main = document.querySelector("main");
let leaving = new AbortController();

// The browser has escaped some characters of an address already.
const asSegment = (text) => encodeURIComponent(text).replace(/%25(?=[89a-f][\da-f])/gi, "%");

async function signIn(code) {
  stored.set("session", (await send("POST", "sign-in", { code })).secret);
}

function signInPage() {
  const token = el("input", { type: "password", required: true, autocomplete: "off" });
  const submit = async () => {
    const response = await request("links", { method: "POST", body: {}, token: token.value.trim() });
    await signIn((await response.json()).path.split("code=")[1]);
    await route();
  };
  return el(
    "section.card.narrow",
    el("h1", say("Sign in", "登录")),
    el("p", say("Run ", "请运行 "), el("code", "fumehood show --open"), say(", or give a token.", "，或输入令牌。")),
    form(submit, field(say("Token", "令牌"), token), el("button.primary", say("Sign in", "登录"))),
  );
}

const isDark = () => (stored.get("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";

function drawHeader(section) {
  const dark = isDark();
  const choose = (name, value) => () => (stored.set(name, value), route());
  const signOut = () => send("DELETE", "session").then(choose("session", null));
  const names = {
    jobs: say("Jobs", "任务"),
    rounds: say("API rounds", "API 轮次"),
    fixes: say("Fixes", "修复"),
    projects: say("Projects", "项目"),
    settings: say("Settings", "设置"),
    api: "HTTP",
  };
  refill(
    document.querySelector("header"),
    el("strong", el("img", { src: "static/icon.svg", alt: "" }), "Fumehood"),
    el("nav", { ariaLabel: say("Pages", "页面") }, navLinks("", section, names)),
    button(say("中文", "English"), choose("language", language() === "zh" ? "en" : "zh"), { kind: "quiet" }),
    button(dark ? say("Light", "浅色") : say("Dark", "深色"), choose("theme", dark ? "light" : "dark"), { kind: "quiet" }),
    me.name && button(say("Sign out", "退出"), signOut, { kind: "quiet", title: me.name }),
  );
}

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [section = "jobs", ...rest] = path.split("/").filter(Boolean).map(asSegment);
  let hasHeader = false;
  const show = (title, ...children) => {
    signal.throwIfAborted();
    document.title = `${title} · Fumehood`;
    // Once for each address: a click on a link that is being replaced is lost.
    if (!hasHeader) drawHeader(section);
    hasHeader = true;
    refill(main, children);
  };
  const view = { signal, show, redraw: route };
  Object.assign(document.documentElement, { lang: say("en", "zh-Hans"), className: isDark() ? "dark" : "" });
  showProblem(null);
  try {
    if (query?.startsWith("code=")) {
      history.replaceState(null, "", `#/${path}`);
      await signIn(query.slice(5)).catch(showProblem);
    }
    if (section === "api") return await reference(view);
    Object.assign(me, await get("caller", signal));
    await (Object.hasOwn(PAGES, section) ? PAGES[section] : PAGES.jobs)(view, ...rest);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof SignedOut)) return show(say("Error", "出错"), empty(error.message));
    me.name = null;
    hasHeader = false;
    show(say("Sign in", "登录"), signInPage());
  }
}

addEventListener("hashchange", route);
route();
