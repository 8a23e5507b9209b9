"""Runs in the database, and their artifacts in a folder for each run."""

import hashlib
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock
from typing import Any, Literal

import msgspec

from ..database import Database
from ..errors import NotFound
from ..home import write_private
from ..text import now_text, one_line
from .model import LEDGER, TRACE, LedgerEntry, Question, Run, RunArtifact, StageId, TraceEvent, TraceKind

# What the driver does next: fetch the issue and the source, run the stage, try again after P10, or push.
Phase = Literal["fetch", "work", "retry", "publish"]


@dataclass
class Record:
    run: Run
    # Fields for the request of each of its jobs.
    job_fields: dict[str, Any]
    stored_project: str | None = None
    ref: str = "HEAD"
    # The branch that a pull request is for, and where the source is in its repository.
    target: str | None = None
    folder: str = ""
    # Whether it was given a caller's model key, which is kept apart.
    has_key: bool = False
    # Part of each job's idempotency key, so that no caller can put a job of its own in a stage's place.
    secret: str = field(default_factory=lambda: secrets.token_hex(16))
    phase: Phase = "fetch"
    # Rises whenever the run is set going or cancelled. A driver of an earlier turn may change nothing.
    turn: int = 0
    # Rises whenever a stage begins.
    execution: int = 0
    began: float = 0.0
    # Where the run goes from the stage that has just ended, and whether that stage counts as failed.
    following: StageId | None = None
    failed: bool = False
    # Whether a stage that has stopped has no job worth keeping.
    afresh: bool = False
    # From P10: what the next attempt is told, and why a person must look first.
    lesson: str = ""
    escalation: str = ""
    # The tokens of each job, or None until it has ended.
    jobs: dict[str, int | None] = field(default_factory=dict)
    # Jobs that gave no result, and are run again on resuming.
    discarded: list[str] = field(default_factory=list)
    # The job that ran the base's tests.
    baseline: str | None = None
    snapshots: list[str] = field(default_factory=list)
    # By stage: what people said in rejecting it.
    comments: dict[str, list[str]] = field(default_factory=dict)
    # One for each failed attempt.
    lessons: list[str] = field(default_factory=list)
    issue: RunArtifact | None = None
    # All that reruns have made invalid, and the part of it that the last rerun did, under its old names.
    earlier: list[RunArtifact] = field(default_factory=list)
    previous: list[RunArtifact] = field(default_factory=list)
    # The snapshot after each patch that was handed back, and what its sender said.
    handed: list[str] = field(default_factory=list)
    handed_summary: str = ""
    questions: list[Question] = field(default_factory=list)

    @property
    def artifacts(self) -> list[RunArtifact]:
        """Those that are valid."""
        return [*([self.issue] if self.issue else []), *(each for stage in self.run.stages for each in stage.artifacts)]


@dataclass
class Edit:
    """A change to one run. The record, the trace and the ledger are saved together or not at all."""

    record: Record
    ledger: list[LedgerEntry]
    events: list[TraceEvent] = field(default_factory=list)

    @property
    def run(self) -> Run:
        return self.record.run

    def trace(self, kind: TraceKind, text: str, job: str | None = None, tokens: int = 0) -> None:
        self.events.append(TraceEvent(0, now_text(), self.run.stage, kind, one_line(text, 2000), job, tokens))

    def enter(self, entry: LedgerEntry) -> None:
        """Append to the ledger."""
        entry.number, entry.at = len(self.ledger) + 1, now_text()
        self.ledger.append(entry)
        where = "a checkout" if entry.workspace else "the run's copy"
        what = f"Rolled back line {entry.rollbackOf} in" if entry.rollbackOf else "Applied the change to"
        self.trace("git", f"{what} {where}: {', '.join(entry.files)}")


