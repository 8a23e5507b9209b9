"""Reads a folder as a change: the working files, and the base that they are compared with.

Only libgit2 reads the repository. The git command would run the filters and monitors that its configuration names.
"""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
import pygit2

from ..errors import InvalidInput, TooLarge
from .checkout import Checkout, GitMemory
from .tree import EXECUTABLE, FILE, LINK, LOCAL_FOLDERS, Tree, check_path

# A file this fresh could change again within one tick of the file system's clock.
_SETTLED_NANOSECONDS = 2_000_000_000
_MAX_IGNORED_NAMES = 200


class Seen(msgspec.Struct, array_like=True, gc=False):
    """A file's content, for as long as its times and size stay as they were."""

    stamp: str
    blob: str
    size: int
    normalised: bool
    sha256: str = ""


@dataclass
class Folder:
    root: Path
    # A folder of the caller's own, for what reading needs to write.
    scratch: Path
    include: Sequence[str] = ()
    # Given a path and a blob id, says whether Fumehood itself saved that file.
    is_own_report: Callable[[str, str], bool] = lambda path, blob: False
    max_files: int = 1_000_000
    # From the last reading. Updated in place.
    seen: dict[str, Seen] = field(default_factory=dict)
    git: GitMemory = field(default_factory=GitMemory)

    def __post_init__(self) -> None:
        if not self.root.is_dir():
            problem = "is a file, not a folder" if self.root.exists() else "does not exist"
            raise InvalidInput(f"{self.root} {problem}. Name the project's folder.")
        self.root = self.root.resolve()
        self._exact_root = os.path.join(_exact(self.root), "")
        self.tree: Tree = {}
        self.ignored: list[str] = []
        self.seen_changed = False
        self._files: dict[str, Seen] = {}
        self._links: dict[str, bytes] = {}
        self._now = time.time_ns()
        try:
            found = Checkout.around(self.root, self.git)
            self.checkout = found or Checkout.without_history(self.root, self.scratch / "empty.git")
            self.checkouts = [self.checkout]
            self._walk("", self.checkout, hidden=False)
        except OSError as error:
            raise InvalidInput(
                f"{error.filename} cannot be read ({error.strerror}). Make it readable, or ignore it in .gitignore."
            ) from None
        except pygit2.GitError as error:
            remedy = "git config core.longpaths true" if "path too long" in str(error) else "git fsck"
            raise InvalidInput(f"The git repository at {self.root} cannot be read ({error}). Run `{remedy}`.") from None

    @property
    def size(self) -> int:
        return sum(seen.size for seen in self._files.values())

    def content(self, path: str) -> Iterator[bytes]:
        """The bytes of one file of `tree`, which are `size_of(path)` long unless it has changed since."""
        if path in self._links:
            yield self._links[path]
        elif self._files[path].normalised:
            yield _read(self._on_disk(path)).replace(b"\r\n", b"\n")
        else:
            with open(self._on_disk(path), "rb", opener=_open_no_link) as file:
                yield from iter(lambda: file.read(1 << 20), b"")

    def sha256(self, path: str) -> str:
        """What Git LFS calls the file."""
        if not (seen := self._files.get(path)):
            return "a link"
        if not seen.sha256:
            with open(self._on_disk(path), "rb", opener=_open_no_link) as file:
                seen.sha256, self.seen_changed = hashlib.file_digest(file, "sha256").hexdigest(), True
        return seen.sha256

    def size_of(self, path: str) -> int:
        return len(self._links[path]) if path in self._links else self._files[path].size

    def _on_disk(self, path: str) -> str:
        return self._exact_root + path.replace("/", os.sep)

    def _walk(self, top: str, checkout: Checkout, *, hidden: bool) -> None:
        """In a `hidden` folder, only what is tracked or included counts."""
        pending = [(top, hidden)]
        while pending:
            folder, hidden = pending.pop()
            with os.scandir(self._on_disk(folder)) as scan:
                entries = list(scan)
            names = {entry.name for entry in entries}
            if folder != top and ".git" in names and (inner := Checkout.at(self.root / folder, folder)):
                self.checkouts.append(inner)
                self._walk(folder, inner, hidden=False)
                continue
            if folder and "pyvenv.cfg" in names:
                hidden = True
            for entry in entries:
                if entry.name.lower() == ".git":
                    continue
                # Nearly every entry is this case.
                if checkout.tracks(path := folder + entry.name) and entry.is_file(follow_symlinks=False):
                    self._add(entry, path, checkout, tracked=True)
                else:
                    pending += self._visit(entry, self._as_tracked(path, checkout), checkout, hidden)

    def _as_tracked(self, path: str, checkout: Checkout) -> str:
        """Where the disk ignores letter case, git keeps the spelling that it has, and so would a checkout on Linux."""
        if (spelling := checkout.spelling(path)) != path:
            with suppress(OSError):
                if os.path.samestat(os.lstat(self._on_disk(path)), os.lstat(self._on_disk(spelling))):
                    return spelling
        return path

    def _visit(self, entry: os.DirEntry[str], path: str, checkout: Checkout, hidden: bool) -> list[tuple[str, bool]]:
        is_folder = entry.is_dir(follow_symlinks=False) and not _is_junction(entry)
        name = path + "/" if is_folder else path
        tracked = checkout.tracks(name)
        if is_folder or not tracked:
            local = entry.name in LOCAL_FOLDERS and not tracked
            ignored = hidden or local or (checkout.ignores(name))
            hidden = ignored and not any(fnmatchcase(path, pattern) for pattern in self.include)
            if hidden and not tracked and not (is_folder and self._may_include_below(name)):
                if not local and len(self.ignored) < _MAX_IGNORED_NAMES and name.isprintable() and len(name) < 500:
                    self.ignored.append(name)
                return []
            if ignored and not hidden and is_folder:
                self.include = [*self.include, f"{path}/*"]
        if is_folder:
            return [(name, hidden)]
        self._add(entry, path, checkout, tracked)
        return []

    def _may_include_below(self, folder: str) -> bool:
        return any(pattern.startswith(folder) for pattern in self.include)

    def _add(self, entry: os.DirEntry[str], path: str, checkout: Checkout, tracked: bool) -> None:
        # On Windows an entry has the folder's copy of the size and times, which can be out of date.
        status = os.lstat(entry.path)
        if not tracked:
            check_path(path)
        if len(self.tree) >= self.max_files:
            raise TooLarge(f"{self.root} holds over {self.max_files:,} files. Name the project's own folder.")
        if stat.S_ISLNK(status.st_mode) or _is_junction(entry):
            target = os.readlink(entry.path)
            self._links[path] = os.fsencode(target.replace(os.sep, "/"))
            self.tree[path] = f"{LINK} {pygit2.hash(self._links[path])}"
        elif stat.S_ISREG(status.st_mode):
            seen = self._look(entry, path, status, checkout)
            if tracked or not self.is_own_report(os.path.join(self.root, path), seen.blob):
                mode = EXECUTABLE if status.st_mode & stat.S_IXUSR and os.name != "nt" else FILE
                self.tree[path] = f"{checkout.mode(path, mode)} {seen.blob}"
                self._files[path] = seen

    def _look(self, entry: os.DirEntry[str], path: str, status: os.stat_result, checkout: Checkout) -> Seen:
        stamp = f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size} {status.st_ino} {checkout.line_end_rules}"
        if (seen := self.seen.get(path)) and seen.stamp == stamp:
            return seen
        if status.st_size > 32 << 20:
            seen = Seen(stamp, str(pygit2.hashfile(entry.path)), status.st_size, False)
        else:
            content = _read(entry.path)
            normalised = b"\r\n" in content and checkout.normalises(path, content)
            content = content.replace(b"\r\n", b"\n") if normalised else content
            seen = Seen(stamp, str(pygit2.hash(content)), len(content), normalised)
        if self._now - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED_NANOSECONDS:
            self.seen[path], self.seen_changed = seen, True
        return seen


def _exact(folder: Path) -> str:
    """Without this prefix, Windows refuses long paths, drops a name's last dot, and takes `nul` for a device."""
    if os.name != "nt" or (text := str(folder)).startswith("\\\\?\\"):
        return str(folder)
    return f"\\\\?\\UNC{text[1:]}" if text.startswith("\\\\") else f"\\\\?\\{text}"


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0, opener=_open_no_link) as file:
        return file.readall()


def _open_no_link(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))


def _is_junction(entry: os.DirEntry[str]) -> bool:
    # On Windows a junction says that it is a folder, and entering it would leave the project.
    return os.name == "nt" and getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == 0xA0000003
