"""Hands out sandboxes that no job has used, no more at once than the engine has memory for."""

import logging
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from ..cancellation import Cancellation
from ..engines.base import Engine, PodSpec, Waiting
from ..errors import Busy, FumehoodError
from ..settings import Limits, MiB
from ..snapshots.blobs import BlobStore
from ..threads import in_background
from .sandbox import Sandbox

_PRIMED_SECONDS = 600
_MOST_PRIMED = 8
_IDLE_POD_MEMORY = 32 * MiB
_STANDBY_MEMORY = 32 * MiB
# Starting a sandbox slows the job that runs beside it, so that waits for the job's end unless jobs come this close.
_HURRY_SECONDS = 1.0
_REPLY_SECONDS = 0.01


@dataclass(frozen=True)
class Priming:
    """Says that a sandbox like this one will be wanted again, so the next can be started ahead of its job."""

    name: Hashable
    # Gets the next one ready. It must run nothing from a workspace.
    fill: Callable[[Sandbox], None] = lambda sandbox: None
    # A last look at the used one, after the job has its answer.
    look_back: Callable[[Sandbox], None] = lambda sandbox: None


@dataclass
class Used:
    images: set[str] = field(default_factory=set)
    # Those of environments.
    volumes: set[str] = field(default_factory=set)

    def add(self, spec: PodSpec) -> None:
        self.images.update(filter(None, (spec.attendant_image, spec.image, *(each.image for each in spec.services))))
        self.volumes.update(each.volume for each in spec.environments)


@dataclass
class _Primed:
    sandbox: Future[Sandbox]
    began: float = field(default_factory=time.monotonic)
    # When the job before it ended, if that has.
    wanted_since: float = math.inf
    memory: int = _IDLE_POD_MEMORY

    def note_end_of(self, job_over: threading.Event) -> None:
        job_over.wait()
        self.wanted_since = time.monotonic()