class RunStore:
    def __init__(self, database: Database, folder: Path, on_change: Callable[[str, Run | None], None]) -> None:
        self._database = database
        self._folder = folder
        self._on_change = on_change
        self._writing = RLock()

    def add(self, record: Record, idempotency_key: str | None) -> str:
        """Returns the run's id, which for a key that was used before is that of the run it made then."""
        run = record.run
        row = run.id, run.project, run.state, idempotency_key, msgspec.json.encode(record)
        query = "INSERT OR IGNORE INTO fixes (id, project, state, idempotency_key, record) VALUES (?, ?, ?, ?, ?)"
        self._database.rows(query, *row)
        return self.made_by(idempotency_key) or run.id

    def made_by(self, idempotency_key: str | None) -> str | None:
        found: str | None = self._database.value("SELECT id FROM fixes WHERE idempotency_key = ?", idempotency_key)
        return found

    def get(self, run_id: str) -> Record:
        return msgspec.json.decode(self._column("record", run_id), type=Record)

    def newest(self, limit: int, project: str | None, before: str | None) -> list[Run]:
        last = self._column("number", before) if before else 1 << 62
        query = "SELECT record FROM fixes WHERE number < ? AND (? IS NULL OR project = ?) ORDER BY number DESC LIMIT ?"
        rows = self._database.rows(query, last, project, project, limit)
        return [msgspec.json.decode(record, type=Record).run for (record,) in rows]

    def running(self) -> list[str]:
        return [run_id for (run_id,) in self._database.rows("SELECT id FROM fixes WHERE state = 'running'")]

    def unfinished(self) -> set[str]:
        query = "SELECT id FROM fixes WHERE state NOT IN ('done', 'cancelled')"
        return {run_id for (run_id,) in self._database.rows(query)}

    def needed(self) -> tuple[set[str], set[str]]:
        """The ids of the snapshots, and of the jobs, that stored runs refer to."""
        records = [msgspec.json.decode(row, type=Record) for (row,) in self._database.rows("SELECT record FROM fixes")]
        snapshots = {each for record in records for each in (record.run.base, record.run.head, *record.snapshots)}
        jobs = {each for record in records for each in (*record.jobs, *(asked.id for asked in record.questions))}
        return set(filter(None, snapshots)), jobs

    @contextmanager
    def changing(self, run_id: str) -> Iterator[Edit]:
        """Saves the run as its next revision, unless the block raises."""
        with self._writing:
            edit = Edit(self.get(run_id), self.ledger(run_id))
            entered = len(edit.ledger)
            yield edit
            edit.run.revision += 1
            count = "SELECT count(*) FROM fix_lines WHERE run = ? AND file = ?"
            for number, event in enumerate(edit.events, self._database.value(count, run_id, TRACE) + 1):
                event.number = number
            added: dict[str, list[Any]] = {TRACE: edit.events, LEDGER: edit.ledger[entered:]}
            lines = [(run_id, file, each.number, msgspec.json.encode(each)) for file in added for each in added[file]]
            with self._database.transaction() as connection:
                row = edit.run.state, edit.run.project, msgspec.json.encode(edit.record), run_id
                connection.execute("UPDATE fixes SET state = ?, project = ?, record = ? WHERE id = ?", row)
                connection.executemany("INSERT INTO fix_lines VALUES (?, ?, ?, ?)", lines)
            self._on_change(run_id, edit.run)

    def remove(self, run_id: str) -> None:
        with self._writing, self._database.transaction() as connection:
            self._column("id", run_id)
            connection.execute("DELETE FROM fixes WHERE id = ?", (run_id,))
            connection.execute("DELETE FROM fix_lines WHERE run = ?", (run_id,))
        self.remove_files(run_id)
        self._on_change(run_id, None)

    def remove_files(self, run_id: str) -> None:
        shutil.rmtree(self._folder / run_id, ignore_errors=True)

    def lines(self, run_id: str, file: str, after: int = 0) -> list[bytes]:
        self._column("id", run_id)
        query = "SELECT line FROM fix_lines WHERE run = ? AND file = ? AND number > ? ORDER BY number"
        return [line for (line,) in self._database.rows(query, run_id, file, after)]

    def ledger(self, run_id: str) -> list[LedgerEntry]:
        return [msgspec.json.decode(line, type=LedgerEntry) for line in self.lines(run_id, LEDGER)]

    def trace(self, run_id: str, after: int = 0) -> list[TraceEvent]:
        return [msgspec.json.decode(line, type=TraceEvent) for line in self.lines(run_id, TRACE, after)]

    def keep(self, run_id: str, files: Mapping[str, bytes]) -> list[RunArtifact]:
        """Files are stored under their hash, so one that a person has been shown is never written over."""
        kept = [RunArtifact(name, len(content), hashlib.sha256(content).hexdigest()) for name, content in files.items()]
        for artifact in kept:
            write_private(self._folder / run_id / artifact.sha256, files[artifact.name])
        return kept

    def read(self, run_id: str, artifact: RunArtifact) -> bytes:
        return (self._folder / run_id / artifact.sha256).read_bytes()

    def _column(self, name: str, run_id: str) -> Any:
        if (value := self._database.value(f"SELECT {name} FROM fixes WHERE id = ?", run_id)) is None:
            raise NotFound(f"There is no run {run_id[:64]!r}. `fumehood fix list` lists them.")
        return value
