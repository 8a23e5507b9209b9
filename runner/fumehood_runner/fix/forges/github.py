"""GitHub's REST API, which GitHub Enterprise shares."""

import re
from typing import ClassVar

import httpx
from msgspec import Struct

from ...text import one_line, shorten
from ..hosts import Comment, PullRequest
from .base import LATER_COMMENTS, PAGE, Draft, Forge

_PATH = re.compile(r"/([\w-][\w.-]*/[\w.-]+?)(?:\.git)?(?:/issues/(\d{1,10}))?/?", re.ASCII | re.IGNORECASE)
_READ = "read the repository's issues"
_WRITE = "write the repository's pull requests"
# GitHub takes 65,536 characters.
_MAX_BODY = 65_000


class _User(Struct):
    login: str


class _Issue(Struct):
    title: str
    body: str | None = None
    comments: int = 0


class _Comment(Struct):
    body: str | None = None
    user: _User | None = None


class _Pull(Struct):
    html_url: str
    number: int


class GitHub(Forge):
    headers: ClassVar = {"accept": "application/vnd.github+json"}

    def split(self, url: httpx.URL) -> tuple[str, int | None] | None:
        match = _PATH.fullmatch(url.path)
        return (match[1], int(match[2]) if match[2] else None) if match else None

    def issue(self, project: str, number: int) -> tuple[str, str, list[Comment], str]:
        issue = self.call(_Issue, path := f"repos/{project}/issues/{number}", _READ)
        listed = self.call(list[_Comment], f"{path}/comments", _READ, per_page=PAGE) if issue.comments else []
        comments = [Comment(each.user.login if each.user else "ghost", each.body or "") for each in listed]
        left_out = LATER_COMMENTS if issue.comments > len(listed) else ""
        return issue.title, issue.body or "", comments, left_out

    def find_request(self, project: str, draft: Draft) -> PullRequest | None:
        head = f"{project.partition('/')[0]}:{draft.branch}"
        found = self.call(list[_Pull], f"repos/{project}/pulls", _WRITE, head=head, base=draft.base, state="open")
        return PullRequest(found[0].html_url, found[0].number) if found else None

    def create_request(self, project: str, draft: Draft) -> PullRequest:
        fields = {"title": one_line(draft.title, 240), "body": shorten(draft.body, _MAX_BODY), "draft": True}
        made = self.call(_Pull, f"repos/{project}/pulls", _WRITE, fields | {"head": draft.branch, "base": draft.base})
        return PullRequest(made.html_url, made.number)

    def user(self) -> str:
        return self.call(_User, "user", "read its own account").login
