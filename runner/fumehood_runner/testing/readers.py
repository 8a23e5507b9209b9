"""Gathers every report that a test run left, into one."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from posixpath import splitext

from ..ecosystems.project import REPORTS
from ..engines.base import OUT, WORKSPACE
from ..sandbox.sandbox import Sandbox
from ..text import inert, one_line, shorten
from .json_reports import read_jest, read_lines
from .junit import is_junit, read_junit
from .report import MAX_CASES, Report

_READERS: dict[str, Callable[[bytes, int], Report]] = {
    ".jsonl": read_lines,
    ".jest": read_jest,
    ".xml": read_junit,
}
_MAX_FILES = 20_000
_MAX_BYTES = 256 << 20
_MESSAGE_CHARACTERS = 4000
_NOT_SEARCHED = (".git", "node_modules", ".venv")


def gather(sandbox: Sandbox, project: str, given: Collection[str]) -> Report | None:
    """None if there is no report. `given` are the snapshot's own files, which are never this run's reports."""
    own = sandbox.collect(REPORTS, [f"*{suffix}" for suffix in _READERS], max_files=_MAX_FILES, max_bytes=_MAX_BYTES)
    files, left_out = own.files, own.left_out
    if not files and not left_out:
        for root, unwanted in ((WORKSPACE, given), (OUT, ())):
            found = sandbox.collect(
                root, ["*.xml"], max_files=_MAX_FILES, max_bytes=_MAX_BYTES, skip=_NOT_SEARCHED, but=unwanted
            )
            files |= {f"{root}/{name}": content for name, content in found.files.items() if is_junit(content)}
            left_out += found.left_out
    if not files and not left_out:
        return None
    merged = Report(problem=f"{left_out} report files are too large or are not files" if left_out else None)
    for name, content in sorted(files.items()):
        report = _READERS[splitext(name)[1] or ".jsonl"](content, MAX_CASES - len(merged.cases))
        merged.cases += report.cases
        if len(merged.cases) > MAX_CASES:
            merged = Report(merged.cases[:MAX_CASES], False, f"it has more tests than the {MAX_CASES:,} that are read")
            break
        merged.whole &= report.whole
        merged.problem = merged.problem or (report.problem and one_line(report.problem))
    _tidy(merged, project)
    return merged


def _tidy(report: Report, project: str) -> None:
    """Make every text inert and bounded, and every name unique."""
    seen: Counter[str] = Counter()
    for case in report.cases:
        case.name = name = one_line(case.name)
        while seen[case.name]:
            seen[name] += 1
            case.name = f"{name} #{seen[name]}"
        seen[case.name] = 1
        case.project = project
        case.message = inert(shorten(case.message, _MESSAGE_CHARACTERS)).strip() if case.message else ""
        case.path = case.path and one_line(case.path).removeprefix(f"{WORKSPACE}/")
        case.line = case.line if case.line and 0 < case.line < 1 << 31 else None
        case.seconds = round(case.seconds, 3) if math.isfinite(case.seconds) else 0.0
