"""Writes a change into the user's folder, wholly or not at all. The same change, reversed, takes it out again."""

import os
import secrets
import stat
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

from fumehood_runner.errors import InvalidInput
from fumehood_runner.fix.model import ChangedFile, FileVersion
from fumehood_runner.snapshots.checkout import Checkout
from fumehood_runner.snapshots.tree import EXECUTABLE, FILE, LINK

from .merging import check_paths, merge, refuse

_ON_WINDOWS = os.name == "nt"


def write_change(root: Path, change: Sequence[ChangedFile]) -> list[str]:
    """Merge `change` with the files as they are now, and return the paths that were written or removed.

    Raises Conflict, and changes nothing, if the two cannot both be kept. Safe to repeat.
    """
    if not root.is_dir():
        raise InvalidInput(f"{root} is not a folder. Name the project's folder.")
    check_paths(change)
    disk = _Disk(root.resolve())
    change = [replace(each, before=disk.able(each.before), after=disk.able(each.after)) for each in change]
    try:
        found = disk.read(change)
        converted = {each.path for each in change if disk.has_crlf(each, found[each.path])}
        present = {path: _with_ending(now, b"\n") if path in converted else now for path, now in found.items()}
        results = merge(change, present)
        disk.write({path: _with_ending(new, b"\r\n") if path in converted else new for path, new in results.items()})
    except OSError as error:
        raise InvalidInput(
            f"Nothing was changed: {error.filename2 or error.filename or root} cannot be read or written "
            f"({error.strerror}). Check its permissions and the disk's free space."
        ) from None
    return sorted(results)


def _with_ending(version: FileVersion | None, ending: bytes) -> FileVersion | None:
    if not version or version.mode == LINK or b"\0" in version.content:
        return version
    return replace(version, content=version.content.replace(b"\r\n", b"\n").replace(b"\n", ending))


