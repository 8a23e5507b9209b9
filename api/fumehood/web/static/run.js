// One run from an issue to a pull request: its stages, and all that it has made.
import { get, me, pause, send } from "./api.js";
import { foldedArtifact } from "./artifacts.js";
import { badge, button, el, empty, field, form, language, link, refill, say, showProblem, table, tabs, when } from "./dom.js";
import { nextStep } from "./run_steps.js";
import { count, heading, outside, runBadge, sourceDiff, stateOf } from "./parts.js";

const isAtGate = (run) => run.state === "waiting";

// Each tab is drawn again when its `basis` changes.
const TABS = {
  overview: { draw: overview, basis: (run) => (run.state === "running" ? run.revision : `${run.state} ${run.gate?.digest} ${run.stages.map((stage) => stage.runs)} ${run.publication?.url}`) },
  artifacts: { draw: artifacts, basis: (run) => JSON.stringify(run.stages.map((stage) => stage.artifacts)) },
  change: { draw: change, basis: (run) => run.head },
  trace: { draw: trace, basis: (run) => run.revision },
  ledger: { draw: ledger, basis: (run) => run.revision },
  ask: { draw: ask, basis: () => "" },
};

export async function runPage({ signal, show, redraw }, id, chosen) {
  const [first, titles] = await Promise.all([get(`fixes/${id}`, signal), get(`fix-stages?lang=${language()}`, signal)]);
  const tab = Object.hasOwn(TABS, chosen) ? chosen : "overview";
  const { draw, basis } = TABS[tab];
  const act = (path, body) => send("POST", `fixes/${id}/${path}`, body).then(redraw);
  const view = { signal, act, title: (stage) => `${stage} ${titles[stage]}` };
  const names = {
    overview: say("Overview", "概览"),
    artifacts: say("Artifacts", "产物"),
    change: say("Change", "变更"),
    trace: say("Trace", "轨迹"),
    ledger: say("Ledger", "台账"),
    ask: say("Ask", "提问"),
  };
  const top = el("div", summary(first, view));
  const content = el("div", await draw(first, view));
  show(first.title, top, tabs(`fixes/${id}`, tab, names), content);

  for (let run = first, drawn = first; ; ) {
    await pause(run.state === "running" ? 0.5 : 2, signal);
    if (document.hidden) continue;
    const before = run;
    run = await get(`fixes/${id}`, signal);
    if (run.revision !== before.revision) refill(top, summary(run, view));
    if (basis(run) === basis(drawn) || (tab === "artifacts" && content.querySelector("details[open]"))) continue;
    // Other artifacts must never slip under a button that is about to be pressed.
    if (tab === "overview" && isAtGate(drawn)) {
      const moved = say("The run has moved on since this was shown. ", "显示此内容后，运行已发生变化。");
      if (!content.querySelector("[role=status]")) content.prepend(el("p.notice", { role: "status" }, moved, button(say("Show it as it is", "查看最新状态"), redraw)));
    } else {
      refill(content, await draw((drawn = run), view));
    }
  }
}

function summary(run, { act, title }) {
  const facts = [
    run.project,
    `${run.review}, ${run.coder}`,
    say(`attempt ${run.attempt} of ${run.max_attempts}`, `第 ${run.attempt}/${run.max_attempts} 次尝试`),
    `${count(run.tokens)} / ${count(run.max_tokens)} ${say("tokens", "token")}`,
    when(run.created),
    run.id,
  ];
  const mayCancel = me.may("submit") && !["done", "cancelled"].includes(run.state);
  const step = ({ id, state }) =>
    el(`li.${stateOf(state)[0]}`, { title: `${title(id)}: ${stateOf(state)[1]}`, ariaCurrent: id === run.stage && run.state !== "done" ? "step" : null }, id);
  return [
    heading(run.title, runBadge(run), facts, run.issue && outside(run.issue, say("The issue", "查看 Issue")), mayCancel && button(say("Cancel", "取消"), () => act("cancel"))),
    el("ol.steps", { ariaLabel: say("Stages", "阶段") }, run.stages.map(step)),
  ];
}

