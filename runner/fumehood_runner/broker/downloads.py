"""The gate for installs: downloads from the addresses on a list, and nothing else."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

import httpx

from ..text import one_line
from .proxy import Refused, Reply, Request, text_reply

_REQUEST_HEADERS = ("accept", "accept-encoding", "range", "git-protocol")
_BODY_HEADERS = ("content-type", "content-encoding")
_REPLY_HEADERS = (*_BODY_HEADERS, "content-length", "content-range", "accept-ranges", "etag", "last-modified")
_MAX_REDIRECTS = 8
# Servers differ in how they read these, so any of them could lead out of an allowed folder.
_TRAVERSAL = re.compile(r"/\.\.?(?:[/;]|\Z)|\\|%(?:2e|2f|5c|25)", re.IGNORECASE)
_PUBLIC_NAME = re.compile(r"(?:[a-z0-9-]+\.)+(?!(?:localhost|local|internal)\Z)[a-z][a-z0-9-]*")


@dataclass(frozen=True)
class Route:
    """Requests below `prefix` are fetched from below `target`. Neither holds a password."""

    prefix: httpx.URL
    target: httpx.URL
    authorization: str | None = field(default=None, repr=False)
    # Lock files name the mirror of whoever wrote them. A path that matches this is fetched from
    # `target`, whatever its host.
    any_host: re.Pattern[str] | None = None
    git: bool = False

    @classmethod
    def to(cls, target: str, prefix: str | None = None, any_host: str | None = None, git: bool = False) -> "Route":
        """A password in `target` is sent as Basic, or as a Bearer token if it has no user name."""
        url, authorization = httpx.URL(target), None
        if url.username:
            authorization = basic(url.username, url.password)
        elif url.password:
            authorization = f"Bearer {url.password}"
        pattern = re.compile(any_host) if any_host else None
        return cls(public(prefix or target), public(target), authorization, pattern, git)

    def covers(self, address: str) -> bool:
        with suppress(httpx.InvalidURL):
            return _below(httpx.URL(address), self.prefix) is not None
        return False


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def public(address: str) -> httpx.URL:
    url = httpx.URL(address)
    path = url.raw_path.partition(b"?")[0].rstrip(b"/")
    return url.copy_with(userinfo=b"", raw_path=path + b"/", fragment=None)


class Downloads:
    # Only git's request for objects has a body.
    max_body = 1 << 20

    def __init__(self, client: httpx.Client, routes: Sequence[Route]) -> None:
        self._client = client
        self._routes = sorted(routes, key=lambda route: -len(route.prefix.raw_path))
        # Package managers print only the status of such a reply.
        self.unreached = ""

    @contextmanager
    def answer(self, request: Request) -> Iterator[Reply]:
        route, url = self._route(request.url)
        if not self._allows(request, route, url):
            raise Refused("uploads are not allowed")
        try:
            response = self._fetch(request, route, url)
        except httpx.HTTPError as error:
            self.unreached = f"{url.host} could not be reached: {one_line(str(error), 200)}"
            yield text_reply(502, self.unreached)
            return
        with closing(response):
            if response.next_request:
                location = str(response.next_request.url.copy_with(userinfo=b""))
                yield Reply(response.status_code, {"location": location, "content-length": "0"})
            elif response.status_code >= 300:
                # An error page may repeat the request, with the credential that was added to it.
                # On a 401 git would only say that it cannot ask for a user name.
                status = 403 if response.status_code == 401 and route.git else response.status_code
                yield text_reply(status, f"{url.host} answered {response.status_code}.")
            else:
                headers = {name: response.headers[name] for name in _REPLY_HEADERS if name in response.headers}
                yield Reply(response.status_code, headers, response.iter_raw())

    def _allows(self, request: Request, route: Route, url: httpx.URL) -> bool:
        fetches_git = route.git and request.method == "POST" and url.path.endswith("/git-upload-pack")
        return fetches_git or (request.method in ("GET", "HEAD") and not request.body)

    def _route(self, url: httpx.URL) -> tuple[Route, httpx.URL]:
        if _TRAVERSAL.search(url.path):
            raise Refused("the path leaves its folder")
        for route in self._routes:
            if (rest := _below(url, route.prefix)) is not None:
                return route, route.target.copy_with(raw_path=route.target.raw_path + rest)
        for route in self._routes:
            if route.any_host and (match := route.any_host.search(url.raw_path.decode().partition("?")[0])):
                return route, route.target.copy_with(raw_path=route.target.raw_path + match[0].encode())
        raise Refused("the address is not an allowed registry or in network.allow")

    def _fetch(self, request: Request, route: Route, url: httpx.URL) -> httpx.Response:
        names = _REQUEST_HEADERS + (_BODY_HEADERS if request.body else ())
        headers = {name: request.headers[name] for name in names if name in request.headers}
        headers["user-agent"] = "git/2 (fumehood)" if "git-protocol" in headers else "fumehood"
        for _ in range(_MAX_REDIRECTS):
            signed = route.authorization and _below(url, route.target) is not None
            extra = {"authorization": route.authorization or ""} if signed else {}
            outgoing = httpx.Request(request.method, url, headers=headers | extra, content=request.body)
            response = self._client.send(outgoing, stream=True)
            # The client follows what it is allowed to, so that relative links in the answer still work.
            if not response.next_request or self._is_open(url := response.next_request.url):
                return response
            response.close()
            if not self._may_follow(url, route) or request.body:
                raise Refused(f"it redirects to {url.scheme}://{url.netloc.decode()}, which is not allowed")
        raise Refused("it redirects too often")

    def _is_open(self, url: httpx.URL) -> bool:
        return any(route.prefix == route.target and _below(url, route.prefix) is not None for route in self._routes)

    def _may_follow(self, url: httpx.URL, route: Route) -> bool:
        """Registries hand large files to download networks, but never to a bare address or an odd port."""
        ordinary = url.scheme == "https" and url.port is None and _PUBLIC_NAME.fullmatch(url.host)
        return bool(ordinary) or _origin(url) == _origin(route.target)


def _origin(url: httpx.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc


def _below(url: httpx.URL, prefix: httpx.URL) -> bytes | None:
    path, mark, query = url.raw_path.partition(b"?")
    if _origin(url) != _origin(prefix) or not (path + b"/").startswith(prefix.raw_path):
        return None
    return path[len(prefix.raw_path) :] + mark + query
