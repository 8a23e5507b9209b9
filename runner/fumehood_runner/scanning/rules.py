"""Gathers the rules that `scan.rules` names."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from posixpath import normpath

from fumehood_images.rule_pack import builtin_rules

from ..cache import key_of
from ..config_source import config_path, is_trusted
from ..errors import InvalidInput
from ..notes import NoteText, some_of
from ..results import Note
from ..snapshots.blobs import BlobStore
from ..snapshots.store import Snapshot
from ..snapshots.tree import blob_of
from ..task import Task
from ..text import one_line, size_text
from .languages import Languages
from .packs import PACK_NAME, fetch_pack
from .rule_files import Rule, entries_in, rule_of

BUILTIN = "builtin"
_MAX_FILE_BYTES = 4 << 20
_SAME_ID = NoteText(
    "duplicate_rules",
    "Different rules share an id, and all of them ran: {names}.",
    "多条不同的规则使用了相同的 id，它们均已运行：{names}。",
)
_LEFT_OUT = NoteText(
    "rules_left_out",
    "Rules in {pack} that cannot run here were left out: {names}.",
    "{pack} 中无法在此运行的规则已被略过：{names}。",
)


@dataclass(frozen=True, eq=False)
class _Source:
    rules: tuple[Rule, ...]
    left_out: tuple[str, ...] = ()


class RuleSet:
    """semgrep silently drops a rule whose id it has seen, so it knows each by an alias."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        distinct = {(rule.id, rule.body): rule for rule in rules}
        self.by_alias = {f"r{number}": rule for number, rule in enumerate(distinct.values())}
        self.key = key_of([(name, hashlib.sha256(body).hexdigest()) for name, body in distinct])
        self.analyzers = {analyzer for rule in distinct.values() for analyzer in rule.analyzers}
        self.shared_ids = [name for name, count in Counter(name for name, _ in distinct).items() if count > 1]

    def document(self, analyzers: Collection[str]) -> bytes:
        """The rules for these analyzers, and all of the project's own, so that a mistake in one shows at once."""
        bodies = [
            b'{"id":"%s",%s' % (alias.encode(), rule.body[1:])
            for alias, rule in self.by_alias.items()
            if not rule.analyzers.isdisjoint(analyzers) or not (rule.origin == BUILTIN or is_from_pack(rule))
        ]
        return b'{"rules":[%s]}' % b",\n".join(bodies)


def is_from_pack(rule: Rule) -> bool:
    return bool(PACK_NAME.fullmatch(rule.origin))


def gather_rules(task: Task, languages: Languages, registry: str, notes: list[Note]) -> RuleSet:
    sources = []
    for name in task.config.scan.rules:
        if name == BUILTIN:
            sources.append(_builtin(languages))
        elif PACK_NAME.fullmatch(name):
            sources.append(pack := _pack(task.head.blobs, fetch_pack(task, name, registry, notes), name, languages))
            if pack.left_out:
                notes.append(_LEFT_OUT(pack=name, names=some_of(pack.left_out)))
        else:
            sources.append(_project_rules(task.head.blobs, _rule_files(task, name), languages))
    rules = _merge(tuple(sources))
    if not rules.by_alias:
        raise InvalidInput("scan.rules gives no rules. Add builtin to it, or set scan.enabled to false.")
    if rules.shared_ids:
        notes.append(_SAME_ID(names=some_of(rules.shared_ids)))
    return rules


@lru_cache(maxsize=8)
def _merge(sources: tuple[_Source, ...]) -> RuleSet:
    return RuleSet(rule for source in sources for rule in source.rules)


@cache
def _builtin(languages: Languages) -> _Source:
    return _Source(tuple(rule_of(entry, BUILTIN, languages) for entry in builtin_rules()))


@lru_cache(maxsize=16)
def _pack(blobs: BlobStore, blob: str, name: str, languages: Languages) -> _Source:
    """The user cannot mend a pack, so one odd rule does not stop the rest."""
    rules, left_out = [], []
    for entry in entries_in(blobs.read(blob), name):
        try:
            rules.append(rule_of(entry, name, languages))
        except InvalidInput:
            left_out.append(str(entry.get("id") if isinstance(entry, dict) else "?"))
    return _Source(tuple(rules), tuple(left_out))


@lru_cache(maxsize=16)
def _project_rules(blobs: BlobStore, files: tuple[tuple[str, str], ...], languages: Languages) -> _Source:
    rules = []
    for path, blob in files:
        origin = f"./{one_line(path)}"
        if blobs.sizes([blob])[blob] > _MAX_FILE_BYTES:
            raise InvalidInput(f"{origin} is over {size_text(_MAX_FILE_BYTES)}. Split it into several rule files.")
        rules += [rule_of(entry, origin, languages) for entry in entries_in(blobs.read(blob), origin)]
    return _Source(tuple(rules))


def _rule_files(task: Task, name: str) -> tuple[tuple[str, str], ...]:
    """Paths and blobs."""
    snapshot, path = _rules_snapshot(task), normpath(name.replace("\\", "/"))
    prefix = "" if path == "." else f"{path}/"
    paths = (
        [path]
        if path in snapshot
        else sorted(filter(_is_rule_file, (p for p in snapshot.tree if p.startswith(prefix))))
    )
    if not paths:
        place = "the project" if snapshot is task.head else "the base (commit it there first, or pass --config)"
        raise InvalidInput(
            f"scan.rules names {one_line(name)}, but there is no such rule file or folder in {place}. "
            "Give builtin, a path in the project, or a pack such as p/python."
        )
    files = []
    for each in paths:
        if not (resolved := snapshot.resolve(each)):
            raise InvalidInput(f"{one_line(each)} is a link to no file in the project. Put the rules in its place.")
        files.append((each, blob_of(snapshot.tree[resolved])))
    return tuple(files)


def _is_rule_file(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return name.endswith((".yaml", ".yml")) and not name.startswith(".") and ".test." not in name


def _rules_snapshot(task: Task) -> Snapshot:
    """Trust outlasts the edit that it was given for. Once the base has that edit, the base's rules count again."""
    if task.base is None or task.request.config is not None:
        return task.head
    path = config_path(task.head)
    pending = path and is_trusted(task.request, task.head, path) and task.base.read(path) != task.head.read(path)
    return task.head if pending else task.base
