"""Chooses the configuration that a job runs under. A change does not get to choose its own."""

import re

from .config import Config
from .dsh_quality import load_dsh_quality
from .jobs.request import JobRequest
from .names import CONFIG_NAMES, DSH_QUALITY_NAMES
from .snapshots.store import Snapshot
from .snapshots.tree import blob_of
from .yaml_model import load_model

_DSH_QUALITY_KEY = re.compile(r"^\ufeff?checkers *:", re.MULTILINE)


def choose_config(request: JobRequest, head: Snapshot, base: Snapshot | None) -> Config:
    if request.config is not None:
        # The caller's file may have any name.
        is_dsh = "dsh-quality" in request.config_name.lower() or bool(_DSH_QUALITY_KEY.search(request.config))
        return _load(request.config, request.config_name, is_dsh=is_dsh)
    snapshot = head if base is None or _vouches_for_head(request, head, base) else base
    if path := config_path(snapshot):
        name = path if snapshot is head else f"{path} (as it is in the base; `fumehood trust` uses yours)"
        return _load(snapshot.read(path) or b"", name, is_dsh=path.lower() in DSH_QUALITY_NAMES)
    return Config()


def is_passed_over(request: JobRequest, head: Snapshot, base: Snapshot) -> bool:
    """Whether the working copy's configuration has an edit that counts only once someone trusts it."""
    path = config_path(head)
    return bool(
        path and request.config is None and head.read(path) != base.read(path) and not is_trusted(request, head, path)
    )


def is_trusted(request: JobRequest, head: Snapshot, path: str) -> bool:
    resolved = head.resolve(path)
    return resolved is not None and blob_of(head.tree[resolved]) in request.trusted


def config_path(snapshot: Snapshot) -> str | None:
    at_root = {name.lower(): name for name in snapshot.by_name if name[0] == "." and name in snapshot}
    return next(filter(None, map(at_root.get, CONFIG_NAMES)), None)


def _vouches_for_head(request: JobRequest, head: Snapshot, base: Snapshot) -> bool:
    if not (path := config_path(head)) or not is_trusted(request, head, path):
        return False
    # Or a change could bring back a dsh-quality file, trusted long ago, by deleting the file that replaced it.
    return path.lower() not in DSH_QUALITY_NAMES or (config_path(base) or path).lower() in DSH_QUALITY_NAMES


def _load(content: bytes | str, name: str, *, is_dsh: bool) -> Config:
    return load_dsh_quality(content, name) if is_dsh else load_model(Config, content, name)
