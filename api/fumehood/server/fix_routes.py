"""Routes for runs from an issue to a pull request, their projects and their settings."""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse

from fumehood_runner.controller import Controller
from fumehood_runner.errors import InvalidInput
from fumehood_runner.fix.model import (
    TITLES,
    ChangedFile,
    LedgerEntry,
    Question,
    ReviewMode,
    Run,
    RunArtifact,
    TraceEvent,
)
from fumehood_runner.fix.projects import Projects
from fumehood_runner.fix.prompts import BRIEFS
from fumehood_runner.fix.requests import (
    Approval,
    Asking,
    Choices,
    FixSettings,
    HandBack,
    NewRun,
    Project,
    Publishing,
    Rejection,
    Resumption,
    ShownSettings,
    StageDefault,
    Written,
)
from fumehood_runner.results import SourceDiff
from fumehood_runner.tokens import Token

from .access import Caller, require
from .following import until, until_done
from .guard import local_only
from .job_routes import INERT, json_response

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait while it is running, before answering.")]
Number = Annotated[int, Query(ge=0, le=1 << 53)]
_CONFLICT: dict[int | str, dict[str, Any]] = {409: {"description": "The run's state does not allow this."}}
_STRICTEST_FIRST = get_args(ReviewMode)


def fix_routes(controller: Controller) -> APIRouter:
    router = APIRouter(tags=["fix"])
    router.include_router(_run_routes(controller), prefix="/fixes")
    router.include_router(_output_routes(controller), prefix="/fixes/{run_id}")
    router.include_router(_setting_routes(controller.fixes.projects))
    return router


def as_allowed(asked: NewRun, stored: Choices, token: Token) -> NewRun:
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


def _run_routes(controller: Controller) -> APIRouter:
    router, fixes = APIRouter(), controller.fixes

    async def answer(run_id: str, wait: float, status: int = 200, after: int | None = None) -> Response:
        def has_news() -> bool:
            run = fixes.get(run_id)
            return run.state != "running" if after is None else run.revision > after

        await until(controller, run_id, has_news, wait)
        return json_response(fixes.get(run_id), status)

    @router.post("", status_code=201, response_model=Run)
    async def start_run(
        asked: NewRun,
        request: Request,
        caller: Caller,
        wait: Wait = 0,
        idempotency_key: Annotated[str | None, Header(max_length=200, description="Makes a repeat harmless.")] = None,
    ) -> Response:
        """Fewer gates, higher limits, a configuration and publishing need the scope `approve`."""
        local_only(request, asked.model)
        allowed = as_allowed(asked, fixes.projects.stored_choices(asked.project), caller)
        return await answer((await run_in_threadpool(fixes.start, allowed, idempotency_key)).id, wait, 201)

    @router.get("", response_model=list[Run])
    def list_runs(
        limit: Annotated[int, Query(ge=1, le=200)] = 20, project: str | None = None, before: str | None = None
    ) -> Response:
        """The newest first. For the next page, pass the last id as `before`."""
        return json_response(fixes.store.newest(limit, project, before))

    @router.get("/{run_id}", response_model=Run)
    async def get_run(run_id: str, wait: Wait = 0, after: Number | None = None) -> Response:
        """With `after`, a revision, the wait is for any later one."""
        return await answer(run_id, wait, after=after)

    @router.delete("/{run_id}", status_code=204)
    def delete_run(run_id: str, caller: Caller) -> None:
        """Its artifacts, trace and ledger go with it."""
        fixes.delete(run_id, caller.name)

    @router.post("/{run_id}/approve", response_model=Run, responses=_CONFLICT)
    async def approve(run_id: str, approval: Approval, caller: Caller, wait: Wait = 0) -> Response:
        """Pass the gate whose digest is given. Needs the scope `approve`."""
        await run_in_threadpool(fixes.decide, run_id, "approved", approval, caller.name, None)
        return await answer(run_id, wait)

    @router.post("/{run_id}/reject", response_model=Run, responses=_CONFLICT)
    async def reject(run_id: str, rejection: Rejection, caller: Caller, wait: Wait = 0) -> Response:
        """Rerun the stage, or an earlier one, with a comment. Needs the scope `approve`."""
        await run_in_threadpool(fixes.decide, run_id, "rejected", rejection, caller.name, rejection.stage)
        return await answer(run_id, wait)

    @router.post("/{run_id}/resume", response_model=Run, responses=_CONFLICT)
    async def resume(run_id: str, asked: Resumption, request: Request, caller: Caller, wait: Wait = 0) -> Response:
        """Go on with a run that is stopped or cancelled."""
        local_only(request, asked.model)
        if asked.stage or asked.max_attempts or asked.max_tokens or asked.config is not None:
            require(caller, "approve", "send a run back or change its limits or configuration")
        await run_in_threadpool(fixes.resume, run_id, asked, caller.name)
        return await answer(run_id, wait)

    @router.post("/{run_id}/cancel", response_model=Run)
    def cancel_run(run_id: str, caller: Caller) -> Response:
        """A run that has ended stays as it is."""
        return json_response(fixes.cancel(run_id, caller.name))

    @router.post("/{run_id}/hand-back", response_model=Run, responses=_CONFLICT)
    async def hand_back(run_id: str, given: HandBack, caller: Caller, wait: Wait = 0) -> Response:
        """Give a run that is `handed_off` its change. If that is refused, the run waits for another."""
        await run_in_threadpool(fixes.hand_back, run_id, given, caller.name)
        return await answer(run_id, wait)

    @router.post("/{run_id}/publish", response_model=Run, responses=_CONFLICT)
    async def publish(run_id: str, asked: Publishing, caller: Caller, wait: Wait = 0) -> Response:
        """Push the branch of a run that is done. Needs the scope `approve`."""
        await run_in_threadpool(fixes.publish, run_id, asked, caller.name)
        return await answer(run_id, wait)

    return router


