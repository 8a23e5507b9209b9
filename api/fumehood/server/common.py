"""The parameters and the kinds of reply that routes share."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import msgspec
from fastapi import Header, Query, Response

from fumehood_runner.text import one_line

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait while it is running, before answering.")]
IdempotencyKey = Annotated[str | None, Header(max_length=200, description="Makes a repeat harmless.")]
Limit = Annotated[int, Query(ge=1, le=200)]
Number = Annotated[int, Query(ge=0, le=1 << 53)]
# What a job wrote must never run as a page of the controller's.
INERT = {
    "content-security-policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    "x-content-type-options": "nosniff",
}


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def problems_text(problems: Iterable[Mapping[str, Any]]) -> str:
    """What pydantic refused, without the values, which may be secret."""
    pairs = ((".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")) for each in problems)
    return one_line("; ".join(": ".join(filter(None, pair)) for pair in pairs), 1000)
