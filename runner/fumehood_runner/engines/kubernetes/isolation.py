"""The whole isolation policy on Kubernetes: the settings of every pod and container that Fumehood starts there."""

import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fumehood_images import source

from ...settings import Kubernetes, MiB, Settings
from .. import layout
from ..base import INPUT, SUPERVISOR, TEMPORARY, USER_ID, PodSpec
from .api import Object

ATTENDANT = "attendant"
_PIPES = f"{INPUT}/.pipes"
# The kubelet mounts a file from the node's disk in each container, writable and uncapped, for its last words. Here it
# lies in a folder that nobody may enter, on a mount where a job cannot change that.
_LAST_WORDS = f"{INPUT}/.closed/message"
_SHARED_MEMORY = "/dev/shm"
_SMALL = 64 * MiB
# Fumehood's own containers reserve this part of the CPU that a job's does.
_OWN_SHARE = 0.2
_LARGEST_PAGE = 64 << 10
# For a primed pod's wait, and the many commands that one check may run.
_TIMEOUTS_PER_POD = 4


@dataclass(frozen=True)
class Image:
    """As the nodes pull it."""

    reference: str
    # The paths of its own VOLUMEs.
    declared: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Folder:
    volume: str
    path: str
    size: int

    def mount(self, *, writable: bool = True) -> Object:
        # The top of an emptyDir belongs to root, which git and PostgreSQL, for two, will not work in.
        return {"name": self.volume, "mountPath": self.path, "subPath": "own", "readOnly": not writable}


