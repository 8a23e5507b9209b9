"""Sends a folder's change to the controller. Only what the controller lacks travels."""

import hashlib
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fumehood_runner.errors import Conflict, NotFound
from fumehood_runner.home import write_private
from fumehood_runner.snapshots.base import (
    as_checked_out,
    committed_content,
    find_base,
    nearest_tag,
    read_commit,
)
from fumehood_runner.snapshots.checkout import GitMemory
from fumehood_runner.snapshots.folder import Folder, Seen
from fumehood_runner.snapshots.tree import EXECUTABLE, FILE, LINK, Tree, blob_of, difference, tree_id

from .connection import Connection
from .memory import FileRecords

# No git ref has a colon in it.
SNAPSHOT_PREFIX = "snapshot:"
_BATCH_BYTES = 1 << 20
_REMEMBERED_SNAPSHOTS = 8
Remembered = TypeVar("Remembered", bound=msgspec.Struct)


class _State(msgspec.Struct):
    """What the last upload of this folder to this controller left behind. Losing it costs only time."""

    seen: dict[str, Seen] = {}
    last_tree: Tree = {}
    uploaded: list[str] = []
    last_id: str | None = None


class Upload:
    def __init__(self, connection: Connection, home: Path, root: Path, include: Sequence[str], *, afresh: bool) -> None:
        self._connection = connection
        name = hashlib.sha256(repr((connection.server, str(root.resolve()))).encode()).hexdigest()[:32]
        self._path = home / "client" / name
        self._state, self._changed = _State() if afresh else _recall(self._path, _State), False
        git = GitMemory() if afresh else _recall(self._path.with_suffix(".index"), GitMemory)
        self._git_was = git.index_stamp, git.commit
        reports = FileRecords(home / "reports")
        self.folder = Folder(
            root,
            home / "client",
            include,
            lambda path, blob: blob in reports.blobs(path),
            seen=self._state.seen,
            git=git,
        )

    def send(self, wanted_base: str | None) -> dict[str, Any]:
        """Returns the fields of a job request that describe the change."""
        folder = self.folder
        fields: dict[str, Any] = {"project": folder.root.name[:200], "ignored": folder.ignored}
        earlier = wanted_base if wanted_base and wanted_base.startswith(SNAPSHOT_PREFIX) else None
        if base := find_base(folder.checkout, None if earlier else wanted_base):
            tree = as_checked_out(folder, read_commit(folder.checkout, base.id))
            # A report that was committed once is still no part of the change when it is saved again.
            for path, entry in difference(tree, folder.tree).items():
                if entry and path in tree and folder.is_own_report(str(folder.root / path), blob_of(entry)):
                    folder.tree[path] = tree[path]
            # A folder that the base does not have is compared with nothing.
            if tree and tree != folder.tree and not earlier:
                fields |= {"base": self._send_tree(tree), "base_name": base.name[:500]}
            if tag := nearest_tag(folder.checkout, base.id):
                fields["version"] = {"tag": tag[0], "distance": tag[1]}
        if earlier:
            fields |= {"base": earlier.removeprefix(SNAPSHOT_PREFIX), "base_name": earlier[: len(SNAPSHOT_PREFIX) + 12]}
        fields["head"] = self._send_tree(folder.tree)
        if self._changed or folder.seen_changed:
            for path in folder.seen.keys() - folder.tree.keys():
                del folder.seen[path]
            _remember(self._path, self._state)
        if (folder.git.index_stamp, folder.git.commit) != self._git_was:
            _remember(self._path.with_suffix(".index"), folder.git)
        return fields

    def _send_tree(self, tree: Tree) -> str:
        state, identity = self._state, tree_id(tree)
        if identity not in state.uploaded:
            try:
                self._create(tree, state.last_id, state.last_tree)
            except NotFound:
                self._create(tree, None, {})
            state.last_id, state.last_tree, self._changed = identity, tree, True
        state.uploaded = [*(each for each in state.uploaded if each != identity), identity][-_REMEMBERED_SNAPSHOTS:]
        return identity

    def _create(self, tree: Tree, parent: str | None, parent_tree: Tree) -> None:
        manifest = {"parent": parent, "changes": difference(parent_tree, tree), "size": self.folder.size}
        reply = self._connection.call(dict[str, Any], "POST", "/snapshots", manifest, accept=(409,))
        if missing := reply.get("missing"):
            binary = {"content-type": "application/octet-stream"}
            self._connection.request("POST", "/blobs", lambda: _batched(self._records(missing)), headers=binary)
            try:
                self._connection.json("POST", "/snapshots", manifest)
            except Conflict:
                raise _changed_meanwhile() from None

    def _records(self, blobs: list[str]) -> Iterator[bytes]:
        entries = {f"{mode} {blob}" for blob in blobs for mode in (FILE, EXECUTABLE, LINK)}
        paths = {blob_of(entry): path for path, entry in self.folder.tree.items() if entry in entries}
        for blob in blobs:
            if blob not in paths:
                content = committed_content(self.folder, blob)
                yield struct.pack(">Q", len(content)) + content
                continue
            yield struct.pack(">Q", left := self.folder.size_of(paths[blob]))
            with suppress(OSError):
                for piece in self.folder.content(paths[blob]):
                    if (left := left - len(piece)) < 0:
                        break
                    yield piece
            if left:
                raise _changed_meanwhile()


def _remember(path: Path, state: msgspec.Struct) -> None:
    # On a full disk, the controller's refusal says more than this error would.
    with suppress(OSError):
        write_private(path, msgspec.msgpack.encode(state))


def _recall(path: Path, shape: type[Remembered]) -> Remembered:
    with suppress(OSError, ValueError):
        return msgspec.msgpack.decode(path.read_bytes(), type=shape)
    return shape()


def _changed_meanwhile() -> Conflict:
    return Conflict("A file changed while it was being sent. Wait until nothing writes to the project, then try again.")


def _batched(pieces: Iterator[bytes]) -> Iterator[bytes]:
    batch = bytearray()
    for piece in pieces:
        batch += piece
        if len(batch) >= _BATCH_BYTES:
            yield bytes(batch)
            batch.clear()
    if batch:
        yield bytes(batch)
