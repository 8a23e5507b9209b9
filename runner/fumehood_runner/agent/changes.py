"""What an agent changed in its workspace. All that comes back from the sandbox is checked as hostile."""

import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import dirname, isabs, join, normpath
from shlex import quote
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from ..ecosystems import ECOSYSTEMS
from ..engines.base import OUT, WORKSPACE
from ..errors import InvalidInput, TooLarge
from ..sandbox.sandbox import Command, Sandbox
from ..snapshots.store import Snapshot
from ..snapshots.tree import EXECUTABLE, FILE, LINK, LOCAL_FOLDERS, Changes, check_path, folders_of, upwards
from ..text import one_line, size_text

MAX_FILES = 2000
MAX_BYTES = 32 << 20
_MAX_LISTING_BYTES = 128 << 20
_LISTING_SECONDS = 120
_LEAVINGS = GitIgnoreSpec.from_lines(
    [
        *(f"{name}/" for name in LOCAL_FOLDERS),
        *("*.py[co]", "*.class", "*.tsbuildinfo", "*.orig", "*.rej", ".coverage", ".coverage.*", ".eslintcache"),
        *("*.egg-info/", ".hypothesis/", ".nyc_output/"),
    ]
)
# Beside a manifest, a new folder with one of these names holds what a build wrote.
_BUILD_FOLDERS = ("build", "dist", "target", "out", "coverage", "htmlcov", "venv")


class _Stamp(NamedTuple):
    """Any write changes the time, which no program can set back."""

    kind: str
    permissions: str
    changed: str
    target: str


@dataclass
class Harvest:
    # The contents are in the blob store.
    changes: Changes = field(default_factory=dict)
    # New files that are ignored, built, or not fit for a patch.
    left_out: list[str] = field(default_factory=list)


class Watch:
    """Made before the agent runs, so that dependencies and what the project's build wrote are no part of its change."""

    def __init__(self, sandbox: Sandbox, head: Snapshot, rules: Snapshot) -> None:
        """`rules` has the ignore files that count."""
        self._sandbox = sandbox
        self._head = head
        self._rules = rules
        self._folders = folders_of(head.tree)
        self._skipped = sorted(LOCAL_FOLDERS - {folder.rpartition("/")[2] for folder in self._folders})
        self._before = self._list()

    def harvest(self) -> Harvest:
        after, result = self._list(), Harvest()
        touched = {path: stamp for path, stamp in after.items() if self._before.get(path) != stamp}
        kept = {path: stamp for path, stamp in touched.items() if self._belongs(path, stamp)}
        result.left_out = [path for path in touched if path not in kept and not _LEAVINGS.match_file(path)]
        contents = self._read([path for path, stamp in kept.items() if stamp.kind == "f"], after)
        contents |= {path: stamp.target.encode() for path, stamp in kept.items() if stamp.kind == "l"}
        blobs = self._head.blobs.add_all((io.BytesIO(content), len(content)) for content in contents.values())
        for path, blob in zip(contents, blobs, strict=True):
            if (entry := f"{_mode(kept[path])} {blob}") != self._head.tree.get(path):
                result.changes[path] = entry
        result.changes |= dict.fromkeys(path for path in self._before.keys() - after.keys() if path in self._head)
        if len(result.changes) > MAX_FILES:
            raise _too_large(result.changes)
        return result

    def _list(self) -> dict[str, _Stamp]:
        pruned = " ".join(f"-o -name {quote(name)}" for name in self._skipped)
        # With the image's own programs: the project's folders are not on this PATH.
        script = (
            f"cd {WORKSPACE} && rm -rf {OUT}/listing && find . \\( -iname .git {pruned} \\) -prune -o ! -type d "
            f"-printf '%P\\0%y\\0%m\\0%C@\\0%l\\0' >{OUT}/listing"
        )
        outcome = self._sandbox.run(Command(script, _LISTING_SECONDS, None), lambda stream, text: None)
        found = self._sandbox.collect(OUT, ["listing"], max_files=1, max_bytes=_MAX_LISTING_BYTES)
        if not outcome.ok or not found.files:
            raise InvalidInput(
                f"The coder's workspace could not be listed ({one_line(outcome.output, 300).strip() or outcome.ended})."
                " Its folders must be readable, and the image needs GNU find. Try again."
            )
        fields = found.files["listing"].decode(errors="surrogateescape").split("\0")[:-1]
        return {fields[at]: _Stamp(*fields[at + 1 : at + 5]) for at in range(0, len(fields) - 4, 5)}

    def _read(self, paths: list[str], listed: Iterable[str]) -> dict[str, bytes]:
        others = set(listed).difference(paths)
        skip, most = [".git", *self._skipped], self._head.size + MAX_BYTES
        if len(new := [path for path in paths if path not in self._head]) > MAX_FILES:
            raise _too_large(new)
        found = self._sandbox.collect(WORKSPACE, ["*"], max_files=1 << 20, max_bytes=most, skip=skip, but=others).files
        if missing := [path for path in paths if path not in found]:
            raise _too_large(missing)
        if sum(len(found[path]) for path in new) > MAX_BYTES:
            raise _too_large(sorted(new, key=lambda path: -len(found[path])))
        return {path: found[path] for path in paths}

    def _belongs(self, path: str, stamp: _Stamp) -> bool:
        if stamp.kind != "f" and not (stamp.kind == "l" and _stays_inside(path, stamp.target)):
            return False
        if path in self._head:
            return True
        try:
            check_path(path)
        except InvalidInput:
            return False
        # One that was there before the agent began came from an install or a build.
        is_made = path in self._before or _LEAVINGS.match_file(path) or any(map(self._is_output, upwards(path)))
        return path.isprintable() and not is_made and not self._is_ignored(path)

    def _is_output(self, folder: str) -> bool:
        is_new = folder.rpartition("/")[2] in _BUILD_FOLDERS and folder not in self._folders
        return is_new and any(kind.is_at(self._head, dirname(folder) or ".") for kind in ECOSYSTEMS)

    def _is_ignored(self, path: str) -> bool:
        """The nearest file that names the path decides."""
        for folder in upwards(dirname(path)):
            spec, inner = self._ignore_files.get(folder), path.removeprefix(f"{folder}/")
            if spec and (ignored := spec.check_file(inner).include) is not None:
                return ignored
        return False

    @cached_property
    def _ignore_files(self) -> dict[str, GitIgnoreSpec]:
        return {
            dirname(path) or ".": GitIgnoreSpec.from_lines(filter(_is_pattern, self._rules.text(path).splitlines()))
            for path in self._rules.by_name.get(".gitignore", ())
        }


def _is_pattern(line: str) -> bool:
    """git passes over a line that it cannot read."""
    with suppress(ValueError):
        return GitIgnoreSpec.from_lines([line]) is not None
    return False


def _stays_inside(path: str, target: str) -> bool:
    parts = normpath(join(dirname(path), target)).lower().split("/")
    return target.isprintable() and not isabs(target) and parts[0] != ".." and ".git" not in parts


def _mode(stamp: _Stamp) -> str:
    return LINK if stamp.kind == "l" else EXECUTABLE if int(stamp.permissions, 8) & 0o100 else FILE


def _too_large(paths: Iterable[str]) -> TooLarge:
    return TooLarge(
        f"The coder's change is over {MAX_FILES:,} files or {size_text(MAX_BYTES)}, or has a file that cannot be read "
        f"(see {one_line(next(iter(paths)), 200)}). Add what it built to .gitignore, or try again."
    )
