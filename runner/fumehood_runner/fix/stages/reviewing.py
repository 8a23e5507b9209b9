"""P9 reviews the whole change. P10 decides what follows a failure."""

from dataclasses import dataclass
from typing import Literal

from ...notes import some_of
from ...results import Finding
from ...review.answers import place_findings
from ...review.parts import Plan, plan_parts
from ...source_diff import file_diffs
from ...text import counted
from ..answers import Aspects, Classification, Review
from ..model import StageId
from ..store import Edit
from ..work import OUTPUTS, Result, Work, as_json


@dataclass
class Aspect:
    passed: bool
    reason: str


@dataclass
class ReviewReport:
    verdict: Literal["approve", "request_changes"]
    aspects: dict[str, Aspect]
    findings: list[Finding]
    # Files that are binary, too large, or past model.max_parts.
    not_reviewed: list[str]
    notes: list[str]


def change_in_parts(work: Work) -> Plan:
    diffs = file_diffs(work.head.blobs, work.base.tree, work.head.tree)
    return plan_parts(diffs, work.controller.settings.model.max_parts)


def first_part(work: Work) -> dict[str, str]:
    """As material. The patches are among the files that the agent can read."""
    parts = change_in_parts(work).parts
    name = "the change" if len(parts) == 1 else "the start of the change"
    return {"the changed files": "\n".join(work.changed)} | {name: "".join(parts[0].pieces) if parts else ""}


def review(work: Work) -> Result:
    plan, answers = change_in_parts(work), list[Review]()
    texts = ["".join(part.pieces) for part in plan.parts] or ["No file of the change can be shown as text."]
    for number, text in enumerate(texts, 1):
        name = f"part {number} of {len(texts)}" if len(texts) > 1 else ""
        orders = [f"This is {name}. Others review the rest, so report findings in this part only."] if name else []
        answers.append(work.ask(Review, name, orders=orders, material={"the change": text}).answer)
    findings, notes = place_findings([each for answer in answers for each in answer.findings], work.head, work.base)
    worst = {
        name: min((getattr(each, name) for each in answers), key=lambda j: j.passed) for name in Aspects.model_fields
    }
    aspects = {name: Aspect(judgement.passed, judgement.reason) for name, judgement in worst.items()}
    objections = [f"{name}: {aspect.reason}" for name, aspect in aspects.items() if not aspect.passed]
    objections += [f"{each.file}: {each.reason}" for a in answers for each in a.findings if each.severity == "ERROR"]
    failed = bool(objections) or any(each.verdict != "approve" for each in answers)
    unread = [*plan.unreadable, *plan.left_over]
    report = ReviewReport(
        "request_changes" if failed else "approve", aspects, findings, unread, [note.message for note in notes]
    )
    doubts = [f"The reviewer asks for changes. {' '.join(objections)}".strip()] if failed else []
    doubts += [f"Not reviewed: {some_of(unread)}"] if unread else []
    return Result(
        f"{report.verdict.replace('_', ' ')}, {counted(len(findings), 'finding')}",
        {OUTPUTS["P9"]: as_json(report)},
        failed=failed,
        # At a gate, a person chooses between going on and going back.
        following="P10" if failed and work.run.review == "auto" else "P11",
        warning=" ".join(doubts),
    )


def classify(work: Work) -> Result:
    found = work.ask(Classification, material=first_part(work)).answer
    following: StageId = "P6"
    if found.action == "replan":
        following = "P4" if found.category == "root_cause" else "P5"

    def remember(edit: Edit) -> None:
        edit.record.lesson = (
            f"Attempt {edit.run.attempt} failed and was rolled back ({found.category}). {found.reason}\n\n"
            f"Advice from the analysis of that failure: {found.advice}"
        )
        edit.record.escalation = f"{found.reason} {found.advice}" if found.action == "escalate" else ""

    summary = f"{found.category}, {found.action}: {found.reason}"
    return Result(summary, {OUTPUTS["P10"]: as_json(found)}, following=following, change=remember)
