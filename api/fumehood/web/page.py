"""Serves the page's files, and signs people in."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Header, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from fumehood_runner.errors import NotFound, Unauthorized
from fumehood_runner.yaml_model import Section

from ..server.access import Caller
from .sessions import Sessions

_STATIC = Path(__file__).parent / "static"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# With Trusted Types on and no policy allowed, the browser itself refuses to turn any string into markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'; frame-ancestors "
)
_HEADERS = {"x-content-type-options": "nosniff", "referrer-policy": "no-referrer", "cache-control": "no-cache"}


class LinkRequest(Section):
    page: str = Field(default="", pattern=r"^((jobs|rounds|fixes)(/[A-Za-z0-9]{1,64})?)?$")
    """Such as jobs/ID."""
    embed_in: str | None = Field(default=None, pattern=r"^https?://[A-Za-z0-9.-]+(:[0-9]{1,5})?$", max_length=300)
    """An origin that may show the page in a frame."""


class Link(BaseModel):
    path: str
    """Signs in whoever opens it first, within two minutes, with the caller's own rights."""


class SignIn(Section):
    code: str = Field(max_length=200)


class Session(BaseModel):
    secret: str


def page_routes(sessions: Sessions) -> APIRouter:
    router = APIRouter(tags=["page"])
    files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}

    @router.get("/", include_in_schema=False)
    def page(frame: str = "") -> Response:
        policy = {"content-security-policy": _POLICY + (sessions.frames.get(frame) or "'none'")}
        return Response((_STATIC / "index.html").read_bytes(), headers=_HEADERS | policy, media_type="text/html")

    @router.get("/static/{name}", include_in_schema=False)
    def static_file(name: str) -> Response:
        if not (path := files.get(name)):
            raise NotFound("The page has no such file.")
        return Response(path.read_bytes(), headers=_HEADERS, media_type=_TYPES[path.suffix])

    @router.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return RedirectResponse("./#/api")

    @router.post("/v1/links", status_code=201)
    async def make_link(request: LinkRequest, caller: Caller) -> Link:
        """An address that signs a browser in."""
        frame = f"?frame={sessions.frames.issue(request.embed_in)}" if request.embed_in else ""
        return Link(path=f"/{frame}#/{quote(request.page)}?code={sessions.codes.issue(caller)}")

    @router.post("/v1/sign-in", status_code=201, openapi_extra={"security": []})
    async def sign_in(request: SignIn) -> Session:
        """Trade a link's code for a session, which is used as a token is and lasts twelve hours."""
        if not (token := sessions.codes.drop(request.code)):
            raise Unauthorized("This link was used already, or is too old. Run `fumehood show --open` for a new one.")
        return Session(secret=sessions.open.issue(token))

    @router.delete("/v1/session", status_code=204)
    async def sign_out(authorization: Annotated[str, Header(include_in_schema=False)]) -> None:
        sessions.open.drop(authorization.partition(" ")[2].strip())

    return router
