"""The controller with no HTTP around it: accepts jobs, runs them, and keeps the engine tidy."""

import logging
import shutil
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from .apidiff.redaction import Redactor
from .broker.broker import upstream_client
from .broker.provider import Provider
from .checks import CHECKS
from .checks.apidiff import REPLIES_ARTIFACT, check_api_diff
from .config import Config
from .config_source import choose_config
from .database import Database
from .disk import require_room
from .engines.discovery import connect
from .errors import EngineError, InvalidInput, NotFound
from .fix.connections import Connections
from .fix.fixes import Fixes
from .home import make_private_folder
from .images.images import check_allowed
from .jobs.artifacts import Artifacts, artifact_path
from .jobs.execute import execute
from .jobs.log import Logs
from .jobs.queue import Queue
from .jobs.request import JobRequest
from .jobs.store import JobStore
from .model import NO_MODEL, CallerKeys, StoredModel, choose_model
from .names import CASES_ARTIFACT
from .progress import Progress
from .results import Job, KeptReply, SourceDiff, TestCase
from .retention.collector import Collector
from .retention.engine import note_uses
from .rounds.rounds import Rounds
from .rounds.store import RoundStore
from .services import Services
from .settings import ModelChoice, Settings
from .snapshots.blobs import BlobStore
from .snapshots.store import Snapshot, SnapshotStore
from .source_diff import bounded_diff
from .task import Task
from .text import one_line
from .threads import in_background
from .tokens import Tokens

_SWEEP_SECONDS = 30
_STOP_SECONDS = 15
_DIFF_CHARACTERS = 2_000_000


