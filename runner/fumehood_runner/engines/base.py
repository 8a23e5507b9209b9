"""What the rest of Fumehood needs from a container engine."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import IO, Protocol

WORKSPACE = "/workspace"
INPUT = "/input"
OUT = "/out"
TEMPORARY = "/tmp"
HOME = "/tmp/home"
SUPERVISOR = "/.fumehood/supervisor"
USER_ID = 1000
# A host that cannot exist, so that the engine never looks for one of Fumehood's images on a registry.
REPOSITORY = "fumehood.invalid"
CONTROLLER_LABEL = "fumehood.controller"
POD_LABEL = "fumehood.pod"
ROLE_LABEL = "fumehood.role"


@dataclass(frozen=True)
class Environment:
    """Installed dependencies: a stored volume, and the path that they were installed for."""

    volume: str
    path: str


@dataclass(frozen=True)
class ServiceSpec:
    image: str
    writable: tuple[str, ...]


@dataclass(frozen=True)
class PodSpec:
    attendant_image: str
    # None gives an attendant alone, which is all that an image build needs.
    image: str | None = None
    read_only_workspace: bool = False
    environments: tuple[Environment, ...] = ()
    # The job may write this environment's path. Only the attendant may write its volume.
    installing: Environment | None = None
    # These share the loopback, and no folder but /input.
    services: tuple[ServiceSpec, ...] = ()


@dataclass(frozen=True)
class EngineFacts:
    description: str
    cpus: int
    memory: int
    architecture: str
    # Its pods have a network, which a policy seals, and `cpus` and `memory` are only what Fumehood may ask for.
    is_cluster: bool = False


def architecture_name(machine: str) -> str:
    """As Debian, images and Kubernetes spell it."""
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)


@dataclass(frozen=True)
class StoredImage:
    # Its id, if it has no name.
    name: str
    id: str
    # With all that it is built on.
    size: int
    # The ids of the images that it is built on, the nearest first, as far as the engine knows them.
    parents: tuple[str, ...] = ()


# Called while a sandbox is slow to start, with whether that is for lack of room. It may raise to give up.
Waiting = Callable[[bool], None]
# Packs a sandbox's folder as a layer that holds it at a path, with at most so many bytes, and writes that in pieces.
# Returns the layer's digest before compression.
Archive = Callable[[str, str, int, Callable[[bytes], object]], str]


class Channel(Protocol):
    """A container's standard streams. Raises OSError once they are gone."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> tuple[int, bytes]:
        """The next piece of output, with 1 for stdout or 2 for stderr. Raises EOFError at the end."""

    def close(self) -> None: ...


class Pod(Protocol):
    """An attendant and a job's container that share one loopback and their volumes."""

    attendant: Channel

    def container(self, number: int) -> Channel:
        """The job's container is number 0, and services follow. Waits until it has started."""

    def ran_out_of_memory(self) -> bool:
        """Asked when a container is gone."""

    def remove(self) -> None: ...


class Engine(Protocol):
    facts: EngineFacts

    def ping(self) -> None:
        """Raises EngineError if a job could not run now."""

    def prove(self, base_image: str) -> None:
        """Begin to try whatever only a running sandbox can show. `ping` reports it."""

    def start(self, spec: PodSpec, waiting: Waiting = ...) -> Pod: ...

    def close(self) -> None:
        """Remove what the engine runs for itself."""

    def capture(self, image: str, script: str) -> str:
        """Run one of Fumehood's own scripts in an image, with no network, and return its output."""

    def store(self, environment: Environment, archive: Archive) -> None:
        """Finish storing an environment, once its sandbox has been told to keep it."""

    def has_volume(self, name: str) -> bool: ...

    def remove_volume(self, name: str) -> None: ...

    def sweep(self, keep_volumes: Callable[[], Collection[str]]) -> None:
        """Remove this controller's containers and volumes that no pod of this process owns."""

    def find_image(self, name: str) -> str | None:
        """The image's id."""

    def own_images(self) -> list[StoredImage]:
        """Those that any Fumehood on this engine built, named or left dangling. Never a user's."""

    def remove_image(self, name: str) -> bool:
        """Never forced. False if it is in use."""

    def own_command(self, image: str) -> str:
        """What the image runs by default, as a shell script."""

    def pull(self, name: str, progress: Callable[[str], None]) -> None: ...

    def import_image(self, name: str, root_archive: IO[bytes]) -> None: ...

    def build(
        self,
        name: str,
        context: bytes,
        arguments: Mapping[str, str],
        beside: Pod,
        output: Callable[[str], None],
    ) -> bool:
        """Build on the loopback of the pod `beside`. False if a step failed."""

    def adopt(self, name: str, image: str, base_image: str) -> None:
        """Copy `image` to `name`, adding the sandbox user and the supervisor from `base_image`."""
