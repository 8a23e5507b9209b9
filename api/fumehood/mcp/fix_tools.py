"""The tools for `fumehood fix`. None can approve, reject or publish."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Protocol

from pydantic import Field

from fumehood_runner.errors import Conflict, InvalidInput
from fumehood_runner.fix.model import TASK_PACKAGE, CoderMode, Run
from fumehood_runner.results import Language

from .briefs import artifact_page, run_brief
from .waiting import WAIT, Wait

Offset = Annotated[int, Field(ge=0, description="The character to start from.")]


class FixBackend(Protocol):
    source_help: str

    async def start_fix(self, issue: str, source: str | None, git: str | None, ref: str | None, **more: Any) -> Run: ...

    async def wait_for_fix(self, run_id: str, seconds: float) -> Run: ...

    async def fix_artifact(self, run_id: str, name: str) -> bytes: ...

    async def hand_back(self, run_id: str, patch: str | None, source: str | None, summary: str) -> Run: ...

    def page_of(self, run: Run) -> str | None: ...


def fix_tools(backend: FixBackend) -> list[Callable[..., Awaitable[str]]]:
    source_field = Field(None, description=backend.source_help)

    async def fix_start(
        issue: Annotated[str, Field(description="A link to an issue on GitHub or GitLab, or the issue's text.")],
        source: str | None = source_field,
        git: Annotated[str | None, Field(description="A repository to clone, in place of `source`.")] = None,
        ref: Annotated[str | None, Field(description="With `git`: the branch, tag or commit.")] = None,
        project: Annotated[str | None, Field(description="A stored project's name.")] = None,
        coder: Annotated[CoderMode | None, Field(description="With `session`, you write the code yourself.")] = None,
        language: Language = "en",
        wait: Wait = WAIT,
    ) -> str:
        """Take an issue to a tested change and a pull request's description, in stages that a person approves.

        It costs tokens and takes minutes. With no `source` or `git`, it clones the project's or the issue's repository.
        """
        if (source and git) or (ref and not git):
            raise InvalidInput("Give either `source`, or `git` and perhaps `ref`.")
        run = await backend.start_fix(issue, source, git, ref, project=project, coder=coder, language=language)
        return await fix_status(run.id, wait)

    async def fix_status(run_id: str, wait: Wait = WAIT) -> str:
        """Wait while a run is running, then give its stages, their artifacts and the next step."""
        run = await backend.wait_for_fix(run_id, wait)
        return run_brief(run, backend.page_of(run))

    async def fix_artifact(run_id: str, name: str, offset: Offset = 0) -> str:
        """Read an artifact that fix_status names."""
        return artifact_page(name, await backend.fix_artifact(run_id, name), offset)

    async def fix_task(run_id: str, offset: Offset = 0) -> str:
        """Read the task package of a run that has handed its coding off to you."""
        if (run := await backend.wait_for_fix(run_id, 0)).state != "handed_off":
            raise Conflict(f"Run {run.id} is {run.state} at {run.stage}, and has no task for you. Call fix_status.")
        return await fix_artifact(run_id, TASK_PACKAGE, offset)

    async def fix_hand_back(
        run_id: str,
        patch: Annotated[str | None, Field(description="A unified diff against the run's source.")] = None,
        source: str | None = source_field,
        summary: str = "",
        wait: Wait = WAIT,
    ) -> str:
        """Give a run its change, to be tested and reviewed: a `patch`, or the `source` with the change made in it."""
        if bool(patch) == bool(source):
            raise InvalidInput("Give either `patch` or `source`.")
        await backend.hand_back(run_id, patch, source, summary)
        return await fix_status(run_id, wait)

    return [fix_start, fix_status, fix_artifact, fix_task, fix_hand_back]
