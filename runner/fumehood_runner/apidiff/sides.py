"""Runs the base and the head, in an order that keeps the clock from looking like a change.

The base runs once before the head and once after it. Whatever time alone changed between the first base and the head
has then changed between the two bases too, and is measured as noise.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

from .. import __version__
from ..cache import Cache, key_of
from ..config import Endpoint
from ..ecosystems.discovery import projects_at
from ..ecosystems.runtime import Runtime, prepare
from ..errors import SetupFailed
from ..results import EndpointResult
from ..snapshots.store import Snapshot
from ..task import Task
from .backend import Recording, record, today
from .importers import completed
from .redaction import Redactor

_MAX_CACHED_CHARACTERS = 32 << 20
_MAX_CACHED_RUNS = 10


@dataclass
class Sides:
    task: Task
    base: Snapshot | None
    configured: list[Endpoint]
    # The newest first.
    bases: list[Recording] = field(default_factory=list)
    head: Recording = field(default_factory=Recording)
    from_cache: bool = False

    @cached_property
    def salt(self) -> str:
        return self.task.services.database.salt

    @cached_property
    def setting(self) -> str:
        """Everything but the code and the requests that decides what a backend answers."""
        config = self.task.config
        kept = {"test": {"setup", "image", "toolchain", "env"}, "services": True}
        starting = config.apidiff.model_dump(include={"start", "folder", "port", "env", "headers"})
        return key_of(config.model_dump_json(include=kept), starting, self.task.request.env)  # type: ignore[arg-type]

    @property
    def endpoints(self) -> list[Endpoint]:
        """A route that both sides serve is called as the base describes it."""
        known = completed(self.configured, self.bases[0].imported_endpoints if self.bases else ())
        return completed(known, self.head.imported_endpoints)

    def run_first(self) -> None:
        """The base, unless it is cached, and then the head."""
        runtime = self._prepare("head", self.task.head)
        if self.base and not self.task.request.reinstall and (cached := self._cache.get(self._key)):
            # On another day every date would differ, and masking them all would hide a change to one.
            self.bases = cached if all(each.day == today() for each in cached) else []
            self.from_cache = bool(self.bases)
        if self.base and not self.bases:
            self.run_base()
        self.head = self._record("head", runtime, self.task.head, self.endpoints)

    def run_base(self) -> None:
        assert self.base
        try:
            recording = self._record("base", self._prepare("base", self.base), self.base, self.configured)
        except SetupFailed as error:
            recording = Recording(error=str(error), ended="setup_failed", log=Redactor(self.salt).text(error.output))
        self.bases.insert(0, recording)
        replies = [reply for each in self.bases for reply in each.replies.values()]
        whole = not any(each.error for each in self.bases) and not any(reply.problem for reply in replies)
        enough = len(self.bases) >= self.task.config.apidiff.base_runs
        if enough and whole and sum(len(reply.body) for reply in replies) <= _MAX_CACHED_CHARACTERS:
            self._cache.put(self._key, [replace(each, log="") for each in self.bases[:_MAX_CACHED_RUNS]])

    def confirm(self, results: list[EndpointResult]) -> None:
        """Note that these differences were still there when the base had run after the head."""
        if not any(each.error for each in self.bases):
            self._confirmed.put(self._key, _identities(results))

    def are_confirmed(self, results: list[EndpointResult]) -> bool:
        return _identities(results) <= (self._confirmed.get(self._key) or set())

    @cached_property
    def _confirmed(self) -> Cache[set[str]]:
        return Cache(self.task.services.database, "api-differences", set[str])

    @cached_property
    def _cache(self) -> Cache[list[Recording]]:
        return Cache(self.task.services.database, "api-replies", list[Recording])

    @cached_property
    def _key(self) -> str:
        config, requests = self.task.config.apidiff, [each.model_dump_json() for each in self.configured]
        served = config.served_at, config.imports_served, config.exclude, config.ready, config.base_runs
        return key_of(__version__, self.base and self.base.id, self.setting, requests, served)

    def _for(self, side: str) -> Task:
        """An install reads the test command to learn what to download, so it is given the start command."""
        task, config = self.task, self.task.config
        test = config.test.model_copy(update={"command": config.apidiff.start})
        return replace(
            task,
            config=config.model_copy(update={"test": test}),
            request=task.request.model_copy(update={"env": config.apidiff.env | task.request.env, "command": None}),
            progress=task.progress.named(f"{task.progress.source}, {side}"),
        )

    def _prepare(self, side: str, snapshot: Snapshot) -> Runtime:
        folder = self.task.config.apidiff.folder
        return prepare(self._for(side), snapshot, folder, projects_at(snapshot, folder))

    def _record(self, side: str, runtime: Runtime, snapshot: Snapshot, endpoints: list[Endpoint]) -> Recording:
        task, redactor = self._for(side), Redactor(self.salt)
        for variables in (
            task.config.test.env,
            task.request.env,
            *(each.env for each in task.config.services.values()),
        ):
            redactor.value(variables)
        recording = record(task, runtime, snapshot, endpoints, redactor)
        task.progress.setup(2, recording.log)
        return recording


def _identities(results: list[EndpointResult]) -> set[str]:
    """With the values, as the clock could make another difference in the same place. A new field may hold any."""
    return {
        key_of(result.digest, [each for each in result.differences if each.kind != "added"])
        for result in results
        if result.changed
    }