class _Disk:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._checkout = Checkout.around(root)
        self._has_modes = not _ON_WINDOWS and self._setting("core.filemode") != "false"
        self._has_links = not _ON_WINDOWS and self._setting("core.symlinks") != "false"

    def able(self, version: FileVersion | None) -> FileVersion | None:
        """As git checks it out where files have no executable bit, or cannot be links."""
        if version and not {LINK: self._has_links, EXECUTABLE: self._has_modes}.get(version.mode, True):
            return replace(version, mode=FILE)
        return version

    def read(self, change: Sequence[ChangedFile]) -> dict[str, FileVersion | None]:
        removed = {each.path for each in change if not each.after}
        statuses = {each.path: self._status(each, removed) for each in change}
        # Where letter case is ignored, a file that is renamed to another case seems to be there already.
        leaving = {(status.st_dev, status.st_ino) for path in removed if (status := statuses[path])}
        found: dict[str, FileVersion | None] = {}
        for path, status in statuses.items():
            is_alias = status and (status.st_dev, status.st_ino) in leaving and not self._is_spelt_so(path)
            found[path] = self._version(self._root / path, status) if status and not is_alias else None
        return found

    def has_crlf(self, change: ChangedFile, now: FileVersion | None) -> bool:
        """Whether the file has, or would be checked out with, CRLF where the change has LF."""
        known = change.before or change.after
        if not known or known.mode == LINK or b"\r\n" in known.content or b"\0" in known.content:
            return False
        if now and b"\n" in now.content:
            return now != change.after and now.content.count(b"\r\n") * 2 > now.content.count(b"\n")
        if not self._checkout:
            return False
        text, eol = (self._checkout.attribute(change.path, name) for name in ("text", "eol"))
        if text is False or eol:
            return text is not False and eol == "crlf"
        if (converts := self._setting("core.autocrlf")) in ("true", "input"):
            return converts == "true"
        return bool(text) and self._setting("core.eol") in (("crlf", "native", "") if _ON_WINDOWS else ("crlf",))

    def write(self, results: dict[str, FileVersion | None]) -> None:
        """Each step that succeeds leaves the one that takes it back."""
        with ExitStack() as undo:
            for path in sorted(results, key=lambda path: (bool(results[path]), path)):
                if version := results[path]:
                    self._make_folders(path, undo)
                    self._put(path, version, undo)
                else:
                    self._remove(path, undo)
            undo.pop_all()

    def _status(self, change: ChangedFile, removed: set[str]) -> os.stat_result | None:
        """None if no file is there. Links are never followed."""
        self._check_name(path := change.path)
        for folder in _folders(path):
            if not (status := _lstat(self._root / folder)):
                return None
            if not _is_folder(status):
                if change.after and folder not in removed:
                    refuse([folder], "is a link or a file where the change needs a folder")
                return None
        status = _lstat(self._root / path)
        if status and not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) or _is_folder(status)):
            refuse([path], "is not a file")
        return None if not status or _is_folder(status) else status

    def _check_name(self, path: str) -> None:
        if _ON_WINDOWS and any(
            set(part) & set('\\:<>"|?*') or part[-1] in ". " or PureWindowsPath(part).is_reserved()
            for part in path.split("/")
        ):
            raise InvalidInput(f"Windows cannot have a file named {path[:200]!r}, so nothing was changed.")
        # A repository's own folder need not be named .git.
        own = Path(self._checkout.repository.path).resolve() if self._checkout else None
        if own and Path(str(self._root / path).lower()).is_relative_to(str(own).lower()):
            raise InvalidInput(f"The path {path[:200]!r} is in git's own folder, so nothing was changed.")

    def _is_spelt_so(self, path: str) -> bool:
        places = (self._root / each for each in (*_folders(path), path))
        return all(place.name in os.listdir(place.parent) for place in places)

    def _version(self, file: Path, status: os.stat_result) -> FileVersion | None:
        if stat.S_ISLNK(status.st_mode):
            return self.able(FileVersion(LINK, os.fsencode(os.readlink(file).replace(os.sep, "/"))))
        return self.able(FileVersion(EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE, file.read_bytes()))

    def _make_folders(self, path: str, undo: ExitStack) -> None:
        for folder in _folders(path):
            if not (status := _lstat(place := self._root / folder)):
                place.mkdir()
                undo.callback(place.rmdir)
            elif not _is_folder(status):
                refuse([folder], "is a link or a file where the change needs a folder")

    def _put(self, path: str, version: FileVersion, undo: ExitStack) -> None:
        status = _lstat(file := self._root / path)
        if status and _is_folder(status):
            if any(file.iterdir()):
                refuse([path], "is a folder with other files in it")
            self._remove_folder(file, undo)
            status = None
        restore = _restorer(file, status) if status else file.unlink
        permissions = stat.S_IMODE(status.st_mode) if status and stat.S_ISREG(status.st_mode) else None
        if permissions is not None and self._has_modes and bool(permissions & 0o100) != (version.mode == EXECUTABLE):
            permissions = permissions & ~0o111 | ((permissions & 0o444) >> 2 if version.mode == EXECUTABLE else 0)
        _replace(file, version, permissions)
        undo.callback(restore)

    def _remove(self, path: str, undo: ExitStack) -> None:
        restore = _restorer(file := self._root / path, os.lstat(self._root / path))
        file.unlink()
        undo.callback(restore)
        with suppress(OSError):
            for folder in reversed(_folders(path)):
                self._remove_folder(self._root / folder, undo)

    def _remove_folder(self, folder: Path, undo: ExitStack) -> None:
        permissions = stat.S_IMODE(folder.stat().st_mode)
        folder.rmdir()
        undo.callback(folder.mkdir, permissions)

    def _setting(self, name: str) -> str:
        return self._checkout.setting(name, "") if self._checkout else ""


def _restorer(file: Path, status: os.stat_result) -> Callable[[], None]:
    if stat.S_ISLNK(status.st_mode):
        return partial(_replace, file, FileVersion(LINK, os.fsencode(os.readlink(file))), None)
    return partial(_replace, file, FileVersion(FILE, file.read_bytes()), stat.S_IMODE(status.st_mode))


def _replace(file: Path, version: FileVersion, permissions: int | None) -> None:
    """In one step, so that a link there is replaced and not followed, and a crash leaves no half of a file."""
    temporary = file.with_name(f".fumehood-{secrets.token_hex(8)}")
    wanted = (0o777 if version.mode == EXECUTABLE else 0o666) if permissions is None else 0o600
    try:
        if version.mode == LINK:
            os.symlink(os.fsdecode(version.content), temporary)
        else:
            with open(temporary, "xb", opener=partial(os.open, mode=wanted)) as opened:
                opened.write(version.content)
            if permissions is not None:
                temporary.chmod(permissions)
        os.replace(temporary, file)
    finally:
        temporary.unlink(missing_ok=True)


def _folders(path: str) -> list[str]:
    """Those that hold `path`, the outermost first."""
    return [path[:end] for end, letter in enumerate(path) if letter == "/"]


def _lstat(path: Path) -> os.stat_result | None:
    with suppress(FileNotFoundError):
        return os.lstat(path)
    return None


def _is_folder(status: os.stat_result) -> bool:
    # On Windows a junction says that it is a folder.
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != 0xA0000003
