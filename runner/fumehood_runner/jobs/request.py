"""What a caller asks for. It names snapshots, never paths on the controller's host."""

from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator
from pydantic.json_schema import SkipJsonSchema

from ..config import ImageName, Seconds, Text, Variables
from ..results import CheckKind, Language
from ..settings import ModelChoice, ReviewOptions
from ..yaml_model import Section

SnapshotId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Label = Annotated[str, StringConstraints(max_length=500)]


class Version(Section):
    """The git tag nearest to the base, for projects that take their version from git."""

    tag: str = Field(pattern=r"^\w[\w+/@-]*(\.[\w+/@-]+)*$", max_length=200)
    distance: int = Field(default=0, ge=0, le=10_000)


class AgentRequest(Section):
    """One piece of work for Claude Code."""

    title: Label
    system: str
    prompt: str
    answer_schema: dict[str, Any]
    files: dict[str, str] = Field(default_factory=dict)
    """For it to read, by name."""
    writes: bool = False
    """Whether it gets a shell, the project's dependencies and a writable copy."""
    paths: tuple[str, ...] = ()
    """The files that it is expected to change."""
    model: str | None = None
    timeout: Seconds
    max_tokens: int | None = None


class JobRequest(Section):
    head: SnapshotId
    base: SnapshotId | None = None
    """What the change is compared with."""
    base_name: Label | None = None
    project: Label = "project"
    """A name to show in lists and reports."""
    checks: tuple[CheckKind, ...] | None = Field(default=None, min_length=1)
    """By default, `run` if there is a command, and otherwise every check that applies."""
    command: tuple[Text, ...] | None = Field(default=None, min_length=1, max_length=10_000)
    """For `run`: the program and its arguments."""
    image: ImageName | None = None
    """For `run`: an image to use in place of the project's toolchain."""
    install: bool = True
    """For `run`: whether the project's toolchain and dependencies are there."""
    no_review: bool = False
    """Leave the paid review out of the checks that apply."""
    reinstall: bool = False
    """Install dependencies afresh, to pick up new releases."""
    prime: bool = True
    """Whether to start the next job's sandboxes ahead of it."""
    env: Variables = Field(default_factory=dict)
    """Variables for the command or the tests. They are stored with the job, so give no secrets."""
    timeout: Seconds | None = None
    """For each check."""
    config: str | None = None
    """The text of a configuration that the caller vouches for."""
    config_name: Label = "the configuration"
    trusted: tuple[Label, ...] = Field(default=(), max_length=100)
    """Git blob ids of configuration files that the caller vouches for, if the change holds them."""
    version: Version | None = None
    ignored: tuple[Label, ...] = Field(default=(), max_length=200)
    """Names of ignored files that stayed home, so that a report can say when a test missed one."""
    language: Language = "en"
    model: ModelChoice | None = None
    """The caller's own model. Only a caller on the controller's machine may give one."""
    review: ReviewOptions = ReviewOptions()
    workspace: Label | None = None
    """Stands for the folder that `head` came from, so that its API-diff rounds notice a change."""
    round: Label | None = None
    """The API-diff round that this job is a run of. Only the round's own routes set it."""
    agent: SkipJsonSchema[AgentRequest | None] = None
    """For the check `agent`. Only a fix run sets it."""

    @model_validator(mode="after")
    def _run_has_a_command(self) -> Self:
        if self.checks and ("run" in self.checks) != bool(self.command):
            raise ValueError("the check 'run' and a command go together")
        return self
