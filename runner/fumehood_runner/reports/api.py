"""What a report says of an API diff: what was seen, and never whether that is good."""

from ..results import Check, Difference, DifferenceKind, EndpointResult, Job, Mask, MaskReason, Problem
from ..text import counted
from .parts import Entry, Rank, Section, Tone, Words

_KINDS: dict[DifferenceKind, str] = {
    "added": "新增",
    "removed": "删除",
    "type-changed": "类型变化",
    "value-changed": "值变化",
    "array-resized": "数组长度变化",
    "status-changed": "状态码变化",
    "text-changed": "文本变化",
    "binary-changed": "二进制内容变化",
}
_PROBLEMS: dict[Problem, tuple[str, str]] = {
    "refused": ("connection refused", "连接被拒绝"),
    "timeout": ("no reply within apidiff.request_timeout", "在 apidiff.request_timeout 内无响应"),
    "endless": ("the body did not end within apidiff.request_timeout", "响应体在 apidiff.request_timeout 内未结束"),
    "too_large": ("the body is over 16 MiB, or the run's bodies over 128 MiB", "响应体超过 16 MiB，或总量超过 128 MiB"),
    "broken": ("the connection broke, or the reply was not HTTP", "连接中断，或响应不是 HTTP"),
    "unsendable": ("not sent: a captured value does not fit in a header", "未发送：捕获的值不能用作请求头"),
    "uncaptured": ("not sent: no earlier reply had the value to capture", "未发送：之前的响应中没有要捕获的值"),
    "not_running": ("not sent: the backend had ended", "未发送：后端已退出"),
}
_MASKS: dict[MaskReason, tuple[str, str]] = {
    "value": ("varies", "值不固定"),
    "presence": ("comes and goes", "时有时无"),
    "order": ("order varies", "顺序不固定"),
    "items": ("items vary", "元素不固定"),
    "volatile": ("value never compared", "不比较其值"),
    "ignored": ("ignore rule", "忽略规则"),
}


def api_summary(check: Check, say: Words) -> str:
    endpoints = check.endpoints
    if not endpoints:
        if check.status == "failed":
            return say("the backend did not start", "后端未能启动")
        return say(check.summary or "no endpoint was called", "未调用任何端点")
    total, failed = len(endpoints), sum(each.failed for each in endpoints)
    changed = [each for each in endpoints if each.changed]
    accepted, called = sum(each.accepted for each in changed), counted(total, "endpoint")
    outcome = say(f"{len(changed)} of {called} changed", f"{total} 个端点中 {len(changed)} 个有变化")
    if all(each.old_status is None and not each.old_problem for each in endpoints):
        outcome = say(f"{called} called, none compared", f"调用了 {total} 个端点，未作比较")
    return say.listed(
        outcome,
        say(f"{failed} failed", f"{failed} 个失败") if failed else "",
        say(f"{accepted} accepted", f"{accepted} 个已验收") if accepted else "",
        say("the backend ended early", "后端提前退出") if check.error else "",
    )


def api_sections(job: Job, check: Check, say: Words) -> list[Section]:
    endpoints = sorted(check.endpoints, key=_rank)
    differences = [entry for each in endpoints for entry in difference_entries(each, say)]
    masked = _masked(check.endpoints, say)
    source = check.source_diff
    files = [
        Entry(Rank.ASIDE, subject=file.heading, patch=file.hunks or "") for file in (source.files if source else ())
    ]
    # The log of a backend that ended is shown with the error.
    log = (
        [Entry(Rank.WARNING, subject="apidiff.start", output=check.output)] if check.output and not check.error else []
    )
    return [
        Section(say("API differences", "API 差异"), differences),
        Section(say("Endpoints", "端点"), [endpoint_entry(each, say) for each in endpoints]),
        Section(
            say("The backend's log", "后端日志") if check.status == "failed" else say("The base's log", "基线日志"), log
        ),
        Section(say("Masked, and so not compared", "已屏蔽、未比较的内容"), masked),
        Section(say("Source diff", "源码差异"), files, source.unlisted if source else 0),
    ]


