"""What git knows about a working tree: what is tracked, what is ignored, and how files differ from their blobs."""

import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
import pygit2
from pygit2.enums import FileMode, RepositoryOpenFlag

from ..errors import InvalidInput
from ..home import make_private_folder
from .tree import EXECUTABLE, FILE, LINK, Tree


class GitMemory(msgspec.Struct):
    """What was last read of a repository, as reading it again takes longer than looking at every file."""

    index_stamp: str = ""
    # By tracked path. A folder's ends in a slash.
    modes: dict[str, int] = {}
    attribute_files: list[str] = []
    commit: str = ""
    committed: Tree = {}


class Checkout:
    """Paths are relative to the folder being checked, which may be above or below the repository's root."""

    def __init__(self, repository: pygit2.Repository, outer: str, inner: str, memory: GitMemory | None = None) -> None:
        self.repository = repository
        # Where the repository is in the folder, or the folder in the repository. Each is empty or ends in a slash.
        self.outer = outer
        self.inner = inner
        self.memory = memory or GitMemory()
        if (stamp := self._index_stamp()) != self.memory.index_stamp or not stamp:
            self.memory.index_stamp, self.memory.modes = stamp, self._read_index()
            self.memory.attribute_files = [path for path in self.memory.modes if path.endswith(".gitattributes")]
        self._modes = self.memory.modes
        self._trusts_modes = os.name != "nt" and self.setting("core.filemode", "true") == "true"
        self._has_links = self.setting("core.symlinks", "true") == "true"
        self._ignores_case = self.setting("core.ignorecase", "false") == "true"
        self._converts = self.setting("core.autocrlf", "false") != "false"

    @classmethod
    def around(cls, folder: Path, memory: GitMemory | None = None) -> "Checkout | None":
        """None outside a repository, and in a folder that the repository around it ignores."""
        if not (top := next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)):
            return None
        if not (repository := _open(top)):
            return None
        inner = "" if top == folder else folder.relative_to(top).as_posix() + "/"
        checkout = cls(repository, "", inner, memory)
        return None if inner and not checkout._modes and repository.path_is_ignored(inner) else checkout

    @classmethod
    def without_history(cls, folder: Path, scratch: Path) -> "Checkout":
        """Applies a folder's .gitignore files where it has no repository, by lending it an empty one."""
        if not scratch.exists():
            made = tempfile.mkdtemp(dir=make_private_folder(scratch.parent))
            pygit2.init_repository(made, bare=True).config["core.longpaths"] = True
            # Another process may have got there first.
            with suppress(OSError):
                os.rename(made, scratch)
        repository = pygit2.Repository(str(scratch))
        repository.workdir = str(folder)
        return cls(repository, "", "")

    @classmethod
    def at(cls, folder: Path, outer: str) -> "Checkout | None":
        return cls(repository, outer, "") if (repository := _open(folder)) else None

    def tracks(self, path: str) -> bool:
        """The path of a folder ends in a slash."""
        return path in self._modes

    def spelling(self, path: str) -> str:
        """The tracked file or folder whose name differs from `path` in letter case only, or else `path`."""
        if not self._ignores_case or self.tracks(path) or self.tracks(path + "/"):
            return path
        return self._by_lower_case.get(path.lower(), path)

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        folders = sorted(path[:-1] for path in self._modes if path.endswith("/"))
        return {path.lower(): path for path in (*folders, *self._modes)}

    def ignores(self, path: str) -> bool:
        return self.repository.path_is_ignored(self._own(path).encode(errors="replace").decode())

    def mode(self, path: str, on_disk: str) -> str:
        if self._trusts_modes and self._has_links:
            return on_disk
        indexed = self._modes.get(path)
        if indexed == FileMode.LINK and not self._has_links:
            return LINK
        return on_disk if self._trusts_modes else EXECUTABLE if indexed == FileMode.BLOB_EXECUTABLE else FILE

    @cached_property
    def line_end_rules(self) -> str:
        """Changes whenever the answers of `normalises` may."""
        root = Path(self.repository.workdir)
        names = {".gitattributes", *map(self._own, self.memory.attribute_files)}
        times = [(root / name).stat().st_mtime_ns for name in sorted(names) if (root / name).exists()]
        return hashlib.sha256(repr((self._converts, times)).encode()).hexdigest()[:6]

    def normalises(self, path: str, content: bytes) -> bool:
        """Whether a checkout on Linux would have LF where this file has CRLF."""
        text, eol = self.attribute(path, "text"), self.attribute(path, "eol")
        if text is False or eol == "crlf" or not (text or eol or self._converts):
            return False
        is_binary = b"\0" in content or content.count(b"\r") != content.count(b"\r\n")
        if is_binary and text is not True:
            return False
        with suppress(KeyError):
            committed = self.repository[self.repository.index[self._own(path)].id]
            return not (isinstance(committed, pygit2.Blob) and b"\r\n" in committed.data)
        return True

    def attribute(self, path: str, name: str) -> bool | str | None:
        return self.repository.get_attr(self._own(path), name)

    def _index_stamp(self) -> str:
        """The index ends in its checksum, unless index.skipHash is set."""
        with suppress(OSError), open(Path(self.repository.path, "index"), "rb") as file:
            size = file.seek(-20, os.SEEK_END)
            status = os.fstat(file.fileno())
            return f"{file.read().hex()} {size} {status.st_mtime_ns} {status.st_ino} {self.inner}"
        return ""

    def _read_index(self) -> dict[str, int]:
        inside = (entry for entry in self.repository.index if entry.path.startswith(self.inner))
        modes = {self.outer + entry.path[len(self.inner) :]: int(entry.mode) for entry in inside}
        for path, mode in list(modes.items()):
            folder = path if mode == FileMode.COMMIT else path.rpartition("/")[0]
            while folder and folder + "/" not in modes:
                modes[folder + "/"] = FileMode.TREE.value
                folder = folder.rpartition("/")[0]
        return modes

    def _own(self, path: str) -> str:
        return self.inner + path[len(self.outer) :]

    def setting(self, name: str, default: str) -> str:
        config = self.repository.config
        with suppress(pygit2.GitError):
            return str(config.get_bool(name)).lower() if name in config else default
        return str(config[name])


def _open(folder: Path) -> pygit2.Repository | None:
    # The check guards against running another user's configuration, and nothing here runs any.
    pygit2.option(pygit2.enums.Option.SET_OWNER_VALIDATION, False)
    try:
        repository = pygit2.Repository(str(folder), RepositoryOpenFlag.NO_SEARCH)
    except (pygit2.GitError, OSError) as error:
        if (folder / ".git").is_dir() and not (folder / ".git/HEAD").exists():
            return None
        # Going on without it would send ignored files.
        raise InvalidInput(
            f"The git repository at {folder} cannot be read ({error}). Mend it, or check a copy without .git."
        ) from None
    if repository.is_bare or Path(repository.workdir).resolve() != folder.resolve():
        repository.workdir = str(folder)
    return repository