def _output_routes(controller: Controller) -> APIRouter:
    router, fixes = APIRouter(), controller.fixes

    @router.get("/artifacts", response_model=list[RunArtifact])
    def list_run_artifacts(run_id: str) -> Response:
        """The valid ones, then those that reruns have made invalid, below earlier/."""
        return json_response(fixes.outputs.artifacts(run_id))

    @router.get("/artifacts/{name:path}", response_class=PlainTextResponse)
    def get_run_artifact(run_id: str, name: str, sha256: str | None = None) -> Response:
        """With `sha256`, that version of it. The task package is 06-implementation/session-task.md."""
        return Response(fixes.outputs.artifact(run_id, name, sha256), 200, INERT, "text/plain")

    @router.get("/trace", response_model=list[TraceEvent])
    def get_trace(run_id: str, after: Number = 0) -> Response:
        """The events whose number is above `after`."""
        return json_response(fixes.store.trace(run_id, after))

    @router.get("/ledger", response_model=list[LedgerEntry])
    def get_ledger(run_id: str) -> Response:
        return json_response(fixes.store.ledger(run_id))

    @router.post("/ledger", response_model=list[LedgerEntry], responses=_CONFLICT)
    def note_written(run_id: str, written: Written, caller: Caller) -> Response:
        """Record what a client has done to its checkout."""
        return json_response(fixes.note_written(run_id, written, caller.name))

    @router.get("/patch", response_class=PlainTextResponse, responses=_CONFLICT)
    def get_patch(run_id: str) -> Response:
        """The whole change, for `git apply`."""
        return Response(fixes.outputs.patch(run_id), 200, INERT, "text/plain")

    @router.get("/diff", response_model=SourceDiff, responses=_CONFLICT)
    def get_run_diff(run_id: str) -> Response:
        """The change for reading, with credentials redacted."""
        base, head = fixes.outputs.sides(run_id)
        return json_response(controller.source_diff(base.id, head.id))

    @router.get("/change", response_model=list[ChangedFile], responses=_CONFLICT)
    def get_change(run_id: str, head: str | None = None) -> Response:
        """Each changed file before and after, in base64. `head` names an earlier change, from the ledger."""
        return json_response(fixes.outputs.change(run_id, head))

    @router.get("/questions", response_model=list[Question])
    def list_questions(run_id: str) -> Response:
        return json_response(fixes.questions.listed(run_id))

    @router.post("/questions", status_code=201, response_model=Question)
    async def ask(run_id: str, asked: Asking, request: Request, caller: Caller, wait: Wait = 0) -> Response:
        """Ask the model about the run. The question's id is that of the job that answers it."""
        local_only(request, asked.model)
        question = await run_in_threadpool(fixes.questions.ask, run_id, asked, caller.name)
        await until_done(controller, question.id, wait)
        return json_response(fixes.questions.answered(question), 201)

    return router


def _setting_routes(projects: Projects) -> APIRouter:
    router = APIRouter()

    @router.get("/fix-projects")
    def list_projects() -> list[Project]:
        return projects.listed()

    @router.get("/fix-projects/{name}")
    def get_project(name: str) -> Project:
        return projects.get(name)

    @router.put("/fix-projects/{name}")
    def put_project(name: str, project: Project) -> Project:
        """Add a project, or replace the whole of one. Needs the scope `approve`."""
        if project.name != name:
            raise InvalidInput(f"The project is named {project.name!r}, so put it at /v1/fix-projects/{project.name}.")
        projects.save(project)
        return project

    @router.delete("/fix-projects/{name}", status_code=204)
    def delete_project(name: str) -> None:
        """Its runs stay."""
        projects.remove(name)

    @router.get("/settings/fix")
    def get_fix_settings() -> ShownSettings:
        """What is stored, and each stage's built-in prompt and timeout."""
        defaults = [
            StageDefault(stage=stage, title=title, prompt=BRIEFS[stage].role, timeout=BRIEFS[stage].timeout)
            if stage in BRIEFS
            else StageDefault(stage=stage, title=title)
            for stage, (title, _) in TITLES.items()
        ]
        return ShownSettings(settings=projects.settings, defaults=defaults)

    @router.put("/settings/fix")
    def put_fix_settings(settings: FixSettings) -> ShownSettings:
        """Replaces them all. A stage's setting takes effect with its next job."""
        projects.save_settings(settings)
        return get_fix_settings()

    return router
