// One API-diff round: decide on each endpoint, edit the endpoints, and hand the agent its request.
import { get, me, parse, pause, send, text as getText } from "./api.js";
import { badge, button, el, empty, field, fill, folded, form, language, link, say, tabs, when } from "./dom.js";
import { entry, heading, sourceDiff } from "./parts.js";

const DECIDABLE = ["in_review", "needs_work", "accepted"];
const TABS = { results, endpoints, request: agentRequest, change: async ({ round }) => sourceDiff(await get(`rounds/${round.id}/diff`)) };

export async function roundPage({ signal, show, redraw }, id, chosen) {
  const view = await get(`rounds/${id}/view?lang=${language()}`, signal);
  const { round } = view;
  const tab = Object.hasOwn(TABS, chosen) ? chosen : "results";
  // Each write names the revision on the screen, so it cannot pass over what someone else just did.
  const write = (method, path, body) => send(method, `rounds/${id}${path}`, { revision: round.revision, ...body }).then(redraw);
  const names = { results: say("Results", "结果"), endpoints: say("Edit", "编辑"), request: say("Request for the agent", "给智能体的请求"), change: say("Change", "变更") };
  const isOpen = !["running", "complete"].includes(round.state);
  show(
    round.title,
    heading(
      round.title,
      badge(view.tone, view.state),
      [round.project, when(round.created), round.id],
      round.job && link(`jobs/${round.job.id}`, say("Its job", "查看任务")),
      isOpen && me.may("submit") && button(say("Run again", "重新运行"), () => write("POST", "/rerun")),
      round.state === "accepted" && me.may("approve") && button(say("Complete", "完成"), () => write("POST", "/complete"), { kind: "primary" }),
    ),
    round.goal && el("p.prose", round.goal),
    tabs(`rounds/${id}`, tab, names),
    await TABS[tab](view, write),
  );
  // Follows the round, except while that would throw away something typed.
  const isTyping = () => tab === "endpoints" || [...document.querySelectorAll("main input")].some((input) => input.value);
  for (let now = round; now.revision === round.revision && now.state === round.state; ) {
    await pause(round.state === "running" ? 0.5 : 2, signal);
    if (!document.hidden && !isTyping()) now = await get(`rounds/${id}`, signal);
  }
  await redraw();
}

function results({ round, endpoints: views }, write) {
  const mayDecide = me.may("approve") && DECIDABLE.includes(round.state);
  const decide = (names, outcome, feedback) => write("POST", "/decisions", { endpoints: names, outcome, feedback });
  const card = (result, place) => {
    const feedback = el("input", { required: true, ariaLabel: say("Feedback for the agent", "给智能体的反馈"), placeholder: say("What should change?", "需要如何修改？") });
    const masks = () => el("ul", result.masked.map(({ path }) => el("li", el("code", path))));
    return el(
      "section.card",
      entry(views[place].heading),
      views[place].differences.map(entry),
      result.masked.length > 0 && folded(say(`Not compared (${result.masked.length})`, `未比较（${result.masked.length}）`), masks),
      mayDecide &&
        form(
          () => decide([result.name], "needs_work", feedback.value),
          el(
            "div.actions",
            button(say("Accept", "验收"), () => decide([result.name], "accepted"), { kind: "primary", disabled: result.decision?.outcome === "accepted" }),
            feedback,
            el("button", say("Needs work", "需修改")),
          ),
        ),
    );
  };
  const failure = (check) => check.error && el("section.card", entry({ label: say("ERROR", "出错"), tone: "bad", text: check.error, output: check.output }));
  const same = round.results.filter((result) => !result.changed && !result.decision).map((result) => result.name);
  return [
    round.job?.checks.map(failure),
    round.results.length ? round.results.map(card) : empty(say("Nothing has been compared yet.", "尚未进行比较。")),
    mayDecide && same.length > 1 && button(say(`Accept the ${same.length} unchanged`, `验收 ${same.length} 个无变化的端点`), () => decide(same, "accepted")),
  ];
}

