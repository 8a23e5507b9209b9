"""The controller's snapshots. Each is stored whole, or as its changes from one that is."""

import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from posixpath import dirname, join, normpath

import msgspec

from ..database import Database
from ..errors import Conflict, InvalidInput, NotFound, TooLarge
from ..settings import Limits
from ..text import size_text
from ..uses import Uses
from .blobs import BlobStore
from .tree import LINK, Changes, Tree, apply, blob_of, check_path, check_shape, difference, mode_of, tree_id

_MAX_TEXT_BYTES = 32 << 20


class MissingContent(Conflict):
    def __init__(self, blobs: list[str]) -> None:
        super().__init__("The controller lacks some content. Send it to /v1/blobs, then try again.")
        self.blobs = blobs


@dataclass(frozen=True, eq=False)
class Snapshot:
    id: str
    tree: Tree
    size: int
    blobs: BlobStore

    def __contains__(self, path: str) -> bool:
        return path in self.tree

    @cached_property
    def by_name(self) -> Mapping[str, list[str]]:
        """Paths by file name, shallowest first."""
        paths: dict[str, list[str]] = {}
        for path in self.tree:
            paths.setdefault(path.rpartition("/")[2], []).append(path)
        for group in paths.values():
            group.sort(key=lambda path: (path.count("/"), path))
        return paths

    def resolve(self, path: str) -> str | None:
        """The regular file at `path`, following links that stay inside the snapshot."""
        for _ in range(8):
            if (entry := self.tree.get(path := normpath(path))) is None:
                return None
            if mode_of(entry) != LINK:
                return path
            path = join(dirname(path), self._content(path).decode(errors="replace"))
        return None

    def read(self, path: str) -> bytes | None:
        resolved = self.resolve(path)
        return None if resolved is None else self._content(resolved)

    def text(self, path: str) -> str:
        """The file's text, or nothing if there is no such file."""
        return (self.read(path) or b"").decode("utf-8-sig", errors="replace")

    def only(self, paths: Iterable[str]) -> Tree:
        """The named files, and the files that the links among them point to."""
        wanted = {name for path in paths for name in (path, self.resolve(path))}
        return {path: self.tree[path] for path in wanted if path and path in self.tree}

    def _content(self, path: str) -> bytes:
        blob = blob_of(self.tree[path])
        if self.blobs.sizes([blob])[blob] > _MAX_TEXT_BYTES:
            raise InvalidInput(f"{path} is over {size_text(_MAX_TEXT_BYTES)}, too large to read. Shorten it.")
        return self.blobs.read(blob)


class SnapshotStore:
    def __init__(self, database: Database, blobs: BlobStore, limits: Limits) -> None:
        self._database = database
        self._limits = limits
        self.blobs = blobs
        self._uses = Uses(database, "snapshot")
        self._loaded = lru_cache(maxsize=8)(self._load)

    def get(self, identity: str) -> Snapshot:
        # What is stored can be read on a full disk too.
        with suppress(sqlite3.OperationalError):
            self._uses.note([identity[:64]])
        return self._loaded(identity)

    def forget_loaded(self) -> None:
        self._loaded.cache_clear()

    def add(self, changes: Changes, parent_id: str | None = None) -> str:
        parent = self.get(parent_id) if parent_id else Snapshot("", {}, 0, self.blobs)
        tree = apply(parent.tree, changes)
        self.check_limits(len(tree), 0)
        if new_paths := [path for path, entry in changes.items() if entry and path not in parent]:
            for path in new_paths:
                check_path(path)
            check_shape(tree)
        added = [blob_of(entry) for entry in changes.values() if entry]
        dropped = [blob_of(parent.tree[path]) for path in changes if path in parent]
        self.blobs.uses.note(added)
        sizes = self.blobs.sizes(added + dropped)
        if missing := sorted(set(added) - sizes.keys()):
            raise MissingContent(missing)
        size = parent.size + sum(sizes[blob] for blob in added) - sum(sizes[blob] for blob in dropped)
        self.check_limits(len(tree), size)
        return self._save(tree, size, parent_id)

    def check_limits(self, files: int, size: int, culprit: str = "The project") -> None:
        if files > self._limits.snapshot_files:
            problem = f"{self._limits.snapshot_files:,} files (limits.snapshot_files)"
        elif size > self._limits.snapshot:
            problem = f"{size_text(self._limits.snapshot)} (limits.snapshot)"
        else:
            return
        raise TooLarge(
            f"{culprit} goes over the limit of {problem}. Ignore build output and data in .gitignore, "
            "or raise the limit in the controller's settings.yaml."
        )

    def _save(self, tree: Tree, size: int, parent_id: str | None) -> str:
        origin = self._database.value("SELECT coalesce(origin, id) FROM snapshots WHERE id = ?", parent_id)
        changes: Mapping[str, str | None] = difference(self.get(origin).tree, tree) if origin else tree
        if len(changes) * 4 > len(tree):
            origin, changes = None, tree
        identity = tree_id(tree)
        packed = zlib.compress(msgspec.json.encode(changes), 1)
        self._uses.note([identity])
        self._database.rows("INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?, ?)", identity, origin, size, packed)
        return identity

    def _load(self, identity: str) -> Snapshot:
        rows = self._database.rows("SELECT origin, size, changes FROM snapshots WHERE id = ?", identity)
        if not rows:
            raise NotFound(f"There is no snapshot {identity[:64]!r}. Upload it to /v1/snapshots first.")
        origin, size, packed = rows[0]
        changes = msgspec.json.decode(zlib.decompress(packed))
        return Snapshot(identity, apply(self.get(origin).tree, changes) if origin else changes, size, self.blobs)
