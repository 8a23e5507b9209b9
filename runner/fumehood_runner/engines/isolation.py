"""The whole isolation policy: the settings of every container that Fumehood starts on Docker or Podman."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fumehood_images.attendant.main import STORE

from ..errors import EngineError
from ..settings import MiB, Settings
from . import layout
from .base import INPUT, TEMPORARY, USER_ID, EngineFacts, PodSpec, ServiceSpec

Config = dict[str, Any]

_ATTENDANT_THREADS = 512
# Empty files take kernel memory but no blocks, so their number needs a cap of its own.
_FILES_PER_FOLDER = 1_000_000

_CAPS = {
    "MemoryLimit": "memory",
    "PidsLimit": "processes",
    "CpuCfsQuota": "CPU",
}


def check_engine(info: Mapping[str, Any], settings: Settings) -> None:
    """Refuse an engine that would accept a cap and then ignore it."""
    if info.get("OSType") != "linux":
        raise EngineError("The engine runs Windows containers. Switch Docker Desktop to Linux containers.")
    missing = [name for key, name in _CAPS.items() if not info.get(key) or info.get("CgroupDriver") == "none"]
    if missing:
        raise EngineError(
            f"The engine cannot cap {', '.join(missing)}. A rootless engine needs cgroup v2 with the cpu, "
            "memory and pids controllers delegated; otherwise use a rootful engine."
        )
    options = info.get("SecurityOptions") or []
    if not any("name=seccomp" in option and "unconfined" not in option for option in options):
        raise EngineError("The engine has no seccomp filter. Start it with its default seccomp profile.")
    if settings.runtime and settings.runtime not in (runtimes := info.get("Runtimes") or {}):
        raise EngineError(
            f"The engine has no runtime '{settings.runtime}'. Register it with the engine, or set runtime "
            f"in settings.yaml to one of: {', '.join(sorted(runtimes))}."
        )


@dataclass(frozen=True)
class Isolation:
    settings: Settings
    facts: EngineFacts
    labels: Mapping[str, str]

    def attendant(self, spec: PodSpec, command: list[str]) -> Config:
        limits = self.settings.limits
        mounts = self._environments(spec)
        if spec.installing:
            mounts.append({"Type": "volume", "Source": spec.installing.volume, "Target": STORE})
        mounts += [self._capped_volume(path, size) for path, size in layout.shared_folders(spec, limits).items()]
        config = self._confined(spec.attendant_image, command, layout.attendant_memory(limits), _ATTENDANT_THREADS)
        config["Hostname"] = layout.HOSTNAME
        config["HostConfig"] |= {"Mounts": mounts, "ExtraHosts": [f"{layout.HOSTNAME}:127.0.0.1"]}
        return config

    def job(self, spec: PodSpec, attendant: str, volumes: Mapping[str, str], declared: Iterable[str]) -> Config:
        """`volumes` are the attendant's, by path. `declared` are the paths of the image's own VOLUMEs."""
        assert spec.image
        shared = layout.shared_folders(spec, self.settings.limits)
        mounts = [self._volume(volumes[path], path, read_only=not layout.job_may_write(path, spec)) for path in shared]
        return self._supervised(spec.image, attendant, mounts + self._environments(spec), declared)

    def service(self, spec: ServiceSpec, attendant: str, input_volume: str, declared: Iterable[str]) -> Config:
        mounts = [self._volume(input_volume, INPUT, read_only=True)]
        return self._supervised(spec.image, attendant, mounts, [TEMPORARY, *declared, *spec.writable])

    def probe(self, image: str, script: str) -> Config:
        config = self._confined(image, ["timeout", "60", "/bin/sh", "-c", script], 1024 * MiB, 256)
        config["Env"] = [f"HOME={TEMPORARY}"]
        config["HostConfig"]["Tmpfs"] = {TEMPORARY: "size=64m,exec"}
        return config

    def never_started(self, image: str) -> Config:
        """A container that exists only to have files copied in or out. It has no settings to pass on."""
        return {
            "Image": image,
            "Entrypoint": ["/bin/false"],
            "Labels": self.labels,
            "HostConfig": {"NetworkMode": "none"},
        }

    def _supervised(self, image: str, attendant: str, mounts: list[Config], writable: Iterable[str]) -> Config:
        limits = self.settings.limits
        others = layout.own_folders(writable, [mount["Target"] for mount in mounts])
        config = self._confined(image, layout.supervisor_command(), limits.memory, limits.processes)
        config["HostConfig"] |= {
            "NetworkMode": f"container:{attendant}",
            "Mounts": mounts + [self._capped_volume(path, limits.disk) for path in others],
            "ShmSize": layout.SHARED_MEMORY,
        }
        return config

    def _confined(self, image: str, command: list[str], memory: int, processes: int) -> Config:
        return {
            "Image": image,
            "Entrypoint": command[:1],
            "Cmd": command[1:],
            "User": f"{USER_ID}:{USER_ID}",
            "WorkingDir": "/",
            "Labels": self.labels,
            "Healthcheck": {"Test": ["NONE"]},
            # Input ends when the controller hangs up, and both programs end with their input.
            "OpenStdin": True,
            "StdinOnce": True,
            "HostConfig": {
                "AutoRemove": True,
                "NetworkMode": "none",
                "IpcMode": "private",
                "Init": False,
                "ReadonlyRootfs": True,
                "CapDrop": ["ALL"],
                "SecurityOpt": ["no-new-privileges"],
                "Runtime": self.settings.runtime or "",
                "Memory": memory,
                "MemorySwap": memory,
                "NanoCpus": int(min(self.settings.limits.cpus, self.facts.cpus) * 1e9),
                "PidsLimit": processes,
                "Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
                "LogConfig": {"Type": "none"},
            },
        }

    def _environments(self, spec: PodSpec) -> list[Config]:
        return [self._volume(each.volume, each.path, read_only=True) for each in spec.environments]

    def _volume(self, name: str, path: str, *, read_only: bool) -> Config:
        # If the volume has just gone with its attendant, the engine makes it anew, and a sweep must know it.
        options = {"NoCopy": True, "Labels": self.labels}
        return {"Type": "volume", "Source": name, "Target": path, "ReadOnly": read_only, "VolumeOptions": options}

    def _capped_volume(self, path: str, size: int) -> Config:
        mode = layout.folder_mode(path)
        options = f"size={size},nr_inodes={_FILES_PER_FOLDER},uid={USER_ID},gid={USER_ID},mode={mode},nosuid,nodev"
        driver = {"Name": "local", "Options": {"type": "tmpfs", "device": "tmpfs", "o": options}}
        # With no name, the engine removes it with its container.
        return {
            "Type": "volume",
            "Target": path,
            "VolumeOptions": {"NoCopy": True, "Labels": self.labels, "DriverConfig": driver},
        }


def for_podman(config: Config) -> Config:
    """The same container, in the words that Podman obeys, and without what Podman adds. Every mount has a source."""
    host = dict(config["HostConfig"])
    mounts = host.pop("Mounts", ())
    host["Binds"] = [_bind(mount) for mount in mounts]
    if host.get("ReadonlyRootfs"):
        mounted = {mount["Target"] for mount in mounts}
        # Podman puts a writable, uncapped tmpfs on each of these.
        scratch = {path: "ro,notmpcopyup" for path in ("/run", "/var/tmp", TEMPORARY) if path not in mounted}
        host["Tmpfs"] = scratch | host.get("Tmpfs", {})
        # Here it shares the host's subscription keys.
        host["SecurityOpt"] = [*host["SecurityOpt"], "mask=/run/secrets"]
        # A container that joins another's network keeps a name of its own, and this one always resolves.
        config = {"Hostname": "localhost"} | config
    # Even a forced removal would wait ten seconds for SIGTERM to work.
    return config | {"HostConfig": host, "StopTimeout": 0}


def _bind(mount: Config) -> str:
    options = ["ro" if mount.get("ReadOnly") else "rw", *(["nocopy"] if "VolumeOptions" in mount else [])]
    return f"{mount['Source']}:{mount['Target']}:{','.join(options)}"
