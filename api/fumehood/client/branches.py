"""Where a checkout came from, and a branch in it that holds a change. The working files and the index stay alone."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pygit2
from pygit2.enums import FileMode

from fumehood_runner.errors import Conflict, InvalidInput
from fumehood_runner.fix.model import ChangedFile, FileVersion
from fumehood_runner.snapshots.base import read_commit
from fumehood_runner.snapshots.checkout import Checkout
from fumehood_runner.snapshots.tree import blob_of, check_shape, mode_of
from fumehood_runner.text import inert

from .merging import check_paths, merge, refuse

_SUBMODULE = "160000"
_WEB = re.compile(r"(https?://)(?:[^/]*@)?([^?#]+).*")
_SSH = re.compile(r"ssh://(?:[^/]*@)?([^/:]+)(?::\d+)?/(.+)|(?:[^/:]*@)?([\w-]+\.[\w.-]+):/?(.+)")


@dataclass(frozen=True)
class Origin:
    commit: str
    # The remote's web address, with no credential. None if there is no remote on a host.
    url: str | None
    # The branch that is checked out, by its name on the remote.
    branch: str | None
    # Where the folder is in the repository: empty, or ending in a slash.
    folder: str


def origin_of(root: Path) -> Origin | None:
    """None without a repository or a commit."""
    if not (checkout := Checkout.around(root.resolve())) or checkout.repository.head_is_unborn:
        return None
    repository = checkout.repository
    local = None if repository.head_is_detached else repository.head.shorthand
    remote = checkout.setting(f"branch.{local}.remote", "origin")
    branch = local and checkout.setting(f"branch.{local}.merge", local).removeprefix("refs/heads/")
    url = web_address(checkout.setting(f"remote.{remote}.url", ""))
    return Origin(str(repository.head.peel(pygit2.Commit).id), url, branch, checkout.inner)


def web_address(remote: str) -> str | None:
    """A remote's address as the controller can use it. Forges serve over HTTPS what they serve over SSH."""
    if match := _WEB.fullmatch(remote):
        return match[1] + match[2]
    return "https://" + "/".join(filter(None, match.groups())) if (match := _SSH.fullmatch(remote)) else None


def make_branch(root: Path, name: str, change: Sequence[ChangedFile], message: str, parent: str = "HEAD") -> str:
    """Commit `change` on top of `parent`, as the new branch `name`, and return the commit's id. Safe to repeat."""
    check_paths(change)
    if not (checkout := Checkout.around(root.resolve())):
        raise InvalidInput(f"{root} is in no git repository, so it can have no branch. Apply the change instead.")
    repository = checkout.repository
    try:
        start = repository.revparse_single(parent).peel(pygit2.Commit)
    except (KeyError, ValueError, pygit2.GitError):
        raise InvalidInput(f"The repository at {root} has no commit {parent[:40]}. Fetch it first.") from None
    tree = _tree_with(checkout, start, change)
    try:
        if existing := repository.branches.local.get(name):
            if (tip := existing.peel(pygit2.Commit)).tree_id != tree or tip.parent_ids != [start.id]:
                raise Conflict(f"There is a branch {name} with other work on it. Choose another name.")
            return str(tip.id)
        author = _author(repository)
        commit = repository.create_commit(None, author, author, inert(message).strip() + "\n", tree, [start.id])
        repository.branches.local.create(name, repository[commit].peel(pygit2.Commit))
    except (ValueError, OSError, pygit2.GitError) as error:
        raise InvalidInput(f"The branch {name[:200]!r} cannot be made ({error}). Choose another name.") from None
    return str(commit)


def _tree_with(checkout: Checkout, start: pygit2.Commit, change: Sequence[ChangedFile]) -> pygit2.Oid:
    repository, committed = checkout.repository, read_commit(checkout, str(start.id))
    submodules = tuple(f"{path}/" for path, entry in committed.items() if mode_of(entry) == _SUBMODULE)
    if inside := [each.path for each in change if f"{each.path}/".startswith(submodules)]:
        refuse(inside, "is in a submodule")
    entries = {each.path: committed.get(each.path) for each in change}
    present = {
        path: FileVersion(mode_of(entry), repository[blob_of(entry)].read_raw()) if entry else None
        for path, entry in entries.items()
    }
    results = merge(change, present)
    check_shape(path for path in committed | results if results.get(path, True))
    index = pygit2.Index()
    index.read_tree(start.tree)
    for path in results.keys() & committed.keys():
        index.remove(checkout.inner + path)
    for path, version in results.items():
        if version:
            blob = repository.create_blob(version.content)
            index.add(pygit2.IndexEntry(checkout.inner + path, blob, FileMode(int(version.mode, 8))))
    return index.write_tree(repository)


def _author(repository: pygit2.Repository) -> pygit2.Signature:
    with suppress(KeyError, pygit2.GitError):
        return repository.default_signature
    return pygit2.Signature("Fumehood", "fix@fumehood.invalid")
