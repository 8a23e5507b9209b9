"""A job as one outline, in one language and within bounds. Every report for a reader is drawn from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..results import Check, Edit, EditKind, Job, Language, Note, Status
from ..text import counted, inert, one_line, shorten
from .excerpts import beginning, ending, telling_part
from .kinds import kind_of, tests_summary
from .parts import Entry, Outline, Rank, Row, Section, Tone, Words

# Every section keeps this many entries before any gets more, so that a flood of one kind hides no other.
_RESERVED = 5
_STATUSES: dict[Status, tuple[str, Tone]] = {
    "failed": ("失败", "bad"),
    "error": ("出错", "bad"),
    "warned": ("警告", "warn"),
    "skipped": ("跳过", "warn"),
    "passed": ("通过", "good"),
}
_VERDICT_TONES: dict[str | None, Tone] = {"PASS": "good", "WARN": "warn", "FAIL": "bad"}
_EDIT_KINDS: dict[EditKind, tuple[str, str]] = {
    "gate": ("the gate's configuration", "门禁配置"),
    "tests": ("test configuration", "测试配置"),
    "dependencies": ("dependencies", "依赖"),
    "ignore": ("ignore rules", "忽略规则"),
    "agent": ("agent instructions", "智能体指令"),
}
_CHANGES = {"added": "新增", "modified": "修改", "removed": "删除"}


@dataclass(frozen=True)
class Bounds:
    entries: int = 5000
    per_section: int = 5000
    # For a section of things that the base has too.
    per_old_section: int = 5000
    # How many entries of a section show more than one line of their message.
    detailed: int = 200
    message_lines: int = 60
    output_lines: int = 200
    text_characters: int = 8000
    projects: int = 500
    # Whether advice that an earlier entry of the section gave is shown again.
    repeats: bool = True


def outline(job: Job, language: Language, bounds: Bounds) -> Outline:
    say = Words(language)
    sections = [section for check in job.checks for section in check_sections(job, check, say)]
    return Outline(
        say,
        # The same in every language, because scripts look for it.
        f"Quality Gate: {job.verdict or job.state}",
        _VERDICT_TONES.get(job.verdict, "plain"),
        _facts(job, say),
        [_check_row(job, check, say, bounds.projects) for check in job.checks],
        bounded([*sections, *job_sections(job, say)], bounds),
    )


def check_sections(job: Job, check: Check, say: Words) -> list[Section]:
    kind, problems = kind_of(check), []
    unexplained = check.status == "failed" and not kind.is_itemised(check)
    if check.error or check.status == "error" or unexplained:
        label = say("FAILED", "失败") if unexplained and not check.error else say("ERROR", "出错")
        summary, name = kind.summary(job, check, say), say(*kind.name)
        text = check.error or (check.summary if check.status == "error" else "")
        problems.append(Entry(Rank.FAILURE, label, "bad", name, summary, text, output=check.output))
    return [Section(say("What went wrong", "出错原因"), problems), *kind.sections(job, check, say)]


def check_line(job: Job, check: Check, say: Words) -> str:
    row = _check_row(job, check, say, 0)
    return say.pair(row.name, say.listed(row.status, row.summary))


def unfinished(job: Job, say: Words) -> str:
    """Why the job's checks are not the whole story, if they are not."""
    if job.state == "cancelled":
        return say("The job was cancelled.", "任务已取消。")
    if not job.checks:
        return say("No check ran.", "没有运行任何检查。")
    if job.verdict == "FAIL" and all(check.status not in ("failed", "error") for check in job.checks):
        return say("The job did not finish.", "任务未完成。")
    return ""


def _check_row(job: Job, check: Check, say: Words, most_projects: int) -> Row:
    kind = kind_of(check)
    row = _row(say(*kind.name), check.status, kind.summary(job, check, say), check.seconds, say)
    for suite in sorted(check.suites, key=lambda each: list(_STATUSES).index(each.status))[:most_projects]:
        name = suite.ecosystem if suite.project == "." else f"{suite.project} ({suite.ecosystem})"
        row.projects.append(_row(name, suite.status, tests_summary(suite, say), suite.seconds, say))
        row.projects[-1].command = _line(suite.command, 80)
    if (rest := len(check.suites) - most_projects) > 0:
        row.projects.append(Row("…", "", "plain", say(f"{rest} more projects", f"另有 {rest} 个项目"), 0))
    return row


def all_notes(job: Job) -> list[Note]:
    return [*job.notes, *(note for check in job.checks for note in check.notes)]


def note_text(note: Note, language: Language) -> str:
    return note.translations.get(language) or note.message


def edit_text(edit: Edit, say: Words) -> str:
    return say.listed(say(edit.change, _CHANGES[edit.change]), say(*_EDIT_KINDS[edit.kind]))


