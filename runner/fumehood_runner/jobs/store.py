"""Jobs in the database. A row in state `queued` is a place in the queue."""

import json
import secrets
from typing import Any

import msgspec

from ..database import Database
from ..errors import Busy, Conflict, NotFound
from ..model import CallerKeys
from ..results import Job
from ..text import now_text, one_line
from ..uses import Uses
from .request import JobRequest


class JobStore:
    def __init__(self, database: Database, keys: CallerKeys, queue_limit: int) -> None:
        self._keys = keys
        self._database = database
        self._queue_limit = queue_limit

    def add(self, request: JobRequest, idempotency_key: str | None) -> Job:
        """A key that was used before gives the job that it made then."""
        job = Job(secrets.token_hex(6), "queued", one_line(request.project), now_text(), request.head)
        if request.base and request.base != request.head:
            job.base, job.base_name = request.base, one_line(request.base_name or request.base[:12])
        with self._database.transaction() as connection:
            if earlier := self.find(request, idempotency_key):
                return earlier
            if self.count("queued") >= self._queue_limit:
                raise Busy(f"{self._queue_limit} jobs are waiting (limits.queue). Try again in a moment.")
            if request.model and request.model.key:
                self._keys.put(job.id, request.model.key.get_secret_value())
            connection.execute(
                "INSERT INTO jobs (id, state, idempotency_key, request, result) VALUES (?, ?, ?, ?, ?)",
                (job.id, job.state, idempotency_key, request.model_dump_json(), msgspec.json.encode(job)),
            )
        return job

    def find(self, request: JobRequest, idempotency_key: str | None) -> Job | None:
        job_id = self.made_by(idempotency_key)
        if job_id and self.request(job_id).model_dump() != request.model_dump():
            raise Conflict(f"That idempotency key made job {job_id} from another request. Use a new key.")
        return self.get(job_id) if job_id else None

    def made_by(self, idempotency_key: str | None) -> str | None:
        found: str | None = self._database.value("SELECT id FROM jobs WHERE idempotency_key = ?", idempotency_key)
        return found

    def get(self, job_id: str) -> Job:
        return msgspec.json.decode(self.get_json(job_id), type=Job)

    def get_json(self, job_id: str) -> bytes:
        return bytes(self._column("result", job_id))

    def is_done(self, job_id: str) -> bool:
        return self._column("state", job_id) not in ("queued", "running")

    def request(self, job_id: str) -> JobRequest:
        fields = json.loads(self._column("request", job_id))
        if key := self._keys.get(job_id):
            fields["model"]["key"] = key
        return JobRequest.model_validate(fields)

    def newest(self, limit: int, before: str | None = None) -> list[Job]:
        last = self._column("number", before) if before else 1 << 62
        rows = self._database.rows("SELECT result FROM jobs WHERE number < ? ORDER BY number DESC LIMIT ?", last, limit)
        return [msgspec.json.decode(result, type=Job) for (result,) in rows]

    def count(self, state: str) -> int:
        return int(self._database.value("SELECT count(*) FROM jobs WHERE state = ?", state))

    def first_queued(self) -> Job | None:
        job_id = self._database.value("SELECT id FROM jobs WHERE state = 'queued' ORDER BY number LIMIT 1")
        return self.get(job_id) if job_id else None

    def unfinished(self) -> set[str]:
        return {job_id for (job_id,) in self._database.rows("SELECT id FROM jobs WHERE state IN ('queued', 'running')")}

    def interrupted(self) -> list[tuple[Job, int, bool]]:
        """Jobs that a dead controller was running, each with its attempts and whether it was cancelled."""
        rows = self._database.rows("SELECT id, attempts, cancel_requested FROM jobs WHERE state = 'running'")
        return [(self.get(job_id), attempts, bool(cancelled)) for job_id, attempts, cancelled in rows]

    def save(self, job: Job, *, new_attempt: bool = False) -> None:
        query = "UPDATE jobs SET state = ?, result = ?, attempts = attempts + ? WHERE id = ?"
        if job.done:
            Uses(self._database, "job").note([job.id])
        self._database.rows(query, job.state, msgspec.json.encode(job), new_attempt, job.id)
        if job.done:
            self._keys.erase(job.id)

    def note_cancel(self, job_id: str) -> None:
        self._database.rows("UPDATE jobs SET cancel_requested = 1 WHERE id = ?", job_id)

    def _column(self, name: str, job_id: str) -> Any:
        if (value := self._database.value(f"SELECT {name} FROM jobs WHERE id = ?", job_id)) is None:
            raise NotFound(f"There is no job {job_id[:64]!r}. `fumehood jobs` lists them.")
        return value
