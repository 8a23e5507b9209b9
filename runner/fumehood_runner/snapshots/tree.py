"""A tree maps each POSIX path to an entry: git's file mode, a space, and git's id for the content."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from posixpath import dirname

import msgspec

from ..errors import InvalidInput

Tree = dict[str, str]
# None removes a path.
Changes = dict[str, str | None]

FILE = "100644"
EXECUTABLE = "100755"
LINK = "120000"
ENTRY_PATTERN = f"^({FILE}|{EXECUTABLE}|{LINK}) [0-9a-f]{{40}}$"

# Installed for one machine, so they are left out wherever no repository says what to ignore.
LOCAL_FOLDERS = frozenset(
    {"node_modules", ".venv", "__pycache__", ".tox", ".nox", ".gradle", ".hg", ".svn"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache"}
)

_MAX_PATH_BYTES = 2048
_BAD_PART = re.compile(r"(?:^|/)(?:\.{0,2}|\.git)(?:/|\Z)|[\0\ud800-\udfff]", re.IGNORECASE)


def mode_of(entry: str) -> str:
    return entry[:6]


def blob_of(entry: str) -> str:
    return entry[7:]


def tree_id(tree: Mapping[str, str]) -> str:
    return hashlib.sha256(msgspec.json.encode(tree, order="sorted")).hexdigest()


def difference(old: Mapping[str, str], new: Mapping[str, str]) -> Changes:
    changes: Changes = {path: entry for path, entry in new.items() if old.get(path) != entry}
    changes.update(dict.fromkeys(old.keys() - new.keys()))
    return changes


def apply(tree: Tree, changes: Mapping[str, str | None]) -> Tree:
    result = tree.copy()
    for path, entry in changes.items():
        if entry:
            result[path] = entry
        else:
            result.pop(path, None)
    return result


def upwards(folder: str) -> Iterator[str]:
    while folder not in ("", "."):
        yield folder
        folder = dirname(folder)
    yield "."


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of the files, at any depth. The root is a dot."""
    folders = {"."}
    for folder in {path.rpartition("/")[0] for path in paths}:
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders


def check_path(path: str) -> None:
    if _BAD_PART.search(path):
        raise InvalidInput(
            f"The path {path[:200]!r} is not allowed. Paths must be relative, valid UTF-8, and free of "
            "'..' and '.git'. Rename the file or leave it out."
        )
    encoded = path.encode()
    if len(encoded) > 255 and (len(encoded) > _MAX_PATH_BYTES or max(map(len, encoded.split(b"/"))) > 255):
        raise InvalidInput(f"The path {path[:200]!r} is too long for Linux. Rename the file or leave it out.")


def check_shape(paths: Iterable[str]) -> None:
    """Refuse a tree in which a file or link is also a folder, as writing it would follow the link."""
    files = set(paths)
    if both := files & folders_of(files):
        raise InvalidInput(f"{min(both)!r} is both a file and a folder. Remove one of them.")
