"""What callers see of git hosts. The CLI loads this, so it stays light."""

from dataclasses import dataclass
from typing import Literal, get_args

HostKind = Literal["github", "gitlab", "codearts", "git"]
HOST_KINDS: tuple[HostKind, ...] = get_args(HostKind)


@dataclass(frozen=True)
class ConnectionInfo:
    """A connection without its token."""

    name: str
    kind: HostKind
    url: str
    api_url: str | None
    username: str | None


@dataclass(frozen=True)
class ConnectionTest:
    ok: bool
    detail: str


@dataclass(frozen=True)
class Comment:
    author: str
    body: str


@dataclass(frozen=True)
class Issue:
    url: str
    # The address to clone.
    repository: str
    number: int
    title: str
    body: str
    comments: list[Comment]
    # Says what was not read, if anything.
    left_out: str = ""

    @property
    def markdown(self) -> str:
        comments = [f"## Comment by {each.author}\n\n{each.body}" for each in self.comments]
        return "\n\n".join(filter(None, [f"# {self.title}", self.body, *comments, self.left_out])) + "\n"


@dataclass(frozen=True)
class PullRequest:
    url: str
    number: int
