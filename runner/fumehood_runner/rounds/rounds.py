"""The rules of a round: what may be done in which state."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from ..apidiff.importers import configured_endpoints, import_endpoints, joined
from ..apidiff.redaction import MARK, Redactor
from ..apidiff.requests import redacted
from ..config import MAX_ENDPOINTS, Config, Endpoint, check_endpoints
from ..config_source import choose_config
from ..errors import Conflict, InvalidInput, NotFound
from ..jobs.request import JobRequest
from ..jobs.store import JobStore
from ..results import Decision, EndpointResult, Job, RoundState
from ..snapshots.store import SnapshotStore
from ..text import inert, now_text, one_line
from .model import Round
from .requests import Calls, Deciding, NewRound, Rerun, RoundEdit
from .store import Record, RoundStore

_WHY_NOT: dict[RoundState, str] = {
    "running": "is still running. Wait for it to end.",
    "waiting": "has no comparison yet. Rerun it once the source has changed and both sides start.",
    "stale": "is stale: the source has changed since its last run. Rerun it, then decide.",
    "in_review": "has endpoints that nobody has accepted. Decide on each of them first.",
    "needs_work": "has endpoints that need work. Rerun it after the fix, and accept them.",
}


class Rounds:
    def __init__(
        self,
        store: RoundStore,
        snapshots: SnapshotStore,
        jobs: JobStore,
        submit: Callable[[JobRequest], Job],
        salt: str,
    ) -> None:
        self.store = store
        self._snapshots = snapshots
        self._jobs = jobs
        self._submit = submit
        self._salt = salt

    def start(self, new: NewRound) -> Round:
        round_id, asked = secrets.token_hex(6), new.job
        fixed: dict[str, Any] = {"checks": ("apidiff",), "command": None, "model": None, "round": round_id}
        if asked.base in (None, asked.head):
            fixed |= {"base": asked.head, "base_name": f"the baseline of round {round_id}"}
        request = asked.model_copy(update=fixed)
        record = Record(
            id=round_id, title=one_line(new.title), goal=inert(new.goal), created=now_text("seconds"), request=request
        )
        head, base = self._snapshots.get(request.head), self._snapshots.get(_baseline(record))
        if new.endpoints is None:
            record.endpoints = configured_endpoints(choose_config(request, head, base).apidiff, head, base)
        self._set_calls(record, new)
        self.store.add(record)
        try:
            return self.rerun(round_id, Rerun())
        except Exception:
            self.store.remove(round_id)
            raise

    def get(self, round_id: str) -> Round:
        return self._view(self.store.get(round_id))

    def configure(self, request: JobRequest, config: Config) -> Config:
        """The configuration for a job, with its round's endpoints if it has a round."""
        if not request.round:
            return config
        record, api = self.store.get(request.round), config.apidiff
        own = {"endpoints": tuple(record.endpoints), "start": record.start or api.start, "har": (), "curl": ()}
        api = api.model_copy(update=own | {"openapi": api.openapi if api.imports_served else None})
        return config.model_copy(update={"apidiff": api})

    def see(self, round_id: str, head: str) -> Round:
        self.store.see(self._snapshots.get(head).id, round_id=round_id)
        return self.get(round_id)

    def rerun(self, round_id: str, rerun: Rerun) -> Round:
        with self.store.changing(round_id, rerun.revision) as record:
            head = rerun.head or self.store.source(round_id)
            job = self._submit(record.request.model_copy(update={"head": head}))
            self.store.see(head, round_id=round_id)
            _forget_run(record)
            record.job, record.head = job.id, head
        return self._view(record)

    def edit(self, round_id: str, edit: RoundEdit) -> Round:
        with self.store.changing(round_id, edit.revision) as record:
            before = record.endpoints, record.start
            record.title = one_line(edit.title or record.title)
            record.goal = record.goal if edit.goal is None else inert(edit.goal)
            self._set_calls(record, edit)
            if (record.endpoints, record.start) != before:
                _forget_run(record)
        return self._view(record)

    def decide(self, round_id: str, deciding: Deciding, by: str) -> Round:
        with self.store.changing(round_id, deciding.revision) as record:
            current = self._require(record, "in_review", "needs_work", "accepted")
            results = {result.name: result for result in current.results}
            for name in deciding.endpoints:
                if name not in results:
                    raise NotFound(f"Round {round_id} has no endpoint {name[:200]!r}. `fumehood round show` has them.")
                if deciding.outcome == "accepted" and not _can_be_accepted(results[name]):
                    raise Conflict(
                        f"{name!r} cannot be accepted: it newly answers 5xx, or gave no whole reply. "
                        "Mark it as needing work, or take it out of the round."
                    )
                decision = Decision(deciding.outcome, by, now_text("seconds"), inert(deciding.feedback))
                record.decisions[name] = results[name].digest, decision
        return self._view(record)

    def complete(self, round_id: str, revision: int, by: str) -> Round:
        with self.store.changing(round_id, revision) as record:
            self._require(record, "accepted")
            record.completed, record.completed_by = now_text("seconds"), by
        return self._view(record)

    def _require(self, record: Record, *states: RoundState) -> Round:
        if (current := self._view(record)).state not in states:
            raise Conflict(f"Round {record.id} {_WHY_NOT[current.state]}")
        return current

    def _set_calls(self, record: Record, calls: Calls) -> None:
        endpoints = record.endpoints if calls.endpoints is None else self._restored(record, calls.endpoints)
        imported = [each for given in calls.imports for each in import_endpoints(given.text, given.name, given.format)]
        if len(endpoints) + len(imported) > MAX_ENDPOINTS:
            raise InvalidInput(f"A round may have {MAX_ENDPOINTS} endpoints at most. Import fewer.")
        try:
            record.endpoints = list(check_endpoints(tuple(joined([*endpoints, *imported]))))
        except ValueError as error:
            raise InvalidInput(f"The endpoints cannot be used: {error}.") from None
        record.start = calls.start or record.start

    def _restored(self, record: Record, edited: tuple[Endpoint, ...]) -> list[Endpoint]:
        """An editor never sees a credential, so it sends back the mark that it was given."""
        redactor = Redactor(self._salt)
        for endpoint in record.endpoints:
            redacted(endpoint, redactor)

        def restored(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: restored(each) for key, each in value.items()}
            if isinstance(value, list | tuple):
                return list(map(restored, value))
            return MARK.sub(lambda mark: redactor.originals[mark[0]], value) if isinstance(value, str) else value

        try:
            return [Endpoint.model_validate(restored(each.model_dump()) | {"name": each.name}) for each in edited]
        except (KeyError, ValidationError):
            raise InvalidInput(
                "An endpoint has a [redacted:…] that is not this round's. Type the credential."
            ) from None

    def _view(self, record: Record) -> Round:
        job = self._jobs.get(record.job) if record.job else None
        results = [result for check in (job.checks if job else ()) for result in check.endpoints]
        for result in results:
            result.decision = record.decisions[result.name][1] if result.name in record.decisions else None
        source, redactor = self.store.source(record.id), Redactor(self._salt)
        return Round(
            record.id,
            record.title,
            record.goal,
            one_line(record.request.project),
            record.created,
            _state(record, job, results, source),
            record.revision,
            _baseline(record),
            source,
            [redacted(each, redactor).model_dump(mode="json", exclude_defaults=True) for each in record.endpoints],
            job and replace(job, checks=[replace(check, endpoints=[]) for check in job.checks]),
            results,
            record.completed,
            record.completed_by,
            record.earlier_feedback,
        )


def _state(record: Record, job: Job | None, results: list[EndpointResult], source: str) -> RoundState:
    if record.completed:
        return "complete"
    if job and not job.done:
        return "running"
    if not job or not job.base or not results:
        return "waiting"
    if source != job.head:
        return "stale"
    if any(result.decision and not result.accepted for result in results):
        return "needs_work"
    passed = all(check.status in ("passed", "warned") for check in job.checks)
    return "accepted" if passed and all(result.accepted for result in results) else "in_review"


def _can_be_accepted(result: EndpointResult) -> bool:
    return not result.failed and not result.new_problem


def _forget_run(record: Record) -> None:
    """Decisions are on one run. What was asked for is kept until the endpoint is decided on again."""
    asked = record.earlier_feedback | {
        name: decision.feedback if decision.outcome == "needs_work" else ""
        for name, (_, decision) in record.decisions.items()
    }
    record.earlier_feedback = {name: feedback for name, feedback in asked.items() if feedback}
    record.job, record.decisions = None, {}


def _baseline(record: Record) -> str:
    return record.request.base or record.request.head
