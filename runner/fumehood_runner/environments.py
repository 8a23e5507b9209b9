"""Installs dependencies once, in a sandbox, and stores them under a key made of all that the install could read."""

import gc
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from .broker.broker import Broker
from .broker.registries import Registry
from .cache import Cache, key_of
from .database import Database
from .engines.base import INPUT, Engine, Environment, PodSpec
from .errors import SetupFailed, TooLarge
from .images.images import Images
from .images.layers import BASE
from .limits_text import ending_text
from .progress import Progress
from .sandbox.pool import Sandboxes
from .sandbox.sandbox import Command, Outcome
from .settings import Limits
from .snapshots.tree import Tree
from .text import size_text

# The sandbox's copy of the broker's certificate.
CERTIFICATE = f"{INPUT}/broker.pem"


@dataclass(frozen=True)
class Recipe:
    """The script installs into `path`. What it adds to the workspace is kept too, and copied into each job."""

    title: str
    path: str
    image: str
    script: str
    registries: tuple[Registry, ...]
    # All that the install sees of the project.
    tree: Tree = field(default_factory=dict)
    folder: str = "."
    # Written below /input.
    files: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    # Mounted read-only while it runs.
    environments: tuple[Environment, ...] = ()
    # For tools that ask git for the project's version.
    needs_git: bool = False
    # The image whose package managers name the default registries, if not `image`.
    registry_image: str | None = None


@dataclass(frozen=True)
class _Record:
    volume: str
    path: str
    # The first release recorded none.
    size: int = 0


class Environments:
    def __init__(
        self,
        engine: Engine,
        sandboxes: Sandboxes,
        images: Images,
        broker: Broker,
        database: Database,
        limits: Limits,
    ) -> None:
        self._engine = engine
        self._sandboxes = sandboxes
        self._images = images
        self._broker = broker
        self._limits = limits
        self._stored = Cache(database, "environments", _Record)
        self._lock = threading.Lock()
        self._installing: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        # By volume. Whoever holds one may be about to mount it, even if it has been replaced or forgotten.
        self._held: WeakValueDictionary[str, Environment] = WeakValueDictionary()

    def get(self, recipe: Recipe, progress: Progress, renewed: set[str] | None = None) -> Environment:
        """With `renewed`, install afresh unless the key is in that set, and add it."""
        key = key_of(recipe, self._broker.install_inputs(recipe.registries))
        with self._alone(key, progress):
            stored = self._stored.get(key)
            if stored and (renewed is None or key in renewed) and self._engine.has_volume(stored.volume):
                return self._hold(stored)
            environment = self._install(key, recipe, progress)
            if renewed is not None:
                renewed.add(key)
            return environment

    def stored(self) -> dict[str, tuple[Environment, int]]:
        """By key, each with its size in bytes, or 0 if that is not known."""
        return {key: (Environment(each.volume, each.path), each.size) for key, each in self._stored.all().items()}

    def forget(self, key: str) -> bool:
        """False if it is being installed. A volume that a job still holds goes in a later sweep."""
        if not (turn := self._turn(key)).acquire(blocking=False):
            return False
        try:
            if stored := self._stored.get(key):
                self._stored.remove(key)
                if stored.volume not in self.volumes():
                    self._engine.remove_volume(stored.volume)
            return True
        finally:
            turn.release()

    def volumes(self) -> set[str]:
        """All that must not be removed."""
        recorded = {each.volume for each in self._stored.all().values()}
        if self._held_volumes() - recorded:
            # A job that has ended may still hold one through a cycle.
            gc.collect()
        return recorded | self._held_volumes()

    def _held_volumes(self) -> set[str]:
        with self._lock:
            return set(self._held)

    def _hold(self, record: _Record) -> Environment:
        with self._lock:
            return self._held.setdefault(record.volume, Environment(record.volume, record.path))

    def _install(self, key: str, recipe: Recipe, progress: Progress) -> Environment:
        progress.step(f"Installing {recipe.title}")
        environment = Environment(f"fumehood-{key[:16]}-{secrets.token_hex(4)}", recipe.path)
        access = self._broker.for_install(recipe.registry_image or recipe.image, recipe.registries)
        base = self._images.get(BASE, progress)
        spec = PodSpec(base, recipe.image, environments=recipe.environments, installing=environment)
        variables = {**access.variables(CERTIFICATE), **recipe.variables}
        refused_before = len(progress.refusals)
        with self._sandboxes.open(spec, progress.cancellation, progress.setup) as sandbox:
            if recipe.needs_git:
                sandbox.start_history(recipe.tree)
            sandbox.load(recipe.tree)
            sandbox.put({"broker.pem": self._broker.authority.certificate, **recipe.files})
            downloads = self._broker.open_downloads(sandbox, access, progress.refusals)
            command = Command(f"set -e\n{recipe.script}", self._limits.install_timeout, recipe.folder, variables)
            if not (outcome := sandbox.run(command)).ok:
                raise self._failure(recipe, outcome, len(progress.refusals) > refused_before, downloads.unreached)
            if (size := sandbox.keep()) > self._limits.environment:
                raise TooLarge(
                    f"Installing {recipe.title} took {size_text(size)}. Raise limits.environment in settings.yaml."
                )
            self._engine.store(environment, sandbox.archive)
            # Recorded while the sandbox still exists, or a sweep could take the volume for a leftover.
            self._stored.put(key, record := _Record(environment.volume, environment.path, size))
        return self._hold(record)

    def _failure(self, recipe: Recipe, outcome: Outcome, refused: bool, unreached: str) -> SetupFailed:
        if outcome.ended == "timeout":
            advice = "It ran out of time. Raise limits.install_timeout in the controller's settings.yaml."
        elif outcome.ended != "exited":
            advice = ending_text(outcome.ended)
        elif unreached:
            advice = f"{unreached.rstrip('.')}. Check network.mirrors, proxy and extra_cas in settings.yaml."
        elif refused:
            advice = "A download was refused. If you trust it, add it to network.allow in settings.yaml."
        else:
            advice = "Mend the dependency that the output names, or set test.setup in .fumehood.yaml."
        return SetupFailed(f"Installing {recipe.title} failed. {advice}", outcome.output)

    def _turn(self, key: str) -> threading.Semaphore:
        with self._lock:
            return self._installing.setdefault(key, threading.Semaphore())

    @contextmanager
    def _alone(self, key: str, progress: Progress) -> Iterator[None]:
        turn = self._turn(key)
        progress.cancellation.wait_for(lambda seconds: turn.acquire(timeout=seconds))
        try:
            yield
        finally:
            turn.release()
