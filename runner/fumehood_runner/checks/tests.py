"""The tests of every project in the change, each beside the base's run of the same tests."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from .. import __version__
from ..cache import Cache, key_of
from ..errors import EngineError
from ..names import CASES_ARTIFACT
from ..notes import NoteText
from ..progress import Progress
from ..results import Check, Event, Status, Suite, TestCounts
from ..snapshots.store import Snapshot
from ..task import Checker, CutShort, Task
from ..testing.comparison import compare
from ..testing.hints import hints
from ..testing.suites import SuiteRun, Target, find_targets, run_suite
from ..threads import in_parallel

_MAX_FAILURES = 1000
_WORST_FIRST: tuple[Status, ...] = ("failed", "error", "warned", "skipped", "passed")
_NO_TESTS = NoteText(
    "no_tests",
    "No tests were found in {folder}. If there are some, set test.command in .fumehood.yaml.",
    "在 {folder} 中未发现测试。如果有测试，请在 .fumehood.yaml 中设置 test.command。",
    warns=True,
)


def _run(task: Task) -> Check:
    compared = task.base if task.config.test.compare else None
    heads = {target.name: target for target in find_targets(task, task.head)}
    bases = {target.name: target for target in find_targets(task, compared)} if compared else {}
    outer = {name for name, target in heads.items() if target.inner}
    work = [(task.head, each) for each in heads.values()] + [(compared, each) for each in bases.values() if compared]
    faults: list[EngineError] = []
    done = in_parallel(lambda pair: _run_one(task, *pair, faults, alone=len(heads) == 1), work)
    runs = dict(zip(heads, done, strict=False))
    base_runs = dict(zip(bases, done[len(heads) :], strict=True))
    for name in bases.keys() - heads.keys():
        runs[name] = SuiteRun(
            Suite(bases[name].folder, bases[name].ecosystem, "", "skipped", "not_started"), whole=True
        )
    for name, run in runs.items():
        if compared:
            compare(run, base := base_runs.get(name))
            if base and base.suite.ended == "engine_failed" and run.suite.status != "failed":
                run.suite.status, run.suite.ended, run.error = "error", "engine_failed", base.error
        _finish(run, task.request.ignored)
    # A folder that only holds other projects is not a project that lacks tests. Any other note keeps it in.
    for name in outer:
        if [note.code for note in runs[name].notes] == [_NO_TESTS.code]:
            del runs[name]
    if cases := [case for run in runs.values() for case in run.cases]:
        task.artifacts.add(CASES_ARTIFACT, msgspec.json.encode(cases))
    check = _merge(list(runs.values()))
    if faults:
        raise CutShort(faults[0], check)
    return check


def _run_one(task: Task, snapshot: Snapshot, target: Target, faults: list[EngineError], *, alone: bool) -> SuiteRun:
    """The head always runs. Its result is kept only where it may become the base of the next change."""
    request, is_head = task.request, snapshot is task.head
    runs = Cache(task.services.database, "test-runs", SuiteRun)
    key = key_of(
        __version__, snapshot.id, target.name, task.config.model_dump_json(include={"test", "services"}), request.env
    )
    if not is_head and not request.reinstall and (run := runs.get(key)):
        return run
    progress = task.progress if alone else task.progress.named(f"test {target.name}")
    run = run_suite(replace(task, progress=progress if is_head else _for_base(progress)), snapshot, target, faults)
    if run.suite.ended == "exited" and (not is_head or task.base is None):
        runs.put(key, replace(run, output=""))
    return run


def _for_base(progress: Progress) -> Progress:
    def write(event: Event) -> None:
        progress.write(event if event.type == "step" else replace(event, type="setup"))

    return replace(progress, write=write, source=f"{progress.source}, base", refusals=[])


def _finish(run: SuiteRun, ignored: Sequence[str]) -> None:
    if run.suite.status in ("failed", "error") and run.suite.ended not in ("setup_failed", "engine_failed"):
        run.notes += hints(run, ignored)
    elif run.suite.status == "skipped":
        run.notes.append(_NO_TESTS(folder=run.suite.project))
    elif run.suite.status == "passed" and any(note.warns for note in run.notes):
        run.suite.status = "warned"


def _merge(runs: list[SuiteRun]) -> Check:
    if not runs:
        return Check(
            "test",
            "skipped",
            "no tests found",
            "not_started",
            notes=[_NO_TESTS(folder=".")],
            tests=TestCounts(),
        )
    worst = min(runs, key=lambda run: _WORST_FIRST.index(run.suite.status))
    suites = [run.suite for run in runs]
    counts = TestCounts(**{name: sum(vars(suite.tests)[name] for suite in suites) for name in vars(TestCounts())})
    failures = [case for run in runs for case in run.cases if case.outcome == "failed"]
    errors = [f"{run.suite.project}: {run.error}" if len(runs) > 1 else run.error for run in runs if run.error]
    some_ran = worst.suite.status == "skipped" and any(suite.status == "passed" for suite in suites)
    return Check(
        "test",
        "warned" if some_ran else worst.suite.status,
        _summary(counts, worst),
        worst.suite.ended,
        worst.suite.exit_code,
        error="\n".join(errors) or None,
        notes=[note for run in runs for note in run.notes],
        output=next((run.output for run in runs if _needs_its_output(run)), worst.output),
        tests=counts,
        failures=sorted(failures, key=lambda case: case.new is False)[:_MAX_FAILURES],
        suites=suites,
    )


def _needs_its_output(run: SuiteRun) -> bool:
    return bool(run.error) or (run.suite.status == "failed" and not run.suite.tests.failed)


def _summary(counts: TestCounts, worst: SuiteRun) -> str:
    parts = [
        f"{vars(counts)[name]} {name}" for name in ("failed", "passed", "skipped", "removed") if vars(counts)[name]
    ]
    if worst.error:
        parts.append("did not finish" if worst.suite.ended == "exited" else worst.suite.ended.replace("_", " "))
    elif worst.suite.status == "skipped" or not worst.suite.command:
        parts.append("no tests found")
    elif not parts or (worst.suite.exit_code and not counts.failed):
        parts.append(f"exited with code {worst.suite.exit_code}")
    return ", ".join(parts)


TESTS = Checker(_run, lambda task: task.config.test.enabled)
