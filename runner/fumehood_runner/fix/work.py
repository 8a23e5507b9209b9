"""What a stage is given. After a restart it runs again from its first line, and finds the jobs that it had started."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec
from pydantic import ValidationError

from ..broker.model_route import RUN_TOKENS_SPENT
from ..cancellation import Cancellation
from ..checks.agent import ANSWER_ARTIFACT, CHANGES_ARTIFACT
from ..errors import FumehoodError
from ..jobs.request import AgentRequest, JobRequest
from ..progress import Progress
from ..results import Check, Job
from ..snapshots.store import Snapshot
from ..snapshots.tree import Changes, difference
from ..text import counted, inert, shorten
from .answers import Answer
from .model import ISSUE, STAGES, TITLES, RunArtifact, StageId, TraceKind
from .prompts import BRIEFS, PREVIOUS, Brief, write_prompt
from .requests import StageSetting
from .store import Edit, Record

if TYPE_CHECKING:
    from ..controller import Controller

Typed = TypeVar("Typed", bound=Answer)
Stored = TypeVar("Stored")
# The artifact that later stages read.
OUTPUTS: dict[StageId, str] = {
    "P1": "01-issue-analysis.json",
    "P2": "02-search-candidates.json",
    "P3": "03-code-understanding.md",
    "P4": "04-hypotheses.json",
    "P5": "05-task-graph.json",
    "P6": "06-implementation/coder-report.json",
    "P8": "07-test-report.json",
    "P9": "08-review-report.json",
    "P10": "09-failure-analysis.json",
    "P11": "11-eval-report.json",
}
_MAX_INLINE = 130_000
_MAX_FILE = 300_000


class Superseded(Exception):
    """The run was cancelled or set going again, so this driver has no more say."""


class Stop(FumehoodError):
    def __init__(self, message: str, job: str | None = None) -> None:
        """Resuming repeats `job` and keeps the stage's other jobs. With no job, the stage begins afresh."""
        super().__init__(message)
        self.job = job


@dataclass
class Result:
    summary: str
    files: dict[str, bytes] = field(default_factory=dict)
    failed: bool = False
    # Where the run goes, if not to the next stage.
    following: StageId | None = None
    # Shown at the gate.
    warning: str = ""
    hands_off: bool = False
    # Saved in one step with the end of the stage.
    change: Callable[[Edit], None] = lambda edit: None


@dataclass
class Answered(Generic[Typed]):
    answer: Typed
    job: Job


def as_json(value: object) -> bytes:
    plain = value.model_dump() if isinstance(value, Answer) else value
    return msgspec.json.format(msgspec.json.encode(plain)) + b"\n"


def readable(content: bytes, limit: int = _MAX_FILE) -> str:
    return shorten(inert(content.decode(errors="replace")), limit)


def job_request(record: Record, key: str | None, **fields: Any) -> JobRequest:
    run, given = record.run, record.job_fields
    model = {"model": given["model"] | {"key": key}} if given.get("model") is not None and "agent" in fields else {}
    named = {"project": run.project, "language": run.language, "base_name": f"the base of run {run.id}", "model": None}
    # A gate may follow any job, and no container should wait there.
    return JobRequest.model_validate(given | named | model | fields | {"prime": False})


