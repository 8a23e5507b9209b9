"""The files in a sandbox. Each call sends only what differs from what is there, so a primed sandbox is quick to use."""

import fnmatch
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..engines.base import INPUT, WORKSPACE, PodSpec
from ..errors import TooLarge
from ..snapshots.blobs import BlobStore
from ..snapshots.tree import EXECUTABLE, Tree, blob_of, difference, mode_of
from .attendant import Attendant, RequestFailed


@dataclass(frozen=True)
class Collected:
    files: dict[str, bytes]
    # Matches that were not regular files, or were over the caps.
    left_out: int
    examples: list[str]


@dataclass(frozen=True)
class Tag:
    """The nearest git tag, and how many commits ago it was made."""

    name: str
    distance: int


class Contents:
    def __init__(self, attendant: Attendant, spec: PodSpec, blobs: BlobStore) -> None:
        self._attendant = attendant
        self._spec = spec
        self._blobs = blobs
        self._loaded: Tree = {}
        self._first_commit: tuple[Tree, Tag | None] | None = None
        self._derived: dict[str, Tree] = {}
        self._given: dict[str, str | bytes] = {}
        self._overlays = [environment.path for environment in spec.environments]

    def load(self, tree: Tree) -> None:
        """Make the workspace hold `tree`."""
        if tree is not self._loaded:
            self._write(WORKSPACE, difference(self._loaded, tree))
            self._loaded = tree

    def start_history(self, tree: Tree, tag: Tag | None = None) -> None:
        """Give the workspace a fresh git repository with `tree` as its commit. Load a tree afterwards."""
        if self._first_commit != (tree, tag):
            self.load(tree)
            name, distance = (tag.name, tag.distance) if tag else (None, 0)
            self._request("start_history", paths=list(tree), tag=name, distance=distance)
            self._first_commit = tree, tag

    def commit_change(self) -> None:
        """Commit what is loaded on top of the first commit, if they differ."""
        assert self._first_commit
        if paths := list(difference(self._first_commit[0], self._loaded)):
            self._request("commit", paths=paths, message="The change")

    def derive(self, trees: Mapping[str, Tree]) -> None:
        """Make these, by root folder, the only files there that were derived from a snapshot. Its own files win."""
        for root in trees.keys() | self._derived.keys():
            taken = self._loaded if root == WORKSPACE else {}
            before, after = (
                {path: entry for path, entry in each.get(root, {}).items() if path not in taken}
                for each in (self._derived, trees)
            )
            self._write(root, difference(before, after), stamp_bytecode=True)
            self._derived[root] = after

    def put(self, files: Mapping[str, str | bytes]) -> None:
        """Write files below /input, which the job can read and run but not change."""
        if new := {path: content for path, content in files.items() if self._given.get(path) != content}:
            contents = [each.encode() if isinstance(each, str) else each for each in new.values()]
            listing = [(path, int(EXECUTABLE, 8), len(each)) for path, each in zip(new, contents, strict=True)]
            self._request("write", contents, root=INPUT, files=listing, removed=[])
            self._given |= new

    def put_tree(self, folder: str, tree: Tree) -> None:
        """Write stored files below /input/`folder`."""
        self._write(INPUT, {f"{folder}/{path}": entry for path, entry in tree.items()})

    def find(self, root: str, patterns: Sequence[str], *, max_files: int, skip: Sequence[str] = ()) -> list[str]:
        """The paths of regular files, as for `collect`."""
        return list(self._request("find", root=root, patterns=list(patterns), skip=list(skip), max_files=max_files))

    def collect(
        self,
        root: str,
        patterns: Sequence[str],
        *,
        max_files: int,
        max_bytes: int,
        skip: Sequence[str] = (),
        but: Iterable[str] = (),
    ) -> Collected:
        """Fetch regular files whose paths below `root` match, `but` for some. `skip` names folders to pass over."""
        contents: dict[int, list[bytes]] = {}
        reply = self._attendant.request(
            "collect",
            (),
            lambda index, piece: contents.setdefault(index, []).append(piece),
            root=root,
            patterns=list(patterns),
            skip=list(skip),
            but=[path for pattern in patterns for path in fnmatch.filter(but, pattern)],
            max_files=max_files,
            max_bytes=max_bytes,
        )
        files = {name: b"".join(contents.pop(index, ())) for index, (name, _) in enumerate(reply["files"])}
        return Collected(files, reply["left_out"], reply["examples"])

    def keep(self) -> int:
        """Store the environment being installed, with what was added to the workspace. Returns its size."""
        assert self._spec.installing
        return int(self._request("keep", environment=self._spec.installing.path, given=list(self._loaded)))

    def archive(self, folder: str, path: str, max_bytes: int, write: Callable[[bytes], object]) -> str:
        """An `Archive`, as engines/base.py describes it."""

        def receive(_: int, piece: bytes) -> None:
            write(piece)

        return str(self._attendant.request("archive", (), receive, folder=folder, path=path, max_bytes=max_bytes))

    def size(self) -> int:
        """The memory that the workspace takes."""
        return int(self._request("used", folder=WORKSPACE))

    def _write(self, root: str, changes: Mapping[str, str | None], *, stamp_bytecode: bool = False) -> None:
        if not changes:
            return
        tree = {path: entry for path, entry in changes.items() if entry}
        blobs = [blob_of(entry) for entry in tree.values()]
        sizes = self._blobs.sizes(blobs)
        files = [(path, int(mode_of(entry), 8), sizes[blob_of(entry)]) for path, entry in tree.items()]
        removed, contents = list(changes.keys() - tree.keys()), self._blobs.stream(blobs)
        self._request("write", contents, root=root, files=files, removed=removed, stamp_bytecode=stamp_bytecode)

    def _request(self, name: str, data: Iterable[bytes] = (), /, **arguments: object) -> Any:
        try:
            if overlays := self._overlays:
                # Before all else, so that the snapshot's files win.
                self._overlays = []
                self._attendant.request("copy_overlays", environments=overlays)
            return self._attendant.request(name, data, **arguments)
        except RequestFailed as error:
            if "No space left" not in str(error):
                raise
            raise TooLarge(
                "The project and its dependencies do not fit in the sandbox. Raise limits.disk in the "
                "controller's settings.yaml, and check that the engine's own disk has room."
            ) from error
