"""What each caller may ask for. A route that writes, and is not listed here, is for administrators."""

import re
from ipaddress import ip_address
from typing import Annotated, get_args

from fastapi import Depends, Request

from fumehood_runner.errors import Forbidden, InvalidInput
from fumehood_runner.fix.model import ReviewMode
from fumehood_runner.fix.requests import Choices, NewRun
from fumehood_runner.jobs.request import JobRequest
from fumehood_runner.settings import ModelChoice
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
_STRICTEST_FIRST = get_args(ReviewMode)


def scope_for(method: str, path: str) -> Scope:
    return next((scope for rule, scope in _RULES if re.fullmatch(rule, f"{method} {path}", re.DOTALL)), "admin")


def require(token: Token, scope: Scope, action: str = "do this") -> None:
    if scope not in token.scopes:
        raise Forbidden(
            f"The token {token.name!r} may not {action}: it lacks the scope '{scope}'. Ask a person whose token has it."
        )


def allowed_job(request: JobRequest, token: Token) -> JobRequest:
    """To vouch for a configuration is to approve it. A client sends `trusted` unasked, so that is only dropped."""
    if request.config is not None:
        require(token, "approve", "vouch for a configuration")
    own: dict[str, object] = {"round": None, "agent": None}
    return request.model_copy(update=own | ({} if "approve" in token.scopes else {"trusted": ()}))


def allowed_run(asked: NewRun, stored: Choices, token: Token) -> NewRun:
    """An agent may ask for more care than people have set, and never for less."""
    is_looser = bool(asked.review) and _STRICTEST_FIRST.index(asked.review) > _STRICTEST_FIRST.index(stored.review)
    pushes_elsewhere = (
        stored.publish != "none" and asked.publish != "none" and (asked.source or asked.git or not stored.git)
    )
    privileged = {
        "vouch for a configuration": asked.config is not None,
        "start a run with fewer gates": is_looser,
        "have a run pushed": asked.publish not in (None, "none", stored.publish) or pushes_elsewhere,
        "raise a run's attempts": (asked.max_attempts or 0) > (stored.max_attempts or 0),
        "raise a run's tokens": (asked.max_tokens or 0) > (stored.max_tokens or 0),
    }
    for action in filter(privileged.get, privileged):
        require(token, "approve", action)
    return asked


def local_only(request: Request, model: ModelChoice | None) -> ModelChoice | None:
    """A caller elsewhere must not point the controller at addresses on its own network."""
    relayed = any(name in request.headers for name in ("forwarded", "x-forwarded-for"))
    if model and (relayed or not request.client or not ip_address(request.client.host).is_loopback):
        raise InvalidInput("Only a caller on the controller's machine may choose the model. Leave `model` out.")
    return model


async def _caller(request: Request) -> Token:
    token: Token = request.state.token
    return token


Caller = Annotated[Token, Depends(_caller)]
