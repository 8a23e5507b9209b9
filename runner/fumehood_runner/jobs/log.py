"""Each job's log: a file of JSON lines that only grows, so a byte offset is a place to resume from."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from ..home import make_private_folder
from ..results import Event

_READ_BYTES = 1 << 20


class Logs:
    def __init__(self, folder: Path) -> None:
        self._folder = make_private_folder(folder)
        self._lock = threading.Lock()
        self._listeners: dict[str, list[tuple[Callable[[], object], bool]]] = {}

    @contextmanager
    def writing(self, job_id: str) -> Iterator[Callable[[Event], None]]:
        """A write that fails is raised at the end, and not in the thread that reads a sandbox's output."""
        lock, failures = threading.Lock(), list[OSError]()
        with open(self._path(job_id), "ab", buffering=0) as file:
            if file.tell():
                # A controller that was killed may have left half a line.
                file.write(b"\n")

            def write(event: Event) -> None:
                line = msgspec.json.encode((event.type, event.text, event.source)) + b"\n"
                with lock:
                    try:
                        # A write that fills the disk is short, and only the next one fails.
                        while line and not file.closed and not failures:
                            line = line[file.write(line) :]
                    except OSError as error:
                        failures.append(error)
                self.notify(job_id, ended=False)

            yield write
        if failures:
            raise failures[0]

    def read(self, job_id: str, offset: int) -> list[Event]:
        """The next events after `offset`. None are left when this is empty."""
        events: list[Event] = []
        with suppress(FileNotFoundError), open(self._path(job_id), "rb") as file:
            file.seek(min(offset, os.fstat(file.fileno()).st_size))
            while not events and (lines := file.readlines(_READ_BYTES)):
                for line in lines:
                    offset += len(line)
                    if not line.endswith(b"\n"):
                        return events
                    with suppress(msgspec.DecodeError):
                        kind, text, source = msgspec.json.decode(line)
                        events.append(Event(kind, text, source, offset))
        return events

    @contextmanager
    def listening(self, job_id: str, wake: Callable[[], object], *, to_output: bool) -> Iterator[None]:
        """Call `wake`, from another thread, when the job ends and, if asked, when its log grows."""
        with self._lock:
            self._listeners.setdefault(job_id, []).append((wake, to_output))
        try:
            yield
        finally:
            with self._lock:
                self._listeners[job_id].remove((wake, to_output))
                if not self._listeners[job_id]:
                    del self._listeners[job_id]

    def notify(self, job_id: str, *, ended: bool) -> None:
        with self._lock:
            for wake, to_output in self._listeners.get(job_id, ()):
                if ended or to_output:
                    wake()

    def _path(self, job_id: str) -> Path:
        return self._folder / f"{job_id}.jsonl"
