"""The operator's settings, from `settings.yaml` in the home folder. They bound every request."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, FilePath, SecretStr, ValidationError

from .config import Text
from .errors import InvalidInput
from .model_variables import model_from, reviewer_from
from .yaml_model import Section, load_model

RegistryName = Literal["pip", "npm", "maven", "gradle", "go", "conda", "debian"]
MiB = 1 << 20
GiB = 1 << 30


def _web_address(text: str) -> str:
    address = urlsplit(text)
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise ValueError("expected an address that starts with http:// or https://")
    return text


def _without_password(text: str) -> str:
    if (address := urlsplit(text)).username or address.password or address.query:
        raise ValueError("expected an address with no password or query; those are given apart")
    return text


def _fit_for_a_header(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{1,4000}", text := key.get_secret_value().strip()):
        raise ValueError("a key has no spaces, line ends or letters outside ASCII; copy it again")
    return SecretStr(text)


WebAddress = Annotated[str, AfterValidator(_web_address)]
PlainAddress = Annotated[WebAddress, AfterValidator(_without_password)]
OwnFile = Annotated[FilePath, BeforeValidator(lambda value: os.path.expanduser(str(value)))]
# Zero would mean "no limit" to the engine.
Size = Annotated[ByteSize, Field(gt=0)]


class Limits(Section):
    memory: Annotated[ByteSize, Field(ge=32 * MiB)] = ByteSize(4 * GiB)
    """For one sandbox. Files that a job writes are held in memory, so they count too."""
    cpus: float = Field(default=4, ge=0.01)
    processes: int = Field(default=1024, ge=8)
    disk: Size = ByteSize(2 * GiB)
    """For each writable folder: /workspace, /tmp and /out."""
    primed: Annotated[ByteSize, Field(ge=0)] = ByteSize(2 * GiB)
    """For all the sandboxes that are started ahead of their jobs. 0 turns that off."""
    output: Size = ByteSize(8 * MiB)
    timeout: float = Field(default=3600, gt=0)
    """The most seconds that a request may ask for."""
    install_timeout: float = Field(default=1800, gt=0)
    environment: Size = ByteSize(8 * GiB)
    snapshot: Size = ByteSize(GiB)
    snapshot_files: int = Field(default=250_000, gt=0)
    artifacts: Size = ByteSize(256 * MiB)
    artifact_files: int = Field(default=1000, gt=0)
    queue: int = Field(default=1000, gt=0)
    free_disk: Annotated[ByteSize, Field(ge=0)] = ByteSize(512 * MiB)
    """With less than this free on the home folder's disk, new work is refused."""


class Keep(Section):
    days: float = Field(default=30, gt=0)
    """For jobs, and for whatever else no job has used since."""
    jobs: int = Field(default=5000, ge=1)
    store: Size = ByteSize(20 * GiB)
    """For the snapshots, logs and artifacts of jobs. The oldest jobs go first."""
    environments: Size = ByteSize(30 * GiB)
    """For installed dependencies. Those unused for longest go first."""


class Network(Section):
    registries: tuple[RegistryName, ...] = ("pip", "npm", "maven", "gradle", "go")
    """The registries that a dependency install may download from. An empty list denies all."""
    mirrors: dict[RegistryName, WebAddress] = Field(default_factory=dict)
    allow: tuple[WebAddress, ...] = ()
    """More address prefixes that an install may download from."""
    git: tuple[WebAddress, ...] = ()
    """Address prefixes that a job may name a repository below. Installs do not get to use them."""
    rule_packs: bool = True
    """Whether the controller may fetch the semgrep rule packs that a project names."""
    proxy: WebAddress | None = None
    extra_cas: tuple[OwnFile, ...] = ()


class Images(Section):
    seed: str | None = None
    """A Debian 12 image with python3 to build the others on."""
    allow: tuple[str, ...] = ("*",)
    """Patterns for the images that a job may name."""


def _repository(text: str) -> str:
    host = r"(localhost|[\w-]+(\.[\w-]+)+|[\w-]+(?=:))(:\d{1,5})?"
    if not re.fullmatch(rf"(https?://)?{host}(/[a-z0-9]+([._-]+[a-z0-9]+)*)+/?", text, re.ASCII):
        raise ValueError("expected a host and a lower-case path, with no tag or password: example.com/fumehood")
    return text


