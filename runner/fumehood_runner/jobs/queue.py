"""Runs queued jobs, oldest first, a bounded number at a time."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable

from ..cancellation import Cancellation
from ..disk import found_it_full
from ..notes import NoteText
from ..progress import Progress
from ..results import Job, Note
from ..threads import in_background
from .log import Logs
from .store import JobStore

_MAX_ATTEMPTS = 3
_CANCELLED = NoteText("cancelled", "The job was cancelled.", "任务已取消。")
_GAVE_UP = NoteText(
    "controller_stopped",
    "The controller stopped {count} times while running this job. See controller.log, then submit it again.",
    "控制器在运行此任务时停止了 {count} 次。请查看 controller.log，然后重新提交。",
)
_DISK_FULL = NoteText(
    "disk_full",
    "The controller's disk was full, so this job's log or files are not whole. Free some space, then submit it again.",
    "控制器的磁盘已满，此任务的日志或文件不完整。请释放空间后重新提交。",
)
_FULL_DISK_SECONDS = 1
_BROKE = NoteText(
    "internal_error",
    "Fumehood itself failed ({error}). controller.log has the details; please report it.",
    "Fumehood 自身出错（{error}）。详情见 controller.log，欢迎反馈。",
)


class Queue:
    def __init__(self, store: JobStore, logs: Logs, run: Callable[[Job, Progress], None], concurrency: int) -> None:
        """`run` fills in the job's checks and verdict."""
        self._store = store
        self._logs = logs
        self._run = run
        self._concurrency = concurrency
        self._changed = threading.Condition()
        self._running: dict[str, Cancellation] = {}
        self._held = False
        self._stopping = False
        self.on_end: Callable[[Job], None] = lambda job: None

    def recover(self) -> None:
        for job, attempts, cancelled in self._store.interrupted():
            if cancelled:
                self._end(job, _CANCELLED(), cancelled=True)
            elif attempts >= _MAX_ATTEMPTS:
                self._end(job, _GAVE_UP(count=attempts))
            else:
                job.state = "queued"
                self._store.save(job)

    def advance(self) -> None:
        """Start as many queued jobs as there is room for."""
        with self._changed:
            while not self._held and len(self._running) < self._concurrency:
                if not (job := self._store.first_queued()):
                    return
                job.state = "running"
                if not self._saved(job, new_attempt=True):
                    in_background(self._advance_later)
                    return
                self._running[job.id] = Cancellation()
                in_background(self._work, job, self._running[job.id])

    def cancel(self, job_id: str) -> None:
        with self._changed:
            job = self._store.get(job_id)
            if job.state == "queued":
                self._end(job, _CANCELLED(), cancelled=True)
            elif cancellation := self._running.get(job_id):
                self._store.note_cancel(job_id)
                cancellation.request()

    def is_idle(self) -> bool:
        return not self._running and not self._store.count("queued")

    def hold(self) -> bool:
        """Start no more jobs. True once none is running."""
        self._held = True
        return not self._running

    def stop(self, seconds: float) -> None:
        """Put running jobs back in the queue, for the next controller."""
        with self._changed:
            self._held = self._stopping = True
            for cancellation in self._running.values():
                cancellation.request()
            self._changed.wait_for(lambda: not self._running, seconds)

    def _work(self, job: Job, cancellation: Cancellation) -> None:
        started, problem = time.monotonic(), None
        try:
            with self._logs.writing(job.id) as write:
                self._run(job, Progress(write, cancellation))
        except Exception as error:
            logging.exception("Job %s failed", job.id)
            problem = _DISK_FULL() if found_it_full(error) else _BROKE(error=repr(error))
        job.seconds = round(time.monotonic() - started, 3)
        with self._changed:
            if not (cancellation.requested and self._stopping):
                _conclude(job, _CANCELLED() if cancellation.requested else problem, cancelled=cancellation.requested)
                # The result is held until the disk has room for it.
                while not (saved := self._saved(job)) and not self._stopping:
                    self._changed.wait(_FULL_DISK_SECONDS)
                if saved:
                    self._announce(job)
            del self._running[job.id]
            self._changed.notify_all()
        self.advance()

    def _advance_later(self) -> None:
        time.sleep(_FULL_DISK_SECONDS)
        self.advance()

    def _saved(self, job: Job, *, new_attempt: bool = False) -> bool:
        try:
            self._store.save(job, new_attempt=new_attempt)
        except sqlite3.OperationalError as error:
            if not found_it_full(error):
                raise
            return False
        return True

    def _end(self, job: Job, problem: Note | None, *, cancelled: bool = False) -> None:
        _conclude(job, problem, cancelled=cancelled)
        self._store.save(job)
        self._announce(job)

    def _announce(self, job: Job) -> None:
        self.on_end(job)
        self._logs.notify(job.id, ended=True)


def _conclude(job: Job, problem: Note | None, *, cancelled: bool) -> None:
    job.state = "cancelled" if cancelled else "finished"
    if problem:
        job.verdict = "FAIL"
        job.notes.append(problem)
