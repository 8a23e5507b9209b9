// The lists of jobs, rounds and runs. Each keeps itself up to date.
import { get, me, pause } from "./api.js";
import { badge, button, el, empty, link, say, table, when } from "./dom.js";
import { heading, jobBadge, runBadge } from "./parts.js";

const PAGE = 50;
const STATUS_TONES = { passed: "good", warned: "warn", skipped: "warn", failed: "bad", error: "bad" };

const tableOf = (headings, row) => (items) => el("section.card", table(headings, items.map(row)));

async function list({ signal, show }, route, title, drawAll, none, action) {
  let before = "";
  let shown;
  const draw = async () => {
    const items = await get(`${route}?limit=${PAGE}${before}`, signal);
    if (shown === (shown = JSON.stringify(items))) return;
    const turn = (to) => () => ((before = to), draw());
    show(
      title,
      heading(title, "", [], action),
      items.length ? drawAll(items) : empty(none),
      el(
        "div.actions",
        before && button(say("Newest", "最新"), turn("")),
        items.length === PAGE && button(say("Older", "更早"), turn(`&before=${items.at(-1).id}`)),
      ),
    );
  };
  for (; ; await pause(2, signal)) if (!shown || !document.hidden) await draw();
}

export function jobList(view) {
  const kinds = { test: say("test", "测试"), scan: say("scan", "扫描"), review: say("review", "评审"), apidiff: "API", run: say("run", "命令"), agent: say("agent", "智能体") };
  const marks = { good: "✓", warn: "!", bad: "✗" };
  const check = ({ kind, status, summary }) =>
    el(`span.check.${STATUS_TONES[status]}`, { title: summary }, `${marks[STATUS_TONES[status]]} ${kinds[kind]}`);
  const jobs = tableOf(
    [say("Verdict", "结论"), say("Project", "项目"), say("Checks", "检查"), say("Changed files", "变更文件"), say("Took", "用时"), say("Started", "开始于")],
    (job) => [
      jobBadge(job),
      link(`jobs/${job.id}`, job.project || job.id),
      job.checks.map(check),
      job.base ? job.changed_files : "–",
      job.seconds !== null && `${job.seconds.toFixed(1)} s`,
      el("span.faint", when(job.created)),
    ],
  );
  return list(view, "jobs", say("Jobs", "任务"), jobs, [say("No jobs yet. Start one with ", "还没有任务。可运行 "), el("code", "fumehood check")]);
}

export function roundList(view) {
  const states = {
    running: ["plain", say("running", "运行中")],
    waiting: ["plain", say("waiting for a change", "等待变更")],
    in_review: ["warn", say("to decide", "待验收")],
    needs_work: ["warn", say("needs work", "需修改")],
    stale: ["warn", say("stale", "已过期")],
    accepted: ["good", say("accepted", "已验收")],
    complete: ["good", say("complete", "已完成")],
  };
  const rounds = tableOf(
    [say("State", "状态"), say("Title", "标题"), say("Project", "项目"), say("Started", "开始于")],
    (round) => [badge(...states[round.state]), link(`rounds/${round.id}`, round.title), round.project, el("span.faint", when(round.created))],
  );
  return list(view, "rounds", say("API rounds", "API 轮次"), rounds, [say("No rounds yet. Start one with ", "还没有轮次。可运行 "), el("code", "fumehood round start")]);
}

export const runTable = (runs) =>
  tableOf(
    [say("State", "状态"), say("Stage", "阶段"), say("Issue", "问题"), say("Project", "项目"), say("Started", "开始于")],
    (run) => [runBadge(run), run.stage, link(`fixes/${run.id}`, run.title || run.id), run.project, el("span.faint", when(run.created))],
  )(runs);

export function runList(view) {
  const none = [say("No runs yet. Start one here, or with ", "还没有运行。可在此开始，或运行 "), el("code", "fumehood fix ISSUE")];
  return list(view, "fixes", say("Fixes", "修复"), runTable, none, me.may("submit") && link("fixes/new", say("Start a run", "开始运行")));
}
