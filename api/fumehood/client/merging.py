"""A change to some files, and how it merges with what has happened to them since."""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

import pygit2
from pygit2.enums import FileMode, MergeFlag

from fumehood_runner.errors import Conflict, InvalidInput
from fumehood_runner.fix.model import ChangedFile, FileVersion
from fumehood_runner.snapshots.tree import LINK, check_path
from fumehood_runner.text import one_line

# Windows drops a name's last dots and spaces, has short names and streams, and takes a backslash for a slash.
_GIT_FOLDER = re.compile(r"(?:^|[/\\])(?:\.git|git~\d+)[. ]*(?:[/\\:]|\Z)", re.IGNORECASE)
# macOS passes over these in a name.
_IGNORABLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def reversed_change(change: Iterable[ChangedFile]) -> list[ChangedFile]:
    return [replace(each, before=each.after, after=each.before) for each in change]


def check_paths(change: Iterable[ChangedFile]) -> None:
    for each in change:
        check_path(each.path)
        if _GIT_FOLDER.search(_IGNORABLE.sub("", each.path)):
            raise InvalidInput(f"The path {each.path[:200]!r} is another name for .git, so nothing was changed.")


def merge(change: Sequence[ChangedFile], present: Mapping[str, FileVersion | None]) -> dict[str, FileVersion | None]:
    """What each path must become, for those that are not so already. Raises Conflict."""
    results: dict[str, FileVersion | None] = {}
    conflicts = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = pygit2.init_repository(folder, bare=True)
        for each in change:
            if (now := present[each.path]) == each.after or each.before == each.after:
                continue
            if now == each.before:
                results[each.path] = each.after
            elif not (merged := _merge_file(scratch, each.before, now, each.after)):
                conflicts.append(each.path)
            elif merged != now:
                results[each.path] = merged
        scratch.free()
    if conflicts:
        refuse(conflicts, "has other edits where the change goes")
    return results


def refuse(paths: Sequence[str], problem: str) -> NoReturn:
    more = f", and so it is with {one_line(', '.join(paths[1:]), 500)}" if paths[1:] else ""
    raise Conflict(
        f"Nothing was changed: {one_line(paths[0], 200)} {problem}{more}. Move that out of the way and try again, or "
        "edit by hand from the patch."
    )


def _merge_file(
    scratch: pygit2.Repository, before: FileVersion | None, now: FileVersion | None, after: FileVersion | None
) -> FileVersion | None:
    if not (before and now and after) or LINK in (before.mode, now.mode, after.mode):
        return None
    trees = []
    for version in (before, now, after):
        builder = scratch.TreeBuilder()
        builder.insert("file", scratch.create_blob(version.content), FileMode.BLOB)
        trees.append(builder.write())
    index = scratch.merge_trees(trees[0], trees[1], trees[2], flags=MergeFlag(0))
    if index.conflicts:
        return None
    return FileVersion(now.mode if before.mode == after.mode else after.mode, scratch[index["file"].id].read_raw())