def has_open_differences(check: Check) -> bool:
    return any(each.failed or (each.changed and not each.accepted) for each in check.endpoints)


def endpoint_entry(result: EndpointResult, say: Words) -> Entry:
    label, tone = _standing(result, say)
    sides = (result.old_status, result.old_problem), (result.new_status, result.new_problem)
    statuses = " → ".join(filter(None, (_outcome(*side, say) for side in sides)))
    request = f"{result.method} {result.path}"
    decision = result.decision
    remark = say.listed(
        request if request != result.name else "", statuses, f"{decision.by} {decision.at}" if decision else ""
    )
    feedback = say.pair(say("Feedback", "反馈"), decision.feedback) if decision and decision.feedback else ""
    return Entry(
        max(_rank(result), Rank.WARNING) if not result.failed else Rank.FAILURE,
        label,
        tone,
        result.name,
        remark,
        feedback,
    )


def difference_entries(result: EndpointResult, say: Words) -> list[Entry]:
    rank, tone = _rank(result), _standing(result, say)[1]
    entries = [
        Entry(
            rank,
            say(each.kind, _KINDS[each.kind]),
            "bad" if each.kind == "status-changed" and not result.accepted else tone,
            each.path,
            result.name,
            patch=each.patch or _values(each, result, say),
            group=result.name,
        )
        for each in result.differences
    ]
    if result.capped:
        count = len(result.differences)
        text = say(f"Capped: only the first {count} differences are listed.", f"已截断：仅列出前 {count} 处差异。")
        entries.insert(0, Entry(rank, remark=result.name, text=text, group=result.name))
    return entries


def _values(difference: Difference, result: EndpointResult, say: Words) -> str:
    old, new = difference.old_text, difference.new_text
    if difference.kind == "status-changed":
        old = _outcome(result.old_status, result.old_problem, say)
        new = _outcome(result.new_status, result.new_problem, say)
    elif difference.path in (difference.old, difference.new):
        return ""
    change = f"{old} → {new}" if old and new else old or new
    return f"{change}  ({difference.delta})" if difference.delta else change


def _outcome(status: int | None, problem: Problem | None, say: Words) -> str:
    return say.listed(str(status or ""), say(*_PROBLEMS[problem]) if problem else "")


def _rank(result: EndpointResult) -> Rank:
    if result.failed:
        return Rank.FAILURE
    needs_a_look = result.changed or result.new_problem or result.decision
    return Rank.WARNING if needs_a_look and not result.accepted else Rank.INFO


def _standing(result: EndpointResult, say: Words) -> tuple[str, Tone]:
    if result.failed:
        return say("FAILED", "失败"), "bad"
    if result.decision:
        return (say("accepted", "已验收"), "good") if result.accepted else (say("needs work", "需修改"), "warn")
    if result.changed:
        return say("changed", "有变化"), "warn"
    if result.new_problem or result.old_problem or result.old_status is None:
        return say("not compared", "未比较"), "warn"
    return say("no difference seen", "未见差异"), "plain"


def _masked(endpoints: list[EndpointResult], say: Words) -> list[Entry]:
    """Headers such as Date are masked everywhere, so they are listed once."""

    def entry(name: str, masks: list[Mask], rest: int = 0) -> Entry:
        lines = (f"`{mask.path}`{f' ×{mask.count}' * (mask.count > 1)} ({say(*_MASKS[mask.reason])})" for mask in masks)
        more = say(f"and {rest} more", f"另有 {rest} 项") if rest else ""
        return Entry(Rank.ASIDE, subject=name, text=say.listed(*lines, more))

    shared = {mask.path: mask for each in endpoints for mask in each.masked if mask.reason == "volatile"}
    entries = [
        entry(each.name, [mask for mask in each.masked if mask.reason != "volatile"], each.unlisted_masks)
        for each in endpoints
    ]
    return [each for each in (*entries, entry("", list(shared.values()))) if each.text]
