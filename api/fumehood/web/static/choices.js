// The fields that a run, a project and the settings share. Each group has `read`, for what it holds.
import { choice, el, field, folded, number, say } from "./dom.js";

export const typed = (input) => input.value.trim() || null;

/** With `inherited`, a field may be left empty, and says what then applies. */
export function runChoices(values, inherited) {
  const pick = (key, meanings) => {
    const options = meanings.map(([value, meaning]) => [value, `${value}: ${meaning}`]);
    return choice(inherited ? [["", say(`Default (${inherited[key]})`, `默认（${inherited[key]}）`)], ...options] : options, values[key] ?? "");
  };
  const review = pick("review", [["every", say("at every stage", "每个阶段")], ["key-only", say("at P5, P6, P9, P11", "P5、P6、P9、P11")], ["auto", say("only if P11 fails", "仅在 P11 未通过时")]]);
  const coder = pick("coder", [
    ["builtin", say("a team of agents", "多智能体协作")],
    ["claude", say("one Claude Code", "单个 Claude Code")],
    ["session", say("hand off to a session", "委托给外部会话")],
    ["dsh", say("hand off to DSH", "委托给 DSH")],
  ]);
  const publish = inherited && pick("publish", [["none", say("nothing", "不推送")], ["branch", say("a branch", "分支")], ["pull-request", say("a draft request", "草稿请求")]]);
  const [attempts, tokens] = ["max_attempts", "max_tokens"].map((key) => Object.assign(number(values[key], inherited?.[key]), { required: !inherited }));
  const group = el(
    "div.columns",
    field(say("Wait for a person", "人工复核"), review),
    field(say("Coder", "编码方式"), coder),
    publish && field(say("Push at the end", "结束时推送"), publish),
    field(say("Attempts", "尝试次数上限"), attempts),
    field(say("Tokens", "token 上限"), tokens),
  );
  const read = () => ({ review: typed(review), coder: typed(coder), max_attempts: attempts.read(), max_tokens: tokens.read(), ...(publish && { publish: typed(publish) }) });
  return Object.assign(group, { read });
}

export function repositoryFields(git, hint, inherited) {
  const url = el("input", { type: "url", value: git?.url ?? "", placeholder: inherited?.url ?? "" });
  const ref = el("input", { value: git?.ref ?? "", placeholder: inherited?.ref ?? "HEAD" });
  const group = el("div.columns", field(say("Git URL", "Git 地址"), url, hint), field(say("Branch, tag or commit", "分支、标签或提交"), ref));
  const read = () => {
    if (!typed(url) && !typed(ref)) return null;
    if (!typed(url) && !inherited) throw new Error(say("A branch goes with a git URL. Give both, or neither.", "分支需与 Git 地址一同填写。"));
    return { url: typed(url) ?? inherited.url, ref: typed(ref) ?? "HEAD" };
  };
  return Object.assign(group, { read });
}

/** `defaults` lists what applies to each stage that sets nothing. */
export function stageFields(stages, defaults, titles) {
  const one = ({ stage, prompt: usual, model: usualModel, timeout: seconds }) => {
    const own = stages[stage] ?? {};
    const prompt = el("textarea", { rows: 5, value: own.prompt ?? usual ?? "" });
    const model = el("input", { value: own.model ?? "", placeholder: usualModel ?? say("the run's", "同本次运行") });
    const timeout = Object.assign(number(own.timeout, seconds), { step: "any" });
    const isSet = Object.values(own).some(Boolean);
    const fields = () => [
      usual && field(say("System prompt", "系统提示词"), prompt, say("Empty it to get the default back.", "清空即恢复默认。")),
      el("div.columns", usual && field(say("Model", "模型"), model), field(say("Timeout, in seconds", "超时（秒）"), timeout)),
    ];
    const read = () => [stage, { prompt: typed(prompt) === usual?.trim() ? null : typed(prompt), model: typed(model), timeout: timeout.read() }];
    return Object.assign(folded([`${stage} ${titles[stage]} `, isSet && el("small", say("changed", "已自定义"))], fields), { read });
  };
  // P7 starts no job, so it has nothing to set.
  const parts = defaults.filter(({ stage }) => stage !== "P7").map(one);
  const read = () => Object.fromEntries(parts.map((part) => part.read()).filter(([, own]) => Object.values(own).some(Boolean)));
  return Object.assign(el("section.card", el("h2", say("Stages", "阶段")), parts), { read });
}
