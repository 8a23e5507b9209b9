"""What a check is given."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

from .config import Config
from .engines.base import Environment, PodSpec, ServiceSpec
from .environments import Recipe
from .errors import Cancelled, EngineError, FumehoodError, SetupFailed
from .images.layers import BASE, Layer
from .jobs.artifacts import Artifacts
from .jobs.request import JobRequest
from .model import Model
from .progress import Progress
from .results import Check, CheckKind, Ended
from .sandbox.contents import Tag
from .sandbox.pool import Priming
from .sandbox.sandbox import Sandbox
from .services import Services
from .snapshots.store import Snapshot


@dataclass(frozen=True)
class Task:
    request: JobRequest
    config: Config
    head: Snapshot
    # None when there is no change to compare.
    base: Snapshot | None
    progress: Progress
    artifacts: Artifacts
    # Raises EngineError, so that each check can report it as its own result.
    connect: Callable[[], Services]
    # The environments installed afresh so far, if the request asks for that.
    renewed: set[str] | None
    model: Model | None

    @cached_property
    def services(self) -> Services:
        return self.connect()

    @property
    def tag(self) -> Tag | None:
        version = self.request.version
        return Tag(version.tag, version.distance) if version else None

    def timeout(self, configured: float) -> float:
        return min(self.request.timeout or configured, self.services.settings.limits.timeout)

    def image(self, layer: Layer) -> str:
        return self.services.images.get(layer, self.progress)

    def install(self, recipe: Recipe) -> Environment:
        return self.services.environments.get(recipe, self.progress, self.renewed)

    def sandbox(
        self,
        image: str,
        environments: tuple[Environment, ...] = (),
        *,
        read_only: bool = False,
        services: tuple[ServiceSpec, ...] = (),
        priming: Priming | None = None,
    ) -> AbstractContextManager[Sandbox]:
        spec = PodSpec(self.image(BASE), image, read_only, environments, services=services)
        priming = priming if self.request.prime else None
        return self.services.sandboxes.open(spec, self.progress.cancellation, self.progress.output, priming)


@dataclass(frozen=True)
class Checker:
    # May raise CutShort, or a FumehoodError, which becomes a result with the status `error`.
    run: Callable[[Task], Check]
    # Whether it is part of a job that names no checks.
    applies: Callable[[Task], bool]


class CutShort(Exception):
    """The engine failed in one part of a check. `check` is the result if it cannot be tried again."""

    def __init__(self, fault: EngineError, check: Check) -> None:
        self.fault = fault
        self.check = check


def unfinished_check(kind: CheckKind, error: FumehoodError) -> Check:
    ended, output = failure_of(error)
    return Check(kind, "error", str(error), ended, error=str(error), output=output)


def failure_of(error: FumehoodError) -> tuple[Ended, str]:
    """How work that raised `error` ended, and the output that explains it."""
    if isinstance(error, SetupFailed):
        return "setup_failed", error.output
    if isinstance(error, Cancelled):
        return "cancelled", ""
    return "engine_failed" if isinstance(error, EngineError) else "not_started", ""
