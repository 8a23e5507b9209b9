"""HTTP to a controller: the token, errors as exceptions, and another try when the connection drops."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec
import urllib3

from fumehood_runner import __version__, errors
from fumehood_runner.names import AGENT_HEADER, AGENT_TOKEN_FILE, VERSION_HEADER
from fumehood_runner.text import inert, one_line

from .local import LocalPools, ensure_controller

Reply = TypeVar("Reply")
LONG_POLL_SECONDS = 60
_PATIENCE_SECONDS = 30
_TIMEOUT = urllib3.Timeout(connect=10, read=300)
_ERRORS = (
    *(errors.InvalidInput, errors.Unauthorized, errors.Forbidden, errors.NotFound, errors.Conflict),
    *(errors.TooLarge, errors.Busy, errors.NoRoom, errors.EngineError, errors.ModelFailed),
)
_BY_STATUS = {kind.http_status: kind for kind in _ERRORS}


class Connection:
    def __init__(
        self, server: str | None, token: str | None, home: Path, say: Callable[[str], None], *, agent: bool = False
    ) -> None:
        if server and not server.startswith(("http://", "https://")):
            raise errors.InvalidInput(
                f"The server's address must start with http:// or https://, and {server} does not."
            )
        if server and not (token and token.strip().isascii() and token.strip().isprintable()):
            raise errors.InvalidInput("A server needs a token. Set FUMEHOOD_TOKEN to one from `fumehood token create`.")
        self.server = server and server.rstrip("/")
        self.sent_bytes = 0
        self._home = home
        self._say = say
        self._agent = agent
        self._token = (token or "").strip()
        self._target = (self.server, self._token) if self.server else None
        self._answered = False
        options: dict[str, Any] = {"maxsize": 64, "retries": False, "timeout": _TIMEOUT}
        self._http = urllib3.PoolManager(**options) if server else LocalPools(home, **options)

    @property
    def address(self) -> str:
        return self._find()[0]

    def call(self, kind: type[Reply], method: str, path: str, body: object = None, **options: Any) -> Reply:
        return msgspec.json.decode(self.json(method, path, body, **options), type=kind)

    def json(self, method: str, path: str, body: object = None, **options: Any) -> bytes:
        encoded = None if body is None else lambda: [msgspec.json.encode(body)]
        return self.request(method, path, encoded, **options).data

    def request(
        self,
        method: str,
        path: str,
        body: Callable[[], Iterable[bytes]] | None = None,
        *,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        stream: bool = False,
        accept: tuple[int, ...] = (),
    ) -> urllib3.BaseHTTPResponse:
        """Every request must be safe to repeat."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        place = f"/v1{path}?{urlencode(given)}".rstrip("?")
        deadline = None
        while True:
            address, token = self._find()
            sent = {"authorization": f"Bearer {token}", "content-type": "application/json", **(headers or {})}
            sent |= {AGENT_HEADER: "1"} if self._agent else {}
            began = time.monotonic()
            try:
                content = self._counted(body()) if body else None
                response = self._http.request(
                    method, address + place, body=content, headers=sent, preload_content=not stream
                )
            except urllib3.exceptions.HTTPError as error:
                # A long wait that a proxy or a restart has cut short was no time without an answer.
                if deadline and isinstance(error, urllib3.exceptions.ProtocolError):
                    deadline += time.monotonic() - began
                deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
                self._recover(address, error, give_up=time.monotonic() > deadline)
                continue
            deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
            pause = response.headers.get("retry-after", "")
            if response.status != 429 or not pause.isdecimal() or time.monotonic() + int(pause) > deadline:
                return self._accepted(response, address, accept)
            response.drain_conn()
            self._say("The controller is busy: waiting for room")
            time.sleep(int(pause))

    def close(self) -> None:
        self._http.clear()

    def _find(self) -> tuple[str, str]:
        if not (target := self._target):
            address, token = ensure_controller(self._home, self._http, self._say)
            if self._agent:
                token = (self._home / AGENT_TOKEN_FILE).read_text("utf-8").strip()
            self._target = target = address, self._token or token
        return target

    def _accepted(
        self, response: urllib3.BaseHTTPResponse, address: str, accept: tuple[int, ...]
    ) -> urllib3.BaseHTTPResponse:
        if not (theirs := response.headers.get(VERSION_HEADER)):
            raise errors.ControllerUnreachable(
                f"{address} answered {response.status}, and not as Fumehood does. Check the address."
            )
        mismatch = ""
        if theirs.split(".")[:2] != __version__.split(".")[:2]:
            mismatch = (
                f"The controller is Fumehood {one_line(theirs, 20)} and this client {__version__}: upgrade the older."
            )
        if response.status >= 300 and response.status not in accept:
            kind = _BY_STATUS.get(response.status, errors.FumehoodError)
            raise kind(f"{_detail(response)} {mismatch}".strip())
        if mismatch and not self._answered:
            self._say(mismatch)
        self._answered = True
        return response

    def _recover(self, address: str, error: Exception, *, give_up: bool) -> None:
        # A port with nothing behind it yet hangs up during the handshake.
        if isinstance(error, urllib3.exceptions.SSLError) and "EOF" not in str(error) and not self._answered:
            raise errors.ControllerUnreachable(
                f"TLS with {address} failed ({one_line(str(error), 200)}). If its certificate comes from your own "
                "authority, point SSL_CERT_FILE at that."
            ) from error
        if give_up or (self.server and not self._answered):
            reason = getattr(error.__cause__, "strerror", None) or type(error).__name__
            raise errors.ControllerUnreachable(
                f"No controller answers at {address} ({reason}). "
                "Check the address, and that `fumehood serve` runs there."
            ) from error
        if not self.server:
            self._target = None
        time.sleep(0.2)

    def _counted(self, pieces: Iterable[bytes]) -> Iterable[bytes]:
        for piece in pieces:
            self.sent_bytes += len(piece)
            yield piece


def _detail(response: urllib3.BaseHTTPResponse) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return inert(response.json()["detail"])
    return f"The controller answered {response.status}. Its log has the cause."
