"""How a run moves from one state to the next. Nothing here waits, or touches anything but the record."""

import time
from dataclasses import replace

from ..cache import key_of
from ..errors import Conflict, InvalidInput
from ..text import one_line
from .model import EARLIER, KEY_GATES, PIPELINE, STAGES, Gate, LedgerEntry, RunArtifact, Stage, StageId, in_force
from .store import Edit
from .work import Result

_PUBLISHES = {
    "branch": "Approving pushes a branch to {}.",
    "pull-request": "Approving pushes a branch to {}, and opens a draft request.",
}


def begin(edit: Edit, stage_id: StageId) -> None:
    record, run = edit.record, edit.run
    run.stage = stage_id
    _set_aside(edit, stage_id)
    stage = run.at(stage_id)
    stage.state, stage.runs = "running", stage.runs + 1
    record.phase, record.execution, record.began = "work", record.execution + 1, time.time()
    record.handed, record.handed_summary = [], ""
    edit.trace("stage", "Began")


def finish(edit: Edit, result: Result, artifacts: list[RunArtifact]) -> None:
    record, run = edit.record, edit.run
    stage = _stop_the_clock(edit)
    stage.artifacts, stage.summary = artifacts, one_line(result.summary, 300)
    result.change(edit)
    edit.trace("stage", stage.summary)
    if result.hands_off:
        run.state = stage.state = "handed_off"
        return
    record.failed = result.failed
    record.following = result.following or next(iter(STAGES[STAGES.index(stage.id) + 1 :]), None)
    # A change that fails its evaluation is never finished without a person.
    is_gate = run.review == "every" or (stage.id == "P11" and result.failed)
    if is_gate or (run.review == "key-only" and stage.id in KEY_GATES):
        publishes = _PUBLISHES.get(run.publish, "").format(run.repository) if stage.id == "P11" else ""
        digest = key_of(run.id, record.execution, run.head, [(each.name, each.sha256) for each in artifacts])[:16]
        run.gate = Gate(stage.id, digest, one_line(f"{result.warning} {publishes}".strip(), 2000))
        run.state = stage.state = "waiting"
        edit.trace("gate", f"Waiting for a decision on {digest}")
    else:
        go_on(edit)


def go_on(edit: Edit) -> None:
    """From a stage that has ended, and has passed its gate if it has one."""
    record, run = edit.record, edit.run
    run.at(run.stage).state, run.gate = "failed" if record.failed else "passed", None
    if run.stage == "P10":
        record.phase = "retry"
    elif record.following:
        begin(edit, record.following)
    elif run.publish != "none":
        record.phase = "publish"
    else:
        complete(edit)


def retry(edit: Edit) -> None:
    record, run = edit.record, edit.run
    if run.attempt >= run.max_attempts:
        stop(
            edit,
            f"Attempt {run.attempt} of {run.max_attempts} failed: {run.at('P10').summary} To try again, run "
            f"`fumehood fix resume {run.id} --max-attempts {run.attempt + 1}`.",
        )
    elif record.escalation:
        stop(edit, f"The failure needs a person: {record.escalation} Resuming makes another attempt.")
    else:
        assert record.following
        record.lessons.append(record.lesson)
        run.attempt += 1
        edit.trace("run", f"Attempt {run.attempt} starts from {record.following}")
        rewind(edit, record.following, PIPELINE)
    record.escalation = ""


def rewind(edit: Edit, stage_id: StageId, by: str) -> None:
    """Make a stage and all that followed it invalid, and begin it again."""
    record, run = edit.record, edit.run
    if run.at(stage_id).state == "pending" or (stage_id == "P10" and run.stage != "P10"):
        raise InvalidInput(
            f"Run {run.id} is at {run.stage}, so it cannot go back to {stage_id}. Name an earlier stage."
        )
    if run.publication:
        raise Conflict(f"Run {run.id} has pushed its branch, so it stays as it is. Start another.")
    invalid = STAGES[STAGES.index(stage_id) :]
    for entry in in_force(edit.ledger, None) if "P7" in invalid else ():
        edit.enter(undoing(entry, by))
    # The analysis of a failure stays in sight for the attempt that follows it.
    kept = "P10" if run.at("P10").state == "passed" and (by == PIPELINE or run.stage != "P10") else None
    record.previous = [artifact for each in invalid if each != kept for artifact in _set_aside(edit, each)]
    run.head = None if "P6" in invalid else run.head
    run.gate, run.evaluation = None, []
    begin(edit, stage_id)


def undoing(entry: LedgerEntry, by: str) -> LedgerEntry:
    return replace(entry, action="rollback", before=entry.after, after=entry.before, by=by, rollbackOf=entry.number)


def stop(edit: Edit, problem: str) -> None:
    run = edit.run
    if edit.record.phase in ("fetch", "work") and not run.gate and run.state == "running":
        _stop_the_clock(edit).state = "stopped"
    run.state, run.problem = "stopped", one_line(problem, 3000)
    edit.trace("run", f"Stopped: {run.problem}")


def resume(edit: Edit) -> None:
    record, run = edit.record, edit.run
    stage = run.at(run.stage)
    if stage.state == "waiting" or stage.state == "handed_off":
        run.state = stage.state
    elif record.phase == "work" and record.afresh:
        begin(edit, stage.id)
    elif record.phase in ("fetch", "work"):
        stage.state, record.began = "running", time.time()


def complete(edit: Edit) -> None:
    edit.run.state = "done"
    edit.trace("run", "Done")


def _stop_the_clock(edit: Edit) -> Stage:
    stage = edit.run.at(edit.run.stage)
    stage.seconds = round(stage.seconds + time.time() - edit.record.began, 3)
    return stage


def _set_aside(edit: Edit, stage_id: StageId) -> list[RunArtifact]:
    stage = edit.run.at(stage_id)
    edit.record.earlier += [
        replace(each, name=f"{EARLIER}{stage_id}.{stage.runs}/{each.name}") for each in stage.artifacts
    ]
    edit.run.stages[STAGES.index(stage_id)] = Stage(stage_id, runs=stage.runs)
    return stage.artifacts