class Work:
    def __init__(self, controller: "Controller", record: Record, cancellation: Cancellation) -> None:
        # For git, which runs outside the queue.
        self.progress = Progress(lambda event: None, cancellation)
        self.controller = controller
        self.store = controller.fixes.store
        self.record = record
        self.run = record.run

    @property
    def base(self) -> Snapshot:
        assert self.run.base
        return self.controller.snapshots.get(self.run.base)

    @property
    def head(self) -> Snapshot:
        return self.controller.snapshots.get(self.run.head) if self.run.head else self.base

    @property
    def changed(self) -> list[str]:
        return sorted(difference(self.base.tree, self.head.tree))

    @property
    def setting(self) -> StageSetting:
        return self.controller.fixes.projects.for_stage(self.record.stored_project, self.run.stage)

    @contextmanager
    def editing(self) -> Iterator[Edit]:
        with self.store.changing(self.run.id) as edit:
            if edit.record.turn != self.record.turn:
                raise Superseded
            yield edit
        self.record, self.run = edit.record, edit.run

    def content(self, name: str) -> bytes:
        """Empty if no valid artifact has that name."""
        return next((self.store.read(self.run.id, each) for each in self.record.artifacts if each.name == name), b"")

    def answer_of(self, stage: StageId, kind: type[Typed]) -> Typed:
        return kind.model_validate_json(self.content(OUTPUTS[stage]))

    def report_of(self, stage: StageId, kind: type[Stored]) -> Stored:
        return msgspec.json.decode(self.content(OUTPUTS[stage]), type=kind)

    def material(self, stages: Sequence[StageId]) -> dict[str, str]:
        contents = {name: self.content(name) for name in (ISSUE, *(OUTPUTS[stage] for stage in stages))}
        return {name: readable(content, _MAX_INLINE) for name, content in contents.items() if content}

    def orders(self) -> list[str]:
        """What people, and earlier attempts, have to say to this stage."""
        so_far = STAGES[: STAGES.index(self.run.stage) + 1]
        comments = [(stage, said) for stage in so_far for said in self.record.comments.get(stage, ())]
        return [
            *(f"A person rejected an earlier result of {stage}, and wants this:\n\n{said}" for stage, said in comments),
            *self.record.lessons,
        ]

    def snapshot(self, changes: Changes, parent: Snapshot) -> Snapshot:
        snapshot_id = self.controller.snapshots.add(changes, parent.id)
        if snapshot_id not in self.record.snapshots:
            with self.editing() as edit:
                edit.record.snapshots.append(snapshot_id)
        return self.controller.snapshots.get(snapshot_id)

    def check(self, name: str, title: str, **fields: Any) -> Job:
        """Run a job of checks, or find the one that ran."""
        job = self._job(
            name, "test", title, lambda: self._request(timeout=self.setting.timeout, no_review=True, **fields)
        )
        if broken := [each for each in job.checks if each.ended == "engine_failed"]:
            raise Stop(f"{broken[0].error}", job.id)
        return job

    def ask(
        self,
        kind: type[Typed],
        name: str = "",
        *,
        brief: Brief | None = None,
        head: Snapshot | None = None,
        orders: Sequence[str] = (),
        material: Mapping[str, str] = {},
        writes: Sequence[str] | None = None,
    ) -> Answered[Typed]:
        """`name` tells the stage's jobs apart. With `writes`, the files that it should change, the agent may code."""
        shown, complaint = head or self.head, list[str]()
        title = " ".join(filter(None, (self.run.stage, TITLES[self.run.stage][0], name and f"({name})")))

        def request() -> JobRequest:
            agent = self._agent(kind, title, brief, [*self.orders(), *orders, *complaint], material, writes)
            return self._request(head=shown.id, base=self.base.id, checks=["agent"], agent=agent)

        # Claude Code holds the model to the schema. What a schema cannot say gets one more try.
        for again in ("", " again"):
            job = self._job(name + again, "model", title + again, request)
            if error := job.checks[0].error:
                raise Stop(error, job.id)
            answer = self.controller.artifact(job.id, ANSWER_ARTIFACT).read_bytes()
            try:
                return Answered(kind.model_validate_json(answer, context=shown), job)
            except ValidationError as invalid:
                faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'it'}: {e['msg']}" for e in invalid.errors()[:5])
                complaint.append(f"An earlier answer to this was refused. Avoid its faults: {shorten(faults, 2000)}")
        raise Stop(f"The model's answer broke the stage's schema twice ({shorten(faults, 2000)}). Try again.", job.id)

    def left_by(self, job: Job, before: Snapshot) -> Snapshot:
        """The files after a coder's job."""
        changes = msgspec.json.decode(self.controller.artifact(job.id, CHANGES_ARTIFACT).read_bytes(), type=Changes)
        try:
            return self.snapshot(changes, before)
        except FumehoodError as error:
            raise Stop(f"The coder's change cannot be kept: {error}", job.id) from None

    def _agent(
        self,
        kind: type[Answer],
        title: str,
        brief: Brief | None,
        orders: list[str],
        material: Mapping[str, str],
        writes: Sequence[str] | None,
    ) -> AgentRequest:
        run, own, setting = self.run, BRIEFS[self.run.stage], self.setting
        if run.tokens >= run.max_tokens:
            raise FumehoodError(RUN_TOKENS_SPENT)
        inline = self.material((brief or own).inputs) | dict(material)
        others = [each for each in self.record.artifacts if each.name not in inline]
        files = self._files(others, "") | self._files(self.record.previous, PREVIOUS)
        return AgentRequest(
            title=title,
            system=brief.role if brief else setting.prompt or own.role,
            prompt=write_prompt(title, brief or own, orders, inline, files, run.language, writes=writes is not None),
            answer_schema=kind.model_json_schema(),
            files=files,
            writes=writes is not None,
            paths=tuple(writes or ()),
            model=setting.model,
            timeout=setting.timeout or (brief or own).timeout,
            max_tokens=run.max_tokens - run.tokens,
        )

    def _files(self, artifacts: list[RunArtifact], folder: str) -> dict[str, str]:
        return {folder + each.name: readable(self.store.read(self.run.id, each)) for each in artifacts}

    def _request(self, **fields: Any) -> JobRequest:
        return job_request(self.record, self.controller.keys.get(self.run.id), **fields)

    def _job(self, name: str, kind: TraceKind, title: str, request: Callable[[], JobRequest]) -> Job:
        keys = (f"fix {self.record.secret} {self.record.execution} {name} {number}" for number in count())
        key = next(each for each in keys if self.controller.jobs.made_by(each) not in self.record.discarded)
        job_id = self.controller.jobs.made_by(key) or self.controller.submit(request(), key).id
        if job_id not in self.record.jobs:
            self._note_start(job_id, kind, title)
        job = self.controller.wait(job_id)
        if self.record.jobs[job_id] is None:
            with self.editing() as edit:
                count_tokens(edit, job)
                outcome = "; ".join(map(_outcome, job.checks))
                edit.trace(kind, f"{title}: {outcome or job.state}", job_id, edit.record.jobs[job_id] or 0)
        if job.state == "cancelled" or not job.checks:
            raise Stop(" ".join(note.message for note in job.notes[-1:]) or "No check applies.", job_id)
        return job

    def _note_start(self, job_id: str, kind: TraceKind, title: str) -> None:
        try:
            with self.editing() as edit:
                edit.record.jobs[job_id] = None
                edit.run.at(edit.run.stage).jobs.append(job_id)
                edit.trace(kind, f"{title}: started", job_id)
        except (Superseded, FumehoodError):
            self.controller.queue.cancel(job_id)
            raise


def _outcome(check: Check) -> str:
    if check.error or not (usage := check.usage):
        return check.error or f"{check.kind} {check.status}"
    return f"{counted(usage.requests, 'request')} to {usage.model}"


def count_tokens(edit: Edit, job: Job) -> None:
    """For a job that has ended, and has not been counted."""
    tokens = sum(check.usage.input_tokens + check.usage.output_tokens for check in job.checks if check.usage)
    edit.record.jobs[job.id] = tokens
    edit.run.tokens += tokens
    edit.run.at(edit.run.stage).tokens += tokens
