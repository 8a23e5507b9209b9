"""Docker, or anything that speaks its API, as an Engine."""

import io
import secrets
import shlex
import tarfile
from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import IO, Any

import docker
from docker.errors import APIError, NotFound

from ..errors import EngineError, SetupFailed
from ..settings import Settings
from ..text import one_line
from .archives import pack
from .base import (
    CONTROLLER_LABEL,
    HOME,
    POD_LABEL,
    REPOSITORY,
    SUPERVISOR,
    USER_ID,
    Archive,
    EngineFacts,
    Environment,
    Pod,
    PodSpec,
    StoredImage,
    Waiting,
)
from .docker_calls import translated
from .docker_pod import DockerPod, remove_container, remove_volume
from .isolation import Isolation, check_engine

IMAGE_LABEL = "fumehood.image"


class DockerEngine:
    _product = "Docker"
    _pod_type = DockerPod

    def __init__(self, api: docker.APIClient, address: str, settings: Settings, controller_id: str) -> None:
        self._api = api
        self._settings = settings
        self._controller_id = controller_id
        self._live_pods: set[str] = set()
        with translated("describe itself"):
            info = api.info()
        self._check(info)
        description = f"{self._product} {info['ServerVersion']} at {address}"
        self.facts = EngineFacts(description, info["NCPU"], info["MemTotal"], info["Architecture"])

    def ping(self) -> None:
        with translated("say that it is running"):
            self._api.ping()

    def prove(self, base_image: str) -> None:
        """The engine's description of itself was enough."""

    def close(self) -> None:
        """Nothing runs but sandboxes."""

    def start(self, spec: PodSpec, waiting: Waiting = lambda crowded: None) -> Pod:
        pod, _ = self._new_pod()
        try:
            pod.start(spec)
        except BaseException:
            pod.remove()
            raise
        return pod

    def capture(self, image: str, script: str) -> str:
        output = {1: b"", 2: b""}
        with self._brief_pod("read an image's settings") as (pod, isolation), suppress(EOFError):
            channel = pod.run(isolation.probe(image, script))
            while True:
                stream, data = channel.receive()
                output[stream] += data
        if not output[1]:
            raise SetupFailed(
                "An image lacks a tool that Fumehood needs. If images.seed is set, make it a Debian 12 image "
                "with python3.",
                output[2].decode(errors="replace"),
            )
        return output[1].decode(errors="replace")

    def store(self, environment: Environment, archive: Archive) -> None:
        """The attendant has filled the volume."""

    def has_volume(self, name: str) -> bool:
        with translated("find a volume"), suppress(NotFound):
            return bool(self._api.inspect_volume(name))
        return False

    def remove_volume(self, name: str) -> None:
        remove_volume(self._api, name)

    def sweep(self, keep_volumes: Callable[[], Collection[str]]) -> None:
        mine: dict[str, Any] = {"label": f"{CONTROLLER_LABEL}={self._controller_id}"}
        with translated("list containers"):
            containers = self._api.containers(all=True, filters=mine)
            volumes = self._api.volumes(filters=mine)["Volumes"] or []
        # Read in this order: a pod is live before it owns anything, and records its volume before it ends.
        live, keep = set(self._live_pods), keep_volumes()
        for container in containers:
            if container["Labels"].get(POD_LABEL) not in live:
                remove_container(self._api, container["Id"])
        for volume in volumes:
            if volume["Labels"].get(POD_LABEL) not in live and volume["Name"] not in keep:
                self.remove_volume(volume["Name"])

    def find_image(self, name: str) -> str | None:
        with translated("find an image"), suppress(NotFound):
            return str(self._api.inspect_image(name)["Id"])
        return None

    def own_images(self) -> list[StoredImage]:
        found = []
        with translated("list images"):
            labelled = self._api.images(all=True, filters={"label": IMAGE_LABEL})
            parents = {image["Id"]: image.get("ParentId") for image in labelled}
            for image in labelled:
                # A user's image that is built on one of these has the label too.
                tags = [tag for tag in image.get("RepoTags") or () if tag != "<none>:<none>"]
                names = [tag for tag in tags if tag.startswith(f"{REPOSITORY}/")]
                if not tags and image["Id"] not in parents.values() and self._was_built_here(image["Id"]):
                    names = [image["Id"]]
                found += [StoredImage(name, image["Id"], image["Size"], _line(image["Id"], parents)) for name in names]
        return found

    def remove_image(self, name: str) -> bool:
        with translated("remove an image"), suppress(NotFound):
            try:
                # An adopted image's parent is the user's, even once it has lost its name.
                self._api.remove_image(name, noprune=name.startswith(f"{REPOSITORY}/custom:"))
            except APIError as error:
                if error.status_code != 409:
                    raise
                return False
        return True

    def own_command(self, image: str) -> str:
        with translated("inspect an image"):
            config = self._api.inspect_image(image)["Config"]
        words = [*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ())]
        return f"cd {shlex.quote(config.get('WorkingDir') or '/')} && exec {shlex.join(words)}"

    def pull(self, name: str, progress: Callable[[str], None]) -> None:
        try:
            with translated(f"pull {name}"):
                for event in self._api.pull(name, stream=True, decode=True):
                    if "error" in event:
                        raise EngineError(f"The engine could not pull {name}: {one_line(event['error'])}.")
                    if not event.get("progressDetail"):
                        progress(f"{event.get('id', name)}: {event.get('status')}\n")
        except EngineError as error:
            raise SetupFailed(str(error).removesuffix(" Run `fumehood doctor`.")) from error

    def push(self, image: str, repository: str, tag: str, login: Mapping[str, str]) -> None:
        with translated(f"push an image to {repository}"):
            self._api.tag(image, repository, tag)
            try:
                for event in self._api.push(repository, tag, stream=True, auth_config=dict(login), decode=True):
                    if "error" in event:
                        raise EngineError(
                            f"The engine could not push an image to {repository}: {one_line(event['error'])}. "
                            "Check that it can reach and trusts that registry, and that the login may push."
                        )
            finally:
                # With a second name, the image could never be removed. Two pushes at once can leave a digest as one.
                digests = self._api.inspect_image(image).get("RepoDigests") or ()
                for name in (f"{repository}:{tag}", *digests):
                    if name.startswith((f"{repository}:", f"{repository}@")):
                        with suppress(APIError):
                            self._api.remove_image(name, noprune=True)

    def import_image(self, name: str, root_archive: IO[bytes]) -> None:
        repository, _, tag = name.rpartition(":")
        changes = [f"LABEL {IMAGE_LABEL}=1", "ENV PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"]
        with translated("import an image"):
            self._api.import_image_from_data(root_archive, repository, tag, changes)

    def build(
        self,
        name: str,
        context: bytes,
        arguments: Mapping[str, str],
        beside: Pod,
        output: Callable[[str], None],
    ) -> bool:
        assert isinstance(beside, DockerPod)
        with translated("build an image"):
            events = self._start_build(name, context, arguments, beside.containers[0])
            with closing(events):
                for event in events:
                    # The private engine warns of this at each step, and the broker needs no forwarding.
                    if "IPv4 forwarding is disabled" not in (text := event.get("stream", "")):
                        output(text)
                    if "error" in event:
                        return False
        return True

    def adopt(self, name: str, image: str, base_image: str) -> None:
        with self._brief_pod("prepare an image") as (pod, isolation):
            base, target = (pod.create(isolation.never_started(each)) for each in (base_image, image))
            supervisor = self._read(base, SUPERVISOR)
            users = self._read(target, "/etc/passwd").splitlines(keepends=True)
            users = [user for user in users if user.split(b":")[2:3] != [b"%d" % USER_ID]]
            users.insert(0, f"sandbox:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh\n".encode())
            files = {SUPERVISOR: (0o111, supervisor), "/etc/passwd": (0o644, b"".join(users))}
            self._api.put_archive(target, "/", pack(files))
            repository, _, tag = name.rpartition(":")
            # An image passes its labels to its containers, and these must not mark another controller's.
            labels = {IMAGE_LABEL: "1", CONTROLLER_LABEL: "", POD_LABEL: ""}
            self._api.commit(target, repository, tag, conf={"Labels": labels})

    def _check(self, info: Mapping[str, Any]) -> None:
        check_engine(info, self._settings)

    def _was_built_here(self, image: str) -> bool:
        """Whether its last step is one of Fumehood's: the label, or one that is given the broker."""
        with suppress(NotFound):
            last = self._api.history(image)[0]["CreatedBy"]
            return f"LABEL {IMAGE_LABEL}=" in last or 'eval "$BROKER"' in last
        return False

    def _start_build(
        self, name: str, context: bytes, arguments: Mapping[str, str], beside: str
    ) -> Generator[dict[str, Any], None, None]:
        return self._api.build(
            fileobj=io.BytesIO(context),
            custom_context=True,
            tag=name,
            buildargs=dict(arguments),
            labels={IMAGE_LABEL: "1"},
            network_mode=f"container:{beside}",
            rm=True,
            forcerm=True,
            decode=True,
            use_config_proxy=False,
            timeout=int(self._settings.limits.install_timeout),
        )

    def _read(self, container: str, path: str) -> bytes:
        with suppress(NotFound):
            pieces, _ = self._api.get_archive(container, path)
            with tarfile.open(fileobj=io.BytesIO(b"".join(pieces))) as archive:
                member = archive.next()
                if member and member.isreg() and (content := archive.extractfile(member)):
                    return content.read()
        return b""

    def _new_pod(self) -> tuple[DockerPod, Isolation]:
        self._live_pods.add(name := secrets.token_hex(8))
        labels = {CONTROLLER_LABEL: self._controller_id, POD_LABEL: name}
        isolation = Isolation(self._settings, self.facts, labels)
        return self._pod_type(self._api, isolation, lambda: self._live_pods.discard(name)), isolation

    @contextmanager
    def _brief_pod(self, action: str) -> Iterator[tuple[DockerPod, Isolation]]:
        pod, isolation = self._new_pod()
        try:
            with translated(action):
                yield pod, isolation
        finally:
            pod.remove()


def _line(image: str, parents: Mapping[str, str | None]) -> tuple[str, ...]:
    return (parent, *_line(parent, parents)) if (parent := parents.get(image)) else ()
