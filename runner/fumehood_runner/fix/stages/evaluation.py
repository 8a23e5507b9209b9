"""The six items of the evaluation. Four are computed, and two are the judgement of P9's reviewer."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...notes import some_of
from ..answers import Description
from ..model import EvaluationItem, ItemName, LedgerEntry, in_force
from .reviewing import ReviewReport
from .testing import TestReport, is_test_file


@dataclass(frozen=True)
class Evidence:
    head: str
    changed: list[str]
    planned: list[str]
    undone: list[str]
    ledger: list[LedgerEntry]
    tests: TestReport
    review: ReviewReport
    description: Description


def evaluate(evidence: Evidence) -> list[EvaluationItem]:
    root, accept = (evidence.review.aspects[name] for name in ("root_cause", "acceptance"))
    witnesses = some_of([each.name for each in evidence.tests.witnesses if each.proves], 3)
    return [
        EvaluationItem("ROOT", root.passed, "model", root.reason),
        _item("PATCH", _patch_faults(evidence), "The patches applied whole, and gave the files that were tested."),
        _item("TEST", _test_faults(evidence.tests), f"The tests pass. Without the change, these do not: {witnesses}"),
        _item("DIFF", _diff_faults(evidence), "Only planned files and tests changed, and no check's set-up did."),
        _item("DESC", _description_faults(evidence), "The description covers each changed file, and no other."),
        EvaluationItem("ACCEPT", accept.passed, "model", accept.reason),
    ]


def _item(name: ItemName, found: Iterator[str], otherwise: str) -> EvaluationItem:
    faults = " ".join(found)
    return EvaluationItem(name, not faults, "evidence", faults or otherwise)


def _patch_faults(evidence: Evidence) -> Iterator[str]:
    if not (entries := in_force(evidence.ledger, None)):
        yield "The ledger has no patch in force."
    elif not entries[-1].after == evidence.head == evidence.tests.head:
        yield "The files that were tested are not those that the patches give."
    if evidence.undone:
        yield f"These tasks have no patch, as they failed: {some_of(evidence.undone)}."


def _test_faults(report: TestReport) -> Iterator[str]:
    if not (check := report.check("test")):
        yield "No tests ran: the configuration switches them off."
        return
    # The project's policy may excuse failures that the base has too.
    excused = report.verdict != "FAIL" and all(
        suite.status == "passed" or (suite.new is False and not suite.tests.removed) for suite in report.suites
    )
    if check.status != "passed" and not (check.status == "failed" and excused):
        yield f"The tests did not pass cleanly ({check.summary})."
    if not report.proven:
        yield "No test fails on the base and passes on the head."


def _diff_faults(evidence: Evidence) -> Iterator[str]:
    if unplanned := [path for path in evidence.changed if path not in evidence.planned and not is_test_file(path)]:
        yield f"The plan does not name {some_of(unplanned)}."
    if steering := [edit.path for edit in evidence.tests.edits if edit.warns]:
        yield f"It changes what steers the checks: {some_of(steering)}."
    if unread := evidence.review.not_reviewed:
        yield f"The reviewer could not read {some_of(unread)}."
    if (scan := evidence.tests.check("scan")) and scan.status not in ("passed", "skipped"):
        yield f"The scan did not pass ({scan.summary})."
    if (api := evidence.tests.check("apidiff")) and api.status in ("failed", "error"):
        yield f"The API diff did not pass ({api.summary})."


def _description_faults(evidence: Evidence) -> Iterator[str]:
    described = {change.path for change in evidence.description.changes}
    if missing := [path for path in evidence.changed if path not in described]:
        yield f"It says nothing of {some_of(missing)}."
    if invented := sorted(described.difference(evidence.changed)):
        yield f"It describes files that did not change: {some_of(invented)}."
