"""Which scope each request needs. A route that writes, and is not listed here, is for administrators."""

import re
from typing import Annotated

from fastapi import Depends, Request

from fumehood_runner.errors import Forbidden
from fumehood_runner.jobs.request import JobRequest
from fumehood_runner.tokens import Scope, Token

_RULES: list[tuple[str, Scope]] = [
    (r"\w+ /v1/tokens(/.*)?", "admin"),
    (r"(GET|HEAD) .*|POST /v1/links|DELETE /v1/session", "read"),
    (r"POST /v1/(blobs|snapshots|snapshots/archive|jobs|jobs/[^/]+/(cancel|rerun)|doctor|models)|POST /mcp", "submit"),
    (r"POST /v1/(rounds|rounds/[^/]+/(rerun|source))", "submit"),
    (r"POST /v1/rounds/[^/]+/(decisions|complete)|(PATCH|DELETE) /v1/rounds/[^/]+", "approve"),
    (r"POST /v1/(fixes|fixes/[^/]+/(resume|cancel|hand-back|ledger|questions))", "submit"),
    (r"POST /v1/fixes/[^/]+/(approve|reject|publish)|DELETE /v1/fixes/[^/]+", "approve"),
    (r"(PUT|DELETE) /v1/fix-projects/[^/]+", "approve"),
]


def scope_for(method: str, path: str) -> Scope:
    return next((scope for rule, scope in _RULES if re.fullmatch(rule, f"{method} {path}", re.DOTALL)), "admin")


def require(token: Token, scope: Scope, action: str = "do this") -> None:
    if scope not in token.scopes:
        raise Forbidden(
            f"The token {token.name!r} may not {action}: it lacks the scope '{scope}'. Ask a person whose token has it."
        )


def as_allowed(request: JobRequest, token: Token) -> JobRequest:
    """To vouch for a configuration is to approve it. A client sends `trusted` unasked, so that is only dropped."""
    if request.config is not None:
        require(token, "approve", "vouch for a configuration")
    own: dict[str, object] = {"round": None, "agent": None}
    return request.model_copy(update=own | ({} if "approve" in token.scopes else {"trusted": ()}))


async def _caller(request: Request) -> Token:
    token: Token = request.state.token
    return token


Caller = Annotated[Token, Depends(_caller)]
