"""Finds the commit that a change is compared with, and reads it as a tree."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pygit2
from pygit2.enums import DescribeStrategy, FileMode

from ..errors import InvalidInput
from .checkout import Checkout
from .folder import Folder
from .tree import EXECUTABLE, FILE, LINK, Tree, blob_of, mode_of

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_MODES = {FileMode.BLOB_EXECUTABLE: EXECUTABLE, FileMode.LINK: LINK}
_USABLE_TAG = re.compile(r"(\w[\w+/@-]*(?:\.[\w+/@-]+)*)-(\d+)-g[0-9a-f]+", re.ASCII)


@dataclass(frozen=True)
class BaseCommit:
    id: str
    name: str


def find_base(checkout: Checkout, wanted: str | None) -> BaseCommit | None:
    """Agents commit, so the base is where the current branch left the one that it is meant for."""
    if checkout.repository.head_is_unborn:
        if wanted:
            raise InvalidInput(f"--base {wanted} needs a git repository with a commit. Leave it out, or commit first.")
        return None
    repository = checkout.repository
    head = repository.head.peel(pygit2.Commit).id
    for name in [wanted] if wanted else [*_upstream(repository), *_DEFAULT_BRANCHES, "HEAD"]:
        with suppress(KeyError, ValueError, pygit2.GitError):
            if common := repository.merge_base(head, repository.revparse_single(name).peel(pygit2.Commit).id):
                return BaseCommit(str(common), f"{name} ({str(common)[:8]})")
    raise InvalidInput(
        f"--base {wanted} is not a branch, tag or commit that shares history with HEAD. Check the name, or fetch it."
    )


def nearest_tag(checkout: Checkout, commit: str) -> tuple[str, int] | None:
    for pattern in ("v[0-9]*", "[0-9]*", "*[0-9]*"):
        with suppress(KeyError, pygit2.GitError):
            text = checkout.repository.describe(
                commit, describe_strategy=DescribeStrategy.TAGS, pattern=pattern, always_use_long_format=True
            )
            if (match := _USABLE_TAG.fullmatch(text)) and not match[1].endswith(".lock"):
                return match[1][:200], min(int(match[2]), 10_000)
    return None


def read_commit(checkout: Checkout, commit: str) -> Tree:
    """The commit's files in the folder being checked. A submodule is an entry with git's mode for one."""
    memory, name = checkout.memory, f"{commit} {checkout.inner}"
    if memory.commit == name:
        return memory.committed
    tree: Tree = {}
    with suppress(KeyError):
        top = checkout.repository[commit].peel(pygit2.Tree)
        start = top[checkout.inner.rstrip("/")] if checkout.inner else top
        pending = [(checkout.outer, start)] if isinstance(start, pygit2.Tree) else []
        for folder, node in pending:
            for entry in node:
                if isinstance(entry, pygit2.Tree):
                    pending.append((f"{folder}{entry.name}/", entry))
                else:
                    mode = "160000" if entry.filemode == FileMode.COMMIT else _MODES.get(entry.filemode, FILE)
                    tree[f"{folder}{entry.name}"] = f"{mode} {entry.id}"
        memory.commit, memory.committed = name, tree
    return tree


def as_checked_out(folder: Folder, committed: Tree) -> Tree:
    """The base as it would be on disk: with its submodules, and with files that git rewrites as it checks out."""
    inner = {checkout.outer: checkout for checkout in folder.checkouts}
    tree: Tree = {}
    pending = [(folder.checkout, committed)]
    for checkout, entries in pending:
        tree |= entries
        for path, entry in [(path, entry) for path, entry in entries.items() if folder.tree.get(path) != entry]:
            if mode_of(entry) == "160000":
                del tree[path]
                if submodule := inner.get(path + "/"):
                    pending.append((submodule, read_commit(submodule, blob_of(entry))))
            elif (now := folder.tree.get(path)) and _is_unchanged(folder, checkout, path, entry):
                tree[path] = now
    return tree


def committed_content(folder: Folder, blob: str) -> bytes:
    for checkout in folder.checkouts:
        with suppress(KeyError):
            return checkout.repository[blob].read_raw()
    raise InvalidInput(
        "The repository lacks some of the base's files, as a partial clone does. Run `git diff` against the base "
        "to fetch them, or pass --base HEAD."
    )


def _is_unchanged(folder: Folder, checkout: Checkout, path: str, entry: str) -> bool:
    """Whether the file differs from `entry` only as git rewrote it."""
    if checkout.attribute(path, "filter") == "lfs":
        return folder.sha256(path).encode() in committed_content(folder, blob_of(entry))[:1024]
    if checkout.attribute(path, "eol") == "crlf":
        return b"".join(folder.content(path)).replace(b"\r\n", b"\n") == committed_content(folder, blob_of(entry))
    return False


def _upstream(repository: pygit2.Repository) -> Iterator[str]:
    with suppress(KeyError, ValueError, pygit2.GitError):
        if not repository.head_is_detached and (
            upstream := repository.branches.local[repository.head.shorthand].upstream
        ):
            yield upstream.shorthand
