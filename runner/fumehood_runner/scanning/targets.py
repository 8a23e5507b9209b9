"""Chooses the files to scan. Only the configuration and the base can leave one out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from posixpath import dirname, join, normpath

from pathspec import GitIgnoreSpec

from ..errors import InvalidInput
from ..snapshots.store import Snapshot
from ..snapshots.tree import LINK, blob_of, folders_of, mode_of
from ..text import one_line
from .reports import Target

IGNORE_FILE = ".semgrepignore"


class Exclusions:
    def __init__(self, patterns: Iterable[str], base: Snapshot | None) -> None:
        # A plain name is a path from the root, so that `build` does not leave out `src/build` too.
        self._configured = _spec((each if "*" in each else f"/{each}" for each in patterns), "scan.exclude")
        paths = base.by_name.get(IGNORE_FILE, ()) if base else ()
        # Deepest first, as the nearest file decides.
        self._files = [
            (path.removesuffix(IGNORE_FILE), _spec(_ignore_lines(base, path), path)) for path in reversed(paths) if base
        ]

    def __contains__(self, path: str) -> bool:
        if self._configured.patterns and self._configured.match_file(path):
            return True
        for folder, spec in self._files:
            if path.startswith(folder) and (ignored := spec.check_file(path[len(folder) :]).include) is not None:
                return ignored
        return False


def _spec(lines: Iterable[str], origin: str) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise InvalidInput(f"{one_line(origin)}: {one_line(str(error))}. Write it as in a .gitignore.") from None


def _ignore_lines(base: Snapshot, path: str) -> Iterator[str]:
    for line in base.text(path).splitlines():
        if line.startswith(":include "):
            yield from base.text(join(dirname(path), line.removeprefix(":include ").strip())).splitlines()
        else:
            yield line


@dataclass
class Selection:
    targets: dict[str, Target] = field(default_factory=dict)
    excluded: list[str] = field(default_factory=list)
    # Links that lead to nothing that is scanned.
    loose_links: list[str] = field(default_factory=list)


def select(snapshot: Snapshot, exclusions: Exclusions) -> Selection:
    """A link to a file is scanned under its own name too: `run.py` may lead to `notes.txt`."""
    selection, links = Selection(), []
    for path, entry in snapshot.tree.items():
        if path in exclusions:
            selection.excluded.append(path)
        elif mode_of(entry) != LINK:
            selection.targets[path] = Target(path, blob_of(entry))
        elif resolved := snapshot.resolve(path):
            selection.targets[path] = Target(path, blob_of(snapshot.tree[resolved]))
        else:
            links.append(path)
    folders = folders_of(selection.targets) if links else set()
    for path in links:
        leads_to = snapshot.blobs.read(blob_of(snapshot.tree[path])).decode(errors="replace")
        if normpath(join(dirname(path), leads_to)) not in folders:
            selection.loose_links.append(path)
    return selection