class Sandboxes:
    def __init__(self, engine: Engine, blobs: BlobStore, limits: Limits) -> None:
        self._engine = engine
        self._blobs = blobs
        self._limits = limits
        self._budget = min(limits.primed, engine.facts.memory // 8)
        self.capacity = max(1, (engine.facts.memory - self._budget) // limits.memory)
        self._changed = threading.Condition()
        self._in_use = 0
        self._present = 0
        self._closing = False
        self._used = Used()
        # The oldest first.
        self._primed: dict[Hashable, _Primed] = {}

    @contextmanager
    def open(
        self,
        spec: PodSpec,
        cancellation: Cancellation,
        emit: Callable[[int, str], None],
        priming: Priming | None = None,
    ) -> Iterator[Sandbox]:
        """Never open one while holding another: all slots could then be waiting for one more."""
        cancellation.check()
        slots = min(self.capacity, bool(spec.image) + len(spec.services))
        cancellation.wait_for(lambda seconds: self._take_slots(slots, seconds))
        sandbox, look_back, over = None, None, threading.Event()
        try:
            with self._changed:
                self._used.add(spec)
                primed = self._primed.pop((spec, priming.name), None) if priming else None
            hurried = primed is not None and time.monotonic() < primed.wanted_since + _HURRY_SECONDS
            sandbox = primed and self._take(primed, cancellation)
            sandbox = sandbox or self._start(spec, partial(self._wait_for_job, cancellation))
            sandbox.emit = emit
            if priming:
                in_background(self._prime, spec, priming, over, hurried)
            with cancellation.calling(sandbox.interrupt):
                yield sandbox
            look_back = priming and priming.look_back
        finally:
            over.set()
            # Removal takes longer than many jobs, so the reply does not wait for it.
            in_background(self._finish, sandbox, slots, look_back)

    def expire(self, *, everything: bool = False) -> None:
        """Remove primed sandboxes that have waited too long, then the oldest until the rest fit the budget."""
        with self._changed:
            for key, primed in list(self._primed.items()):
                too_many = len(self._primed) > _MOST_PRIMED or self._primed_memory() > self._budget
                if everything or self._closing or too_many or primed.began + _PRIMED_SECONDS < time.monotonic():
                    in_background(self._discard, self._primed.pop(key))

    def take_used(self) -> Used:
        """What sandboxes have had since the last call."""
        with self._changed:
            used, self._used = self._used, Used()
        return used

    def close(self, seconds: float) -> None:
        self._closing = True
        self.expire()
        with self._changed:
            self._changed.wait_for(lambda: not self._present, seconds)
        self._engine.close()

    def _take_slots(self, slots: int, seconds: float) -> bool:
        with self._changed:
            free = self._changed.wait_for(lambda: self._in_use + slots <= self.capacity, seconds)
            self._in_use += slots * free
            return free

    def _take(self, primed: _Primed, cancellation: Cancellation) -> Sandbox | None:
        # One that is still starting is further along than a new one would be.
        while not wait([primed.sandbox], 0.1).done and not cancellation.requested:
            pass
        if primed.sandbox.done() and not primed.sandbox.exception() and primed.sandbox.result().answers():
            return primed.sandbox.result()
        in_background(self._discard, primed)
        cancellation.check()
        return None

    def _prime(self, spec: PodSpec, priming: Priming, job_over: threading.Event, hurried: bool) -> None:
        job_over.wait(0 if hurried else None)
        time.sleep(_REPLY_SECONDS)
        key = spec, priming.name
        with self._changed:
            # With every slot taken, the engine's time belongs to real jobs.
            self._changed.wait_for(lambda: self._in_use < self.capacity or job_over.is_set())
            if self._closing or key in self._primed or self._budget < _IDLE_POD_MEMORY:
                return
            primed = self._primed[key] = _Primed(Future())
        in_background(primed.note_end_of, job_over)
        sandbox = None
        try:
            sandbox = self._start(spec, self._wait_to_prime)
            priming.fill(sandbox)
            primed.memory += sandbox.size() + _STANDBY_MEMORY * sandbox.is_standing_by
            sandbox.wait_until_ready()
            primed.sandbox.set_result(sandbox)
        except Exception as error:
            # The next job starts its own, and reports the fault if it is still there.
            primed.sandbox.set_exception(error)
            self._finish(sandbox, 0, None)
        self.expire()

    def _primed_memory(self) -> int:
        return sum(primed.memory for primed in self._primed.values())

    def _discard(self, primed: _Primed) -> None:
        if not primed.sandbox.exception():
            self._finish(primed.sandbox.result(), 0, None)

    def _wait_for_job(self, cancellation: Cancellation, crowded: bool) -> None:
        cancellation.check()
        self.expire(everything=crowded)

    def _wait_to_prime(self, crowded: bool) -> None:
        if crowded or self._closing:
            raise Busy("There is no room to start a sandbox ahead of its job.")

    def _start(self, spec: PodSpec, waiting: Waiting) -> Sandbox:
        self._count(present=1)
        pod = None
        try:
            pod = self._engine.start(spec, waiting)
            return Sandbox(pod, spec, self._blobs, self._limits)
        except BaseException:
            if pod:
                pod.remove()
            self._count(present=-1)
            raise

    def _finish(self, sandbox: Sandbox | None, slots: int, look_back: Callable[[Sandbox], None] | None) -> None:
        try:
            if sandbox and look_back:
                with suppress(FumehoodError):
                    look_back(sandbox)
        except Exception:
            logging.exception("Looking back at a sandbox failed")
        finally:
            if sandbox:
                sandbox.interrupt()
                sandbox.pod.remove()
            self._count(present=-bool(sandbox), in_use=-slots)

    def _count(self, present: int, in_use: int = 0) -> None:
        with self._changed:
            self._present += present
            self._in_use += in_use
            self._changed.notify_all()
