"""The parameters and the kinds of reply that routes share."""

from typing import Annotated

import msgspec
from fastapi import Header, Query, Response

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
