"""Rounds in the database. A round's requests can hold credentials, so its record is encrypted."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Any

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel

from ..config import Endpoint
from ..database import Database
from ..errors import Conflict, FumehoodError, NotFound
from ..home import write_private
from ..jobs.request import JobRequest
from ..results import Decision


class Record(BaseModel):
    id: str
    title: str
    goal: str
    created: str
    # For its runs. The base is the baseline.
    request: JobRequest
    endpoints: list[Endpoint] = []
    start: str | None = None
    revision: int = 0
    # The current run and its head.
    job: str | None = None
    head: str = ""
    # By the endpoint's name: the digest of what was decided on, and the decision.
    decisions: dict[str, tuple[str, Decision]] = {}
    # What was asked for before the current run, by the endpoint's name.
    earlier_feedback: dict[str, str] = {}
    completed: str | None = None
    completed_by: str | None = None


class RoundStore:
    def __init__(self, database: Database, key_file: Path) -> None:
        self._database = database
        self._key_file = key_file
        self._writing = RLock()

    def get(self, round_id: str) -> Record:
        try:
            return Record.model_validate_json(self._cipher.decrypt(self._column("record", round_id)))
        except InvalidToken:
            raise FumehoodError(f"Round {round_id} was saved with another {self._key_file}. Restore it.") from None

    def source(self, round_id: str) -> str:
        return str(self._column("source", round_id))

    def newest(self, limit: int, workspace: str | None, before: str | None) -> list[str]:
        last = self._column("number", before) if before else 1 << 62
        query = "SELECT id FROM rounds WHERE number < ? AND (? IS NULL OR workspace = ?) ORDER BY number DESC LIMIT ?"
        return [round_id for (round_id,) in self._database.rows(query, last, workspace, workspace, limit)]

    def needed(self) -> tuple[set[str], set[str]]:
        """The ids of the snapshots, and of the jobs, that stored rounds refer to."""
        with self._writing:
            sources = dict(self._database.rows("SELECT id, source FROM rounds"))
            records = [self.get(round_id) for round_id in sources]
        snapshots = {each for record in records for each in (record.request.base, record.request.head, record.head)}
        return {*filter(None, snapshots), *sources.values()}, {record.job for record in records if record.job}

    def add(self, record: Record) -> None:
        with self._writing:
            row = record.id, record.request.workspace, self._sealed(record), record.request.head
            self._database.rows("INSERT INTO rounds (id, workspace, record, source) VALUES (?, ?, ?, ?)", *row)

    def see(self, source: str, *, round_id: str | None = None, workspace: str | None = None) -> None:
        self._database.rows("UPDATE rounds SET source = ? WHERE id = ? OR workspace = ?", source, round_id, workspace)

    def remove(self, round_id: str) -> None:
        with self._writing, self._database.transaction() as connection:
            self._column("id", round_id)
            connection.execute("DELETE FROM rounds WHERE id = ?", (round_id,))
            connection.execute("DELETE FROM acceptances WHERE round = ?", (round_id,))

    @contextmanager
    def changing(self, round_id: str, revision: int | None) -> Iterator[Record]:
        """Saves the record as its next revision, unless the block raises."""
        with self._writing:
            record = self.get(round_id)
            if record.completed:
                raise Conflict(f"Round {round_id} is complete, and stays as it is. Start another.")
            if revision not in (None, record.revision):
                raise Conflict(
                    f"Round {round_id} is at revision {record.revision}, not {revision}: someone has decided, edited "
                    "or rerun since. Look at it again, then decide."
                )
            yield record
            record.revision += 1
            self._save(record)

    def _save(self, record: Record) -> None:
        rows = [
            (record.id, record.request.base, record.head, digest, msgspec.json.encode(decision))
            for digest, decision in record.decisions.values()
        ]
        with self._database.transaction() as connection:
            connection.execute("UPDATE rounds SET record = ? WHERE id = ?", (self._sealed(record), record.id))
            connection.execute("DELETE FROM acceptances WHERE round = ?", (record.id,))
            connection.executemany("INSERT INTO acceptances VALUES (?, ?, ?, ?, ?)", rows)

    def _sealed(self, record: Record) -> bytes:
        return self._cipher.encrypt(record.model_dump_json().encode())

    @cached_property
    def _cipher(self) -> Fernet:
        if not self._key_file.exists():
            write_private(self._key_file, Fernet.generate_key())
        return Fernet(self._key_file.read_bytes())

    def _column(self, name: str, round_id: str) -> Any:
        if (value := self._database.value(f"SELECT {name} FROM rounds WHERE id = ?", round_id)) is None:
            raise NotFound(f"There is no round {round_id[:64]!r}. `fumehood round list` lists them.")
        return value
