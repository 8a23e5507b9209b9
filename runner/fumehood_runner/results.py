"""The one result model: what the API returns, the database stores and every report shows.

Plain dataclasses, so that a client can load them without the cost of importing pydantic.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Verdict = Literal["PASS", "WARN", "FAIL"]
CheckKind = Literal["test", "scan", "review", "apidiff", "run", "agent"]
Status = Literal["passed", "warned", "failed", "error", "skipped"]
Severity = Literal["ERROR", "WARNING", "INFO"]
# The worst first.
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
Language = Literal["en", "zh"]
Ended = Literal[
    "exited",
    "timeout",
    "out_of_memory",
    "out_of_disk",
    "too_many_processes",
    "cancelled",
    "setup_failed",
    "engine_failed",
    "model_failed",
    "not_started",
]
EditKind = Literal["gate", "tests", "dependencies", "ignore", "agent"]
DifferenceKind = Literal[
    "added",
    "removed",
    "type-changed",
    "value-changed",
    "array-resized",
    "status-changed",
    "text-changed",
    "binary-changed",
]
# Why a request got no whole reply.
Problem = Literal["refused", "timeout", "endless", "too_large", "broken", "unsendable", "uncaptured", "not_running"]
# What varied between runs of the base, or else: a header that always varies, or an ignore rule.
MaskReason = Literal["value", "presence", "order", "items", "volatile", "ignored"]
RoundState = Literal["running", "waiting", "in_review", "needs_work", "stale", "accepted", "complete"]


@dataclass
class Note:
    """Something the reader should know. One that `warns` keeps the verdict from being PASS."""

    code: str
    message: str
    warns: bool = False
    # The message by language.
    translations: dict[str, str] = field(default_factory=dict)


@dataclass
class TestCase:
    name: str
    outcome: Literal["passed", "failed", "skipped"]
    message: str = ""
    path: str | None = None
    line: int | None = None
    seconds: float = 0.0
    project: str = "."
    # For a failure: whether the change brought it. None where the base's result is not known.
    new: bool | None = None


@dataclass
class TestCounts:
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    removed: int = 0


@dataclass
class Suite:
    """One project's test run."""

    project: str
    ecosystem: str
    command: str
    status: Status
    ended: Ended
    exit_code: int | None = None
    tests: TestCounts = field(default_factory=TestCounts)
    seconds: float = 0.0
    # For a suite that failed: False if every failure was in the base too. None where that is not known.
    new: bool | None = None


@dataclass
class Finding:
    path: str
    line: int
    severity: Severity
    rule: str
    message: str
    new: bool = True
    end_line: int | None = None
    cwe: str | None = None
    fix: str | None = None
    # By language, then "message" and "fix", where the rule has them.
    translations: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass
class Refusal:
    """A request that the broker did not pass on."""

    method: str
    url: str
    reason: str


@dataclass
class Usage:
    """What a check asked of a model, as the broker counted it."""

    model: str
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass
class Difference:
    path: str
    kind: DifferenceKind
    # JSON values. A long one is cut and given as text, and so is a decimal that a float would round.
    old: Any = None
    new: Any = None
    # The same as exact JSON text, and empty where there is no value.
    old_text: str = ""
    new_text: str = ""
    # For numbers: new less old, exactly, with its sign.
    delta: str | None = None
    # For text: a unified diff.
    patch: str = ""


@dataclass
class Mask:
    path: str
    reason: MaskReason
    # How many places `path` stands for.
    count: int = 1


@dataclass
class Decision:
    """What a person said of one endpoint in a round."""

    outcome: Literal["accepted", "needs_work"]
    by: str
    at: str
    feedback: str = ""


@dataclass
class EndpointResult:
    name: str
    method: str
    path: str
    changed: bool = False
    differences: list[Difference] = field(default_factory=list)
    # Whether there are more differences than those listed.
    capped: bool = False
    old_status: int | None = None
    new_status: int | None = None
    old_problem: Problem | None = None
    new_problem: Problem | None = None
    # Whether the head newly answers 5xx, or no longer answers.
    failed: bool = False
    masked: list[Mask] = field(default_factory=list)
    unlisted_masks: int = 0
    # The same for the same request with differences at the same places. An acceptance is tied to it.
    digest: str = ""
    decision: Decision | None = None

    @property
    def accepted(self) -> bool:
        return bool(self.decision and self.decision.outcome == "accepted")


@dataclass
class KeptReply:
    """A reply as it is stored: redacted, and with a long body cut."""

    endpoint: str
    side: Literal["base", "head"]
    status: int | None
    headers: list[tuple[str, str]]
    body: str
    cut: bool


@dataclass(frozen=True)
class FileDiff:
    path: str
    # Says what became of the file.
    heading: str
    # None for a file that is binary or too large.
    hunks: str | None


@dataclass
class SourceDiff:
    files: list[FileDiff] = field(default_factory=list)
    # How many more files changed.
    unlisted: int = 0


@dataclass
class Check:
    kind: CheckKind
    status: Status
    summary: str = ""
    ended: Ended = "exited"
    exit_code: int | None = None
    seconds: float = 0.0
    error: str | None = None
    notes: list[Note] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    # The end of the output. The job's log has the rest.
    output: str = ""
    tests: TestCounts | None = None
    failures: list[TestCase] = field(default_factory=list)
    suites: list[Suite] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # For a review: the reviewer's own summary of the change, and what it cost.
    overview: str = ""
    usage: Usage | None = None
    endpoints: list[EndpointResult] = field(default_factory=list)
    # For an API diff that found differences.
    source_diff: SourceDiff | None = None


@dataclass
class Edit:
    """A change to a file that steers the checks or the dependencies."""

    path: str
    kind: EditKind
    change: Literal["added", "modified", "removed"]
    warns: bool = False


@dataclass
class Artifact:
    name: str
    size: int


@dataclass
class Reporting:
    console: bool = True
    # A path in the project at which to save the Markdown report.
    markdown_path: str | None = None
    # The configuration's `agent` section, for a plugin that runs the gate in an agent's loop.
    agent: dict[str, Any] = field(default_factory=dict)
    # False where the configuration wants no report saved.
    markdown: bool | None = None


@dataclass
class Job:
    id: str
    state: Literal["queued", "running", "finished", "cancelled"]
    project: str
    created: str
    head: str
    # None when no change was compared.
    base: str | None = None
    base_name: str | None = None
    verdict: Verdict | None = None
    seconds: float | None = None
    changed_files: int = 0
    checks: list[Check] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    artifacts: list[Artifact] = field(default_factory=list)
    # What the configuration asks the caller to do with the result.
    reporting: Reporting = field(default_factory=Reporting)

    @property
    def done(self) -> bool:
        return self.state in ("finished", "cancelled")


@dataclass
class Event:
    """One entry of a job's log. Pass `offset` back to resume after it."""

    type: Literal["step", "stdout", "stderr", "setup", "end"]
    text: str = ""
    source: str = ""
    offset: int = 0

    @property
    def line(self) -> str:
        """The event as it stands in a plain log."""
        if self.type != "step":
            return self.text
        return f"» {self.text}\n" if self.source in ("", "run") else f"» {self.source}: {self.text}\n"


@dataclass
class Diagnosis:
    name: str
    ok: bool
    detail: str
