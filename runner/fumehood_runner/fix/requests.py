"""What callers say about runs, projects and stage settings."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from ..config import Seconds, Text, Variables
from ..git_source import Ref
from ..jobs.request import Label, SnapshotId, Version
from ..results import Language
from ..settings import ModelChoice, PlainAddress
from ..text import inert
from ..yaml_model import Section
from .model import CoderMode, Publish, ReviewMode, StageId


def _not_blank(text: str) -> str:
    if not (text := inert(text).removeprefix("\ufeff").strip()):
        raise ValueError("expected some text")
    return text


def _plain(link: str) -> str:
    """A link is stored and shown, so it keeps nothing that could be a credential."""
    if "@" in link.split("/")[2]:
        raise ValueError("expected a link with no user or password; those go in a connection")
    return re.split(r"[?#]", link)[0]


def spelt(key: str) -> str:
    """A key of a file that a person wrote, as the models spell it."""
    return key.upper() if re.fullmatch(r"[pP]\d+", key) else key.lower().replace("-", "_")


_ANY_CASE = BeforeValidator(lambda value: value.lower().replace("_", "-") if isinstance(value, str) else value)
Review = Annotated[ReviewMode, _ANY_CASE]
Coder = Annotated[CoderMode, _ANY_CASE]
Words = Annotated[Text, AfterValidator(_not_blank)]
Comment = Annotated[str, StringConstraints(max_length=10_000), AfterValidator(inert)]
ProjectName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$", max_length=100)]
Link = Annotated[str, StringConstraints(pattern=r"^(?i:https?)://[!-~]+$", max_length=2000), AfterValidator(_plain)]
Attempts = Annotated[int, Field(ge=1, le=20)]
Tokens = Annotated[int, Field(ge=1, le=10**10)]


class StageSetting(Section):
    prompt: Words | None = None
    """Replaces the stage's system prompt."""
    model: str | None = ModelChoice.model_fields["name"]  # type: ignore[assignment]
    """Another model of the run's provider."""
    timeout: Seconds | None = None
    """For each of the stage's jobs."""


class FixSettings(Section):
    review: Review = "key-only"
    coder: Coder = "builtin"
    max_attempts: Attempts = 3
    max_tokens: Tokens = 20_000_000
    """For a whole run, cached input included."""
    stages: dict[StageId, StageSetting] = Field(default_factory=dict)


class StageDefault(Section):
    stage: StageId
    title: str
    prompt: str | None = None
    """None for a stage that asks no model."""
    timeout: float | None = None


class ShownSettings(Section):
    settings: FixSettings
    defaults: list[StageDefault]


class Repository(Section):
    url: PlainAddress
    ref: Ref = "HEAD"


class Origin(Section):
    """Where an uploaded folder came from, so that its change can be pushed there."""

    url: PlainAddress
    commit: str = Field(pattern=r"^[0-9a-f]{40}$")
    branch: Label | None = None
    folder: Label = ""
    """Where the folder is in the repository: empty, or ending in a slash."""


class Choices(Section):
    """Whatever a run leaves out comes from its project, and then from the stored settings."""

    git: Repository | None = None
    review: Review | None = None
    coder: Coder | None = None
    publish: Annotated[Publish, _ANY_CASE] | None = None
    """What to do once P11 has passed."""
    max_attempts: Attempts | None = None
    max_tokens: Tokens | None = None
    config: Text | None = None
    """The text of a configuration, in place of the source's .fumehood.yaml."""


class Project(Choices):
    name: ProjectName
    issues: tuple[Link, ...] = Field(default=(), max_length=200)
    """Links to keep at hand."""
    stages: dict[StageId, StageSetting] = Field(default_factory=dict)


class NewRun(Choices):
    issue: Link | None = None
    """A link to an issue on GitHub or GitLab."""
    document: Words | None = None
    """The text of the issue, in place of a link."""
    project: ProjectName | None = None
    """A stored project."""
    source: SnapshotId | None = None
    """An uploaded folder, in place of `git`. With neither, the issue's own repository is cloned."""
    source_name: Label = "project"
    origin: Origin | None = None
    version: Version | None = None
    env: Variables = Field(default_factory=dict)
    """Variables for the coder and the tests. They are stored with the run, so give no secrets."""
    language: Language = "en"
    model: ModelChoice | None = None
    """The caller's own model. Only a caller on the controller's machine may give one."""

    @model_validator(mode="after")
    def _has_an_issue_and_one_source(self) -> Self:
        if bool(self.issue) == bool(self.document):
            raise ValueError("give either issue, a link, or document, its text")
        if (self.source and self.git) or (self.origin and not self.source):
            raise ValueError("give either source, perhaps with origin, or git")
        return self


class Step(Section):
    model: ModelChoice | None = None
    """Replaces the run's model. Only a caller on the controller's machine may give one."""


class Approval(Section):
    digest: Label
    """The gate's, as it was shown."""
    comment: Comment = ""


class Rejection(Approval):
    comment: Annotated[Comment, AfterValidator(_not_blank)]
    stage: StageId | None = None
    """An earlier stage to rerun from. By default, the gate's own."""


class Resumption(Step):
    stage: StageId | None = None
    """An earlier stage to rerun from. This, the limits and `config` need the scope `approve`."""
    config: Text | None = None
    """Replaces the run's configuration."""
    max_attempts: Attempts | None = None
    max_tokens: Tokens | None = None


class HandBack(Section):
    patches: tuple[str, ...] = Field(default=(), max_length=100)
    """Unified diffs against the run's base, in the order in which they apply."""
    base64: bool = False
    """Whether the patches are encoded, as those that are not UTF-8 must be."""
    head: SnapshotId | None = None
    """In place of patches: the source with the change made in it."""
    summary: Comment = ""

    @model_validator(mode="after")
    def _has_one_change(self) -> Self:
        if bool(self.patches) == bool(self.head):
            raise ValueError("give either patches, or head")
        return self


class Publishing(Section):
    pull_request: bool = True
    """Whether to open a draft pull or merge request for the branch."""


class Asking(Step):
    question: Annotated[Comment, AfterValidator(_not_blank)]


class Written(Section):
    """Says that a caller has written to its checkout."""

    workspace: Annotated[Label, Field(min_length=1)]
    applied: SnapshotId | None = None
    """The run's head, if that was applied."""
    files: tuple[str, ...] = ()
    """With `applied`: the paths that were written. Any other already had the change, so it is the user's own."""
    rolled_back: int | None = None
    """The number of the ledger's line, if that was undone."""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if bool(self.applied) == (self.rolled_back is not None):
            raise ValueError("give either applied, or rolled_back")
        return self
