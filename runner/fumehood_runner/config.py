"""A project's configuration, `.fumehood.yaml`."""

import json
import re
from collections import Counter
from fnmatch import fnmatchcase
from posixpath import normpath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

from .apidiff.values import ANY, ANYWHERE, parse_path
from .reports.placement import check_report_path
from .yaml_model import Section

MAX_ENDPOINTS = 500
# Stands for a value that an earlier endpoint captured. What follows a bar is used if none was.
PLACEHOLDER = re.compile(r"\{\{ *([A-Za-z_]\w*) *(?:\|([^{}]*))?\}\}")
# The name under which the routes of a served OpenAPI document are compared.
ROUTES = "OpenAPI routes"


def _inside_project(path: str) -> str:
    clean = normpath(path.replace("\\", "/"))
    if clean.startswith("/") or clean.split("/")[0] == ".." or ":" in clean:
        raise ValueError("expected a path inside the project")
    return clean


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else str(value) if isinstance(value, int | float) else value


def _as_script(value: object) -> object:
    """A list of commands runs in order, up to the first that fails."""
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return " && ".join(f"{{ {line.strip()}\n}}" for line in value)
    return _as_text(value)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$", max_length=100_000)]
Script = Annotated[Text, StringConstraints(min_length=1), BeforeValidator(_as_script, str | list[str])]
ProjectPath = Annotated[str, AfterValidator(_inside_project)]
Paths = Annotated[tuple[ProjectPath, ...], BeforeValidator(_as_list, str | list[str])]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_list, str | list[str])]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0)]
Variables = dict[
    Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")],
    Annotated[Text, BeforeValidator(_as_text, str | float | bool)],
]
Threshold = Annotated[Literal["INFO", "WARNING", "ERROR", "NEVER"], BeforeValidator(lambda value: str(value).upper())]
ImageName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][\w.:@/-]*$", max_length=500)]
# No channel and no address: a toolchain comes from conda-forge alone.
Package = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.+-]*( ?[<>=!~][<>=!~,.*\w]*)?$")]
Packages = Annotated[tuple[Package, ...], BeforeValidator(_as_list, str | list[str])]
Folder = Annotated[str, StringConstraints(pattern=r"^(/[\w-][\w.-]*)+$")]
Folders = Annotated[tuple[Folder, ...], Field(max_length=8), BeforeValidator(_as_list, str | list[str])]


class TestConfig(Section):
    enabled: bool = True
    command: Script | None = None
    """Runs in place of the detected test command, in a shell, with no network."""
    setup: Script | None = None
    """Runs in place of the automatic install, with downloads from the package registries."""
    setup_inputs: Paths | None = None
    """Patterns for the only files that `setup` sees. Without them it sees all, and reruns after each edit."""
    image: ImageName | None = None
    """An image to run in, which needs `sh`. Nothing is installed in it, except by `setup`."""
    toolchain: Packages = ()
    """conda-forge packages to add, or to use in place of the detected ones, such as python=3.11."""
    projects: Paths | None = None
    """The folders to test, in place of those found."""
    env: Variables = Field(default_factory=dict)
    """Variables for the tests."""
    timeout: Seconds = 600
    compare: bool = True
    """Whether to run the base's tests too, to tell new failures from old and to notice removed tests."""


class Service(Section):
    """A database or cache on the sandbox's loopback, fresh for each run."""

    port: int = Field(ge=1, le=65535)
    """The run starts once something listens here."""
    image: ImageName | None = None
    """An image that the operator allows. It needs `sh`, and runs as an ordinary user."""
    packages: Packages = ()
    """conda-forge packages, in place of an image."""
    command: Script | None = None
    """By default, the image's own."""
    env: Variables = Field(default_factory=dict)
    writable: Folders = ()
    """Folders that it writes to, besides /tmp and the image's volumes."""
    timeout: Seconds = 60
    """For its start."""

    @model_validator(mode="after")
    def _has_a_program(self) -> Self:
        if bool(self.image) == bool(self.packages) or not (self.image or self.command):
            raise ValueError("give an image, or packages and a command")
        return self


class ScanConfig(Section):
    enabled: bool = True
    rules: Names = ("builtin",)
    """`builtin`, files or folders of semgrep rules in the project, and registry packs such as p/python."""
    exclude: Paths = ()
    """Patterns for files to leave out."""
    timeout: Seconds = 600


