"""Runs one job's checks side by side and judges them."""

import time
from contextlib import suppress
from dataclasses import replace

from ..checks import CHECKS
from ..config_source import is_passed_over
from ..edits import find_edits
from ..errors import EngineError, FumehoodError, SandboxLost
from ..notes import NoteText
from ..policy import judge
from ..results import Check, CheckKind, Job, Reporting
from ..snapshots.tree import difference
from ..task import CutShort, Task, unfinished_check
from ..text import shorten
from ..threads import in_parallel

_ATTEMPTS = 3
_ENGINE_SECONDS = 30
_POLL_SECONDS = 0.5
_GAP = "\n[…]\n"
_NOT_COMPARED = NoteText(
    "not_compared",
    "No change was compared: there is no base, or it equals the working tree.",
    "未比较任何变更：没有基线，或基线与工作区相同。",
)
_UNTRUSTED = NoteText(
    "config_untrusted",
    "The edit to the configuration was not applied. A person can vouch for it with `fumehood trust`.",
    "对配置的修改没有生效。可由人运行 `fumehood trust` 予以确认。",
)
_TESTS_OFF = NoteText("tests_off", "No tests ran: the configuration switches them off.", "未运行测试：配置已将其关闭。")


def execute(job: Job, task: Task) -> None:
    kinds = chosen_checks(task)
    job.checks = in_parallel(lambda kind: _run_check(kind, task), kinds)
    job.artifacts = task.artifacts.listed()
    is_gate = kinds not in (["run"], ["agent"])
    if task.base:
        job.changed_files = len(changes := difference(task.base.tree, task.head.tree))
        if is_gate:
            job.edits = find_edits(task, changes)
        if is_passed_over(task.request, task.head, task.base):
            job.notes.append(_UNTRUSTED())
    elif is_gate:
        job.notes.append(_NOT_COMPARED())
    if is_gate:
        job.reporting = Reporting(
            task.config.report.console,
            task.config.report.saved_at,
            task.config.agent.model_dump(),
            task.config.report.markdown,
        )
        if not task.request.checks and not task.config.test.enabled:
            job.notes.append(_TESTS_OFF())
    job.verdict = judge(job, task.config.policy)


def chosen_checks(task: Task) -> list[CheckKind]:
    if task.request.checks:
        return list(dict.fromkeys(task.request.checks))
    return ["run"] if task.request.command else [kind for kind, checker in CHECKS.items() if checker.applies(task)]


def _run_check(kind: CheckKind, task: Task) -> Check:
    started = time.monotonic()
    progress = replace(task.progress, source=kind, refusals=[])
    try:
        check = _run_through_faults(kind, replace(task, progress=progress))
    except FumehoodError as error:
        check = unfinished_check(kind, error)
    check.seconds = round(time.monotonic() - started, 3)
    check.refusals = list(progress.refusals)
    check.output = _within(check.output, task.config.output.limit)
    return check


def _run_through_faults(kind: CheckKind, task: Task) -> Check:
    """A fault of the engine says nothing of the change, so the check starts again in new sandboxes."""
    losses, deadline = 0, None
    while True:
        try:
            return CHECKS[kind].run(task)
        except CutShort as cut:
            fault, check = cut.fault, cut.check
        except EngineError as error:
            fault, check = error, unfinished_check(kind, error)
        # An engine that is restarting refuses many times over, and that is one fault.
        if isinstance(fault, SandboxLost) or not deadline:
            losses, deadline = losses + 1, time.monotonic() + _ENGINE_SECONDS
            if losses == _ATTEMPTS:
                return check
            task.progress.step(f"Starting again after a fault of the engine: {fault}")
        if not _engine_answers(task, deadline):
            return check


def _engine_answers(task: Task, deadline: float) -> bool:
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        task.progress.cancellation.check()
        with suppress(EngineError):
            task.services.engine.ping()
            return True
    return False


def _within(output: str, limit: int) -> str:
    if len(output) <= limit:
        return output
    return shorten(output, limit - len(_GAP), _GAP) if limit > len(_GAP) else output[len(output) - limit :]
