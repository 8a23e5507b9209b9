"""Routes for API-diff rounds."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse

from fumehood_runner.controller import Controller
from fumehood_runner.reports.formats import FORMATS
from fumehood_runner.reports.rounds import RoundFormat, render_request, render_round
from fumehood_runner.results import Language, SourceDiff
from fumehood_runner.rounds.model import Round
from fumehood_runner.rounds.requests import Completion, Deciding, NewRound, Rerun, RoundEdit, SourceNow

from .access import Caller, allowed_job, require
from .common import INERT, Limit, Wait, json_response
from .following import until_done

_CONFLICT: dict[int | str, dict[str, Any]] = {
    409: {"description": "The round is at another revision, or its state does not allow this."}
}


def round_routes(controller: Controller) -> APIRouter:
    router, rounds = APIRouter(prefix="/rounds", tags=["rounds"]), controller.rounds

    async def answer(current: Round, wait: float, status: int = 200) -> Response:
        if wait and current.job and not current.job.done:
            await until_done(controller, current.job.id, wait)
            current = await run_in_threadpool(rounds.get, current.id)
        return json_response(current, status)

    @router.post("", status_code=201, response_model=Round)
    async def start_round(new: NewRound, caller: Caller, wait: Wait = 0) -> Response:
        """Start a round and its first run."""
        if new.start:
            require(caller, "approve", "choose how the backend starts")
        new = new.model_copy(update={"job": allowed_job(new.job, caller)})
        return await answer(await run_in_threadpool(rounds.start, new), wait, 201)

    @router.get("", response_model=list[Round])
    def list_rounds(limit: Limit = 20, workspace: str | None = None, before: str | None = None) -> Response:
        """The newest first. For the next page, pass the last id as `before`."""
        return json_response([rounds.get(each) for each in rounds.store.newest(limit, workspace, before)])

    @router.get("/{round_id}", response_model=Round)
    async def get_round(round_id: str, wait: Wait = 0) -> Response:
        return await answer(await run_in_threadpool(rounds.get, round_id), wait)

    @router.patch("/{round_id}", response_model=Round, responses=_CONFLICT)
    def edit_round(round_id: str, edit: RoundEdit) -> Response:
        """A change to the endpoints or the start command discards the current run and its decisions."""
        return json_response(rounds.edit(round_id, edit))

    @router.delete("/{round_id}", status_code=204)
    def delete_round(round_id: str) -> None:
        """Its acceptances go with it."""
        rounds.store.remove(round_id)

    @router.post("/{round_id}/source", response_model=Round)
    def tell_source(round_id: str, source: SourceNow) -> Response:
        """Say what the folder holds now. The round is stale while that is not what its run saw."""
        return json_response(rounds.see(round_id, source.head))

    @router.post("/{round_id}/rerun", response_model=Round, responses=_CONFLICT)
    async def rerun_round(round_id: str, rerun: Rerun, wait: Wait = 0) -> Response:
        """Compare afresh. Every endpoint needs a new decision."""
        return await answer(await run_in_threadpool(rounds.rerun, round_id, rerun), wait)

    @router.post("/{round_id}/decisions", response_model=Round, responses=_CONFLICT)
    def decide(round_id: str, deciding: Deciding, caller: Caller) -> Response:
        """Accept endpoints, or send them back with feedback. Needs the scope `approve`."""
        return json_response(rounds.decide(round_id, deciding, caller.name))

    @router.post("/{round_id}/complete", response_model=Round, responses=_CONFLICT)
    def complete_round(round_id: str, completion: Completion, caller: Caller) -> Response:
        """Close a round in which every endpoint is accepted against the current run."""
        return json_response(rounds.complete(round_id, completion.revision, caller.name))

    @router.get("/{round_id}/request", response_class=PlainTextResponse)
    def get_request(round_id: str, lang: Language = "en") -> Response:
        """Markdown for the agent: the goal, the endpoints and the feedback."""
        return Response(render_request(rounds.get(round_id), lang), 200, INERT, "text/markdown")

    @router.get("/{round_id}/report", response_class=PlainTextResponse)
    def get_round_report(round_id: str, format: RoundFormat = "markdown", lang: Language = "en") -> Response:
        return Response(render_round(rounds.get(round_id), format, lang), 200, INERT, FORMATS[format].media_type)

    @router.get("/{round_id}/diff", response_model=SourceDiff)
    def get_round_diff(round_id: str) -> Response:
        """From the baseline to the newest snapshot of the folder. The run's own is at /v1/jobs/{id}/diff."""
        current = rounds.get(round_id)
        return json_response(controller.source_diff(current.baseline, current.source))

    return router