// A capture may have several paths to try, and each gets a line.
const asLines = (named = {}) => Object.entries(named).flatMap(([name, values]) => [values].flat().map((value) => `${name}: ${value}`)).join("\n");
const pairsIn = (text) => text.split("\n").filter((line) => line.trim()).map((line) => line.split(/:(.*)/, 2)).map(([name, value = ""]) => [name.trim(), value.trim()]);
const capturesIn = (text) => pairsIn(text).reduce((all, [name, path]) => all.set(name, [...(all.get(name) ?? []), path]), new Map());

/** Until it is edited, `read` gives `stored` itself: a text area drops the returns of a multipart body. */
function textFor(stored, value, fromText) {
  const area = el("textarea", { value, rows: 2 });
  const shown = area.value;
  return Object.assign(area, { read: () => (area.value === shown ? stored : fromText(area.value)) });
}

/** Returns the fields for one endpoint, with `read` for what they hold. What they do not show is kept. */
function endpointFields(endpoint) {
  const shownBody = endpoint.body == null ? "" : typeof endpoint.body === "string" ? endpoint.body : JSON.stringify(endpoint.body, null, 2);
  const name = el("input", { value: endpoint.name ?? "" });
  const method = el("input", { value: endpoint.method ?? "GET", required: true });
  const path = el("input", { value: endpoint.path, required: true });
  const headers = textFor(endpoint.headers, asLines(endpoint.headers), (text) => Object.fromEntries(pairsIn(text)));
  const body = textFor(endpoint.body, shownBody, (text) => (/^\s*[[{]/.test(text) ? parse(text) : text || null));
  const capture = textFor(endpoint.capture, asLines(endpoint.capture), (text) => Object.fromEntries(capturesIn(text)));
  const card = el(
    "section.card",
    el("div.columns", field(say("Name", "名称"), name), field(say("Method", "方法"), method), field(say("Path", "路径"), path)),
    el("div.columns", field(say("Headers", "请求头"), headers, "Name: value"), field(say("Body", "请求体"), body, say("JSON or text", "JSON 或文本")), field(say("Capture", "捕获"), capture, "token: $.token")),
    el("div.actions", button(say("Move up", "上移"), () => card.previousSibling?.before(card)), button(say("Remove", "删除"), () => card.remove())),
  );
  const read = () => ({ ...endpoint, name: name.value, method: method.value, path: path.value, headers: headers.read(), body: body.read(), capture: capture.read() });
  return Object.assign(card, { read });
}

function endpoints({ round }, write) {
  if (!me.may("approve") || round.state === "complete") return el("pre", { tabIndex: 0 }, JSON.stringify(round.endpoints, null, 2));
  const title = el("input", { value: round.title, required: true });
  const goal = el("textarea", { value: round.goal, rows: 2 });
  const imported = el("textarea", { rows: 3 });
  const cards = el("div", round.endpoints.map(endpointFields));
  const read = () => [...cards.children].map((card) => card.read());
  const before = JSON.stringify(read());
  const save = async () => {
    const calls = JSON.stringify(read()) === before ? {} : { endpoints: read() };
    await write("PATCH", "", { title: title.value, goal: goal.value, imports: imported.value.trim() ? [{ text: imported.value }] : [], ...calls });
  };
  return form(
    save,
    el("section.card", field(say("Title", "标题"), title), field(say("Goal for the agent", "给智能体的目标"), goal)),
    cards,
    el("section.card", field(say("Import more", "导入更多"), imported, say("curl commands, a HAR file or an OpenAPI document", "curl 命令、HAR 文件或 OpenAPI 文档"))),
    el(
      "div.actions",
      button(say("Add an endpoint", "添加端点"), () => cards.appendChild(endpointFields({ path: "/" })).querySelector("input").focus()),
      el("button.primary", say("Save", "保存")),
      el("small", say("A change to the endpoints discards the current run and its decisions.", "修改端点会丢弃当前运行及其验收结果。")),
    ),
  );
}

async function agentRequest({ round }) {
  const text = await getText(`rounds/${round.id}/request?lang=${language()}`);
  const status = el("small", { role: "status" });
  const copy = () => navigator.clipboard.writeText(text).then(() => fill(status, say("Copied.", "已复制。")));
  return [el("pre", { tabIndex: 0 }, text), navigator.clipboard && el("div.actions", button(say("Copy", "复制"), copy), status)];
}
