"""Finds or builds images. A build runs once, however many jobs wait for it, and outlives a cancelled job."""

import shlex
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from fnmatch import fnmatchcase

from ..broker.broker import Broker
from ..cache import key_of
from ..engines.archives import pack
from ..engines.base import REPOSITORY, Engine, PodSpec
from ..errors import InvalidInput, SetupFailed
from ..progress import Progress
from ..results import Event
from ..sandbox.output import Output
from ..sandbox.pool import Sandboxes
from ..settings import Settings
from ..threads import in_background
from .layers import BASE, Layer
from .seed import find_seed

_CERTIFICATE = "/tmp/broker.pem"


class Images:
    """Every method returns an image's id."""

    def __init__(self, engine: Engine, sandboxes: Sandboxes, broker: Broker, settings: Settings) -> None:
        self._engine = engine
        self._sandboxes = sandboxes
        self._broker = broker
        self._settings = settings
        self._lock = threading.Lock()
        self._builds: dict[str, tuple[Future[None], list[Progress]]] = {}
        self._ids: dict[str, str] = {}

    def get(self, layer: Layer, progress: Progress) -> str:
        name = self._name(layer)
        named = self._ensure(name, lambda shared: self._build(layer, shared), progress)
        # Another controller that was building it too takes over the name, and environments are keyed by the id.
        if (known := self._ids.setdefault(name, named)) != named and not self._engine.find_image(known):
            self._ids[name] = named
        return self._ids[name]

    def find(self, layer: Layer) -> str | None:
        return self._engine.find_image(self._name(layer))

    def custom(self, name: str, progress: Progress) -> str:
        """A user's image, with the sandbox user and the supervisor added."""
        check_allowed(name, self._settings)
        original = self._ensure(name, lambda shared: self._pull(name, shared), progress)
        base = self.get(BASE, progress)
        adopted = f"{REPOSITORY}/custom:{key_of(original, base)[:16]}"
        return self._ensure(adopted, lambda _: self._engine.adopt(adopted, original, base), progress)

    def _name(self, layer: Layer) -> str:
        # A seed made through a mirror knows no other source of packages.
        seed = self._settings.images.seed, "debian" in self._broker.mirrors
        return f"{REPOSITORY}/{layer.name}:{key_of(layer.key, seed)[:16]}"

    def _ensure(self, name: str, make: Callable[[Progress], None], progress: Progress) -> str:
        if found := self._engine.find_image(name):
            return found
        with self._lock:
            if name not in self._builds or self._builds[name][0].done():
                watchers: list[Progress] = [progress]
                shared = Progress(lambda event: _tell_all(watchers, event))
                self._builds[name] = in_background(self._make_if_missing, name, make, shared), watchers
            else:
                progress.step("Waiting for an image that is being built")
                self._builds[name][1].append(progress)
            build, watchers = self._builds[name]
        try:
            progress.cancellation.wait_for(lambda seconds: bool(wait([build], seconds).done))
        finally:
            watchers[:] = [each for each in watchers if each is not progress]
        build.result()
        return self._engine.find_image(name) or name

    def _make_if_missing(self, name: str, make: Callable[[Progress], None], progress: Progress) -> None:
        if not self._engine.find_image(name):
            make(progress)

    def _pull(self, name: str, progress: Progress) -> None:
        progress.step(f"Pulling {name}")
        self._engine.pull(name, lambda text: progress.setup(1, text))

    def _build(self, layer: Layer, progress: Progress) -> None:
        parent = self.get(layer.parent, progress) if layer.parent else self._seed(progress)
        progress.step(f"Building {layer.title} (first use only)")
        access = self._broker.for_build(parent, layer.registries)
        exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in access.variables(_CERTIFICATE).items())
        certificate = " ".join(map(shlex.quote, self._broker.authority.certificate.splitlines()))
        setup = f"printf '%s\\n' {certificate} >{_CERTIFICATE} && export {exports}"
        context = pack({name: (0o644, text.encode()) for name, text in layer.context.items()})
        arguments = {"PARENT": parent, "BROKER": setup, **dict(layer.arguments)}
        output = Output(progress.setup, self._settings.limits.output)
        with self._sandboxes.open(PodSpec(parent), progress.cancellation, progress.setup) as relay:
            downloads = self._broker.open_downloads(relay, access, progress.refusals)
            built = self._engine.build(
                self._name(layer), context, arguments, relay.pod, lambda text: output.write(1, text.encode())
            )
        output.close()
        if not built:
            refused = "".join(f"Refused {each.url}: {each.reason}\n" for each in progress.refusals)
            mirrors = " or ".join(f"network.mirrors.{registry.name}" for registry in layer.registries)
            raise SetupFailed(
                f"Building {layer.title} failed. If a download failed, set {mirrors}, network.proxy or "
                "network.extra_cas in the controller's settings.yaml.",
                output.end + refused + downloads.unreached,
            )

    def _seed(self, progress: Progress) -> str:
        progress.step("Getting Debian for the base image (first use only)")
        return find_seed(
            self._engine,
            self._settings.images.seed,
            self._broker.mirrors.get("debian"),
            self._settings.network.proxy,
            lambda text: progress.setup(1, text),
        )


def check_allowed(name: str, settings: Settings) -> None:
    if not any(fnmatchcase(name, pattern) for pattern in settings.images.allow):
        raise InvalidInput(
            f"The image {name} is not allowed. Add it to images.allow in the controller's settings.yaml."
        )


def _tell_all(watchers: list[Progress], event: Event) -> None:
    for watcher in list(watchers):
        watcher.write(Event(event.type, event.text, watcher.source))
