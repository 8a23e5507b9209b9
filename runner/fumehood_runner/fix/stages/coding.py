"""P6 makes the patches, in one of four ways. P7 applies them to the run's own copy."""

from dataclasses import dataclass, field
from typing import Literal

from ...notes import some_of
from ...snapshots.store import Snapshot
from ...snapshots.tree import difference
from ...text import shorten
from ..answers import Coded, CodeReview, Orders, Plan, PlannedTask
from ..model import PATCHES, PIPELINE, TASK_PACKAGE, CoderMode, LedgerEntry
from ..patches import apply_patches, make_patch
from ..prompts import BRIEFS, CODING_RULES, PLANNER, REVIEWER, fenced
from ..store import Edit
from ..work import OUTPUTS, Result, Stop, Work, as_json, readable

_REVISIONS = 2
_MAX_SHOWN_PATCH = 90_000
_HAND_BACK = """\
Send the change back with `fumehood fix hand-back {run} PATCH...`, as patches against the source that `git diff \
--binary` would write, new files included. With no PATCH, it sends the current folder as you have left it. The change \
is then tested in a sandbox and reviewed."""


@dataclass
class TaskOutcome:
    id: str
    # Only what changed a file counts as `patched`.
    status: Literal["patched", "no_change", "failed"]
    note: str
    patch: str | None = None


@dataclass
class CoderReport:
    mode: CoderMode
    # The snapshot that the patches must give.
    head: str
    files: list[str] = field(default_factory=list)
    tasks: list[TaskOutcome] = field(default_factory=list)
    # In the mode `builtin`: what the reviewer still objects to.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def failed(self) -> list[str]:
        return [task.id for task in self.tasks if task.status == "failed"]


