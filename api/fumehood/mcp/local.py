"""MCP over stdio, for folders on this machine."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from anyio.to_thread import run_sync

from fumehood_runner.errors import InvalidInput
from fumehood_runner.fix.model import Run
from fumehood_runner.results import CheckKind, Job

from ..client.client import Client


class LocalBackend:
    base_help = "A branch, tag or commit to compare with. By default, where the current branch began."

    def __init__(self, client: Client, roots: Sequence[Path]) -> None:
        self._client = client
        self._roots = [root.resolve() for root in roots]
        self.source_help = f"The project's folder: an absolute path, or one relative to {self._roots[0]}."

    async def submit(self, source: str, base: str | None, checks: list[CheckKind] | None, **fields: Any) -> Job:
        return await run_sync(partial(self._client.submit, self._folder(source), checks, base=base, **fields))

    async def wait(self, job_id: str, seconds: float) -> Job:
        return await run_sync(self._client.job, job_id, seconds, abandon_on_cancel=True)

    async def cancel(self, job_id: str) -> Job:
        return await run_sync(self._client.cancel, job_id)

    async def log(self, job_id: str) -> str:
        return await run_sync(lambda: "".join(event.line for event in self._client.events(job_id, follow=False)))

    async def start_fix(self, issue: str, source: str | None, git: str | None, ref: str | None, **more: Any) -> Run:
        folder = self._folder(source) if source else None
        return await run_sync(partial(self._client.fixes.start, issue, folder, git=git, ref=ref, **more))

    async def wait_for_fix(self, run_id: str, seconds: float) -> Run:
        return await run_sync(self._client.fixes.get, run_id, seconds, abandon_on_cancel=True)

    async def fix_artifact(self, run_id: str, name: str) -> bytes:
        return await run_sync(self._client.fixes.artifact, run_id, name)

    async def hand_back(self, run_id: str, patch: str | None, source: str | None, summary: str) -> Run:
        if patch:
            return await run_sync(self._client.fixes.hand_back, run_id, [patch.encode(errors="replace")], summary)
        return await run_sync(self._client.fixes.hand_back_folder, run_id, self._folder(source or "."), summary)

    def page_of(self, run: Run) -> str:
        return self._client.link(f"fixes/{run.id}")

    def _folder(self, source: str) -> Path:
        folder = (self._roots[0] / source).resolve()
        # A command prints what it is sent, so any folder that an agent may name is one that it can read.
        if not any(map(folder.is_relative_to, self._roots)):
            allowed = ", ".join(map(str, self._roots))
            raise InvalidInput(f"{source} is outside {allowed}. The user can allow more with `fumehood mcp --root`.")
        return folder