def bounded(sections: list[Section], bounds: Bounds) -> list[Section]:
    """The sections that hold anything, the most severe first, with their text cut to size and made inert."""
    sections = sorted((each for each in sections if each.entries), key=lambda each: each.entries[0].rank)
    candidates = sorted(
        (place >= _RESERVED, entry.rank, number, place)
        for number, section in enumerate(sections)
        for place, entry in enumerate(section.entries[: _most(section, bounds)])
    )
    kept: list[list[Entry]] = [[] for _ in sections]
    for _, _, number, place in candidates[: bounds.entries]:
        kept[number].append(sections[number].entries[place])
    return [
        Section(section.title, list(_trimmed(entries, bounds)), section.unlisted + len(section.entries) - len(entries))
        for section, entries in zip(sections, kept, strict=True)
    ]


def _most(section: Section, bounds: Bounds) -> int:
    return bounds.per_old_section if section.entries[0].rank == Rank.OLD else bounds.per_section


def _trimmed(entries: list[Entry], bounds: Bounds) -> Iterator[Entry]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.group, []).append(entry)
    advised = set()
    for place, entry in enumerate(entry for group in groups.values() for entry in group):
        yield replace(
            entry,
            subject=_line(entry.subject),
            remark=_line(entry.remark),
            group=_line(entry.group),
            text=_prose(entry.text, bounds),
            advice="" if entry.advice in advised and not bounds.repeats else _prose(entry.advice, bounds),
            message=telling_part(entry.message, bounds.message_lines if place < bounds.detailed else 1),
            output=ending(entry.output, bounds.output_lines),
            patch=beginning(entry.patch, bounds.output_lines if place < bounds.detailed else 1),
        )
        advised.add(entry.advice)


def _line(text: str, limit: int = 300) -> str:
    return one_line(" ".join(text.splitlines()), limit).strip()


def _prose(text: str, bounds: Bounds) -> str:
    lines = shorten(inert(text), bounds.text_characters, " … ").splitlines()
    kept = [line.strip() for line in lines if line.strip()]
    # Lines past the limit run on, so that no words are lost.
    return "\n".join([*kept[: bounds.output_lines], " ".join(kept[bounds.output_lines :])]).strip()


def _row(name: str, status: Status, summary: str, seconds: float, say: Words) -> Row:
    zh, tone = _STATUSES[status]
    return Row(_line(name, 120), say(status, zh), tone, _line(summary), seconds)


def _facts(job: Job, say: Words) -> list[tuple[str, str]]:
    if job.base:
        count = job.changed_files
        changed = say(f"{counted(count, 'file')} changed", f"{count} 个文件有变更")
        base = say.listed(_line(job.base_name or job.base[:12]), changed if job.checks else "")
    else:
        base = say("none, so no change was compared", "无，未比较任何变更")
    return [
        (say("Folder", "目录"), _line(job.project)),
        (say("Base", "基线"), base),
        (say("Job", "任务"), say.listed(_line(job.id), "" if job.seconds is None else f"{job.seconds:.1f} s")),
        (say("Full log", "完整日志"), f"fumehood logs {_line(job.id)}"),
    ]


def job_sections(job: Job, say: Words) -> list[Section]:
    notes = all_notes(job)
    if (reason := unfinished(job, say)) and job.done:
        notes.append(Note("unfinished", reason, warns=True))
    refused = {(each.method, each.url): each.reason for check in job.checks for each in check.refusals}
    sections = {
        say("Edits that steer the checks or the dependencies", "影响检查或依赖的改动"): [
            _aside(edit.warns, say, subject=edit.path, remark=edit_text(edit, say)) for edit in job.edits
        ],
        say("Refused requests", "被拒绝的请求"): [
            _aside(False, say, subject=" ".join(request), remark=reason) for request, reason in refused.items()
        ],
    }
    return [*(_ranked(title, entries) for title, entries in sections.items()), note_section(notes, say)]


def note_section(notes: list[Note], say: Words) -> Section:
    # The line on the base says the same as `not_compared`.
    texts = {note_text(note, say.language): note.warns for note in notes if note.code != "not_compared"}
    return _ranked(say("Notes", "说明"), [_aside(warns, say, text=text) for text, warns in texts.items()])


def _ranked(title: str, entries: list[Entry]) -> Section:
    return Section(title, sorted(entries, key=lambda entry: entry.rank))


def _aside(warns: bool, say: Words, *, subject: str = "", remark: str = "", text: str = "") -> Entry:
    if warns:
        return Entry(Rank.WARNING, say("WARN", "警告"), "warn", subject, remark, text)
    return Entry(Rank.INFO, "", "plain", subject, remark, text)
