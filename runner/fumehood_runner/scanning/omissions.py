"""Notes on what a scan left out, and on what it refused to leave out."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from ..notes import NoteText, some_of
from ..results import Finding, Note
from ..snapshots.store import Snapshot
from ..text import size_text
from .findings import Sorted
from .languages import Languages
from .reports import Gap, GapKind
from .rules import RuleSet
from .semgrep import MAX_FILE_BYTES
from .targets import IGNORE_FILE

_SIZE = size_text(MAX_FILE_BYTES)
_REASONS: dict[GapKind, tuple[str, str]] = {
    "syntax": ("semgrep could not parse them", "semgrep 无法解析"),
    "encoding": ("they declare an unknown encoding", "声明了未知的编码"),
    "size": (f"they are over {_SIZE}", f"超过 {_SIZE}"),
    "link": ("they link to nothing that is scanned", "链接目标不在扫描范围内"),
    "rule": ("semgrep could not load a rule for them", "semgrep 无法加载适用的规则"),
    "timeout": ("a rule ran out of time", "规则运行超时"),
    "memory": ("semgrep ran out of memory (limits.memory)", "semgrep 内存不足（limits.memory）"),
    "failure": ("semgrep failed on them", "semgrep 处理时出错"),
}
# The text rules are meant for these.
_NOT_PROGRAMS = {"bash", "dockerfile", "html", "json", "powershell", "protobuf", "xml", "yaml"}
_BINARY = NoteText(
    "binary_files", "Binary files are not scanned ({count}): {names}.", "二进制文件不会被扫描（{count}）：{names}。"
)
_EXCLUDED = NoteText(
    "excluded_files",
    "Left out by scan.exclude or the base's .semgrepignore ({count}): {names}.",
    "被 scan.exclude 或基线的 .semgrepignore 排除（{count}）：{names}。",
)
_NO_RULES = NoteText(
    "no_rules",
    "No rule is written for {names}, so only text rules read those files. Add some to scan.rules.",
    "没有针对 {names} 的规则，这些文件只经过了文本规则的检查。可在 scan.rules 中添加。",
)
_SUPPRESSED = NoteText(
    "suppressed",
    "Findings left out for a nosemgrep comment in the base ({count}): {names}.",
    "因基线中的 nosemgrep 注释而略过的发现（{count}）：{names}。",
)
_DISREGARDED = NoteText(
    "suppression_disregarded",
    "A suppression counts only once the base has it, so these were disregarded ({count}): {names}.",
    "抑制项只有存在于基线中才生效，以下抑制项未被采纳（{count}）：{names}。",
)


def gap_notes(gaps: Mapping[str, Iterable[Gap]], is_changed: Callable[[str], bool]) -> Iterator[Note]:
    groups: dict[tuple[bool, GapKind], dict[str, str]] = {}
    for path in sorted(gaps):
        for gap in gaps[path]:
            name = path + (f":{gap.line}" if gap.line else "") + (f" ({gap.detail})" if gap.detail else "")
            groups.setdefault((gap.kind != "binary" and is_changed(path), gap.kind), {}).setdefault(path, name)
    for (warns, kind), names in sorted(groups.items(), reverse=True):
        text = _BINARY if kind == "binary" else _gap_text(kind, warns=warns)
        yield text(count=len(names), names=some_of(names.values()))


def _gap_text(kind: GapKind, *, warns: bool) -> NoteText:
    en, zh = _REASONS[kind]
    return NoteText(
        f"unscanned_{kind}",
        f"{'Files' if warns else 'Unchanged files'} not fully scanned, as {en} ({{count}}): {{names}}.",
        f"{'文件' if warns else '未改动的文件'}未被完整扫描，原因：{zh}（{{count}}）：{{names}}。",
        warns,
    )


def coverage_notes(paths: Iterable[str], excluded: list[str], rules: RuleSet, languages: Languages) -> Iterator[Note]:
    if excluded:
        yield _EXCLUDED(count=len(excluded), names=some_of(excluded))
    kinds = {tuple(languages.by_name(path)) for path in paths}
    bare = {languages.names[own[-1]] for own in kinds if own and (rules.analyzers | _NOT_PROGRAMS).isdisjoint(own)}
    if bare:
        yield _NO_RULES(names=some_of(sorted(bare)))


def suppression_notes(findings: Sorted, head: Snapshot, base: Snapshot | None) -> Iterator[Note]:
    if places := _places(findings.suppressed):
        yield _SUPPRESSED(count=len(places), names=some_of(places))
    files = [path for path in head.by_name.get(IGNORE_FILE, ()) if not base or base.read(path) != head.read(path)]
    if places := files + [f"nosemgrep {place}" for place in _places(findings.disregarded)]:
        note = _DISREGARDED(count=len(places), names=some_of(places))
        note.warns = base is not None
        yield note


def _places(findings: Iterable[Finding]) -> list[str]:
    return [f"{path}:{line}" for path, line in sorted({(each.path, each.line) for each in findings})]
