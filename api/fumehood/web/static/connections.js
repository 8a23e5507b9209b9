// The connections to git hosts.
import { get, me, send } from "./api.js";
import { typed } from "./choices.js";
import { button, choice, el, empty, field, fill, form, say } from "./dom.js";
import { diagnosis } from "./parts.js";

const KINDS = { github: "GitHub", gitlab: "GitLab", codearts: "CodeArts", git: "git" };
const pathOf = (name) => `connections/${encodeURIComponent(name)}`;

export async function connections({ signal, redraw }) {
  const stored = await get("connections", signal);
  return [stored.length ? stored.map((each) => card(each, redraw)) : empty(say("No connections yet.", "还没有连接。")), me.may("admin") && addition(redraw)];
}

function card({ name, kind, url, username }, redraw) {
  const hint = say("A repository to try (optional)", "要测试的仓库地址（可选）");
  const repository = el("input", { type: "url", ariaLabel: hint, placeholder: hint });
  const status = el("div", { role: "status" });
  const test = async () => {
    const { ok, detail } = await send("POST", `${pathOf(name)}/test`, { repository: typed(repository) });
    fill(status, diagnosis(ok, detail));
  };
  return el(
    "section.card",
    el("p.heading", el("strong", name), el("code", url), el("small", [KINDS[kind], username].filter(Boolean).join(" · "))),
    me.may("admin") && form(test, el("div.actions", repository, el("button", say("Test", "测试")), button(say("Remove", "删除"), () => send("DELETE", pathOf(name)).then(redraw)))),
    status,
  );
}

function addition(redraw) {
  const name = el("input", { required: true });
  const kind = choice(Object.entries(KINDS));
  const [url, api] = [0, 1].map(() => el("input", { type: "url" }));
  const username = el("input", { autocomplete: "off" });
  const token = el("input", { type: "password", autocomplete: "new-password" });
  const save = () => send("PUT", pathOf(name.value.trim()), { kind: kind.value, url: typed(url), api_url: typed(api), username: typed(username), token: typed(token) }).then(redraw);
  return el(
    "section.card",
    el("h2", say("Add a connection", "添加连接")),
    form(
      save,
      el(
        "div.columns",
        field(say("Name", "名称"), name, say("It replaces one of the same name.", "会替换同名的连接。")),
        field(say("Kind", "类型"), kind),
        field(say("Address", "地址"), url, say("Empty means github.com or gitlab.com.", "留空即 github.com 或 gitlab.com。")),
      ),
      el(
        "div.columns",
        field(say("Token or password", "令牌或密码"), token, say("It is never shown again.", "保存后不再显示。")),
        field(say("User name", "用户名"), username, say("CodeArts needs one: TENANT/USER.", "CodeArts 必填：租户名/用户名。")),
        field(say("API address", "API 地址"), api, say("Only if it is not in the usual place.", "仅在不是默认位置时填写。")),
      ),
      el("button.primary", say("Save", "保存")),
    ),
  );
}
