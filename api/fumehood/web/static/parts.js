// Pieces that several pages show.
import { badge, el, empty, folded, say } from "./dom.js";

const VERDICTS = { PASS: "good", WARN: "warn", FAIL: "bad" };
const LINE_KINDS = { "+": "added", "-": "removed", "@": "faint", d: "file" };
const OPEN_FILES = 10;

export const isDone = (job) => job.state === "finished" || job.state === "cancelled";

export function jobBadge(job) {
  const states = { queued: say("queued", "排队中"), running: say("running", "运行中"), cancelled: say("cancelled", "已取消") };
  return job.state === "finished" ? badge(VERDICTS[job.verdict], job.verdict) : badge("plain", states[job.state]);
}

/** The tone and the name of a run's state, a stage's, or a decision. */
export const stateOf = (state) =>
  ({
    pending: ["plain", say("not begun", "未开始")],
    running: ["busy", say("running", "进行中")],
    waiting: ["warn", say("to decide", "待复核")],
    handed_off: ["warn", say("handed off", "已委托")],
    passed: ["good", say("passed", "已通过")],
    failed: ["bad", say("failed", "未通过")],
    stopped: ["bad", say("stopped", "已停止")],
    cancelled: ["plain", say("cancelled", "已取消")],
    done: ["good", say("done", "已完成")],
    approved: ["good", say("approved", "通过")],
    rejected: ["warn", say("rejected", "驳回")],
  })[state];

/** A person can approve a change that failed its evaluation, and that must not look like a success. */
export const runBadge = (run) =>
  run.state === "done" && run.evaluation.some((item) => !item.passed) ? badge("warn", say("done, evaluation failed", "已完成，评测未通过")) : badge(...stateOf(run.state));

export const count = (amount) => amount.toLocaleString("en");
export const diagnosis = (ok, text) => el("p", badge(ok ? "good" : "bad", ok ? "ok" : "FAIL"), ` ${text}`);

/** The address may come from a git host, so only a web address becomes a link. */
export const outside = (href, label) => (/^https?:\/\//i.test(href) ? el("a", { href, target: "_blank", rel: "noreferrer" }, label) : el("code", href));

export const patch = (text) =>
  el("pre.lines", { tabIndex: 0 }, text.replace(/\n$/, "").split("\n").map((line) => el(`span.${LINE_KINDS[line[0]] ?? ""}`, line || " ")));

/** One entry of a report's outline. */
export function entry({ label, tone, subject, remark, text, advice, message, output, patch: diff }) {
  return el(
    "article",
    (label || subject || remark) && el("p.heading", label && badge(tone, label), subject && el("code", subject), remark && el("small", remark)),
    [text, advice].map((prose) => prose && el("p.prose", prose)),
    (message || output) && el("pre", { tabIndex: 0 }, message || output),
    diff && patch(diff),
  );
}

export function sourceDiff({ files, unlisted }) {
  if (!files.length) return empty(say("No change was compared.", "未比较任何变更。"));
  const body = ({ hunks }) => (hunks === null ? empty(say("Binary, or too large to show.", "二进制文件，或文件过大。")) : hunks && patch(hunks));
  return [
    files.map((file, place) => el("section.card", folded(el("code", file.heading), () => body(file), place < OPEN_FILES))),
    unlisted > 0 && empty(say(`${unlisted} more files changed.`, `另有 ${unlisted} 个文件有变更。`)),
  ];
}

export const heading = (title, mark, facts, ...actions) =>
  el("div.title", el("div", el("h1", title, " ", mark), el("p.faint", facts.filter(Boolean).join(" · "))), el("div.actions", actions));
