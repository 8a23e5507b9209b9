"""Runs the tests of one project in one snapshot."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from posixpath import relpath

from ..ecosystems import ECOSYSTEMS
from ..ecosystems.discovery import projects_at, tested_projects
from ..ecosystems.project import Project, Setup, TestCommand
from ..ecosystems.runtime import prepare
from ..errors import EngineError, FumehoodError
from ..limits_text import ending_text
from ..notes import NoteText
from ..results import Note, Status, Suite, TestCase, TestCounts
from ..sandbox.sandbox import Outcome
from ..snapshots.store import Snapshot
from ..snapshots.tree import upwards
from ..task import Task, failure_of
from .readers import gather
from .report import Report

_CUSTOM = "custom"
_STARTS_PYTEST = re.compile(r"(?:python[\d.]* -m )?pytest\b")
_PYTEST_FOUND_NONE = 5
_BY_EXIT_CODE = NoteText(
    "no_per_test_results",
    "`{command}` left no per-test report, so only its exit code counts. Have it write JUnit XML for more.",
    "`{command}` 未生成逐项测试报告，因此仅按退出码判定。让它输出 JUnit XML 可获得详情。",
)
_NO_FAILED_TEST = NoteText(
    "command_failed",
    "`{command}` exited with code {code}, though it reported no failing test. Its output says why.",
    "`{command}` 的退出码为 {code}，但未报告失败的测试。原因见其输出。",
)
_ALL_SKIPPED = NoteText(
    "all_skipped", "Every test in {folder} was skipped.", "{folder} 中的测试全部被跳过。", warns=True
)


@dataclass(frozen=True)
class Target:
    """One test command to run."""

    folder: str
    ecosystem: str
    projects: Sequence[Project]
    inner: Sequence[str] = ()

    @property
    def name(self) -> str:
        return self.ecosystem if self.folder == "." else f"{self.folder} ({self.ecosystem})"


@dataclass
class SuiteRun:
    suite: Suite
    cases: list[TestCase] = field(default_factory=list)
    # Whether `cases` lists every test that there is.
    whole: bool = False
    notes: list[Note] = field(default_factory=list)
    error: str | None = None
    output: str = ""


def find_targets(task: Task, snapshot: Snapshot) -> list[Target]:
    config = task.config.test
    if config.command:
        return [Target(folder, _CUSTOM, projects_at(snapshot, folder)) for folder in config.projects or ["."]]
    projects = tested_projects(snapshot, config.projects)
    return [Target(each.folder, each.ecosystem, [each], _inner(each, projects)) for each in projects]


def run_suite(task: Task, snapshot: Snapshot, target: Target, faults: list[EngineError]) -> SuiteRun:
    """An error in one project is its result, so that the others still report. The engine's also go in `faults`."""
    suite = Suite(target.folder, target.ecosystem, "", "error", "not_started")
    try:
        return _run(task, snapshot, target, suite)
    except FumehoodError as error:
        if isinstance(error, EngineError):
            faults.append(error)
        suite.ended, output = failure_of(error)
        return SuiteRun(suite, error=str(error), output=output)


def _run(task: Task, snapshot: Snapshot, target: Target, suite: Suite) -> SuiteRun:
    custom = task.config.test.command
    if custom:
        command = TestCommand(custom, reports=bool(_STARTS_PYTEST.match(custom)))
    else:
        command = target.projects[0].test_command(target.inner)
    suite.command = command.title or command.script
    kinds = ECOSYSTEMS if custom else [type(project) for project in target.projects]
    reporting = sum((kind.reporting(snapshot, target.folder, command.script) for kind in kinds), Setup())
    runtime = prepare(task, snapshot, target.folder, target.projects)
    with runtime.open(task, snapshot, (reporting, command.script)) as started:
        task.progress.step(f"Running {suite.command}")
        outcome = started.adding(reporting).run(command.script, task.timeout(task.config.test.timeout))
        report = gather(started.sandbox, target.folder, snapshot.tree)
        notes = started.notes + outcome.notes
        if snapshot is task.head:
            notes += task.artifacts.collect(started.sandbox, "" if target.folder == "." else f"{target.folder}/")
    suite.ended, suite.exit_code, suite.seconds = outcome.ended, outcome.exit_code, round(outcome.seconds, 3)
    run = SuiteRun(suite, report.cases if report else [], notes=notes, output=outcome.output)
    outcomes = Counter(case.outcome for case in run.cases)
    suite.tests = TestCounts(outcomes["passed"], outcomes["failed"], outcomes["skipped"])
    suite.status = _judge(run, outcome, report, command)
    run.whole = not run.error and (report.whole if report else outcome.ok)
    return run


def _judge(run: SuiteRun, outcome: Outcome, report: Report | None, command: TestCommand) -> Status:
    suite, counts = run.suite, run.suite.tests
    if outcome.ended != "exited":
        run.error = f"The test run was stopped. {ending_text(outcome.ended)}"
    elif report and report.problem:
        run.error = f"The test report is incomplete: {report.problem}. Read the output for the cause."
    elif not report and outcome.exit_code in (126, 127):
        suite.ended = "not_started"
        run.error = "The test command could not start. Install what it names, or set test.command."
    elif not report and outcome.ok and command.reports:
        run.error = "The test runner exited with code 0 but reported nothing. Read the output for the cause."
    if counts.failed or run.error:
        return "failed" if counts.failed else "error"
    if report and not run.cases and outcome.exit_code in (0, _PYTEST_FOUND_NONE):
        return "skipped"
    if not outcome.ok:
        run.notes.append(_NO_FAILED_TEST(command=suite.command, code=outcome.exit_code))
        return "failed"
    if not report:
        run.notes.append(_BY_EXIT_CODE(command=suite.command))
    elif not report.whole:
        run.error = "The test runner stopped early, yet exited with code 0. Read the output for the cause."
        return "error"
    elif not counts.passed:
        run.notes.append(_ALL_SKIPPED(folder=suite.project))
    return "warned" if any(note.warns for note in run.notes) else "passed"


def _inner(outer: Project, projects: Sequence[Project]) -> list[str]:
    below = (each for each in projects if each is not outer and type(each) is type(outer))
    return [relpath(f"/{each.folder}", f"/{outer.folder}") for each in below if outer.folder in upwards(each.folder)]
