"""Any command, with the project's toolchain and dependencies."""

import shlex

from ..ecosystems.discovery import projects_at
from ..ecosystems.runtime import Runtime, prepare
from ..images.layers import BASE
from ..limits_text import ending_text
from ..notes import NoteText
from ..results import Check
from ..task import Checker, Task

_NOT_FOUND = 127
_MISSING_PROGRAM = NoteText(
    "hint_program",
    "A program seems to be missing. Add its conda-forge package to test.toolchain in .fumehood.yaml, or use --image.",
    "看起来缺少某个程序。请把对应的 conda-forge 包加入 .fumehood.yaml 的 test.toolchain，或使用 --image。",
)


def _run(task: Task) -> Check:
    assert task.request.command
    with _runtime(task).open(task, task.head) as started:
        outcome = started.run(shlex.join(task.request.command), task.timeout(task.config.test.timeout))
        notes = [*started.notes, *task.artifacts.collect(started.sandbox)]
    notes += [_MISSING_PROGRAM()] if outcome.exit_code == _NOT_FOUND else []
    stopped = ending_text(outcome.ended)
    return Check(
        "run",
        "passed" if outcome.ok else "error" if stopped else "failed",
        stopped or f"exited with code {outcome.exit_code}",
        outcome.ended,
        outcome.exit_code,
        error=stopped or None,
        notes=notes + outcome.notes,
        output=outcome.output,
    )


def _runtime(task: Task) -> Runtime:
    if task.request.image:
        return Runtime(task.services.images.custom(task.request.image, task.progress))
    if not task.request.install:
        return Runtime(task.image(BASE))
    return prepare(task, task.head, ".", projects_at(task.head, "."))


RUN = Checker(_run, lambda task: False)
