// What a run needs from a person in each state: a decision, a patch, a fresh start, or its result taken.
import { download, me, send } from "./api.js";
import { foldedArtifact, openArtifacts } from "./artifacts.js";
import { button, choice, el, field, folded, form, link, number, say } from "./dom.js";
import { outside } from "./parts.js";

const STEPS = { waiting: gate, handed_off: handOff, stopped: resume, cancelled: resume, done: result };

export const nextStep = (run, view) => STEPS[run.state]?.(run, view);

const stageOf = (run, id) => run.stages.find((stage) => stage.id === id);
const warning = (text) => text && el("p.notice", text);

/** The stages that a run can go back to, the present one first. */
function earlierStages(run, { title }) {
  const reached = run.stages.slice(0, run.stages.indexOf(stageOf(run, run.stage)) + 1).reverse();
  return reached.filter(({ id }) => id !== "P10" || id === run.stage).map(({ id }) => [id, title(id)]);
}

async function gate(run, view) {
  const { stage, digest } = run.gate;
  // The task package went into the stage, and is no part of what it made.
  const { given = [], made = [] } = Object.groupBy(stageOf(run, stage).artifacts, ({ name }) => (name.endsWith("/session-task.md") ? "given" : "made"));
  const comment = el("textarea", { rows: 2, required: true, maxLength: 10_000 });
  const from = choice(earlierStages(run, view), stage);
  const decision = form(
    () => view.act("reject", { digest, comment: comment.value, stage: from.value }),
    field(say("Comment", "意见"), comment, say("Needed to reject. The stage is told what you write.", "驳回时必填，内容会交给该阶段。")),
    el(
      "div.actions",
      button(say("Approve", "通过"), () => view.act("approve", { digest, comment: comment.value }), { kind: "primary" }),
      el("button", say("Reject", "驳回")),
      el("label.inline", say("and rerun from", "并从此阶段重跑"), from),
    ),
  );
  return el(
    "section.card.attention",
    el("h2", say(`${view.title(stage)} waits for a decision`, `${view.title(stage)} 待复核`)),
    given.map((file) => foldedArtifact(run, file)),
    await openArtifacts(run, made),
    run.head && stage !== "P6" && el("p", link(`fixes/${run.id}/change`, say("See the change itself", "查看变更本身"))),
    warning(run.gate.warning),
    me.may("approve") ? decision : el("p.faint", say("Your token cannot decide. Sign in with one that has the scope approve.", "当前令牌无权复核。请用具有 approve 权限的令牌登录。")),
  );
}

/** A patch holds each file's own bytes, which need not be UTF-8. */
const inBase64 = (blob) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",").pop()), onerror: () => reject(reader.error) });
    reader.readAsDataURL(blob);
  });

function handOff(run, { act }) {
  const files = el("input", { type: "file", multiple: true });
  const pasted = el("textarea", { rows: 5 });
  const summary = el("input", { maxLength: 10_000 });
  const submit = async () => {
    const given = [...[...files.files].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })), ...(pasted.value.trim() ? [new Blob([pasted.value])] : [])];
    if (!given.length) throw new Error(say("Choose a patch file, or paste a patch.", "请选择补丁文件，或粘贴补丁。"));
    await act("hand-back", { patches: await Promise.all(given.map(inBase64)), base64: true, summary: summary.value });
  };
  return el(
    "section.card.attention",
    el("h2", say("The code is to be written elsewhere", "编码已委托给外部")),
    el("p", say("Give the task package to a person or an agent, and hand the change back here.", "请把任务包交给他人或智能体，再在此交回变更。")),
    stageOf(run, "P6").artifacts.map((file) => foldedArtifact(run, file)),
    warning(run.problem),
    me.may("submit") &&
      form(
        submit,
        field(say("Patch files", "补丁文件"), files, say("They apply in the order of their names.", "按文件名顺序应用。")),
        field(say("Or paste a patch", "或粘贴补丁"), pasted),
        field(say("What was done", "变更说明"), summary),
        el("button.primary", say("Hand back", "交回")),
      ),
  );
}

function resume(run, view) {
  const from = choice([["", say("Where it stopped", "中断处")], ...earlierStages(run, view)]);
  const [attempts, tokens] = [run.max_attempts, run.max_tokens].map((now) => number(null, now));
  const limits = el("div.columns", field(say("From", "起点"), from), field(say("Attempts", "尝试次数上限"), attempts), field(say("Tokens", "token 上限"), tokens));
  const submit = () => view.act("resume", { stage: from.value || null, max_attempts: attempts.read(), max_tokens: tokens.read() });
  return el(
    "section.card.attention",
    el("h2", say(`It stopped at ${view.title(run.stage)}`, `已在 ${view.title(run.stage)} 停止`)),
    warning(run.problem),
    me.may("submit") && form(submit, me.may("approve") && limits, el("button.primary", say("Resume", "继续"))),
    deletion(run),
  );
}

function result(run, { act }) {
  const { publication } = run;
  const mayPublish = me.may("approve") && run.repository && !publication?.url;
  return el(
    "section.card",
    el("h2", say("The result", "结果")),
    publication && el("p", say("Pushed to ", "已推送到 "), el("code", publication.branch), " ", publication.url && outside(publication.url, say("The draft request", "查看草稿请求"))),
    stageOf(run, "P11").artifacts.map((file) => foldedArtifact(run, file)),
    el("p", say("To write it into your folder: ", "写入本地目录："), el("code", `fumehood fix apply ${run.id}`)),
    mayPublish && el("p.faint", say(`A push to ${run.repository} starts its own CI on this code.`, `推送到 ${run.repository} 会触发该仓库的 CI 运行这些代码。`)),
    el(
      "div.actions",
      mayPublish && button(say("Open a draft request", "创建草稿请求"), () => act("publish", { pull_request: true }), { kind: "primary" }),
      mayPublish && !publication && button(say("Push a branch", "推送分支"), () => act("publish", { pull_request: false })),
      button(say("Save the patch", "保存补丁"), () => download(`fixes/${run.id}/patch`, `fix-${run.id}.patch`)),
    ),
    deletion(run),
  );
}

function deletion(run) {
  const remove = () => send("DELETE", `fixes/${run.id}`).then(() => (location.hash = "#/fixes"));
  const caution = say("Its ledger goes too, so what it applied can no longer be rolled back.", "台账也会删除，已应用的变更将无法再回滚。");
  return me.may("approve") && folded(el("small", say("Delete this run", "删除此运行")), () => el("div.actions", button(say("Delete", "删除"), remove), el("small", caution)));
}
