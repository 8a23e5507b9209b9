"""What the model must answer at each stage. The descriptions here are in the schemas that it is given."""

from graphlib import CycleError, TopologicalSorter
from posixpath import normpath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from ..engines.base import WORKSPACE
from ..review.answers import Remark
from ..text import inert, one_line


def _from_root(path: str) -> str:
    return normpath(one_line(path, 2048).removeprefix(f"{WORKSPACE}/"))


def _existing(path: str, info: ValidationInfo) -> str:
    """The context is the snapshot that the model was shown. A stored answer is read without one."""
    if info.context is not None and path not in info.context:
        raise ValueError(f"the project has no file {path}")
    return path


Prose = Annotated[str, AfterValidator(inert)]
Said = Annotated[str, Field(min_length=1), AfterValidator(inert)]
Line = Annotated[str, Field(min_length=1), AfterValidator(lambda text: one_line(text, 200))]
Path = Annotated[str, Field(min_length=1), AfterValidator(_from_root)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,40}$")]
Risk = Literal["low", "medium", "high"]
Confidence = Annotated[float, Field(ge=0, le=1)]


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Analysis(Answer):
    goal: Said
    phenomenon: Prose
    """What happens now."""
    trigger: Prose
    """The input or state that makes it happen."""
    scope: Prose
    success_criteria: list[Said] = Field(min_length=1)
    """Each one a statement that a test or a reader can check."""
    constraints: list[Said]
    non_goals: list[Said]
    risk: Risk


class Candidate(Answer):
    path: Annotated[Path, AfterValidator(_existing)]
    role: Said
    evidence: Said
    """What you saw in the file."""
    confidence: Confidence


class Candidates(Answer):
    files: list[Candidate]
    test_candidates: list[Path]
    """Test files that cover this code, or where a new test belongs."""


class Understanding(Answer):
    markdown: Said


class Hypothesis(Answer):
    claim: Said
    evidence: list[Said] = Field(min_length=1)
    """Each with path:line."""
    verification: Said
    """What would prove or refute it."""
    confidence: Confidence


class Hypotheses(Answer):
    hypotheses: list[Hypothesis] = Field(min_length=1)
    """The likeliest first."""


class PlannedTask(Answer):
    id: Name
    title: Line
    description: Said
    files: list[Path]
    """Every file that the task adds, changes or removes."""
    depends_on: list[Name]
    criteria: list[Said] = Field(min_length=1)
    risk: Risk


class Plan(Answer):
    tasks: list[PlannedTask] = Field(min_length=1, max_length=20)

    @model_validator(mode="after")
    def _can_be_ordered(self) -> Self:
        if len(ids := {task.id for task in self.tasks}) < len(self.tasks):
            raise ValueError("two tasks have the same id")
        if unknown := {each for task in self.tasks for each in task.depends_on} - ids:
            raise ValueError(f"a task depends on {min(unknown)}, which is not in the plan")
        try:
            self.in_order()
        except CycleError as error:
            raise ValueError(f"the tasks depend on each other in a circle: {', '.join(error.args[1])}") from None
        return self

    def in_order(self) -> list[PlannedTask]:
        tasks = {task.id: task for task in self.tasks}
        return [tasks[each] for each in TopologicalSorter({t.id: t.depends_on for t in self.tasks}).static_order()]

    @property
    def files(self) -> list[str]:
        return [path for task in self.tasks for path in task.files]


class Order(Answer):
    task: Name
    brief: Said


class Orders(Answer):
    orders: list[Order]


class TaskReport(Answer):
    id: Line
    status: Literal["patched", "no_change", "failed"]
    note: Prose
    """What you did and ran, or why you could not."""


class Coded(Answer):
    tasks: list[TaskReport] = Field(min_length=1)


class CodeReview(Answer):
    problems: list[Said]
    """What the coder must mend. Empty if the change is ready for the tests."""


class Judgement(Answer):
    passed: bool
    reason: Said


class Aspects(Answer):
    scope: Judgement
    """The change does what the plan says, and nothing else."""
    api_and_security: Judgement
    """It breaks no caller and opens no hole."""
    tests: Judgement
    """Its tests would catch the fault, and it weakens none."""
    root_cause: Judgement
    """It removes the cause, and not only a symptom."""
    acceptance: Judgement
    """It meets every success criterion."""


class Review(Aspects):
    findings: list[Remark]
    verdict: Literal["approve", "request_changes"]


class Classification(Answer):
    category: Literal["implementation", "root_cause", "test_selection", "environment", "permission", "repeated"]
    action: Literal["rollback", "replan", "escalate"]
    """rollback: code the same plan again. replan: the plan or the diagnosis is wrong. escalate: it needs a person."""
    reason: Said
    advice: Said
    """What the next attempt, or the person, should do differently."""


class FileChange(Answer):
    path: Path
    what: Said


class Description(Answer):
    title: Line
    background: Said
    root_cause: Said
    changes: list[FileChange]
    """One for each changed file."""
    risks: Said


class Reply(Answer):
    answer: Said
