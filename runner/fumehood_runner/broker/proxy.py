"""Speaks HTTP with a sandbox. It opens no connection itself: a Gate decides what each request gets."""

import re
import socket
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol

import httpx

from ..results import Refusal
from ..text import one_line
from .authority import Authority

_MAX_REFUSALS = 50
# A build tool asks an unlisted repository for every one of its dependencies.
_MAX_ALIKE = 3
_MAX_URL_LENGTH = 4096
_IDLE_SECONDS = 600
_MALFORMED = "the request is malformed"
_HOST_AND_PORT = re.compile(r"([A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:]{2,39}\]):(\d{1,5})")


class Refused(Exception):
    """The message is the reason."""


@dataclass(frozen=True)
class Request:
    method: str
    url: httpx.URL
    # Names are in lower case.
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Iterable[bytes] = ()


def text_reply(status: int, text: str) -> Reply:
    body = f"Fumehood's broker: {text}\n".encode()
    return Reply(status, {"content-type": "text/plain", "content-length": str(len(body))}, [body])


class Gate(Protocol):
    max_body: int

    def answer(self, request: Request) -> AbstractContextManager[Reply]:
        """Raises Refused."""


@dataclass(frozen=True)
class Proxy:
    authority: Authority
    gate: Gate
    refusals: list[Refusal]

    def serve(self, connection: socket.socket) -> None:
        with suppress(OSError, ValueError, httpx.HTTPError), connection:
            tunnel = _Exchange(connection, self, None).tunnel
            if tunnel:
                context = self.authority.context_for(tunnel.raw_host.decode())
                with context.wrap_socket(connection, server_side=True) as secured:
                    _Exchange(secured, self, tunnel)

    def note(self, method: str, url: str, reason: str) -> None:
        # A password or token in an address would be the change's own, but it still has no place in a report.
        shown = re.sub(r"(?<=//)[^/]*@|\?.*", "", url)
        refusal = Refusal(one_line(method, 20), one_line(shown, 300), reason)
        alike = [each for each in self.refusals if (_host(each), each.reason) == (_host(refusal), reason)]
        if len(self.refusals) < _MAX_REFUSALS and len(alike) < _MAX_ALIKE and refusal not in alike:
            self.refusals.append(refusal)


def _host(refusal: Refusal) -> list[str]:
    return refusal.url.split("/")[:3]


def _parse(address: str) -> httpx.URL:
    """httpx decodes a host only when it is asked for, and refuses a bad one then."""
    if not (url := httpx.URL(address)).host:
        raise ValueError("it names no host")
    return url


class _Exchange(BaseHTTPRequestHandler):
    """Serves one connection's requests, until it closes or asks for a tunnel."""

    protocol_version = "HTTP/1.1"
    # For a request that names none. The usual 0.9 would get a reply with no status.
    default_request_version = "HTTP/1.0"
    timeout = _IDLE_SECONDS

    def __init__(self, connection: socket.socket, proxy: Proxy, origin: httpx.URL | None) -> None:
        self._proxy = proxy
        self._origin = origin
        self.tunnel: httpx.URL | None = None
        super().__init__(connection, ("sandbox", 0), None)  # type: ignore[arg-type]

    def do_CONNECT(self) -> None:
        self.close_connection = True
        try:
            if self._origin or not _HOST_AND_PORT.fullmatch(self.path):
                raise httpx.InvalidURL(self.path)
            self.tunnel = _parse(f"https://{self.path}")
        except (httpx.InvalidURL, ValueError):
            self._refuse(self.path, "it is not a host and port")
        else:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("do_"):
            return self._answer
        raise AttributeError(name)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Called for what is not HTTP."""
        self._refuse("", _MALFORMED)

    def _answer(self) -> None:
        address = self.path
        if address.startswith("/"):
            address = f"{self._origin or 'http://broker'}".rstrip("/") + address
        try:
            with self._proxy.gate.answer(self._request(address)) as reply:
                self._send(reply)
        except Refused as refusal:
            self._refuse(address, str(refusal))

    def _request(self, address: str) -> Request:
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            url, size = _parse(address), int(headers.get("content-length", 0))
        except (httpx.InvalidURL, ValueError):
            raise Refused(_MALFORMED) from None
        if len(address) > _MAX_URL_LENGTH:
            raise Refused("the address is too long")
        if "transfer-encoding" in headers or not 0 <= size <= self._proxy.gate.max_body:
            raise Refused("uploads are not allowed")
        if len(body := self.rfile.read(size)) < size:
            raise Refused("its body ends early")
        sendable = {name: value for name, value in headers.items() if value.isascii() and value.isprintable()}
        return Request(self.command, url, sendable, body)

    def _refuse(self, address: str, reason: str) -> None:
        self._proxy.note(self.command or "?", address, reason)
        self.close_connection = True
        self._send(text_reply(403, f"refused, because {reason}."))

    def _send(self, reply: Reply) -> None:
        has_body = self.command != "HEAD" and reply.status not in (204, 304)
        chunked = has_body and "content-length" not in reply.headers
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if chunked:
            self.send_header("transfer-encoding", "chunked")
        if self.close_connection:
            self.send_header("connection", "close")
        self.end_headers()
        for piece in reply.body if has_body else ():
            if piece:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece) if chunked else piece)
        if chunked:
            self.wfile.write(b"0\r\n\r\n")
