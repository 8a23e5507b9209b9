"""What GitHub and GitLab share: requests that keep the token on its host, and the shape of a forge."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import httpx
import msgspec

from ...broker.downloads import Route
from ...errors import InvalidInput
from ...text import inert, one_line, shorten, size_text
from ..connections import Host
from ..hosts import Comment, Issue, PullRequest

Shape = TypeVar("Shape")
PAGE = 100
LATER_COMMENTS = "Later comments were not read."
_MAX_REPLY_BYTES = 16 << 20
_MAX_REDIRECTS = 4
_MAX_BODY = 60_000
_MAX_COMMENT = 8_000
_MAX_COMMENTS = 60_000
_TIMEOUT = httpx.Timeout(60, connect=20)


class HostRefused(InvalidInput):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Draft:
    branch: str
    # The branch that it is meant for.
    base: str
    title: str
    body: str


@dataclass(frozen=True)
class Forge(ABC):
    """`project` is a repository's path on the host, such as owner/name."""

    client: httpx.Client
    host: Host
    headers: ClassVar[dict[str, str]] = {}

    @abstractmethod
    def split(self, url: httpx.URL) -> tuple[str, int | None] | None:
        """The project that an address names, and the issue's number if it names one."""

    @abstractmethod
    def issue(self, project: str, number: int) -> tuple[str, str, list[Comment], str]:
        """The title, the body, the first comments, and what was not read."""

    @abstractmethod
    def find_request(self, project: str, draft: Draft) -> PullRequest | None: ...

    @abstractmethod
    def create_request(self, project: str, draft: Draft) -> PullRequest: ...

    @abstractmethod
    def user(self) -> str:
        """Whose the token is."""

    def call(self, shape: type[Shape], path: str, right: str, body: object = None, **query: str | int) -> Shape:
        """A GET, or a POST of `body`. `right` is what the token must be allowed to do."""
        assert self.host.api
        headers = self.headers | ({"authorization": f"Bearer {self.host.token}"} if self.host.token else {})
        url = httpx.URL(f"{self.host.api}{path}", params=query or None)
        content = request(self.client, self.host, self.host.api, url, headers, right, body)
        try:
            return msgspec.json.decode(content, type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise InvalidInput(
                f"{self.host.api} does not answer as {type(self).__name__}'s API does. Check the connection's kind "
                "and its API address."
            ) from None


def request(
    client: httpx.Client,
    host: Host,
    root: httpx.URL,
    url: httpx.URL,
    headers: Mapping[str, str],
    right: str,
    body: object = None,
) -> bytes:
    """Follows redirects only while they stay below `root`."""
    method, sent = "GET" if body is None else "POST", {"user-agent": "fumehood", **headers}
    for _ in range(_MAX_REDIRECTS):
        outgoing = httpx.Request(method, url, headers=sent, json=body, extensions={"timeout": _TIMEOUT.as_dict()})
        try:
            with closing(client.send(outgoing, stream=True)) as response:
                content = _bounded(response)
        except httpx.HTTPError as error:
            raise InvalidInput(
                f"{url.host} could not be reached ({one_line(host.scrub(str(error)), 200)}). Check the address, and "
                "network.proxy and network.extra_cas in settings.yaml."
            ) from None
        if response.is_success:
            return content
        if not response.next_request:
            raise _refusal(host, response, content, right)
        if not Route(root, root).covers(str(url := response.next_request.url)):
            break
    raise InvalidInput(
        f"{root} redirects to {one_line(host.scrub(url.host), 200)}, or in a circle, and a token goes only to the "
        "address that it was given for. Use the host's present address."
    )


def bounded_issue(url: str, repository: str, number: int, read: tuple[str, str, list[Comment], str]) -> Issue:
    title, body, comments, left_out = read
    kept, room = list[Comment](), _MAX_COMMENTS
    for comment in comments:
        text = shorten(inert(comment.body), _MAX_COMMENT)
        if (room := room - len(text)) < 0:
            left_out = LATER_COMMENTS
            break
        kept.append(Comment(one_line(comment.author, 100), text))
    return Issue(url, repository, number, one_line(title), shorten(inert(body), _MAX_BODY), kept, left_out)


def _bounded(response: httpx.Response) -> bytes:
    content = bytearray()
    for piece in response.iter_bytes():
        content += piece
        if len(content) > _MAX_REPLY_BYTES:
            raise InvalidInput(f"{response.url.host} sent over {size_text(_MAX_REPLY_BYTES)}. Check the address.")
    return bytes(content)


def _refusal(host: Host, response: httpx.Response, content: bytes, right: str) -> HostRefused:
    status, said = response.status_code, one_line(host.scrub(_said(content)), 300)
    if status == 429 or (status == 403 and "rate limit" in said.lower()):
        advice = "Its rate limit is used up: try again later." + ("" if host.token else f" {host.advice(right)}")
    elif status in (401, 403):
        advice = host.advice(right)
    elif status == 404:
        advice = f"Check the address. A private repository looks the same to a stranger. {host.advice(right)}"
    else:
        advice = "Try again later." if status >= 500 else "Mend what it names, and try again."
    return HostRefused(f"{response.url.host} answered {status}{said and f' ({said})'}. {advice}", status)


def _said(content: bytes) -> str:
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        reply = msgspec.json.decode(content, type=dict[str, Any])
        return "; ".join(_words(reply[key]) for key in ("message", "errors", "error_description") if reply.get(key))
    return ""


def _words(value: object) -> str:
    if isinstance(value, dict):
        return _words(value.get("message") or [f"{key} {_words(each)}" for key, each in value.items()])
    return ", ".join(map(_words, value)) if isinstance(value, list) else str(value)
