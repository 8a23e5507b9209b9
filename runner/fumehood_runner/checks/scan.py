"""A semgrep scan of every file, with each finding marked new or old against the base."""

from collections import Counter
from collections.abc import Mapping

from ..limits_text import ending_text
from ..policy import status_of
from ..results import SEVERITIES, Check, Finding, Note
from ..scanning.comparison import Located, pair
from ..scanning.findings import sort_out
from ..scanning.image import facts_of
from ..scanning.languages import languages_of
from ..scanning.omissions import coverage_notes, gap_notes, suppression_notes
from ..scanning.reports import FileReport, Gap, Target
from ..scanning.rules import gather_rules
from ..scanning.semgrep import Stopped, reports_on
from ..scanning.targets import Exclusions, select
from ..task import Checker, Task
from ..text import counted

_TIMEOUT = "It ran out of time. Raise scan.timeout or --timeout, or add generated files to scan.exclude."


def _run(task: Task) -> Check:
    try:
        return _scan(task)
    except Stopped as stopped:
        outcome = stopped.outcome
        error = _TIMEOUT if outcome.ended == "timeout" else ending_text(outcome.ended) or str(stopped)
        return Check("scan", "error", error, outcome.ended, outcome.exit_code, error=error, output=outcome.output)


def _scan(task: Task) -> Check:
    notes: list[Note] = []
    facts = facts_of(task)
    languages = languages_of(facts.languages)
    rules = gather_rules(task, languages, facts.registry, notes)
    exclusions = Exclusions(task.config.scan.exclude, task.base)
    selection = select(task.head, exclusions)
    head, base = selection.targets, select(task.base, exclusions).targets if task.base else {}
    reports = reports_on(task, dict.fromkeys([*head.values(), *base.values()]), rules, languages)

    def is_changed(path: str) -> bool:
        return not task.base or head.get(path) != base.get(path) or task.head.tree[path] != task.base.tree.get(path)

    findings = sort_out(_compared(task, head, base, reports), rules)
    gaps = {path: reports[target].gaps for path, target in head.items() if reports[target].gaps}
    gaps |= dict.fromkeys(selection.loose_links, (Gap("link"),))
    notes += gap_notes(gaps, is_changed)
    notes += suppression_notes(findings, task.head, task.base)
    notes += coverage_notes(
        head, sorted(selection.excluded, key=lambda path: (not is_changed(path), path)), rules, languages
    )
    status = status_of(findings.shown, task.config.policy.scan_fails_at, task.config.policy.scan_warns_at)
    if status == "passed" and any(note.warns for note in notes):
        status = "warned"
    partly = sum(all(gap.kind != "binary" for gap in each) for each in gaps.values())
    if not (files := len(head) + len(selection.loose_links) - len(gaps) + partly):
        return Check("scan", "skipped", "no files to scan", "not_started", notes=notes)
    return Check(
        "scan", status, _summary(findings.shown, files, partly), exit_code=0, notes=notes, findings=findings.shown
    )


def _compared(
    task: Task, head: Mapping[str, Target], base: Mapping[str, Target], reports: Mapping[Target, FileReport]
) -> list[Located]:
    def located(targets: Mapping[str, Target]) -> list[Located]:
        paths = sorted(path for path, target in targets.items() if reports[target].matches)
        return [Located(path, match) for path in paths for match in reports[targets[path]].matches]

    def read(path: str) -> bytes:
        return task.head.blobs.read((head.get(path) or base[path]).blob)

    matches = located(head)
    pair(matches, located(base), head.keys() - base.keys(), base.keys() - head.keys(), read)
    return matches


def _summary(findings: list[Finding], files: int, partly: int) -> str:
    new = Counter(finding.severity for finding in findings if finding.new)
    parts = [f"{new[severity]} new {severity}" for severity in SEVERITIES if new[severity]] or ["no new findings"]
    if old := len(findings) - new.total():
        parts.append(f"{old} old")
    return f"{', '.join(parts)} in {counted(files, 'file')}" + (f", {partly} not fully scanned" if partly else "")


SCAN = Checker(_run, lambda task: task.config.scan.enabled)
