"""Decides what is old, by the `keep` settings, and what is still needed."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ..database import Database
from ..errors import EngineError
from ..services import Services
from ..settings import Keep
from ..snapshots.store import SnapshotStore
from ..uses import Uses
from . import engine
from .home import Store
from .removed import Removed

# Nothing newer is removed: its job may be about to be submitted, or its result to be fetched.
RECENT_SECONDS = 600
_EVERY_SECONDS = 3600
_DAY = 86400
# The ids of snapshots, and of jobs.
Needed = tuple[set[str], set[str]]


class Collector:
    def __init__(
        self,
        home: Path,
        database: Database,
        snapshots: SnapshotStore,
        keep: Keep,
        needs: Sequence[Callable[[], Needed]],
        services: Callable[[], Services],
    ) -> None:
        self._store = Store(home, database, snapshots)
        self._passes = Uses(database, "collection")
        self._keep = keep
        self._needs = needs
        self._services = services
        self._lock = threading.Lock()

    def collect_if_due(self) -> None:
        if self._passes.last(["last"])["last"] < time.time() - _EVERY_SECONDS:
            self._passes.note(["last"])
            self.collect()

    def collect(self, days: float | None = None, *, shrink: bool = False) -> Removed:
        with self._lock:
            now, removed = time.time(), Removed(bytes_before=self._store.size())
            recent = now - RECENT_SECONDS
            cutoff = min(recent, now - (self._keep.days if days is None else days) * _DAY)
            self._collect_home(cutoff, recent, removed)
            if shrink:
                self._store.shrink()
            try:
                engine.note_uses(services := self._services())
                removed.environments = engine.remove_environments(services, cutoff, recent)
                removed.images = engine.remove_images(services, cutoff)
            except EngineError as error:
                removed.engine_problem = str(error)
            return removed

    def _collect_home(self, cutoff: float, recent: float, removed: Removed) -> None:
        store, needed = self._store, [needs() for needs in self._needs]
        snapshots, jobs = (set[str]().union(*each) for each in zip(*needed, strict=True))
        ended = {job_id: ended_at for job_id, ended_at in store.ended_jobs().items() if job_id not in jobs}
        surplus = {
            job_id for job_id in sorted(ended, key=ended.__getitem__)[: -self._keep.jobs] if ended[job_id] < recent
        }
        store.remove_scraps(cutoff)
        for step in range(100):
            old = surplus | {job_id for job_id, ended_at in ended.items() if ended_at < cutoff}
            store.remove_jobs(old)
            dropped = store.remove_snapshots(cutoff, snapshots)
            if store.remove_cached(cutoff) or dropped or not step:
                store.remove_contents(recent)
            removed.jobs, removed.snapshots, removed.bytes_after = len(old), removed.snapshots + dropped, store.size()
            if removed.bytes_after <= self._keep.store or cutoff == recent:
                return
            # A quarter less history each time.
            cutoff = min(recent, cutoff + (recent + RECENT_SECONDS - cutoff) / 4)
