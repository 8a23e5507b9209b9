"""P8: the gate of tests, scan and API diff, and whether the tests fail without the change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ...results import Check, Edit, Finding, Job, Note, Status, Suite, TestCase, Verdict
from ...snapshots.tree import difference
from ..work import OUTPUTS, Result, Work, as_json

TEST_OUTPUT = "08-test-output.txt"
_MAX_LISTED = 50
_TEST_FILE = re.compile(
    r"(?:^|/)(?:_*(?:tests?|specs?|testdata|fixtures|mocks|snapshots)_*/.+|conftest\.py|tests?(?:[_-][^/]*)?\.\w+"
    r"|[^/]*[._-](?:tests?|spec)\.\w+)\Z",
    re.IGNORECASE,
)
# `not_loaded`: the run failed before it came to this test, as it does when a test needs a name that the change adds.
OnBase = Literal["failed", "not_loaded", "passed", "skipped", "unknown"]


@dataclass
class Witness:
    """A test that is new, or whose result the change turns."""

    name: str
    new: bool
    # With the change's test files, and nothing else of the change.
    base: OnBase
    head: Literal["passed", "failed", "skipped"]

    @property
    def proves(self) -> bool:
        return self.head == "passed" and self.base in ("failed", "not_loaded")


@dataclass
class CheckSummary:
    kind: str
    status: Status
    summary: str
    error: str | None


@dataclass
class TestReport:
    verdict: Verdict
    job: str
    # The snapshot that was checked.
    head: str
    checks: list[CheckSummary]
    suites: list[Suite]
    failures: list[TestCase]
    new_findings: list[Finding]
    changed_endpoints: list[str]
    edits: list[Edit]
    notes: list[Note]
    # Whether some test fails on the base and passes on the head.
    proven: bool = False
    witnesses: list[Witness] = field(default_factory=list)

    def check(self, kind: str) -> CheckSummary | None:
        return next((each for each in self.checks if each.kind == kind), None)


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def test(work: Work) -> Result:
    # First, so that the gate finds the base's results in the cache.
    baseline = _baseline(work)
    gate = work.check("gate", "Tests, scan and API diff", head=work.head.id, base=work.base.id)
    report, output = _report(gate), _log(work, gate, "The change")
    if _tests(gate) and report.verdict != "FAIL":
        changes = difference(work.base.tree, work.head.tree)
        probe = baseline
        if tests := {path: entry for path, entry in changes.items() if is_test_file(path)}:
            only_tests = work.snapshot(tests, work.base)
            probe = work.check("probe", "The change's tests on the base", head=only_tests.id, checks=["test"])
            output += _log(work, probe, "The change's tests on the base")
        found = sorted(_witnesses(work, baseline, probe, gate), key=lambda each: not each.proves)
        report.proven, report.witnesses = any(each.proves for each in found), found[:_MAX_LISTED]
    summary = "; ".join(f"{each.kind}: {each.summary}" for each in report.checks)
    if not (failed := report.verdict == "FAIL"):
        summary += f"; {'a' if report.proven else 'no'} test fails on the base and passes on the head"
    files = {OUTPUTS["P8"]: as_json(report), TEST_OUTPUT: output.encode()}
    result = Result(f"{report.verdict}: {summary}", files)
    if failed:
        result.failed, result.following, result.warning = True, "P10", "It failed, so approving goes on to P10."
    return result


def _baseline(work: Work) -> Job:
    if work.record.baseline:
        return work.controller.jobs.get(work.record.baseline)
    job = work.check("base", "The base's tests", head=work.base.id, checks=["test"])
    if job.checks[0].ended == "exited":
        with work.editing() as edit:
            edit.record.baseline = job.id
    return job


def _tests(job: Job) -> Check | None:
    return next((check for check in job.checks if check.kind == "test"), None)


def _report(job: Job) -> TestReport:
    assert job.verdict
    checks = job.checks
    return TestReport(
        job.verdict,
        job.id,
        job.head,
        [CheckSummary(check.kind, check.status, check.summary, check.error) for check in checks],
        [suite for check in checks for suite in check.suites],
        [case for check in checks for case in check.failures][:_MAX_LISTED],
        [finding for check in checks for finding in check.findings if finding.new][:_MAX_LISTED],
        [endpoint.name for check in checks for endpoint in check.endpoints if endpoint.changed],
        job.edits,
        [Note(each.code, each.message, each.warns) for each in (*job.notes, *(n for c in checks for n in c.notes))],
    )


def _witnesses(work: Work, baseline: Job, probe: Job, gate: Job) -> Iterator[Witness]:
    old, without, now = (
        {(case.project, case.name): case.outcome for case in work.controller.test_cases(job.id)}
        for job in (baseline, probe, gate)
    )
    broken = {suite.project for check in probe.checks for suite in check.suites if suite.status == "failed"}
    # A failure that is not one of the head's tests is a file, or a whole project, that did not load.
    unloaded = {project for project, name in without.keys() - now.keys() if without[project, name] == "failed"}
    unloaded |= broken - {project for (project, _), outcome in without.items() if outcome == "failed"}
    for (project, name), outcome in now.items():
        key = project, name
        on_base: OnBase = without.get(key) or ("not_loaded" if project in unloaded else "unknown")
        if key not in old or (on_base == "failed" and outcome == "passed"):
            yield Witness(name if project == "." else f"{project}: {name}", key not in old, on_base, outcome)
    # A command with no per-test report counts as one test.
    for suite in (suite for check in gate.checks for suite in check.suites):
        is_bare = all(project != suite.project for project, _ in now)
        if is_bare and suite.status == "passed" and suite.project in broken:
            yield Witness(suite.command, False, "failed", "passed")


def _log(work: Work, job: Job, title: str) -> str:
    pieces, offset = [f"=== {title} (job {job.id})\n"], 0
    while events := work.controller.logs.read(job.id, offset):
        pieces += [event.line for event in events]
        offset = events[-1].offset
    return "".join(pieces) + "\n"
