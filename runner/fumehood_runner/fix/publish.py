"""Pushes a change to a new branch. git runs in a sandbox, and the broker lets through that one push."""

import re
from dataclasses import dataclass

import httpx
import pygit2

from ..broker.downloads import Downloads, Route
from ..broker.proxy import Request
from ..engines.base import INPUT, OUT
from ..errors import Conflict, InvalidInput
from ..git_source import MAX_BYTES, GitFailed, run_git
from ..progress import Progress
from ..services import Services
from ..snapshots.store import Snapshot
from ..text import inert, one_line
from .connections import Connections
from .patches import make_patch
from .source import checked_source

# Nothing is checked out, so no attribute, filter or hook of the repository has a say.
_PUSH = f"""
end() {{ echo "$1" >{OUT}/ending; echo "$2" >{OUT}/detail; exit; }}
existing=$(git ls-remote --heads -- "$URL" "$BRANCH")
parent=$(fetch "$COMMIT" 2>/tmp/said) || end unknown "$(cat /tmp/said)"
git read-tree "$parent"
git apply --cached --whitespace=nowarn --directory="$FOLDER" {INPUT}/patch 2>/tmp/said || end unfit "$(cat /tmp/said)"
tree=$(git write-tree)
if [ -n "$existing" ]; then
    commit=$(fetch "$BRANCH" 2)
    [ "$(git log -1 --format='%T %P' "$commit")" = "$tree $parent" ] || end taken
else
    commit=$(git commit-tree -p "$parent" -F {INPUT}/message "$tree")
    git -c http.postBuffer={MAX_BYTES} push --quiet -- "$URL" "$commit:$BRANCH"
fi
end pushed "$commit"
"""
# Where the history is cut, then a command whose old id is that of no commit. Each line begins with its size.
_CREATION = rb"(?:0034shallow [0-9a-f]{40}|0035shallow [0-9a-f]{40}\n)*([0-9a-f]{4})0{40} [0-9a-f]{40} %b\0"


@dataclass(frozen=True)
class Push:
    url: str
    # The parent, which the remote must have.
    commit: str
    branch: str
    message: str
    # Where the snapshots' root is in the repository.
    folder: str = ""
    author: str = "Fumehood"
    email: str = "fix@fumehood.invalid"


def push_change(
    push: Push, base: Snapshot, head: Snapshot, connections: Connections, services: Services, progress: Progress
) -> str:
    """Push what differs between the snapshots as one commit, and return its id. Safe to repeat."""
    checked_source(push.url, push.commit)
    check_branch(push.branch)
    host, ref = connections.for_git(push.url), f"refs/heads/{push.branch}"
    if not (patch := make_patch(base, head)):
        raise InvalidInput("The change is empty, so there is nothing to push.")
    given = {"URL": push.url, "COMMIT": push.commit, "BRANCH": ref, "FOLDER": push.folder}
    for role in ("AUTHOR", "COMMITTER"):
        given |= {f"GIT_{role}_NAME": one_line(push.author, 200), f"GIT_{role}_EMAIL": one_line(push.email, 200)}
    inputs = {"patch": patch, "message": (inert(push.message).strip() + "\n").encode()}
    try:
        files = run_git(_PUSH, given, inputs, NewBranch(services.broker.client, host.route, ref), services, progress)
    except GitFailed as said:
        advice = host.advice("push to the repository")
        raise InvalidInput(f"git could not push to {push.url}: {host.scrub(str(said))} {advice}") from None
    detail = one_line(host.scrub(files["detail"].decode(errors="replace").strip()), 600)
    match files["ending"].strip():
        case b"taken":
            raise Conflict(f"{push.url} has a branch {push.branch} with other work on it. Choose another name.")
        case b"unknown":
            raise InvalidInput(f"{push.url} did not give the commit {push.commit[:8]}: {detail} Push that one first.")
        case b"unfit":
            raise InvalidInput(
                f"The change does not fit the commit {push.commit[:8]}: {detail} It builds on uncommitted work, a "
                "submodule or a file that git converts. Apply it to your checkout, and push from there."
            )
    return detail


def check_branch(name: str) -> None:
    if not (re.fullmatch(r"\w[\w./+@-]{0,199}", name) and pygit2.reference_is_valid_name(f"refs/heads/{name}")):
        raise InvalidInput(f"{name[:200]!r} cannot be a branch's name. Use letters, digits, '/', '-' and '_'.")


class NewBranch(Downloads):
    """Also lets git create one branch. It cannot move or remove any."""

    max_body = MAX_BYTES

    def __init__(self, client: httpx.Client, route: Route, ref: str) -> None:
        super().__init__(client, [route])
        self._creation = re.compile(_CREATION % re.escape(ref.encode()))

    def _allows(self, request: Request, route: Route, url: httpx.URL) -> bool:
        if request.method == "POST" and url.path.endswith("/git-receive-pack"):
            match = self._creation.match(request.body)
            # 0000 ends the list of commands.
            return bool(match and request.body.startswith(b"0000", match.start(1) + int(match[1], 16)))
        return super()._allows(request, route, url)