@dataclass(frozen=True)
class Isolation:
    settings: Settings
    cluster: Kubernetes
    architecture: str

    def sandbox(self, spec: PodSpec, command: Sequence[str], attendant: Image, others: Sequence[Image]) -> Object:
        """`others` are the images of the job and of each service."""
        limits = self.settings.limits
        sizes = layout.shared_folders(spec, limits)
        shared = [_Folder(f"shared-{number}", *each) for number, each in enumerate(sizes.items())]
        mounts = [each.mount() for each in shared]
        memory = layout.attendant_memory(limits)
        folders, containers = list(shared), [self._entered(ATTENDANT, attendant, command, mounts, memory, _SMALL)]
        for name, image, service in zip(container_names(spec), others, (None, *spec.services), strict=True):
            seen = [each for each in shared if not service or each.path == INPUT]
            writable = [*image.declared, *([TEMPORARY, *service.writable] if service else [])]
            # Environments are part of the image, and /input hides the kubelet's file.
            keep_clear = [INPUT, *(each.path for each in spec.environments if not service)]
            paths = layout.own_folders(writable, [each.path for each in seen], keep_clear)
            own_sizes = {_SHARED_MEMORY: layout.SHARED_MEMORY} | dict.fromkeys(paths, limits.disk)
            own = [_Folder(f"{name}-{number}", *each) for number, each in enumerate(own_sizes.items())]
            mounts = [each.mount(writable=layout.job_may_write(each.path, spec)) for each in seen]
            mounts += [each.mount() for each in own]
            reserved = min(self.cluster.reserve_memory or limits.memory, limits.memory)
            container = self._entered(name, image, layout.supervisor_command(), mounts, limits.memory, reserved)
            container["resources"]["requests"]["cpu"] = _cpus(self._reserved_cpus)
            containers.append(container)
            folders += own
        return self._pod(attendant, containers, folders)

    def alone(self, image: Image, command: Sequence[str]) -> Object:
        """A pod for one of Fumehood's own programs."""
        folder = _Folder("input", INPUT, MiB)
        return self._pod(image, [self._entered(ATTENDANT, image, command, [folder.mount()], _SMALL, _SMALL)], [folder])

    @property
    def _reserved_cpus(self) -> float:
        return min(self.cluster.reserve_cpus, self.settings.limits.cpus)

    def _pod(self, base: Image, containers: Sequence[Object], folders: Sequence[_Folder]) -> Object:
        limits, cluster = self.settings.limits, self.cluster
        longest = cluster.start_timeout + max(limits.install_timeout, limits.timeout) * _TIMEOUTS_PER_POD
        place = {"kubernetes.io/os": "linux", "kubernetes.io/arch": self.architecture}
        spec = {
            "initContainers": [self._preparer(base, folders, [each["name"] for each in containers])],
            "containers": list(containers),
            "volumes": [{"name": each.volume, "emptyDir": _in_memory(each.size)} for each in folders],
            "restartPolicy": "Never",
            "activeDeadlineSeconds": math.ceil(cluster.deadline or longest),
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "hostname": layout.HOSTNAME,
            # A look-up fails at once, where the seal would make it hang.
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": USER_ID,
                "runAsGroup": USER_ID,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "nodeSelector": place | cluster.node_selector,
            "tolerations": [{"key": key, "operator": "Exists"} for key in cluster.tolerate],
            "imagePullSecrets": [{"name": cluster.pull_secret}] if cluster.pull_secret else [],
        }
        return spec | ({"runtimeClassName": self.settings.runtime} if self.settings.runtime else {})

    def _preparer(self, base: Image, folders: Sequence[_Folder], containers: Iterable[str]) -> Object:
        given = next(f"/mnt/{each.volume}/own" for each in folders if each.path == INPUT)
        pipes, last_words = (given + path.removeprefix(INPUT) for path in (_PIPES, _LAST_WORDS))
        closed = last_words.rpartition("/")[0]
        steps = [
            *(["mkdir", "-m", layout.folder_mode(each.path), f"/mnt/{each.volume}/own"] for each in folders),
            ["mkdir", pipes, closed],
            ["mkfifo", *(f"{pipes}/{name}.{stream}" for name in containers for stream in ("in", "out", "err"))],
            ["touch", last_words],
            ["chmod", "0", closed],
        ]
        mounts = [{"name": each.volume, "mountPath": f"/mnt/{each.volume}"} for each in folders]
        command = ["/bin/sh", "-c", " && ".join(map(shlex.join, steps))]
        return self._confined("prepare", base, command, mounts, _SMALL, _SMALL)

    def _entered(
        self, name: str, image: Image, command: Sequence[str], mounts: list[Object], memory: int, reserved: int
    ) -> Object:
        wait = str(math.ceil(self.cluster.start_timeout + self.cluster.seal_timeout + self.settings.engine_timeout))
        entry = [SUPERVISOR, "-c", source("pod/enter.sh"), "enter", f"{_PIPES}/{name}", wait, *command]
        return self._confined(name, image, entry, mounts, memory, reserved) | {"terminationMessagePath": _LAST_WORDS}

    def _confined(
        self, name: str, image: Image, command: Sequence[str], mounts: list[Object], memory: int, reserved: int
    ) -> Object:
        return {
            "name": name,
            "image": image.reference,
            "imagePullPolicy": "IfNotPresent",
            # Kubernetes expands $(NAME) in a command, and reads $$ as $.
            "command": [word.replace("$", "$$") for word in command],
            "workingDir": "/",
            "volumeMounts": mounts,
            "resources": {
                "limits": {"memory": str(memory), "cpu": _cpus(self.settings.limits.cpus)},
                "requests": {"memory": str(reserved), "cpu": _cpus(self._reserved_cpus * _OWN_SHARE)},
            },
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }


def container_names(spec: PodSpec) -> list[str]:
    return ["job", *(f"service-{number}" for number, _ in enumerate(spec.services, 1))]


def join_command(container: str) -> list[str]:
    """Run in the attendant's container, this has the streams of `container`'s program."""
    return [SUPERVISOR, "-c", source("pod/join.sh"), "join", f"{_PIPES}/{container}"]


def additions(asked: Object, admitted: Object) -> list[str]:
    """The containers and volumes that the cluster put into a pod, such as a mesh's proxy or a cloud's token."""
    kinds = ("initContainers", "containers", "volumes")
    before, after = ({(kind, each["name"]) for kind in kinds for each in spec[kind]} for spec in (asked, admitted))
    return sorted(name for _, name in after - before)


def _in_memory(size: int) -> Object:
    # The kernel would round up to whole pages, and the kubelet would evict a pod that filled them.
    return {"medium": "Memory", "sizeLimit": str(max(1, size // _LARGEST_PAGE) * _LARGEST_PAGE)}


def _cpus(count: float) -> str:
    return f"{round(count * 1000)}m"
