"""MCP over streamable HTTP, on the controller, for snapshots that have been uploaded."""

from contextvars import ContextVar
from typing import Any, TypeVar

from anyio.to_thread import run_sync
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from fumehood_runner.controller import Controller
from fumehood_runner.errors import InvalidInput
from fumehood_runner.fix.model import Run
from fumehood_runner.fix.requests import HandBack, NewRun
from fumehood_runner.jobs.request import JobRequest
from fumehood_runner.results import CheckKind, Job
from fumehood_runner.tokens import AGENT_SCOPES, Token

from ..client.fixes import issue_fields
from ..server.access import allowed_run
from ..server.common import problems_text
from ..server.following import CANCEL_SECONDS, log_text, until, until_done
from .tools import create_server

Model = TypeVar("Model", bound=BaseModel)
# The caller's name, with an agent's rights.
_agent: ContextVar[Token] = ContextVar("agent")


class _Backend:
    """It sets no field of a request that an agent may not, whatever the caller's token allows."""

    source_help = "A snapshot's id, from `fumehood snapshot` or POST /v1/snapshots/archive."
    base_help = "The id of the snapshot to compare with."

    def __init__(self, controller: Controller) -> None:
        self._controller = controller

    async def submit(self, source: str, base: str | None, checks: list[CheckKind] | None, **fields: Any) -> Job:
        request = self._valid(JobRequest, head=source, base=base, checks=checks, **fields)
        return await run_sync(self._controller.submit, request)

    async def wait(self, job_id: str, seconds: float) -> Job:
        await until_done(self._controller, job_id, seconds)
        return self._controller.jobs.get(job_id)

    async def cancel(self, job_id: str) -> Job:
        await run_sync(self._controller.queue.cancel, job_id)
        return await self.wait(job_id, CANCEL_SECONDS)

    async def log(self, job_id: str) -> str:
        return b"".join([piece async for piece in log_text(self._controller, job_id, 0, follow=False)]).decode()

    async def start_fix(self, issue: str, source: str | None, git: str | None, ref: str | None, **more: Any) -> Run:
        more |= issue_fields(issue)
        asked = self._valid(NewRun, source=source, git={"url": git, "ref": ref or "HEAD"} if git else None, **more)
        fixes = self._controller.fixes
        return await run_sync(
            fixes.start, allowed_run(asked, fixes.projects.stored_choices(asked.project), _agent.get())
        )

    async def wait_for_fix(self, run_id: str, seconds: float) -> Run:
        await until(self._controller, run_id, lambda: self._controller.fixes.get(run_id).state != "running", seconds)
        return self._controller.fixes.get(run_id)

    async def fix_artifact(self, run_id: str, name: str) -> bytes:
        return await run_sync(self._controller.fixes.outputs.artifact, run_id, name)

    async def hand_back(self, run_id: str, patch: str | None, source: str | None, summary: str) -> Run:
        given = self._valid(HandBack, patches=[patch] if patch else [], head=source, summary=summary)
        return await run_sync(self._controller.fixes.hand_back, run_id, given, _agent.get().name)

    def page_of(self, run: Run) -> None:
        """The controller does not know by which address a person reaches it."""

    def _valid(self, model: type[Model], **fields: Any) -> Model:
        try:
            return model.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            if problem["loc"][:1] in (("head",), ("base",), ("source",)):
                raise InvalidInput(
                    f"This server takes no paths. `source` and `base` each: {self.source_help}"
                ) from None
            raise InvalidInput(f"{problems_text([problem])}.") from None


class McpEndpoint:
    def __init__(self, controller: Controller) -> None:
        self._server = create_server(_Backend(controller))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _agent.set(Token(scope["state"]["token"].name, AGENT_SCOPES))
        # With no state between requests, each can have a manager of its own and the app needs no lifespan.
        # The guard has checked a token, which a rebound host name cannot supply.
        security = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        app = self._server.streamable_http_app(stateless_http=True, json_response=True, transport_security=security)
        async with self._server.session_manager.run():
            await app(scope, receive, send)
