"""A run from an issue to a pull request, as callers see it. Plain dataclasses, as in `results`."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from ..results import Language

StageId = Literal["P1", "P2", "P3", "P4", "P5", "P6", "P7", "P8", "P9", "P10", "P11"]
ReviewMode = Literal["every", "key-only", "auto"]
# `session` and `dsh` hand the work off: a task package goes out, and a patch comes back.
CoderMode = Literal["builtin", "claude", "session", "dsh"]
Publish = Literal["none", "branch", "pull-request"]
# `waiting` is at a gate. A run that is `stopped` or `cancelled` can be resumed.
RunState = Literal["running", "waiting", "handed_off", "stopped", "cancelled", "done"]
# `failed` is a result, such as failing tests. `stopped` means that there is no result.
StageState = Literal["pending", "running", "waiting", "handed_off", "passed", "failed", "stopped"]
TraceKind = Literal["stage", "model", "test", "git", "gate", "run"]
ItemName = Literal["ROOT", "PATCH", "TEST", "DIFF", "DESC", "ACCEPT"]

STAGES: tuple[StageId, ...] = get_args(StageId)
KEY_GATES: tuple[StageId, ...] = ("P5", "P6", "P9", "P11")
# In English and in Chinese.
TITLES: dict[StageId, tuple[str, str]] = {
    "P1": ("Issue analysis", "问题分析"),
    "P2": ("Search", "检索"),
    "P3": ("Code understanding", "代码理解"),
    "P4": ("Hypotheses", "根因假设"),
    "P5": ("Plan", "任务规划"),
    "P6": ("Code", "编码"),
    "P7": ("Apply", "应用补丁"),
    "P8": ("Test", "测试"),
    "P9": ("Review", "评审"),
    "P10": ("Classify the failure", "失败归因"),
    "P11": ("Describe and evaluate", "说明与评测"),
}

# Who acted, where no caller did. No token can have this name.
PIPELINE = "the pipeline"
ISSUE = "00-issue.md"
PATCHES = "06-implementation/patches/"
TASK_PACKAGE = "06-implementation/session-task.md"
DESCRIPTION = "10-pr-description.md"
LEDGER = "ledger/patch-ledger.jsonl"
TRACE = "trace/events.jsonl"
# Artifacts that a rerun has made invalid are kept below this, in a folder for each time that a stage ran.
EARLIER = "earlier/"


@dataclass
class RunArtifact:
    name: str
    size: int
    # Empty for the ledger and the trace, which grow.
    sha256: str = ""


@dataclass
class Stage:
    id: StageId
    state: StageState = "pending"
    summary: str = ""
    # How many times it has begun, rejections and failed attempts included.
    runs: int = 0
    # The rest is about the last of those.
    artifacts: list[RunArtifact] = field(default_factory=list)
    jobs: list[str] = field(default_factory=list)
    tokens: int = 0
    seconds: float = 0.0


@dataclass
class Gate:
    stage: StageId
    # Stands for the stage's artifacts as they are. A decision names it.
    digest: str
    # What a person should know before approving.
    warning: str = ""


@dataclass
class GateDecision:
    stage: StageId
    digest: str
    outcome: Literal["approved", "rejected"]
    by: str
    at: str
    comment: str = ""


@dataclass
class EvaluationItem:
    name: ItemName
    passed: bool
    # Whether it was computed, or is the reviewing model's judgement.
    source: Literal["evidence", "model"]
    reason: str


@dataclass
class Publication:
    branch: str
    commit: str
    # The address of the draft pull or merge request.
    url: str | None = None


@dataclass
class Run:
    id: str
    project: str
    title: str
    created: str
    review: ReviewMode
    coder: CoderMode
    publish: Publish
    max_attempts: int
    max_tokens: int
    language: Language = "en"
    state: RunState = "running"
    stage: StageId = "P1"
    # Rises with every change.
    revision: int = 0
    attempt: int = 1
    tokens: int = 0
    # The issue's link, unless it was given as a document.
    issue: str | None = None
    # What was cloned, or the remote and the commit of a folder that has them.
    repository: str | None = None
    commit: str | None = None
    # Snapshots: the source, once it is fetched, and the source with the change, once there is one.
    base: str | None = None
    head: str | None = None
    stages: list[Stage] = field(default_factory=lambda: [Stage(each) for each in STAGES])
    gate: Gate | None = None
    # Why it stopped, or why the last patch that was handed back was refused, and the next step.
    problem: str | None = None
    decisions: list[GateDecision] = field(default_factory=list)
    evaluation: list[EvaluationItem] = field(default_factory=list)
    publication: Publication | None = None

    def at(self, stage: StageId) -> Stage:
        return self.stages[STAGES.index(stage)]


@dataclass
class TraceEvent:
    number: int
    at: str
    stage: StageId
    kind: TraceKind
    text: str
    # Its log has each request and tool call.
    job: str | None = None
    tokens: int = 0


@dataclass
class LedgerEntry:
    number: int
    at: str
    action: Literal["apply", "rollback"]
    # None for the run's own copy. Otherwise it stands for a folder on a caller's machine.
    workspace: str | None
    # Snapshots. The change from the one to the other is what was written.
    before: str
    after: str
    by: str
    files: list[str] = field(default_factory=list)
    patches: list[RunArtifact] = field(default_factory=list)
    # The number of the line that this undoes.
    rollbackOf: int | None = None


@dataclass(frozen=True)
class FileVersion:
    # As git writes it: 100644, 100755, or 120000 for a link, whose content is its target.
    mode: str
    content: bytes


@dataclass(frozen=True)
class ChangedFile:
    path: str
    # None where there is no such file.
    before: FileVersion | None
    after: FileVersion | None


@dataclass
class Question:
    # Also the id of the job that answers it.
    id: str
    question: str
    by: str
    at: str
    # Both are None until the job has ended.
    answer: str | None = None
    problem: str | None = None


def branch_name(run: Run) -> str:
    return f"fumehood/fix-{run.id}"


def commit_message(run: Run) -> str:
    return f"{run.title}\n\nCloses {run.issue}" if run.issue else run.title


def in_force(ledger: list[LedgerEntry], workspace: str | None) -> list[LedgerEntry]:
    """The lines that applied a change there and have not been rolled back."""
    undone = {entry.rollbackOf for entry in ledger}
    applied = (entry for entry in ledger if entry.action == "apply" and entry.workspace == workspace)
    return [entry for entry in applied if entry.number not in undone]