async function overview(run, view) {
  const stage = (each) => [
    el("span.whole", view.title(each.id)),
    each.state !== "pending" && badge(...stateOf(each.state)),
    [each.summary, " ", each.runs > 1 && el("small", say(`(begun ${each.runs} times)`, `（已执行 ${each.runs} 次）`))],
    each.jobs.map((job, place) => [link(`jobs/${job}`, `#${place + 1}`), " "]),
    el("span.whole", each.tokens > 0 && count(each.tokens)),
    each.seconds > 0 && `${each.seconds.toFixed(1)} s`,
  ];
  const sources = { evidence: say("evidence", "证据"), model: say("the model", "模型") };
  const item = (each) => [el("strong", each.name), badge(...stateOf(each.passed ? "passed" : "failed")), each.reason, el("span.whole.faint", sources[each.source])];
  const decision = (each) => [each.stage, badge(...stateOf(each.outcome)), each.by, el("span.prose", each.comment), el("span.faint", when(each.at))];
  const card = (title, headings, rows) => rows.length > 0 && el("section.card", el("h2", title), table(headings, rows));
  return [
    await nextStep(run, view),
    card(say("Evaluation", "评测"), [say("Item", "项目"), say("Result", "结果"), say("Reason", "理由"), say("From", "来源")], run.evaluation.map(item)),
    card(say("Stages", "阶段"), [say("Stage", "阶段"), say("State", "状态"), say("Result", "结果"), say("Jobs", "任务"), say("Tokens", "token"), say("Took", "用时")], run.stages.map(stage)),
    card(say("Decisions", "复核记录"), [say("Stage", "阶段"), say("Decision", "结论"), say("By", "复核人"), say("Comment", "意见"), say("When", "时间")], run.decisions.map(decision)),
  ];
}

async function artifacts(run, { signal }) {
  const all = await get(`fixes/${run.id}/artifacts`, signal);
  const { current = [], earlier } = Object.groupBy(all, ({ name }) => (name.startsWith("earlier/") ? "earlier" : "current"));
  const card = (title, files) => el("section.card", title && el("h2", title), files.map((file) => foldedArtifact(run, file)));
  return [card("", current), earlier && card(say("No longer valid", "已失效"), earlier)];
}

async function change(run, { signal }) {
  return run.head ? sourceDiff(await get(`fixes/${run.id}/diff`, signal)) : empty(say("There is no change yet.", "尚无变更。"));
}

async function trace(run, { signal }) {
  const row = (each) => [
    el("span.whole.faint", when(each.at)),
    each.stage,
    el("span.whole", each.kind),
    [each.text, " ", each.job && link(`jobs/${each.job}/log`, say("log", "日志"))],
    each.tokens > 0 && count(each.tokens),
  ];
  const headings = [say("When", "时间"), say("Stage", "阶段"), say("Kind", "类型"), say("Event", "事件"), say("Tokens", "token")];
  return el("section.card", table(headings, (await get(`fixes/${run.id}/trace`, signal)).map(row)));
}

async function ledger(run, { signal }) {
  const entries = await get(`fixes/${run.id}/ledger`, signal);
  if (!entries.length) return empty(say("Nothing has been applied yet.", "尚未应用任何补丁。"));
  const row = (each) => [
    each.number,
    each.action === "apply" ? badge("good", say("applied", "已应用")) : badge("warn", say(`rolled back ${each.rollbackOf}`, `回滚第 ${each.rollbackOf} 条`)),
    each.workspace ? say("a checkout", "本地目录") : say("the run's copy", "运行自己的副本"),
    each.files.map((file) => el("div", el("code", file))),
    each.by,
    el("span.faint", when(each.at)),
  ];
  return el("section.card", table([say("Line", "序号"), say("Action", "操作"), say("Where", "位置"), say("Files", "文件"), say("By", "操作者"), say("When", "时间")], entries.map(row)));
}

async function ask(run, { signal }) {
  const answers = el("div", { role: "log" });
  const question = el("textarea", { rows: 3, required: true, maxLength: 10_000 });
  const card = (each) =>
    el(
      "section.card",
      el("p.prose", el("strong", each.question)),
      el("small", `${each.by} · ${when(each.at)}`),
      el(`p.prose.${each.problem ? "bad" : each.answer ? "" : "faint"}`, each.answer ?? each.problem ?? say("The model is reading the run…", "模型正在查阅本次运行……")),
    );
  const follow = async () => {
    for (let open = true; open; open && (await get(`jobs/${open.id}?wait=60`, signal))) {
      const asked = await get(`fixes/${run.id}/questions`, signal);
      refill(answers, asked.map(card));
      open = asked.find((each) => each.answer === null && each.problem === null);
    }
  };
  const submit = async () => {
    await send("POST", `fixes/${run.id}/questions`, { question: question.value });
    question.value = "";
    await follow();
  };
  follow().catch(showProblem);
  const hint = say("The model reads the run's artifacts and source, and can change nothing.", "模型可以阅读本次运行的产物和源码，但不能做任何修改。");
  return [answers, me.may("submit") && form(submit, field(say("Your question", "你的问题"), question, hint), el("button.primary", say("Ask the model", "向模型提问")))];
}
