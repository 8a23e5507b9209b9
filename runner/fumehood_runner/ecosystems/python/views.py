"""Parts of a package to show its build backend. The less it is shown, the fewer edits make it work again."""

import re
from posixpath import normpath

from ...snapshots.store import Snapshot
from ...snapshots.tree import FILE, LINK, Tree, mode_of

_MANIFEST = re.compile(
    r"[^/]*\.(?:toml|cfg|txt|in|md|rst)|setup\.py|(?:README|LICEN[CS]E|COPYING|VERSION)[^/]*|req[^/]*/[^/]*"
)
_TOP = r"(?:(?:src|lib|python)/)?"
_HOLDS_VERSION = re.compile(
    _TOP + r"(?:[^/]+/)?(?:__init__\.py|_*(?:version|about|meta|release)\w*(?:\.py|\.txt)?|VERSION)"
)
_NAMES_A_MODULE = re.compile(rf"(?:.*/)?__init__\.py|{_TOP}[^/]+\.py")


def manifests(snapshot: Snapshot, folder: str) -> Tree:
    start, inside = _inside(snapshot, folder)
    return snapshot.only(path for path in inside if _MANIFEST.fullmatch(path, start))


def outline(snapshot: Snapshot, folder: str, *, with_version: bool) -> Tree:
    """The manifests and the files that setup.py names, among empty files that show where the packages are."""
    start, inside = _inside(snapshot, folder)
    names = [path for path in inside if _NAMES_A_MODULE.fullmatch(path, start)]
    # A package may have no __init__.py, and is then known by its folder alone.
    names += {path.rpartition("/")[0] + "/_.py" for path in inside if path.endswith(".py") and path.count("/", start)}
    return _emptied(snapshot, names) | _read_by_backend(snapshot, folder, with_version)


def without_modules(snapshot: Snapshot, folder: str, *, with_version: bool) -> Tree:
    """Every file, but with the Python modules empty."""
    modules = [path for path, entry in snapshot.tree.items() if path.endswith(".py") and mode_of(entry) != LINK]
    return snapshot.tree | _emptied(snapshot, modules) | _read_by_backend(snapshot, folder, with_version)


def _emptied(snapshot: Snapshot, paths: list[str]) -> Tree:
    return dict.fromkeys(paths, f"{FILE} {snapshot.blobs.add(b'')}")


def _read_by_backend(snapshot: Snapshot, folder: str, with_version: bool) -> Tree:
    start, inside = _inside(snapshot, folder)
    quoted = re.findall(r"""['"]([\w./-]+)['"]""", snapshot.text(f"{folder}/setup.py"))
    whole = [normpath(f"{folder}/{name}") for name in quoted]
    whole += [path for path in inside if with_version and _HOLDS_VERSION.fullmatch(path, start)]
    return manifests(snapshot, folder) | snapshot.only(whole)


def _inside(snapshot: Snapshot, folder: str) -> tuple[int, list[str]]:
    """The paths in a folder, and where in each the folder's own name ends."""
    prefix = "" if folder == "." else f"{folder}/"
    return len(prefix), [path for path in snapshot.tree if path.startswith(prefix)]