class Controller:
    def __init__(self, home: Path, settings: Settings) -> None:
        self.home = make_private_folder(home)
        self.settings = settings
        self._database = Database(home / "fumehood.db")
        self.id: str = self._database.value("SELECT id FROM controller")
        self.snapshots = SnapshotStore(self._database, BlobStore(self._database, home / "blobs"), settings.limits)
        self.keys = CallerKeys(home / "keys")
        self.jobs = JobStore(self._database, self.keys, settings.limits.queue)
        self.logs = Logs(home / "logs")
        self.queue = Queue(self.jobs, self.logs, self._run, settings.concurrency)
        self.model = StoredModel(home / "model.json", settings.model)
        self.tokens = Tokens(self._database)
        round_store = RoundStore(self._database, home / "rounds.key")
        self.rounds = Rounds(round_store, self.snapshots, self.jobs, self.submit, self._database.salt)
        self.connections = Connections(home / "connections.json", settings.network)
        self.fixes = Fixes(self, self._database)
        needs = round_store.needed, self.fixes.store.needed
        self.collector = Collector(home, self._database, self.snapshots, settings.keep, needs, self.services)
        self._services: Services | None = None
        self._connecting = threading.Lock()
        self._sweep_now = threading.Event()
        self.stopped = False

    def start(self) -> None:
        # A controller that was killed may have left these half written, or not yet erased.
        for job, _, _ in self.jobs.interrupted():
            shutil.rmtree(self._artifact_folder(job.id), ignore_errors=True)
        self.keys.keep_only(self.jobs.unfinished() | self.fixes.store.unfinished())
        self.queue.recover()
        in_background(self._keep_tidy)
        self.queue.advance()
        self.fixes.recover()

    def stop(self) -> None:
        self.stopped = True
        self.queue.stop(_STOP_SECONDS)
        if self._services:
            # The disk may be full.
            with suppress(sqlite3.OperationalError):
                note_uses(self._services)
            self._services.sandboxes.close(_STOP_SECONDS)

    def services(self) -> Services:
        """Raises EngineError until an engine has been found."""
        with self._connecting:
            if not self._services:
                engine = connect(self.settings, self.id)
                self._services = Services(engine, self.settings, self._database, self.snapshots.blobs)
                self._sweep_now.set()
            return self._services

    def submit(self, request: JobRequest, idempotency_key: str | None = None) -> Job:
        """Whatever would keep the job from starting is refused here, before it is accepted."""
        if earlier := self.jobs.find(request, idempotency_key):
            return earlier
        require_room(self.home, self.settings.limits)
        self.check(request)
        self.services().engine.ping()
        job = self.jobs.add(request, idempotency_key)
        if request.workspace and not request.round:
            self.rounds.store.see(request.head, workspace=request.workspace)
        self.queue.advance()
        return job

    def wait(self, job_id: str) -> Job:
        ended = threading.Event()
        with self.logs.listening(job_id, ended.set, to_output=False):
            if not self.jobs.is_done(job_id):
                ended.wait()
        return self.jobs.get(job_id)

    def is_idle(self) -> bool:
        """A run that waits for a person needs no controller."""
        return self.queue.is_idle() and not self.fixes.store.running()

    def artifact(self, job_id: str, name: str) -> Path:
        if all(artifact.name != name for artifact in self.jobs.get(job_id).artifacts):
            raise NotFound(f"Job {job_id} has no artifact {name[:200]!r}. The job's result lists them.")
        return artifact_path(self._artifact_folder(job_id), name)

    def test_cases(self, job_id: str) -> list[TestCase]:
        job = self.jobs.get(job_id)
        if not any(
            check.tests and check.tests.passed + check.tests.failed + check.tests.skipped for check in job.checks
        ):
            return []
        return msgspec.json.decode(self.artifact(job_id, CASES_ARTIFACT).read_bytes(), type=list[TestCase])

    def replies(self, job_id: str) -> list[KeptReply]:
        if all(artifact.name != REPLIES_ARTIFACT for artifact in self.jobs.get(job_id).artifacts):
            return []
        return msgspec.json.decode(self.artifact(job_id, REPLIES_ARTIFACT).read_bytes(), type=list[KeptReply])

    def source_diff(self, base: str | None, head: str) -> SourceDiff:
        before, after = self.snapshots.get(base or head), self.snapshots.get(head)
        return bounded_diff(before, after, _DIFF_CHARACTERS, Redactor(self._database.salt).text)

    def source_lines(self, job_id: str, path: str, first: int, last: int) -> list[str]:
        job = self.jobs.get(job_id)
        snapshots = (self.snapshots.get(each) for each in (job.head, job.base) if each)
        if not (snapshot := next((each for each in snapshots if path in each), None)):
            raise NotFound(f"Job {job_id} has no file {path[:200]!r}.")
        redact = Redactor(self._database.salt).text
        return [
            one_line(redact(line[:2000].rstrip()), 300) for line in snapshot.text(path).split("\n")[first - 1 : last]
        ]

    def provider(self, caller: ModelChoice | None) -> Provider | None:
        model = choose_model(self.model.current, caller)
        return Provider(upstream_client(self.settings.network), model) if model else None

    def check(self, request: JobRequest) -> None:
        config = self._config(request)
        if "agent" in (request.checks or ()) and not request.agent:
            raise InvalidInput("Only a stage of a run has an agent. Use `fumehood fix` or `fumehood fix resume`.")
        if unknown := [kind for kind in request.checks or () if kind not in CHECKS]:
            raise InvalidInput(f"This controller has no check '{unknown[0]}'. It has: {', '.join(CHECKS)}.")
        if (request.timeout or 0) > (most := self.settings.limits.timeout):
            raise InvalidInput(f"The timeout may be {most:g} seconds at most (limits.timeout). Ask for less.")
        model = choose_model(self.model.current, request.model)
        if {"review", "agent"}.intersection(request.checks or ()) and not (model and model.name):
            raise InvalidInput(NO_MODEL)
        if "apidiff" in (request.checks or ()):
            check_api_diff(config, *self._snapshots(request))
        for image in filter(
            None, (request.image, config.test.image, *(each.image for each in config.services.values()))
        ):
            check_allowed(image, self.settings)

    def _config(self, request: JobRequest) -> Config:
        return self.rounds.configure(request, choose_config(request, *self._snapshots(request)))

    def _artifact_folder(self, job_id: str) -> Path:
        return self.home / "artifacts" / job_id

    def _snapshots(self, request: JobRequest) -> tuple[Snapshot, Snapshot | None]:
        base = request.base if request.base != request.head else None
        return self.snapshots.get(request.head), self.snapshots.get(base) if base else None

    def _run(self, job: Job, progress: Progress) -> None:
        request = self.jobs.request(job.id)
        head, base = self._snapshots(request)
        artifacts = Artifacts(self._artifact_folder(job.id), self.settings.limits)
        config, renewed = self._config(request), set[str]() if request.reinstall else None
        model = choose_model(self.model.current, request.model)
        execute(job, Task(request, config, head, base, progress, artifacts, self.services, renewed, model))
        if any(check.ended == "engine_failed" for check in job.checks):
            self._sweep_now.set()

    def _keep_tidy(self) -> None:
        while not self.stopped:
            self._sweep_now.clear()
            try:
                with suppress(EngineError):
                    self.services().sweep()
                    note_uses(self.services())
                self.collector.collect_if_due()
            except Exception:
                logging.exception("The sweep failed")
            self._sweep_now.wait(_SWEEP_SECONDS)
