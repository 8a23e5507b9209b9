"""Names the files in a change that steer the checks or the dependencies."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from posixpath import normpath

from .config_source import is_trusted
from .ecosystems import ECOSYSTEMS
from .names import CONFIG_NAMES, steers_agents
from .results import Edit, EditKind
from .snapshots.store import Snapshot
from .task import Task
from .text import one_line

_BY_NAME: dict[str, EditKind] = {
    **dict.fromkeys(CONFIG_NAMES, "gate"),
    **dict.fromkeys((".gitignore", ".semgrepignore", ".ignore", ".rgignore", ".gitattributes"), "ignore"),
}
_WARNING_KINDS = ("gate", "tests", "ignore")


def find_edits(task: Task, paths: Iterable[str]) -> list[Edit]:
    assert task.base
    base, head, edits = task.base, task.head, []
    for path in sorted(paths):
        for kind in _kinds(task, base, path):
            vouched = kind == "gate" and is_trusted(task.request, head, path)
            edit = Edit(one_line(path), kind, "modified", warns=kind in _WARNING_KINDS and not vouched)
            edit.change = "added" if path not in base else "removed" if path not in head else "modified"
            edits.append(edit)
    return edits


def _kinds(task: Task, base: Snapshot, path: str) -> list[EditKind]:
    name = path.rpartition("/")[2].lower()
    if kind := _BY_NAME.get(name):
        return [kind]
    if steers_agents(path):
        return ["agent"]
    if any(f"{path}/".startswith(normpath(rules.replace("\\", "/")) + "/") for rules in task.config.scan.rules):
        return ["gate"]
    if path in (*task.config.apidiff.har, *task.config.apidiff.curl):
        return ["gate"]
    kinds: set[EditKind] = set()
    if path in _words(task.config.test.command) or path in _words(task.config.test.setup):
        kinds.add("tests")
    for ecosystem in ECOSYSTEMS:
        if any(fnmatchcase(name, pattern) for pattern in ecosystem.steering_files):
            before, after = (ecosystem.steering(snapshot, path) for snapshot in (base, task.head))
            kinds |= {kind for kind in before.keys() | after.keys() if before.get(kind) != after.get(kind)}
    return sorted(kinds)


def _words(script: str | None) -> set[str]:
    """The scripts that a command may run. Test files that it names are the tests, not their set-up."""
    words = {word.strip("'\";").removeprefix("./") for word in (script or "").split()}
    named = {word for word in words if word.endswith(".sh") or "." not in word}
    return named | ({"Makefile", "makefile"} if "make" in words else set())
