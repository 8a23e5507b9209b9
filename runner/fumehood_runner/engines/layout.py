"""What a sandbox is made of on every engine: its folders, who may write them, and its programs."""

from collections.abc import Collection, Iterable
from itertools import product
from posixpath import commonpath, normpath

from fumehood_images import source
from fumehood_images.attendant.wire import SILENCE_SECONDS

from ..errors import InvalidInput
from ..settings import Limits, MiB
from .base import INPUT, OUT, SUPERVISOR, TEMPORARY, WORKSPACE, PodSpec

HOSTNAME = "sandbox"
SHARED_MEMORY = 256 * MiB
_ATTENDANT_OWN_MEMORY = 512 * MiB


def attendant_memory(limits: Limits) -> int:
    """Pages of a tmpfs count against whoever writes them, and the attendant writes the workspace."""
    return _ATTENDANT_OWN_MEMORY + limits.disk


def supervisor_command() -> list[str]:
    return [SUPERVISOR, "-c", source("supervisor.sh"), "supervisor", str(SILENCE_SECONDS)]


def shared_folders(spec: PodSpec, limits: Limits) -> dict[str, int]:
    """The folders that the attendant and the job both have, each with its size."""
    sizes: dict[str, int] = dict.fromkeys((WORKSPACE, TEMPORARY, OUT, INPUT), limits.disk) if spec.image else {}
    return sizes | ({spec.installing.path: limits.environment} if spec.installing else {})


def job_may_write(path: str, spec: PodSpec) -> bool:
    return path != INPUT and not (path == WORKSPACE and spec.read_only_workspace)


def own_folders(writable: Iterable[str], mounted: Collection[str], keep_clear: Iterable[str] = ()) -> list[str]:
    """Those for one container alone. An engine would back an image's VOLUMEs with its own disk, uncapped."""
    folders = {normpath(path) for path in writable} - set(mounted)
    for path, needed in product(folders, (SUPERVISOR, *keep_clear)):
        if not path.startswith("/") or commonpath((path, needed)) in (path, needed):
            raise InvalidInput(f"A volume may not cover {needed}, and {path!r} could. Use another image or folder.")
    return sorted(folders)


def folder_mode(path: str) -> str:
    return "1777" if path in (TEMPORARY, "/dev/shm") else "0755"
