"""GitLab's REST API, version 4."""

import re
from urllib.parse import quote

import httpx
from msgspec import Struct

from ...text import inert, one_line, shorten
from ..hosts import Comment, PullRequest
from .base import LATER_COMMENTS, PAGE, Draft, Forge, HostRefused

_ISSUE = re.compile(r"(.+?)(?:/-)?/(?:issues|work_items)/(\d{1,10})", re.ASCII)
_PROJECT = re.compile(r"\w[\w.+-]*(?:/[\w.][\w.+-]*)+", re.ASCII)
# GitLab runs a line such as /merge or /assign with the token's rights.
_QUICK_ACTION = re.compile(r"^([ \t]*)(?=/\w+(?:\s|$))", re.MULTILINE)
_READ = "read the project (scope read_api)"
_WRITE = "open merge requests (scope api, role Developer)"
_MAX_BODY = 250_000


class _User(Struct):
    username: str


class _Issue(Struct):
    title: str
    description: str | None = None


class _Note(Struct):
    body: str
    author: _User
    system: bool = False
    internal: bool | None = None
    # The older name for internal.
    confidential: bool | None = None


class _Request(Struct):
    web_url: str
    iid: int
    source_project_id: int | None
    target_project_id: int


class GitLab(Forge):
    def split(self, url: httpx.URL) -> tuple[str, int | None] | None:
        assert self.host.api
        # GitLab can be installed below a folder, which its API's address then shares.
        path = url.path.removeprefix(self.host.api.path.removesuffix("api/v4/")).strip("/")
        project, number = (match[1], int(match[2])) if (match := _ISSUE.fullmatch(path)) else (path, None)
        return (project.removesuffix(".git"), number) if _PROJECT.fullmatch(project) else None

    def issue(self, project: str, number: int) -> tuple[str, str, list[Comment], str]:
        issue = self.call(_Issue, path := f"{_path(project)}/issues/{number}", _READ)
        try:
            notes = self.call(list[_Note], f"{path}/notes", _READ, sort="asc", order_by="created_at", per_page=PAGE)
            left_out = LATER_COMMENTS if len(notes) == PAGE else ""
        except HostRefused as refusal:
            if self.host.token or refusal.status != 401:
                raise
            notes, left_out = [], "The comments were not read: GitLab gives them only to a token."
        # An internal note could find its way into a description that anyone can read.
        public = (each for each in notes if not (each.system or each.internal or each.confidential))
        comments = [Comment(each.author.username, each.body) for each in public]
        return issue.title, issue.description or "", comments, left_out

    def find_request(self, project: str, draft: Draft) -> PullRequest | None:
        path, branches = f"{_path(project)}/merge_requests", _branches(draft)
        found = self.call(list[_Request], path, _WRITE, None, state="opened", **branches)
        # A fork's branch may have the same name.
        ours = (each for each in found if each.source_project_id == each.target_project_id)
        return next((PullRequest(each.web_url, each.iid) for each in ours), None)

    def create_request(self, project: str, draft: Draft) -> PullRequest:
        description = _QUICK_ACTION.sub(r"\1\\", shorten(inert(draft.body), _MAX_BODY))
        fields = {"title": f"Draft: {one_line(draft.title, 240)}", "description": description}
        made = self.call(_Request, f"{_path(project)}/merge_requests", _WRITE, fields | _branches(draft))
        return PullRequest(made.web_url, made.iid)

    def user(self) -> str:
        return self.call(_User, "user", "use the API (scope read_api)").username


def _path(project: str) -> str:
    return f"projects/{quote(project, safe='')}"


def _branches(draft: Draft) -> dict[str, str]:
    return {"source_branch": draft.branch, "target_branch": draft.base}
