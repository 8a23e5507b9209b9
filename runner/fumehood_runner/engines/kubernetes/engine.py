"""A Kubernetes cluster as an Engine. It cannot build images, so a Docker engine does, and a registry carries them."""

import math
import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from typing import IO

from fumehood_images.attendant.loader import COMMAND

from ...broker.broker import upstream_client
from ...errors import Busy, EngineError
from ...settings import Kubernetes, Settings
from ...threads import in_background
from ..base import (
    CONTROLLER_LABEL,
    Archive,
    EngineFacts,
    Environment,
    Pod,
    PodSpec,
    StoredImage,
    Waiting,
    architecture_name,
)
from ..docker_engine import DockerEngine
from .api import Api, Refused
from .isolation import Image, Isolation, container_names
from .pod import KubernetesPod, Unfit, await_result
from .proof import LISTENER, PROBE, SANDBOX, UNPROVEN, Listener, Proof, check_policies
from .registry import Registry
from .shelf import FOR_ATTENDANT, Shelf

# How long jobs are refused before a cluster that was unfit is tried again.
_REFUSAL_SECONDS = 30


class KubernetesEngine:
    def __init__(self, builder: DockerEngine, settings: Settings, cluster: Kubernetes, controller_id: str) -> None:
        architecture = architecture_name(builder.facts.architecture)
        self._builder = builder
        self._settings = settings
        self._cluster = cluster
        self._labels = {CONTROLLER_LABEL: controller_id}
        self._api = Api(cluster, settings.engine_timeout)
        self._isolation = Isolation(settings, cluster, architecture)
        client = upstream_client(settings.network.model_copy(update={"proxy": None}))
        self._registry = Registry(cluster.registry, cluster.registry_login, client)
        self._shelf = Shelf(self._registry, builder, controller_id, architecture)
        # Each with the volume that it is installing.
        self._live_pods: dict[str, str | None] = {}
        self._lock = threading.Lock()
        self._listener: Future[Listener] | None = None
        self._trial: Future[None] | None = None
        # Why, when, and with which base image.
        self._refusal: tuple[str, float, str] | None = None
        self._closed = False
        self._listener_is_crowded = False
        self.facts = self._describe()
        self._check_admission()

    def ping(self) -> None:
        self._check_policies()
        self._registry.ping()
        self._builder.ping()
        if (refusal := self._refusal) and time.monotonic() > refusal[1] + _REFUSAL_SECONDS:
            self.prove(refusal[2])
        # A job that is accepted before the trial ends is safe all the same: its own pod is proved too.
        wait(filter(None, [self._trial]), self._settings.engine_timeout)
        if refusal := self._refusal:
            raise Unfit(refusal[0])

    def prove(self, base_image: str) -> None:
        with self._lock:
            if not self._trial or self._trial.done():
                spec = PodSpec(base_image, base_image)
                self._trial = in_background(lambda: self.start(spec, self._wait_unless_crowded).remove())

    def start(self, spec: PodSpec, waiting: Waiting = lambda crowded: None) -> Pod:
        if not spec.image:
            # An attendant alone relays the downloads of a build.
            return self._builder.start(spec)
        try:
            pod = self._start_sandbox(spec, waiting)
        except Unfit as error:
            self._refusal = str(error), time.monotonic(), spec.attendant_image
            raise
        self._refusal = None
        return pod

    def close(self) -> None:
        self._closed = True
        for name in list(self._live_pods):
            with suppress(EngineError):
                self._api.delete_pod(name)

    def store(self, environment: Environment, archive: Archive) -> None:
        self._shelf.store(environment, archive, self._settings.limits.environment)

    def has_volume(self, name: str) -> bool:
        return self._shelf.has_environment(name)

    def remove_volume(self, name: str) -> None:
        self._shelf.remove_environment(name)

    def sweep(self, keep_volumes: Callable[[], Collection[str]]) -> None:
        # Read in this order: a pod is live before it owns anything, and records its volume before it ends.
        for pod in self._api.pods(self._labels):
            if (name := pod["metadata"]["name"]) not in self._live_pods:
                self._api.delete_pod(name)
        self._builder.sweep(keep_volumes)
        self._shelf.sweep(lambda: [*filter(None, self._live_pods.copy().values()), *keep_volumes()])

    def remove_image(self, name: str) -> bool:
        image = self._builder.find_image(name)
        if (removed := self._builder.remove_image(name)) and image:
            self._shelf.remove_image(image)
        return removed

    def capture(self, image: str, script: str) -> str:
        return self._builder.capture(image, script)

    def find_image(self, name: str) -> str | None:
        return self._builder.find_image(name)

    def own_images(self) -> list[StoredImage]:
        return self._builder.own_images()

    def own_command(self, image: str) -> str:
        return self._builder.own_command(image)

    def pull(self, name: str, progress: Callable[[str], None]) -> None:
        self._builder.pull(name, progress)

    def import_image(self, name: str, root_archive: IO[bytes]) -> None:
        self._builder.import_image(name, root_archive)

    def build(
        self, name: str, context: bytes, arguments: Mapping[str, str], beside: Pod, output: Callable[[str], None]
    ) -> bool:
        return self._builder.build(name, context, arguments, beside, output)

    def adopt(self, name: str, image: str, base_image: str) -> None:
        self._builder.adopt(name, image, base_image)

    def _describe(self) -> EngineFacts:
        limits, builder = self._settings.limits, self._builder.facts
        description = (
            f"Kubernetes {self._api.version()} at {self._api.address}, namespace {self._api.namespace}; "
            f"images from {builder.description}, through {self._registry.name}"
        )
        # The scheduler knows what the nodes have. This is what gives the pool that many slots, beside its primed pods.
        memory = self._cluster.sandboxes * limits.memory
        memory += min(limits.primed, memory // 7)
        return EngineFacts(description, math.ceil(limits.cpus), memory, builder.architecture, is_cluster=True)

    def _check_admission(self) -> None:
        """Finds a missing right, namespace or RuntimeClass before any image is built."""
        spec = self._isolation.alone(Image(self._registry.name), PROBE)
        try:
            self._api.create_pod({"metadata": {"generateName": "trial-"}, "spec": spec}, dry_run=True)
        except Refused as error:
            if not error.is_over_quota:
                raise

    def _check_policies(self) -> None:
        check_policies(self._api.network_policies(), self._labels | SANDBOX, self._api.namespace)

    def _start_sandbox(self, spec: PodSpec, waiting: Waiting) -> Pod:
        self._check_policies()
        base, attendant, *others = await_result(in_background(self._images, spec), waiting)
        # The listener goes first, so that a full cluster's last room is never taken by a pod that waits for it.
        self._await_listener(base, waiting)
        with self._new_pod("sandbox", spec.installing) as pod:
            pod.start(self._isolation.sandbox(spec, COMMAND, attendant, others), self._labels | UNPROVEN, waiting)
            with closing(Proof(pod, self._settings, waiting)) as proof:
                proof.of_caps()
                proof.of_seal(self._await_listener(base, waiting), self._cluster.seal_timeout)
            pod.join(container_names(spec), waiting)
        return pod

    def _images(self, spec: PodSpec) -> list[Image]:
        assert spec.image
        return [
            self._shelf.image(spec.attendant_image),
            self._shelf.image(spec.attendant_image, spec.environments, FOR_ATTENDANT),
            self._shelf.image(spec.image, spec.environments),
            *(self._shelf.image(each.image) for each in spec.services),
        ]

    def _await_listener(self, base: Image, waiting: Waiting) -> Listener:
        listening = await_result(in_background(self._listening, base), waiting)
        return await_result(listening, lambda _: waiting(self._listener_is_crowded))

    def _listening(self, base: Image) -> Future[Listener]:
        known = self._listener
        is_lost = not known or (known.done() and (known.exception() is not None or not known.result().answers()))
        with self._lock:
            if not self._listener or (is_lost and self._listener is known):
                self._listener = in_background(self._start_listener, base)
            return self._listener

    def _start_listener(self, base: Image) -> Listener:
        def waiting(crowded: bool) -> None:
            self._listener_is_crowded = crowded

        with self._new_pod("listener") as pod:
            pod.start(self._isolation.alone(base, PROBE), self._labels | LISTENER, waiting)
            pod.join((), waiting)
            return Listener(pod, self._settings.engine_timeout)

    def _wait_unless_crowded(self, crowded: bool) -> None:
        if crowded:
            raise Busy("There is no room for a trial.")

    @contextmanager
    def _new_pod(self, kind: str, installing: Environment | None = None) -> Iterator[KubernetesPod]:
        """It is removed if the block fails."""
        if self._closed:
            raise EngineError("The controller is stopping. Try again.")
        self._live_pods[name := f"{kind}-{secrets.token_hex(8)}"] = installing.volume if installing else None

        def forget() -> None:
            self._live_pods.pop(name, None)

        pod = KubernetesPod(self._api, name, self._cluster, self._settings.engine_timeout, forget)
        try:
            yield pod
        except BaseException:
            pod.remove()
            raise
