"""Routes that start jobs and tell of them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, PlainTextResponse, StreamingResponse

from fumehood_runner.controller import Controller
from fumehood_runner.errors import Conflict, InvalidInput
from fumehood_runner.reports.formats import FORMATS
from fumehood_runner.results import Artifact, Job, KeptReply, Language, SourceDiff, TestCase

from .access import Caller, allowed_job, local_only
from .common import INERT, IdempotencyKey, Limit, Number, Wait, json_response
from .following import CANCEL_SECONDS, event_lines, log_text, until_done
from .submission import JobSubmission

Follow = Annotated[bool, Query(description="Keep the stream open until the job ends.")]


def job_routes(controller: Controller) -> APIRouter:
    router, jobs = APIRouter(prefix="/jobs", tags=["jobs"]), controller.jobs

    async def answer(job_id: str, wait: float, status: int = 200) -> Response:
        await until_done(controller, job_id, wait)
        return Response(jobs.get_json(job_id), status, media_type="application/json")

    @router.post("", status_code=201, response_model=Job)
    async def submit_job(
        asked: JobSubmission, request: Request, caller: Caller, wait: Wait = 0, idempotency_key: IdempotencyKey = None
    ) -> Response:
        """Queue a job on snapshots that have been uploaded, or on a git repository."""
        local_only(request, asked.model)
        resolved = await run_in_threadpool(asked.resolve, controller) if asked.git else asked.resolve(controller)
        job = await run_in_threadpool(controller.submit, allowed_job(resolved, caller), idempotency_key)
        return await answer(job.id, wait, 201)

    @router.get("", response_model=list[Job])
    def list_jobs(limit: Limit = 20, before: str | None = None) -> Response:
        """The newest first. For the next page, pass the last id as `before`."""
        return json_response(jobs.newest(limit, before))

    @router.get("/{job_id}", response_model=Job)
    async def get_job(job_id: str, wait: Wait = 0) -> Response:
        return await answer(job_id, wait)

    @router.post("/{job_id}/cancel", response_model=Job)
    async def cancel_job(job_id: str) -> Response:
        """A job that has ended stays as it is."""
        await run_in_threadpool(controller.queue.cancel, job_id)
        return await answer(job_id, CANCEL_SECONDS)

    @router.post("/{job_id}/rerun", status_code=201, response_model=Job)
    async def rerun_job(job_id: str, caller: Caller) -> Response:
        """Queue the same request again. A review then uses the controller's own model."""
        request = jobs.request(job_id).model_copy(update={"model": None, "workspace": None})
        job = await run_in_threadpool(controller.submit, allowed_job(request, caller))
        return await answer(job.id, 0, 201)

    @router.get("/{job_id}/events", response_class=StreamingResponse)
    async def get_events(job_id: str, offset: Number = 0, follow: Follow = True) -> Response:
        """The log as JSON lines, the last of type `end`. To resume, pass the last `offset` that arrived."""
        jobs.is_done(job_id)
        return StreamingResponse(
            event_lines(controller, job_id, offset, follow=follow), media_type="application/x-ndjson"
        )

    @router.get("/{job_id}/logs", response_class=PlainTextResponse)
    async def get_logs(job_id: str, offset: Annotated[int, Query(ge=0)] = 0, follow: Follow = False) -> Response:
        """The log as text. To resume, pass the number of bytes that arrived as `offset`."""
        jobs.is_done(job_id)
        return StreamingResponse(log_text(controller, job_id, offset, follow=follow), 200, INERT, "text/plain")

    @router.get("/{job_id}/report", response_class=PlainTextResponse)
    def get_report(
        job_id: str,
        format: Annotated[str, Query(json_schema_extra={"enum": [*FORMATS]})] = "text",
        lang: Language = "en",
    ) -> Response:
        if not (chosen := FORMATS.get(format)):
            raise InvalidInput(f"There is no report format {format[:40]!r}. Choose from: {', '.join(FORMATS)}.")
        if not (job := jobs.get(job_id)).done:
            raise Conflict(f"Job {job_id} is {job.state}, so it has no report yet. Wait for it to end.")
        return Response(chosen.render(job, lang, lambda: controller.test_cases(job_id)), 200, INERT, chosen.media_type)

    @router.get("/{job_id}/tests", response_model=list[TestCase])
    def list_tests(job_id: str) -> Response:
        """Every test's result. The job itself lists failures only."""
        return json_response(controller.test_cases(job_id))

    @router.get("/{job_id}/replies", response_model=list[KeptReply])
    def list_replies(job_id: str) -> Response:
        """What each side of an API diff answered, redacted."""
        return json_response(controller.replies(job_id))

    @router.get("/{job_id}/diff", response_model=SourceDiff)
    def get_diff(job_id: str) -> Response:
        """The change as unified diffs, with credentials redacted."""
        job = jobs.get(job_id)
        return json_response(controller.source_diff(job.base, job.head))

    @router.get("/{job_id}/artifacts")
    def list_artifacts(job_id: str) -> list[Artifact]:
        return jobs.get(job_id).artifacts

    @router.get("/{job_id}/artifacts/{name:path}", response_class=FileResponse)
    def get_artifact(job_id: str, name: str) -> Response:
        path, download_name = controller.artifact(job_id, name), name.rpartition("/")[2]
        return FileResponse(path, headers=INERT, media_type="application/octet-stream", filename=download_name)

    return router
