"""All that a caller can do with runs."""

import base64
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal
from weakref import WeakValueDictionary

from ..cancellation import Cancellation
from ..disk import require_room
from ..errors import Busy, Conflict, FumehoodError, InvalidInput
from ..git_source import project_name
from ..model import NO_MODEL, choose_model
from ..settings import ModelChoice
from ..snapshots.store import Snapshot
from ..snapshots.tree import difference
from ..text import now_text, one_line
from ..threads import in_background
from . import flow
from .driver import drive
from .model import ISSUE, GateDecision, LedgerEntry, Run, StageId, in_force
from .outputs import Outputs
from .patches import apply_patches
from .projects import Projects
from .questions import Questions
from .requests import Approval, HandBack, NewRun, Publishing, Resumption, Written
from .store import Edit, Record, RunStore
from .work import count_tokens, job_request

if TYPE_CHECKING:
    from ..controller import Controller
    from ..database import Database

_MAX_RUNNING = 100


class Fixes:
    def __init__(self, controller: "Controller", database: "Database") -> None:
        self._controller = controller
        self._keys = controller.keys
        self.store = RunStore(database, controller.home / "fixes", self._changed)
        self.projects = Projects(database, controller.settings.limits)
        self.outputs = Outputs(self.store, controller.snapshots)
        self._driving: WeakValueDictionary[str, Cancellation] = WeakValueDictionary()
        self.questions = Questions(controller)

    def recover(self) -> None:
        for run_id in self.store.running():
            self._drive(self.store.get(run_id))

    def get(self, run_id: str) -> Run:
        return self.store.get(run_id).run

    def start(self, asked: NewRun, idempotency_key: str | None = None) -> Run:
        """Whatever can be known to keep the run from working is refused here."""
        if earlier := self.store.made_by(idempotency_key):
            return self.get(earlier)
        if len(self.store.running()) >= _MAX_RUNNING:
            raise Busy(f"{_MAX_RUNNING} runs are under way. Try again when one has ended.")
        require_room(self._controller.home, self._controller.settings.limits)
        record = self._record(asked)
        run, controller = record.run, self._controller
        self._check_model(asked.model)
        if asked.issue:
            controller.connections.for_api(asked.issue)
        if run.repository and not run.base:
            controller.connections.for_git(run.repository)
        self._check_publishing(record)
        self._check_config(record)
        controller.services().engine.ping()
        if asked.document:
            (record.issue,) = self.store.keep(run.id, {ISSUE: f"{asked.document}\n".encode()})
        self._use_model(record, asked.model)
        if (run_id := self.store.add(record, idempotency_key)) == run.id:
            self._drive(record)
        else:
            self.store.remove_files(run.id)
            self._keys.erase(run.id)
        return self.get(run_id)

    def decide(
        self, run_id: str, outcome: Literal["approved", "rejected"], said: Approval, by: str, back_to: StageId | None
    ) -> Run:
        # A client repeats a request whose reply it lost.
        if any((each.digest, each.outcome) == (said.digest, outcome) for each in self.get(run_id).decisions):
            return self.get(run_id)
        with self._going(run_id, "waiting", verb="be decided on") as edit:
            run = edit.run
            if not run.gate or run.gate.digest != said.digest:
                raise Conflict(
                    f"Run {run_id} waits at {run.stage} with other artifacts than those of {one_line(said.digest, 64)}."
                    f" Look at it again with `fumehood fix show {run_id}`, then decide."
                )
            run.decisions.append(GateDecision(run.stage, said.digest, outcome, by, now_text(), said.comment))
            edit.trace("gate", f"{outcome.capitalize()} by {by}" + (f": {said.comment}" if said.comment else ""))
            if outcome == "approved":
                flow.go_on(edit)
            else:
                flow.rewind(edit, back_to or run.stage, by)
                edit.record.comments.setdefault(run.stage, []).append(said.comment)
        return self.get(run_id)

    def resume(self, run_id: str, asked: Resumption, by: str) -> Run:
        states = ("stopped", "cancelled", *(("waiting", "handed_off", "done") if asked.stage else ()))
        with self._going(run_id, *states, verb="be resumed") as edit:
            edit.run.max_attempts = asked.max_attempts or edit.run.max_attempts
            edit.run.max_tokens = asked.max_tokens or edit.run.max_tokens
            edit.trace("run", f"Resumed by {by}")
            if asked.config is not None:
                edit.record.job_fields["config"], edit.record.baseline, edit.record.afresh = asked.config, None, True
                self._check_config(edit.record)
            if asked.stage and edit.record.phase != "fetch":
                flow.rewind(edit, asked.stage, by)
            else:
                flow.resume(edit)
            if asked.model:
                self._check_model(asked.model)
                self._use_model(edit.record, asked.model)
            elif edit.record.has_key and not self._keys.get(run_id):
                # The caller's key went when the run ended.
                self._check_model(None)
                self._use_model(edit.record, None)
        return self.get(run_id)

    def cancel(self, run_id: str, by: str) -> Run:
        """A run that has ended stays as it is."""
        if self.get(run_id).state in ("done", "cancelled"):
            return self.get(run_id)
        with self.store.changing(run_id) as edit:
            record, run = edit.record, edit.run
            if run.state in ("running", "waiting", "handed_off"):
                flow.stop(edit, f"{by} cancelled it.")
                record.afresh = False
            run.state, record.turn = "cancelled" if run.state == "stopped" else run.state, record.turn + 1
            record.discarded += (unfinished := [job for job, tokens in record.jobs.items() if tokens is None])
        if cancellation := self._driving.get(run_id):
            cancellation.request()
        for job in unfinished:
            self._controller.queue.cancel(job)
            in_background(self._count_late, run_id, job)
        return self.get(run_id)

    def delete(self, run_id: str, by: str) -> None:
        self.cancel(run_id, by)
        self.store.remove(run_id)

    def hand_back(self, run_id: str, given: HandBack, by: str) -> Run:
        before = self.store.get(run_id)
        _require(before.run, "handed_off", verb="take a patch")
        try:
            snapshots = self._handed(self._controller.snapshots.get(f"{before.run.base}"), given)
        except FumehoodError as error:
            with self.store.changing(run_id) as edit:
                _require(edit.run, "handed_off", verb="take a patch")
                edit.run.problem = one_line(str(error), 3000)
                edit.trace("git", f"Refused what {by} handed back: {error}")
            raise
        with self._going(run_id, "handed_off", verb="take a patch") as edit:
            edit.record.handed, edit.record.handed_summary, edit.record.began = snapshots, given.summary, time.time()
            edit.record.snapshots += snapshots
            edit.run.at("P6").state = "running"
            edit.trace("git", f"{by} handed back a change that applies")
        return self.get(run_id)

    def publish(self, run_id: str, asked: Publishing, by: str) -> Run:
        with self._going(run_id, "done", "stopped", verb="be published") as edit:
            if edit.run.at("P11").state not in ("passed", "failed"):
                raise Conflict(f"Run {run_id} has not passed P11, so it cannot be published. Resume it.")
            edit.run.publish, edit.record.phase = "pull-request" if asked.pull_request else "branch", "publish"
            self._check_publishing(edit.record)
            edit.trace("run", f"{by} asked for it to be pushed")
        return self.get(run_id)

    def note_written(self, run_id: str, written: Written, by: str) -> list[LedgerEntry]:
        """Safe to repeat."""
        with self.store.changing(run_id) as edit:
            applied = in_force(edit.ledger, written.workspace)
            if written.applied:
                base, head = self.outputs.sides(run_id, written.applied)
                files = sorted(difference(base.tree, head.tree).keys() & written.files)
                if files and all((each.after, each.files) != (head.id, files) for each in applied):
                    edit.enter(LedgerEntry(0, "", "apply", written.workspace, base.id, head.id, by, files))
            for entry in applied:
                if entry.number == written.rolled_back:
                    edit.enter(flow.undoing(entry, by))
        return edit.ledger

    @contextmanager
    def _going(self, run_id: str, *states: str, verb: str) -> Iterator[Edit]:
        """Sets a run that is in one of `states` going again."""
        with self.store.changing(run_id) as edit:
            _require(edit.run, *states, verb=verb)
            edit.run.state, edit.run.problem = "running", None
            edit.record.turn += 1
            yield edit
        self._drive(edit.record)

    def _drive(self, record: Record) -> None:
        cancellation = self._driving[record.run.id] = Cancellation()
        in_background(drive, self._controller, record.run.id, record.turn, cancellation)

    def _changed(self, run_id: str, run: Run | None) -> None:
        if not run or run.state in ("done", "cancelled"):
            self._keys.erase(run_id)
        self._controller.logs.notify(run_id, ended=False)

    def _record(self, asked: NewRun) -> Record:
        chosen, origin = self.projects.resolve(asked), asked.origin
        git = None if asked.source else chosen.git
        if not (asked.source or git or asked.issue):
            raise InvalidInput("A document needs a source. Give a folder, a git URL, or a project that has one.")
        name = asked.project or (project_name(git.url) if git else asked.source_name)
        title = (asked.document or f"{asked.issue}").partition("\n")[0].lstrip("# ")
        run = Run(
            secrets.token_hex(5),
            one_line(name, 200),
            one_line(title, 200),
            now_text(),
            **chosen.model_dump(include={"review", "coder", "publish", "max_attempts", "max_tokens"}),
            language=asked.language,
            issue=asked.issue,
            repository=git.url if git else origin.url if origin else None,
            commit=origin.commit if origin else None,
            base=asked.source,
        )
        run.at("P1").state = "running"
        fields = asked.model_dump(include={"version", "env"}) | {"config": chosen.config}
        record = Record(run, fields, asked.project, git.ref if git else "HEAD", began=time.time())
        record.target, record.folder = (origin.branch, origin.folder) if origin else (None, "")
        return record

    def _check_publishing(self, record: Record) -> None:
        run = record.run
        if run.publish == "none" or not (run.base or run.repository):
            return
        if not run.repository or (run.base and not record.target and run.publish == "pull-request"):
            lack = "is on no branch" if run.repository else "has no remote on a git host"
            raise InvalidInput(
                f"The folder {lack}, so that cannot be done for it. Start from a git URL, or use "
                "`fumehood fix branch` and push that yourself."
            )
        self._controller.connections.for_git(run.repository)
        if run.publish == "pull-request":
            self._controller.connections.for_api(run.repository)

    def _check_model(self, caller: ModelChoice | None) -> None:
        if not (model := choose_model(self._controller.model.current, caller)) or not model.name:
            raise InvalidInput(NO_MODEL)

    def _check_config(self, record: Record) -> None:
        self._controller.check(job_request(record, None, head=record.run.base or self._controller.snapshots.add({})))

    def _use_model(self, record: Record, caller: ModelChoice | None) -> None:
        record.job_fields["model"], record.has_key = caller and caller.model_dump(), bool(caller and caller.key)
        self._keys.erase(record.run.id)
        if caller and caller.key:
            self._keys.put(record.run.id, caller.key.get_secret_value())

    def _handed(self, base: Snapshot, given: HandBack) -> list[str]:
        store = self._controller.snapshots
        steps = [store.get(given.head)] if given.head else []
        for number, text in enumerate(given.patches, 1):
            try:
                patch = base64.b64decode(text, validate=True) if given.base64 else text.encode()
            except ValueError:
                raise InvalidInput(f"Patch {number} is not valid {'base64' if given.base64 else 'text'}.") from None
            steps.append(apply_patches(store, steps[-1] if steps else base, {f"Patch {number}": patch}))
        if steps[-1].id == base.id:
            raise InvalidInput("That changes no file of the run's source. Make the change, then hand it back.")
        return [each.id for each in steps]

    def _count_late(self, run_id: str, job_id: str) -> None:
        job = self._controller.wait(job_id)
        with self.store.changing(run_id) as edit:
            if edit.record.jobs[job_id] is None:
                count_tokens(edit, job)


def _require(run: Run, *states: str, verb: str) -> None:
    if run.state not in states:
        raise Conflict(
            f"Run {run.id} is {run.state.replace('_', ' ')} at {run.stage}, so it cannot {verb}. "
            f"`fumehood fix show {run.id}` gives the next step."
        )
