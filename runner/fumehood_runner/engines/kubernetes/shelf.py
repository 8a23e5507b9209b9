"""Images and environments in the registry, where every node can reach them.

An environment is two layers: its folder, and what its install added to the workspace. A job's image is the toolchain's
with the first of each on top, and its attendant's is the base image with the second. So nodes cache environments as
they cache images, and a read-only root keeps jobs from changing them.
"""

import io
import json
import logging
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

from fumehood_images.attendant.main import OVERLAY

from ...cache import key_of
from ...errors import EngineError
from ..base import WORKSPACE, Archive, Environment
from ..docker_engine import DockerEngine
from .isolation import Image
from .registry import DOCKER_MANIFEST, OCI_MANIFEST, Document, Registry

FOR_JOB, FOR_ATTENDANT = 0, 1
_VOLUMES_LABEL = "fumehood.environments"
_MEDIA_TYPES = {
    OCI_MANIFEST: ("application/vnd.oci.image.config.v1+json", "application/vnd.oci.image.layer.v1.tar+gzip"),
    DOCKER_MANIFEST: (
        "application/vnd.docker.container.image.v1+json",
        "application/vnd.docker.image.rootfs.diff.tar.gzip",
    ),
}


class Shelf:
    def __init__(self, registry: Registry, builder: DockerEngine, controller_id: str, architecture: str) -> None:
        self._registry = registry
        self._builder = builder
        self._architecture = architecture
        self._environment_prefix = f"environment-{controller_id}-"
        self._stack_prefix = f"stack-{controller_id}-"
        self._pushing: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        # The volumes in each tag that the last sweep saw.
        self._holding: dict[str, list[str]] = {}
        self._config = lru_cache(maxsize=512)(registry.config)

    def image(self, image: str, environments: Sequence[Environment] = (), layer: int = FOR_JOB) -> Image:
        """The builder's image, with one layer of each environment on top."""
        if not environments:
            digest, manifest = self._pushed(image)
        else:
            tag = self._stack_prefix + key_of(image, environments, layer)[:32]
            digest, manifest = self._registry.manifest(tag) or self._stack(tag, image, environments, layer)
        declared = self._config_of(manifest).get("config", {}).get("Volumes") or ()
        return Image(f"{self._registry.name}@{digest}", tuple(declared))

    def remove_image(self, image: str) -> None:
        self._remove(_image_tag(image))

    def store(self, environment: Environment, archive: Archive, max_bytes: int) -> None:
        layers, contents = [], []
        for folder, path in ((environment.path, environment.path), (WORKSPACE, f"{environment.path}/{OVERLAY}")):
            with tempfile.TemporaryFile() as file:
                contents.append(archive(folder, path, max_bytes, file.write))
                layers.append(self._registry.put_blob(file))
        empty = {"os": "linux", "architecture": self._architecture, "rootfs": {"type": "layers", "diff_ids": []}}
        tag = self._environment_prefix + environment.volume
        self._put(tag, {"mediaType": DOCKER_MANIFEST, "layers": []}, empty, layers, contents, [environment])

    def has_environment(self, volume: str) -> bool:
        return self._registry.manifest(self._environment_prefix + volume) is not None

    def remove_environment(self, volume: str) -> None:
        """The images that hold it go in the next sweep."""
        self._remove(self._environment_prefix + volume)

    def sweep(self, keep_volumes: Callable[[], Collection[str]]) -> None:
        tags = [tag for tag in self._registry.tags() if tag.startswith((self._environment_prefix, self._stack_prefix))]
        keep = set(keep_volumes())
        self._holding = {tag: self._holding.get(tag) or self._volumes_in(tag) for tag in tags}
        for tag, volumes in self._holding.items():
            if not keep.issuperset(volumes):
                self._remove(tag)

    def _remove(self, tag: str) -> None:
        try:
            self._registry.remove(tag)
        except EngineError as error:
            # A registry that forbids this must not keep all else from being tidied.
            logging.warning("%s stays in the registry. %s", tag, error)

    def _volumes_in(self, tag: str) -> list[str]:
        if tag.startswith(self._environment_prefix):
            return [tag.removeprefix(self._environment_prefix)]
        found = self._registry.manifest(tag)
        return list(self._config_of(found[1])["config"]["Labels"][_VOLUMES_LABEL].split()) if found else []

    def _pushed(self, image: str) -> tuple[str, Document]:
        with self._pushing[tag := _image_tag(image)]:
            if not (found := self._registry.manifest(tag)):
                try:
                    self._builder.push(image, self._registry.name, tag, self._registry.login())
                except EngineError:
                    # Another controller may have pushed it, and taken the builder's tag away when it had.
                    if not self._registry.manifest(tag):
                        raise
        digest, manifest = found or self._existing(tag)
        ours = (
            each for each in manifest.get("manifests", ()) if each["platform"]["architecture"] == self._architecture
        )
        return self._existing(chosen["digest"]) if (chosen := next(ours, None)) else (digest, manifest)

    def _stack(self, tag: str, image: str, environments: Sequence[Environment], layer: int) -> tuple[str, Document]:
        _, below = self._pushed(image)
        stored = [self._existing(self._environment_prefix + each.volume)[1] for each in environments]
        layers = [each["layers"][layer] for each in stored]
        contents = [self._config_of(each)["rootfs"]["diff_ids"][layer] for each in stored]
        self._put(tag, below, self._config_of(below), layers, contents, environments)
        return self._existing(tag)

    def _put(
        self,
        tag: str,
        below: Document,
        config: Document,
        layers: Sequence[Document],
        contents: Sequence[str],
        environments: Sequence[Environment],
    ) -> None:
        kind = below.get("mediaType", OCI_MANIFEST)
        config_type, layer_type = _MEDIA_TYPES[kind]
        # Removal goes by digest, and the label gives each its own.
        labels = {_VOLUMES_LABEL: " ".join(each.volume for each in environments)}
        config = {name: value for name, value in config.items() if name != "history"} | {
            "config": config.get("config", {}) | {"Labels": labels},
            "rootfs": {"type": "layers", "diff_ids": [*config["rootfs"]["diff_ids"], *contents]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": kind,
            "config": self._registry.put_blob(io.BytesIO(json.dumps(config).encode())) | {"mediaType": config_type},
            "layers": [*below["layers"], *(each | {"mediaType": layer_type} for each in layers)],
        }
        self._registry.put_manifest(tag, manifest)

    def _config_of(self, manifest: Document) -> Document:
        return self._config(manifest["config"]["digest"])

    def _existing(self, reference: str) -> tuple[str, Document]:
        if not (found := self._registry.manifest(reference)):
            raise EngineError(f"The registry {self._registry.name} has lost {reference}. Try again, to make it anew.")
        return found


def _image_tag(image: str) -> str:
    return f"image-{key_of(image)[:32]}"
