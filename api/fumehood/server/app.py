"""The FastAPI application."""

from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.routing import Route
from starlette.types import ASGIApp

from fumehood_runner import __version__
from fumehood_runner.controller import Controller
from fumehood_runner.doctor import diagnose
from fumehood_runner.errors import FumehoodError, InvalidInput, NotFound
from fumehood_runner.results import Diagnosis
from fumehood_runner.retention.removed import Removed
from fumehood_runner.settings import ModelChoice
from fumehood_runner.snapshots.store import MissingContent
from fumehood_runner.text import one_line

from ..identity import fingerprint, proof
from ..web.page import page_routes
from ..web.sessions import Sessions
from ..web.views import view_routes
from .access import local_only
from .common import problems_text
from .connection_routes import connection_routes
from .fix_routes import fix_routes
from .guard import Activity, Guard, error_response
from .job_routes import job_routes
from .mcp_route import LazyMcp
from .model_routes import model_routes
from .observing import Metrics, Observer
from .project_routes import project_routes
from .round_routes import round_routes
from .snapshot_routes import snapshot_routes
from .token_routes import token_routes

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


class Health(BaseModel):
    version: str
    busy: bool
    private: bool
    fingerprint: str
    proof: str


def create_app(controller: Controller, token: str, activity: Activity, *, private: bool, on_loopback: bool) -> ASGIApp:
    summary = "Checks a coding agent's change in throwaway containers."
    app = FastAPI(title="Fumehood", version=__version__, summary=summary, docs_url=None, redoc_url=None)
    sessions, metrics = Sessions(controller.tokens), Metrics(controller)
    named = controller.settings.hosts
    hosts = frozenset(map(str.lower, (*named, *_LOOPBACK_NAMES) if named or on_loopback else ()))
    app.add_middleware(Guard, token, controller.tokens, sessions, hosts, controller.settings.limits, activity)
    app.router.routes.append(Route("/mcp", LazyMcp(controller), methods=["POST"]))
    app.include_router(snapshot_routes(controller), prefix="/v1")
    app.include_router(job_routes(controller), prefix="/v1")
    app.include_router(round_routes(controller), prefix="/v1")
    app.include_router(fix_routes(controller), prefix="/v1")
    app.include_router(project_routes(controller.fixes.projects), prefix="/v1")
    app.include_router(connection_routes(controller.connections), prefix="/v1")
    app.include_router(token_routes(controller.tokens), prefix="/v1")
    app.include_router(model_routes(controller), prefix="/v1")
    app.include_router(view_routes(controller), prefix="/v1")
    app.include_router(page_routes(sessions))
    started_with = fingerprint(controller.home)

    @app.get("/v1/health", tags=["controller"], openapi_extra={"security": []})
    async def health(challenge: Annotated[str, Query(max_length=64)] = "") -> Health:
        """Needs no token. `proof` shows a client that this controller knows the token."""
        busy, answer = not controller.is_idle(), proof(token, challenge)
        return Health(version=__version__, busy=busy, private=private, fingerprint=started_with, proof=answer)

    @app.post("/v1/doctor", tags=["controller"])
    def doctor(request: Request, model: ModelChoice | None = None) -> list[Diagnosis]:
        """Try the engine, a sandbox, each mirror and the model, which is asked for one token."""
        return list(diagnose(controller, local_only(request, model)))

    @app.get("/v1/metrics", tags=["controller"], response_class=PlainTextResponse)
    def get_metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.post("/v1/gc", tags=["controller"])
    def collect(days: Annotated[float | None, Query(ge=0, le=36500)] = None) -> Removed:
        """Remove what is older than `days`, or than the keep settings allow. What is still needed stays."""
        return controller.collector.collect(days, shrink=True)

    @app.post("/v1/drain", status_code=202, tags=["controller"])
    async def drain() -> None:
        """End as soon as no job is running or queued."""
        activity.draining = True

    @app.exception_handler(FumehoodError)
    async def known_error(request: Request, error: FumehoodError) -> Response:
        return error_response(error, **({"missing": error.blobs} if isinstance(error, MissingContent) else {}))

    @app.exception_handler(RequestValidationError)
    async def invalid_request(request: Request, error: RequestValidationError) -> Response:
        return error_response(InvalidInput(_explain(error)))

    @app.exception_handler(404)
    async def no_route(request: Request, error: Exception) -> Response:
        advice = "A name or an id has no slash in it, and /docs lists the routes."
        return error_response(NotFound(f"There is nothing at {one_line(request.scope['path'], 200)}. {advice}"))

    _declare_token(app)
    # Around all else, so that even the reply to a crash is counted and names the version.
    return Observer(app, metrics)


def _explain(error: RequestValidationError) -> str:
    """People read this too, on the page and from the CLI."""
    problems = error.errors()[:5]
    if problems[0]["loc"][0] == "body" and not isinstance(error.body, dict):
        return "The body must be a JSON object, sent with `Content-Type: application/json`. /docs describes each."
    return f"{problems_text(each | {'loc': each['loc'][1:]} for each in problems)}. Change that, and try again."


def _declare_token(app: FastAPI) -> None:
    """The guard checks the token before a body is read, so no route declares it."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"token": []}]}

    app.openapi = openapi  # type: ignore[method-assign]