class ReviewConfig(Section):
    enabled: bool = True
    """Whether `check` includes a review once a model is set."""
    instruction: Text = ""
    """What the reviewer should pay attention to, in every review."""
    conventions: Paths = ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md")
    """Files with the project's conventions. They are read from the base."""
    timeout: Seconds = 300


def _reply_pattern(text: str) -> str:
    parse_path(text)
    return text


def _reply_path(text: str) -> str:
    if {ANY, ANYWHERE} & set(parse_path(text)):
        raise ValueError("expected the path of one value, with no * or ..")
    return text


def _request_path(text: str) -> str:
    if not re.match(r"/|\{\{|https?://", text := text.strip(), re.IGNORECASE):
        raise ValueError("expected a path that starts with /")
    return text if text.startswith("{{") else Endpoint.without_origin(text)


def _document_place(text: str) -> str:
    return _request_path(text) if text.startswith(("/", "http://", "https://")) else _inside_project(text)


def _sendable(body: JsonValue) -> JsonValue:
    # Raises a ValueError for half of a surrogate pair.
    json.dumps(body, ensure_ascii=False).encode()
    return body


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x08\n-\x1f\x7f]", text):
        raise ValueError("expected one line of text")
    return text


Line = Annotated[str, StringConstraints(max_length=16_000), AfterValidator(_one_line)]
RequestPath = Annotated[Line, AfterValidator(_request_path)]
Headers = dict[
    Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")],
    Annotated[Line, BeforeValidator(_as_text, str | float | bool)],
]
Ignored = Annotated[
    tuple[Annotated[Line, AfterValidator(_reply_pattern)], ...],
    Field(max_length=100),
    BeforeValidator(_as_list, str | list[str]),
]
Captured = Annotated[
    tuple[Annotated[Line, AfterValidator(_reply_path)], ...], BeforeValidator(_as_list, str | list[str])
]


