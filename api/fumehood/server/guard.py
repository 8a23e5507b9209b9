"""Stands before every route: checks the token and its scope, caps the body, and notes the last use."""

import hmac
import re
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fumehood_runner.disk import FULL, found_it_full
from fumehood_runner.errors import Forbidden, FumehoodError, NoRoom, TooLarge, Unauthorized
from fumehood_runner.names import AGENT_HEADER
from fumehood_runner.settings import Limits
from fumehood_runner.text import size_text
from fumehood_runner.tokens import AGENT_SCOPES, OWNER, Token, Tokens

from ..web.sessions import Sessions
from .access import require, scope_for

_OPEN = re.compile(r"GET /(|static/[\w.]+|docs|openapi\.json|v1/health)|POST /v1/sign-in")
_UPLOAD_PATHS = ("/v1/blobs", "/v1/snapshots/archive")
_MAX_REQUEST_BYTES = 2 << 20
_BYTES_PER_FILE = 512


@dataclass
class Activity:
    open_requests: int = 0
    last: float = field(default_factory=time.monotonic)
    # Set when a client wants this controller to make way for a newer one.
    draining: bool = False


def error_response(error: FumehoodError, **more: object) -> JSONResponse:
    headers = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "5"}}.get(error.http_status)
    return JSONResponse({"detail": str(error), **more}, error.http_status, headers)


@dataclass
class Guard:
    app: ASGIApp
    token: str
    named_tokens: Tokens
    sessions: Sessions
    # Empty for any.
    hosts: frozenset[str]
    limits: Limits
    activity: Activity

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        try:
            self._check_origin(headers)
            if not _OPEN.fullmatch(f"{scope['method']} {scope['path']}"):
                caller = self._identify(headers)
                require(caller, scope_for(scope["method"], scope["path"]))
                scope["state"] = {**scope.get("state", {}), "token": caller}
        except (Unauthorized, Forbidden) as error:
            return await error_response(error)(scope, receive, send)
        left, refusal = self._cap(scope["path"])
        if int(headers.get("content-length", 0)) > left:
            return await error_response(refusal)(scope, receive, send)

        async def capped() -> Message:
            nonlocal left
            message = await receive()
            if (left := left - len(message.get("body", b""))) < 0:
                # FastAPI turns any other error in reading a body into "could not parse".
                raise HTTPException(refusal.http_status, str(refusal))
            return message

        counts = "token" in scope.get("state", {}) and scope["path"] != "/v1/drain"
        self.activity.open_requests += counts
        try:
            return await self.app(scope, capped, send)
        except Exception as error:
            if not found_it_full(error):
                raise
            return await error_response(NoRoom(FULL))(scope, receive, send)
        finally:
            if counts:
                self.activity.open_requests -= 1
                self.activity.last = time.monotonic()

    def _check_origin(self, headers: Headers) -> None:
        """Keeps other sites' pages out, and names that were pointed at this address after their page loaded."""
        host = headers.get("host", "").lower()
        if self.hosts and re.sub(r":\d+\Z", "", host) not in self.hosts:
            raise Forbidden(
                f"This controller does not answer to {host[:100]!r}. Add the name to hosts in settings.yaml."
            )
        if "origin" in headers and headers["origin"].lower().partition("://")[2] != host:
            raise Forbidden("Only the controller's own page may call it from a browser. A proxy must pass on Host.")

    def _identify(self, headers: Headers) -> Token:
        scheme, _, text = headers.get("authorization", "").partition(" ")
        secret = text.strip().encode() if scheme.lower() == "bearer" else b""
        is_owner = hmac.compare_digest(secret, self.token.encode())
        if not (caller := OWNER if is_owner else self.sessions.find(secret) or self.named_tokens.find(secret)):
            raise Unauthorized(
                "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, or set FUMEHOOD_TOKEN, "
                "from the controller's file `token` or from `fumehood token create`."
            )
        if AGENT_HEADER in headers and not set(caller.scopes) <= set(AGENT_SCOPES):
            raise Forbidden(
                f"The token {caller.name!r} has a person's rights, and an agent could read it. Give the agent one from "
                "`fumehood token create NAME`."
            )
        return caller

    def _cap(self, path: str) -> tuple[int, TooLarge]:
        listing = self.limits.snapshot_files * _BYTES_PER_FILE
        if path in _UPLOAD_PATHS:
            return self.limits.snapshot + listing, TooLarge(
                f"The upload is over the limit of {size_text(self.limits.snapshot)} (limits.snapshot). Leave out "
                "build output and data, or raise the limit in the controller's settings.yaml."
            )
        most = _MAX_REQUEST_BYTES + (listing if path == "/v1/snapshots" else 0)
        return most, TooLarge(f"The request is over {size_text(most)}. Send less in it.")