def _from_quantity(value: object) -> object:
    """Kubernetes writes 512Mi and 250m."""
    if isinstance(value, str) and (thousandths := re.fullmatch(r"([0-9]{1,9})m", value)):
        return int(thousandths[1]) / 1000
    return f"{value}B" if isinstance(value, str) and value.endswith("i") else value


Name = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$", max_length=253)]
Label = Annotated[str, BeforeValidator(lambda value: json.dumps(value) if isinstance(value, int) else value)]


class Kubernetes(Section):
    registry: Annotated[str, Field(max_length=255), AfterValidator(_repository)]
    """The repository that carries images and environments to the nodes."""
    registry_login: OwnFile | None = None
    """A file as `docker login` writes it. By default, Docker's own."""
    pull_secret: Name | None = None
    namespace: Name = "fumehood-sandboxes"
    kubeconfig: OwnFile | None = None
    """By default kubectl's, or in a pod, its service account."""
    context: str | None = None
    node_selector: dict[str, Label] = Field(default_factory=dict)
    tolerate: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    """The keys of taints."""
    sandboxes: int = Field(default=64, ge=1)
    """The most at once."""
    reserve_memory: Annotated[Size, BeforeValidator(_from_quantity)] | None = None
    """What the scheduler sets aside for a job's or a service's container. By default, limits.memory."""
    reserve_cpus: Annotated[float, BeforeValidator(_from_quantity)] = Field(default=0.25, ge=0.005)
    start_timeout: float = Field(default=600, gt=0, le=86_400)
    seal_timeout: float = Field(default=20, gt=0, le=3600)
    deadline: float | None = Field(default=None, gt=0, le=2**31 - 1)
    """The seconds after which the cluster ends a pod, whatever it is doing."""


class ModelChoice(Section):
    name: str | None = Field(default=None, pattern=r"^[\w][\w.:/@+-]*$", max_length=200)
    url: PlainAddress | None = None
    """The base URL of an Anthropic-compatible provider, with or without /v1. By default, Anthropic's."""
    # Excluded, so that it is in nothing that is stored or returned.
    key: Annotated[SecretStr, AfterValidator(_fit_for_a_header)] | None = Field(default=None, exclude=True)


class ModelSettings(ModelChoice):
    from_callers: bool = True
    """Whether a caller on the controller's own machine may choose the model for its jobs."""
    max_requests: int = Field(default=200, ge=1)
    """For one job, as are the next two."""
    max_tokens: int = Field(default=5_000_000, ge=1)
    max_parts: int = Field(default=20, ge=1)
    """A review takes one part for each 90 KB of diff."""


class ReviewOptions(Section):
    instruction: Text = ""
    """What to pay attention to."""
    system_prompt: Text = ""
    """Replaces the built-in one. {cwd} stands for the project's folder."""
    command: Text = ""
    """A shell command that reviews in place of Claude Code, in the same sandbox."""


class Settings(Section):
    engine: str | None = None
    """The engine's address. By default it is found as the docker CLI finds it."""
    kubernetes: Kubernetes | None = None
    """With this, sandboxes are pods, and the engine only builds their images."""
    runtime: str | None = None
    hosts: tuple[str, ...] = ()
    """The names that the controller answers to. On loopback, these are added to localhost."""
    concurrency: int = Field(default=max(4, (os.cpu_count() or 1) // 2), ge=1, le=256)
    engine_timeout: float = Field(default=60, gt=0)
    limits: Limits = Limits()
    keep: Keep = Keep()
    network: Network = Network()
    images: Images = Images()
    model: ModelSettings = ModelSettings()
    review: ReviewOptions = ReviewOptions()


def load_settings(home: Path) -> Settings:
    path = home / "settings.yaml"
    return load_model(Settings, path.read_bytes(), str(path)) if path.exists() else Settings()


def with_variables(settings: Settings, environment: Mapping[str, str]) -> Settings:
    """The operator's model variables go over the file's model. A key in the file stays with the file's URL."""
    chosen = model_from(environment)
    kept = dict(settings.model) | ({"key": None} if "url" in chosen else {})
    try:
        model = ModelSettings.model_validate(kept | chosen)
        review = ReviewOptions.model_validate(dict(settings.review) | reviewer_from(environment))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidInput(f"The variable for the model's {problem['loc'][0]} is wrong: {problem['msg']}.") from None
    return settings.model_copy(update={"model": model, "review": review})