class Endpoint(Section):
    name: Annotated[Line, Field(max_length=200)] = ""
    """By default, the method and the path."""
    method: Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{3,20}$", to_upper=True)] = "GET"
    path: RequestPath
    """With its query. Of a whole URL, only these count: every request goes to the sandbox's backend."""
    headers: Headers = Field(default_factory=dict)
    body: Annotated[JsonValue, AfterValidator(_sendable), WithJsonSchema({})] = None
    """Text is sent as it is, and anything else as JSON."""
    form: dict[str, Annotated[Text, BeforeValidator(_as_text, str | float | bool)]] = Field(default_factory=dict)
    """In place of a body: the fields of a URL-encoded form."""
    capture: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")], Captured] = Field(default_factory=dict)
    """Values of the reply, such as `token: $.token`, that later requests use as {{token}}."""
    ignore: Ignored = ()
    """Paths in this endpoint's reply that are not compared."""

    @staticmethod
    def without_origin(address: str) -> str:
        rest = re.sub(r"(?i)^https?://[^/?#]*", "", address).partition("#")[0]
        return rest if rest.startswith("/") else f"/{rest}"

    @model_validator(mode="before")
    @classmethod
    def _named(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        path = cls.without_origin(str(fields.get("path", ""))).partition("?")[0]
        default = f"{str(fields.get('method', 'GET')).upper()} {path}"[:190]
        return fields | {"name": _as_text(fields.get("name") or default)}

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.form and self.body is not None:
            raise ValueError("give a body or a form, not both")
        return self


def check_endpoints(endpoints: tuple[Endpoint, ...]) -> tuple[Endpoint, ...]:
    names = Counter([ROUTES, *(endpoint.name for endpoint in endpoints)])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise ValueError(f"the name '{repeated[0]}' is taken: give each endpoint a name of its own")
    captured: set[str] = set()
    for endpoint in endpoints:
        used = PLACEHOLDER.findall(" ".join([endpoint.path, *endpoint.headers.values()]))
        if unknown := [name for name, otherwise in used if name not in captured and not otherwise]:
            raise ValueError(f"'{endpoint.name}' uses {{{{{unknown[0]}}}}}, which no endpoint before it captures")
        captured |= endpoint.capture.keys()
    return endpoints


Endpoints = Annotated[tuple[Endpoint, ...], Field(max_length=MAX_ENDPOINTS), AfterValidator(check_endpoints)]


class ApiDiffConfig(Section):
    enabled: bool = True
    """Whether `check` includes the API diff once `start` is set."""
    start: Script | None = None
    """Starts the backend, which listens on $PORT. It has no network."""
    folder: ProjectPath = "."
    """The project that is installed, and where `start` runs."""
    port: int = Field(default=8000, ge=1, le=65535)
    ready: RequestPath | None = None
    """A path that answers below 400 once the backend is ready. By default an open port is enough."""
    env: Variables = Field(default_factory=dict)
    headers: Headers = Field(default_factory=dict)
    """For every request. One with a captured value is sent from the time that the value is known."""
    endpoints: Endpoints = ()
    openapi: Annotated[str, AfterValidator(_document_place)] | None = None
    """An OpenAPI document to import: a file, or with a leading / the path at which the backend serves it."""
    exclude: Names = ()
    """Patterns for the names of OpenAPI operations that are not called, such as `GET /events*`."""
    routes: RequestPath | None = None
    """The path of a served OpenAPI document whose routes are compared, and not called."""
    har: Paths = ()
    """HAR files to import."""
    curl: Paths = ()
    """Files of curl commands to import."""
    ignore: Ignored = ()
    """Paths that are not compared in any reply."""
    base_runs: int = Field(default=2, ge=2, le=10)
    """How many runs of the base measure the noise. Raise it for values that have few outcomes."""
    start_timeout: Seconds = 120
    request_timeout: Seconds = 10
    timeout: Seconds = 600
    """For each run of the backend, from its start to the last reply."""

    def wanted(self, generated: list[Endpoint]) -> list[Endpoint]:
        return [each for each in generated if not any(fnmatchcase(each.name, pattern) for pattern in self.exclude)]

    @property
    def imports_served(self) -> bool:
        return bool(self.openapi and self.openapi.startswith("/"))

    @property
    def served_at(self) -> str | None:
        return self.openapi if self.imports_served else self.routes


class Policy(Section):
    fail_on_test_failure: bool = True
    """If false, a failing test gives WARN."""
    fail_on_existing_failure: bool = True
    """If false, a test that already failed on the base gives WARN."""
    fail_on_checker_error: bool = True
    """If false, a check that could not finish gives WARN."""
    scan_fails_at: Threshold = "ERROR"
    """The least severity at which a new scan finding gives FAIL."""
    scan_warns_at: Threshold = "WARNING"
    review_fails_at: Threshold = "NEVER"
    """The least severity at which a review finding gives FAIL."""
    review_warns_at: Threshold = "WARNING"


class ReportConfig(Section):
    console: bool = True
    """Whether a check prints its report."""
    markdown: bool | None = None
    """Whether a check saves a Markdown report in the project. By default it does if `markdown_path` is given."""
    markdown_path: Annotated[ProjectPath, AfterValidator(check_report_path)] = "quality-report.md"
    """Where to save it. A file there is replaced only if it is an earlier report."""

    @property
    def saved_at(self) -> str | None:
        wanted = "markdown_path" in self.model_fields_set if self.markdown is None else self.markdown
        return self.markdown_path if wanted else None


class OutputConfig(Section):
    """A result keeps both streams as one text, so the smaller of the limits given bounds it."""

    max_stdout_chars: Count = 10_000
    max_stderr_chars: Count = 10_000

    @property
    def limit(self) -> int:
        return min((int(getattr(self, name)) for name in self.model_fields_set), default=self.max_stdout_chars)


class Trigger(Section):
    on_code_change: bool = True


class Gate(Section):
    auto_execute_missing_evidence: bool = True


class Repair(Section):
    enabled: bool = True
    max_attempts: Count = 4
    max_same_failure: Count = 2


class Feedback(Section):
    stdout_tail: Count = 3000
    stderr_tail: Count = 5000
    max_chars: Count = 8000


class AgentLoop(Section):
    """For a plugin that runs the gate inside an agent's loop. None of these changes a verdict."""

    mode: Annotated[Literal["advisory", "gate", "strict"], BeforeValidator(lambda value: str(value).lower())] = "gate"
    trigger: Trigger = Trigger()
    gate: Gate = Gate()
    repair: Repair = Repair()
    feedback: Feedback = Feedback()


class Config(Section):
    test: TestConfig = TestConfig()
    services: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,40}$")], Service] = Field(
        default={}, max_length=4
    )
    """For tests, `run` and the API diff, by name."""
    scan: ScanConfig = ScanConfig()
    review: ReviewConfig = ReviewConfig()
    apidiff: ApiDiffConfig = ApiDiffConfig()
    policy: Policy = Policy()
    report: ReportConfig = ReportConfig()
    output: OutputConfig = OutputConfig()
    agent: AgentLoop = AgentLoop()
