"""What each kind of check has to say. To report on a new kind, add it to `KINDS`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from ..results import Check, CheckKind, Ended, Finding, Job, Language, Severity, Suite, TestCase, TestCounts
from ..text import counted
from .api import api_sections, api_summary, has_open_differences
from .parts import Entry, Rank, Section, Tone, Words

_SEVERITIES: dict[Severity, tuple[Rank, Tone]] = {
    "ERROR": (Rank.ERROR, "bad"),
    "WARNING": (Rank.WARNING, "warn"),
    "INFO": (Rank.INFO, "plain"),
}
_ENDINGS: dict[Ended, tuple[str, str]] = {
    "timeout": ("ran out of time", "超时"),
    "out_of_memory": ("ran out of memory", "内存耗尽"),
    "out_of_disk": ("filled its disk", "磁盘写满"),
    "too_many_processes": ("started too many processes", "进程过多"),
    "cancelled": ("cancelled", "已取消"),
    "setup_failed": ("the install failed", "安装失败"),
    "engine_failed": ("the engine failed", "容器引擎出错"),
    "model_failed": ("the model failed", "模型调用失败"),
    "not_started": ("could not start", "未能启动"),
}


@dataclass(frozen=True)
class Kind:
    name: tuple[str, str]
    summary: Callable[[Job, Check, Words], str]
    sections: Callable[[Job, Check, Words], list[Section]] = lambda job, check, say: []
    # Whether its failed tests or its findings are the whole reason for its status.
    is_itemised: Callable[[Check], bool] = lambda check: False


def tests_summary(result: Check | Suite, say: Words) -> str:
    counts = result.tests or TestCounts()
    totals = say.listed(
        *(
            say(f"{count} {en}", f"{count} 个{zh}")
            for count, en, zh in (
                (counts.failed, "failed", "失败"),
                (counts.passed, "passed", "通过"),
                (counts.skipped, "skipped", "跳过"),
                (counts.removed, "removed", "被删除"),
            )
            if count
        )
    )
    if result.status == "skipped" or (result.ended == "not_started" and result.status != "error"):
        return say.listed(totals, say("no tests found", "未发现测试"))
    if result.status == "error" or result.ended != "exited" or not totals or (result.exit_code and not counts.failed):
        return say.listed(totals, _ending(result, say))
    return totals


def finding_text(finding: Finding, language: Language) -> tuple[str, str]:
    """Its message and its fix."""
    translated = finding.translations.get(language, {})
    return translated.get("message") or finding.message, translated.get("fix") or finding.fix or ""


def _ending(result: Check | Suite, say: Words) -> str:
    if result.ended in _ENDINGS:
        return say(*_ENDINGS[result.ended])
    if result.status == "error" or result.exit_code is None:
        return say("did not finish", "未完成")
    return say(f"exited with code {result.exit_code}", f"退出码 {result.exit_code}")


def _test_sections(job: Job, check: Check, say: Words) -> list[Section]:
    fresh = [_failure(case, check, say) for case in check.failures if case.new]
    fresh += [_failure(case, check, say) for case in check.failures if case.new is None]
    old = [_failure(case, check, say) for case in check.failures if case.new is False]
    # The check lists only so many failures, the old ones last.
    unlisted = max(0, check.tests.failed - len(check.failures)) if check.tests else 0
    return [
        Section(say("Failed tests", "失败的测试"), fresh, 0 if old else unlisted),
        Section(say("Tests that already failed in the base", "在基线上已经失败的测试"), old, unlisted if old else 0),
    ]


def _tests_are_itemised(check: Check) -> bool:
    return bool(check.failures) and all(suite.tests.failed for suite in check.suites if suite.status == "failed")


def _has_new_findings(check: Check) -> bool:
    return any(finding.new for finding in check.findings)


def _failure(case: TestCase, check: Check, say: Words) -> Entry:
    place = f"{case.path}:{case.line}" if case.path and case.line else case.path or ""
    project = case.project if len(check.suites) > 1 and not place else ""
    remark = say.listed(place, project, "" if case.new is None else _age(case.new, say))
    rank = Rank.OLD if case.new is False else Rank.FAILURE
    return Entry(rank, say("FAILED", "失败"), "bad", case.name, remark, message=case.message)


def _age(new: bool, say: Words) -> str:
    return say("new", "新增") if new else say("old", "原有")


def _findings_summary(job: Job, check: Check, say: Words) -> str:
    total, new = len(check.findings), sum(finding.new for finding in check.findings)
    unfinished = ""
    if check.status == "skipped":
        unfinished = say(check.summary or "did not run", "未运行")
    elif check.status == "error":
        unfinished = _ending(check, say)
    if unfinished and not total:
        return unfinished
    counts = Counter(finding.severity for finding in check.findings)
    each = say.listed(*(f"{severity} {counts[severity]}" for severity in _SEVERITIES))
    return say.listed(
        say(f"{counted(total, 'finding')} ({each})", f"共 {total} 个问题（{each}）"),
        say(f"{new} new", f"新增 {new} 个") if job.base and total else "",
        unfinished,
    )


def _finding_sections(job: Job, check: Check, say: Words) -> list[Section]:
    ordered = sorted(check.findings, key=lambda each: (_SEVERITIES[each.severity][0], each.path, each.line))
    name = say(*KINDS[check.kind].name).capitalize()
    return [
        Section(say(f"{name} findings", f"{name}发现的问题"), [_finding(job, f, say) for f in ordered if f.new]),
        Section(
            say(f"{name} findings that the base has too", f"{name}发现的原有问题"),
            [_finding(job, finding, say) for finding in ordered if not finding.new],
        ),
    ]


def _finding(job: Job, finding: Finding, say: Words) -> Entry:
    rank, tone = _SEVERITIES[finding.severity]
    message, fix = finding_text(finding, say.language)
    return Entry(
        rank if finding.new else Rank.OLD,
        finding.severity,
        tone,
        f"{finding.path}:{finding.line}" if finding.line > 0 else finding.path,
        say.listed(finding.rule, finding.cwe or "", _age(finding.new, say) if job.base else ""),
        message,
        fix and say.pair(say("Fix", "修复"), fix),
        group=finding.path,
    )


def _review_sections(job: Job, check: Check, say: Words) -> list[Section]:
    entries = [Entry(Rank.INFO, text=check.overview)] if check.overview else []
    return [
        *_finding_sections(job, check, say),
        Section(say("Review overview", "评审概述"), entries + _cost(check, say)),
    ]


def _cost(check: Check, say: Words) -> list[Entry]:
    if usage := check.usage:
        cost = say(
            f"{counted(usage.requests, 'request')}, {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out",
            f"{usage.requests} 次请求，输入 {usage.input_tokens:,} 个 token，输出 {usage.output_tokens:,} 个",
        )
        return [Entry(Rank.ASIDE, say("Model", "模型"), subject=usage.model, remark=cost)]
    return []


def _api_summary(job: Job, check: Check, say: Words) -> str:
    return _ending(check, say) if check.status == "error" else api_summary(check, say)


KINDS: dict[CheckKind, Kind] = {
    "test": Kind(
        ("test", "测试"), lambda job, check, say: tests_summary(check, say), _test_sections, _tests_are_itemised
    ),
    "scan": Kind(("scan", "扫描"), _findings_summary, _finding_sections, _has_new_findings),
    "review": Kind(("review", "评审"), _findings_summary, _review_sections, _has_new_findings),
    "apidiff": Kind(("apidiff", "API 差异"), _api_summary, api_sections, has_open_differences),
    "run": Kind(("run", "运行"), lambda job, check, say: _ending(check, say)),
    "agent": Kind(
        ("agent", "智能体"),
        lambda job, check, say: check.summary if check.status == "passed" else _ending(check, say),
        lambda job, check, say: [Section(say("Cost", "用量"), _cost(check, say))],
    ),
}


def kind_of(check: Check) -> Kind:
    """A newer controller may have run a kind that this client has no words for."""
    return KINDS.get(check.kind) or Kind((check.kind, check.kind), lambda job, check, say: check.summary)
