"""The change as unified diffs. It is made from the two snapshots, so no attribute in a workspace can hide a file."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import pygit2
from pygit2.enums import DiffOption

from .results import FileDiff as FileDiff
from .results import SourceDiff
from .snapshots.blobs import BlobStore
from .snapshots.store import Snapshot
from .snapshots.tree import Tree, blob_of, difference, mode_of
from .text import inert, one_line, shorten

_MAX_FILE_BYTES = 4 << 20
_CONTEXT_LINES = 5


def changed_files(base: Tree, head: Tree) -> Iterator[tuple[str, str]]:
    """Each changed path, after the one that it had. The two differ for a file that was moved unchanged."""
    changes = difference(base, head)
    gone = {base[path]: path for path in sorted(changes) if path not in head}
    moved = {path: gone.pop(head[path]) for path in sorted(changes) if path not in base and head[path] in gone}
    return ((moved.get(path, path), path) for path in sorted(changes.keys() - set(moved.values())))


def file_diffs(blobs: BlobStore, base: Tree, head: Tree) -> Iterator[FileDiff]:
    for source, path in changed_files(base, head):
        old, new = base.get(source), head.get(path)
        if source != path:
            what = f"moved unchanged from {source}"
        else:
            what = "modified" if old and new else "added" if new else "removed"
        if new and mode_of(new) != mode_of(old or "100644"):
            what += f", git mode {mode_of(new)}"
        yield FileDiff(path, one_line(f"{path} ({what})", 5000), _hunks(blobs, old, new))


def bounded_diff(base: Snapshot, head: Snapshot, characters: int, redact: Callable[[str], str]) -> SourceDiff:
    """No file takes more than a quarter, so that a lock file leaves room for the code."""
    result, left = SourceDiff(), characters
    for file in file_diffs(head.blobs, base.tree, head.tree):
        if left <= 0:
            result.unlisted += 1
            continue
        hunks = file.hunks and shorten(redact(file.hunks), characters // 4)
        result.files.append(replace(file, path=one_line(file.path, 5000), hunks=hunks))
        left -= len(file.heading) + len(hunks or "")
    return result


def _hunks(blobs: BlobStore, old: str | None, new: str | None) -> str | None:
    ids = [entry and blob_of(entry) for entry in (old, new)]
    if ids[0] == ids[1]:
        return ""
    if max(blobs.sizes(filter(None, ids)).values()) > _MAX_FILE_BYTES:
        return None
    before, after = (blobs.read(blob) if blob else b"" for blob in ids)
    if b"\0" in before or b"\0" in after:
        return None
    return unified(before, after)


def patch_body(before: bytes, after: bytes, context: int, *, binary: bool = False) -> bytes:
    """What follows a file's header in a patch."""
    flag = DiffOption.FORCE_BINARY | DiffOption.SHOW_BINARY if binary else DiffOption.FORCE_TEXT
    patch = pygit2.Patch.create_from(before, after, flag=flag, context_lines=context)
    _, start, rest = patch.data.partition(b"\nGIT binary patch" if binary else b"\n@@")
    return start[1:] + rest


def unified(before: bytes, after: bytes, context: int = _CONTEXT_LINES, *, show_returns: bool = False) -> str:
    text = patch_body(before, after, context).decode(errors="replace")
    text = text if show_returns else text.replace("\r\n", "\n")
    # Escapes and lone returns are shown, not removed: they are part of what was written.
    return inert(text.replace("\x1b", "␛").replace("\r", "␍"))
