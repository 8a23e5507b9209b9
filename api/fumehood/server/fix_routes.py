"""Routes for runs from an issue to a pull request."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse

from fumehood_runner.controller import Controller
from fumehood_runner.fix.model import ChangedFile, LedgerEntry, Question, Run, RunArtifact, TraceEvent
from fumehood_runner.fix.requests import Approval, Asking, HandBack, NewRun, Publishing, Rejection, Resumption, Written
from fumehood_runner.results import SourceDiff

from .access import Caller, allowed_run, local_only, require
from .common import INERT, IdempotencyKey, Limit, Number, Wait, json_response
from .following import until, until_done

_CONFLICT: dict[int | str, dict[str, Any]] = {409: {"description": "The run's state does not allow this."}}


def fix_routes(controller: Controller) -> APIRouter:
    router = APIRouter(tags=["fix"])
    router.include_router(_run_routes(controller), prefix="/fixes")
    router.include_router(_output_routes(controller), prefix="/fixes/{run_id}")
    return router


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
        asked: NewRun, request: Request, caller: Caller, wait: Wait = 0, idempotency_key: IdempotencyKey = None
    ) -> Response:
        """Fewer gates, higher limits, a configuration and publishing need the scope `approve`."""
        local_only(request, asked.model)
        allowed = allowed_run(asked, fixes.projects.stored_choices(asked.project), caller)
        return await answer((await run_in_threadpool(fixes.start, allowed, idempotency_key)).id, wait, 201)

    @router.get("", response_model=list[Run])
    def list_runs(limit: Limit = 20, project: str | None = None, before: str | None = None) -> Response:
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