class _Change:
    """Grows by one patch at a time, each computed from the snapshots before and after it."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.head = work.base
        self.report = CoderReport(work.run.coder, self.head.id)
        self.patches: dict[str, bytes] = {}

    def add(self, name: str, head: Snapshot) -> str | None:
        if head.id == self.head.id:
            return None
        path = f"{PATCHES}{len(self.patches) + 1:02}-{name}.diff"
        self.patches[path], self.head = make_patch(self.head, head), head
        return path

    def write(self, name: str, ids: list[str], files: list[str], material: dict[str, str]) -> bool:
        """Have a coder do these tasks. What one leaves after failing at all of them is dropped."""
        order = f"Do these tasks, and no others: {', '.join(ids)}"
        done = self.work.ask(Coded, f"coder, {name}", head=self.head, orders=[order], material=material, writes=files)
        said = {each.id: each for each in done.answer.tasks}
        gave_up = all(each.status == "failed" for each in said.values())
        patch = None if gave_up else self.add(name, self.work.left_by(done.job, self.head))
        for task in ids:
            # An agent with one task may call it what it likes.
            told = said.get(task) or (done.answer.tasks[0] if len(ids) == 1 else None)
            outcome = TaskOutcome(task, "failed", told.note if told else "The coder did not report on it.")
            if told and told.status != "failed":
                is_patched = patch and (told.status == "patched" or len(ids) == 1)
                outcome.status, outcome.patch = ("patched", patch) if is_patched else ("no_change", None)
            self.report.tasks.append(outcome)
        self.report.notes += [note.message for note in done.job.checks[0].notes]
        return not gave_up


def code(work: Work) -> Result:
    plan, change, files = work.answer_of("P5", Plan), _Change(work), {}
    if work.run.coder == "builtin":
        _as_a_team(change, plan)
    elif work.run.coder == "claude":
        change.write("all", [task.id for task in plan.in_order()], plan.files, {})
    elif work.record.handed:
        files = {TASK_PACKAGE: work.content(TASK_PACKAGE)}
        _take_back(change)
    else:
        return Result("The task package is ready.", {TASK_PACKAGE: _package(work).encode()}, hands_off=True)
    report = change.report
    report.head, report.files = change.head.id, sorted(difference(work.base.tree, change.head.tree))
    if not report.files:
        said = shorten(" ".join([*(task.note for task in report.tasks), *report.notes]), 1000, " … ")
        raise Stop(f"The coder changed no file ({said}). Try again, or go back to the plan with --from P5.")
    doubts = [f"These tasks failed: {', '.join(report.failed)}."] if report.failed else []
    doubts += [f"The coders' reviewer still objects: {' '.join(report.problems)}"] if report.problems else []

    def keep_head(edit: Edit) -> None:
        edit.run.head = report.head

    files |= change.patches | {OUTPUTS["P6"]: as_json(report)}
    return Result(some_of(report.files), files, warning=" ".join(doubts), change=keep_head)


def apply(work: Work) -> Result:
    """The patches that a person was shown are what is applied, all of them or none."""
    patches = [each for each in work.run.at("P6").artifacts if each.name.startswith(PATCHES)]
    contents = {each.name: work.store.read(work.run.id, each) for each in patches}
    head = apply_patches(work.controller.snapshots, work.base, contents)
    if head.id != work.run.head:
        raise Stop("The patches do not give the files that the coder left. Go back with --from P6.")
    entry = LedgerEntry(0, "", "apply", None, work.base.id, head.id, PIPELINE, work.changed, patches)
    return Result(some_of([each.name.removeprefix(PATCHES) for each in patches]), change=lambda edit: edit.enter(entry))


def _as_a_team(change: _Change, plan: Plan) -> None:
    """Each coder starts from the last one's files, so the patches always stack."""
    work, failed = change.work, set[str]()
    briefs = {each.task: each.brief for each in work.ask(Orders, "planner", brief=PLANNER).answer.orders}
    for task in plan.in_order():
        if blocked := failed.intersection(task.depends_on):
            change.report.tasks.append(TaskOutcome(task.id, "failed", f"Not begun, as {min(blocked)} failed."))
        if blocked or not change.write(task.id, [task.id], task.files, _brief_for(task, briefs)):
            failed.add(task.id)
    for number in range(1, _REVISIONS + 2):
        if change.head.id == work.base.id:
            return
        shown = {"the change": readable(make_patch(work.base, change.head), _MAX_SHOWN_PATCH)}
        look = work.ask(CodeReview, f"reviewer {number}", brief=REVIEWER, head=change.head, material=shown)
        change.report.problems, before = look.answer.problems, change.head.id
        if change.report.problems and number <= _REVISIONS:
            name = f"revision.{number}"
            change.write(name, [name], plan.files, {f"{name}: mend these": "\n".join(change.report.problems)})
        if change.head.id == before:
            return


def _brief_for(task: PlannedTask, briefs: dict[str, str]) -> dict[str, str]:
    return {f"the brief for {task.id}": briefs.get(task.id, task.description)}


def _take_back(change: _Change) -> None:
    for snapshot in change.work.record.handed:
        patch = change.add("handed-back", change.work.controller.snapshots.get(snapshot))
        status: Literal["patched", "no_change"] = "patched" if patch else "no_change"
        change.report.tasks.append(TaskOutcome("handed-back", status, change.work.record.handed_summary, patch))


def _package(work: Work) -> str:
    run = work.run
    source = f"The source is the project {run.project}, as it was when the run began."
    if run.repository and run.commit:
        source += f" It comes from {run.repository}, at the commit {run.commit}."
    earlier = {
        f"from the last attempt: {each.name}": readable(work.store.read(run.id, each), 20_000)
        for each in work.record.previous
        if each.name.startswith(PATCHES) or each.name in (OUTPUTS["P8"], OUTPUTS["P9"])
    }
    sections = [
        f"# Task package for run {run.id}",
        f"{source} Carry out every task of the plan below. {CODING_RULES}",
        *filter(None, [work.setting.prompt]),
        _HAND_BACK.format(run=run.id),
        *work.orders(),
        *fenced(work.material(BRIEFS["P6"].inputs) | earlier),
    ]
    return "\n\n".join(sections) + "\n"
