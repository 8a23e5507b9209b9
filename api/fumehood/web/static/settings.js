// The controller's settings: the model, the stages of a fix, and the connections.
import { get, me, send } from "./api.js";
import { runChoices, stageFields, typed } from "./choices.js";
import { connections } from "./connections.js";
import { button, el, field, fill, form, language, say, tabs } from "./dom.js";
import { diagnosis } from "./parts.js";

const TABS = { model: modelSettings, fix, connections };

export async function settingsPage(view, chosen) {
  const tab = Object.hasOwn(TABS, chosen) ? chosen : "model";
  const title = say("Settings", "设置");
  const names = { model: say("Model", "模型"), fix: say("Fix stages", "修复阶段"), connections: say("Connections", "连接") };
  view.show(title, el("h1", title), tabs("settings", tab, names), await TABS[tab](view));
}

async function modelSettings({ signal, redraw }) {
  const model = await get("settings/model", signal);
  const disabled = !me.may("admin");
  const url = el("input", { type: "url", value: model.url ?? "", disabled });
  const key = el("input", { type: "password", autocomplete: "off", placeholder: model.has_key ? "••••••••" : "", disabled });
  const name = el("input", { value: model.name ?? "", disabled });
  const offered = el("datalist", { id: "models" });
  const status = el("div", { role: "status" });
  name.setAttribute("list", offered.id);

  const save = () => send("PUT", "settings/model", { url: typed(url), key: key.value || null, name: typed(name) }).then(redraw);
  const list = async () => {
    const names = await send("POST", "models");
    fill(offered, names.map((value) => el("option", { value })));
    fill(status, el("p.prose", names.join("\n")));
  };
  const test = async () => {
    const found = await send("POST", "doctor");
    fill(status, found.map((each) => diagnosis(each.ok, `${each.name}: ${each.detail}`)));
  };
  return el(
    "section.card.narrow",
    el("h2", say("The model that reviews and fixes", "评审和修复所用的模型")),
    el("p.faint", say("Once it is set, each check sends the change to this provider.", "设置后，每次检查都会把变更发送给该服务商。")),
    form(
      save,
      field(say("Provider's URL", "服务商地址"), url, say("Any Anthropic-compatible one. Empty means Anthropic.", "任何兼容 Anthropic 的服务。留空即 Anthropic。")),
      field(say("Key", "密钥"), key, say("It is never shown again. A new URL needs it anew.", "保存后不再显示。更换地址时需重新输入。")),
      field(say("Model", "模型"), name),
      offered,
      el(
        "div.actions",
        el("button.primary", { disabled }, say("Save", "保存")),
        me.may("submit") && [button(say("List models", "列出模型"), list), button(say("Test", "测试"), test)],
        model.saved && button(say("Forget", "清除"), () => send("DELETE", "settings/model").then(redraw), { disabled }),
      ),
    ),
    status,
  );
}

async function fix({ signal, redraw }) {
  const [{ settings, defaults }, titles] = await Promise.all([get("settings/fix", signal), get(`fix-stages?lang=${language()}`, signal)]);
  const choices = runChoices(settings);
  const stages = stageFields(settings.stages, defaults, titles);
  const save = () => send("PUT", "settings/fix", { ...choices.read(), stages: stages.read() }).then(redraw);
  const general = el("section.card", el("h2", say("For a run that chooses nothing", "运行的默认设置")), choices);
  return form(save, el("fieldset", { disabled: !me.may("admin") }, general, stages, el("button.primary", say("Save", "保存"))));
}
