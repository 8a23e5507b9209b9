"""Uploads a folder and describes it as a job request."""

import hashlib
import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from fumehood_runner.errors import Conflict, InvalidInput, NotFound
from fumehood_runner.model_variables import model_from, reviewer_from
from fumehood_runner.names import CONFIG_NAMES
from fumehood_runner.results import CheckKind
from fumehood_runner.text import as_text

from .connection import Connection
from .memory import FileRecords, blob_ids
from .options import Options
from .upload import Upload

Answer = TypeVar("Answer")
_REVIEW_OPTIONS = {"instruction": "instruction", "system_prompt": "system_prompt", "agent_command": "command"}


class Requests:
    def __init__(self, connection: Connection, home: Path) -> None:
        self._connection = connection
        self._home = home

    def send(
        self, root: Path, checks: Sequence[CheckKind] | None, options: Options, post: Callable[[dict[str, Any]], Answer]
    ) -> Answer:
        with suppress(NotFound, Conflict):
            return post(self._describe(root, checks, options, afresh=False))
        # The controller has lost what it was sent before, or a file changed on its way.
        return post(self._describe(root, checks, options, afresh=True))

    def model(self) -> dict[str, str] | None:
        """Another machine's controller uses its own model, and is never sent this caller's key."""
        return None if self._connection.server else model_from(os.environ) or None

    def _describe(
        self, root: Path, checks: Sequence[CheckKind] | None, options: Options, *, afresh: bool
    ) -> dict[str, Any]:
        local = ("base", "config", "include", "idempotency_key", *_REVIEW_OPTIONS)
        request: dict[str, Any] = {name: value for name, value in options.items() if name not in local}
        if "review" in (checks or ["review"]) and "command" not in options:
            asked = {field: value for name, field in _REVIEW_OPTIONS.items() if (value := options.get(name))}
            request |= {"model": self.model(), "review": reviewer_from(os.environ) | asked}
        if git := options.get("git"):
            request["git"] = {**git, "base": options.get("base")}
        else:
            upload = Upload(self._connection, self._home, root, options.get("include", ()), afresh=afresh)
            records = FileRecords(self._home / "trusted")
            request["trusted"] = [blob for file in config_files(upload.folder.root) for blob in records.blobs(file)]
            request |= upload.send(options.get("base")) | {"workspace": workspace_of(root)}
        if config := options.get("config"):
            content = read_file(Path(config))
            request |= {"config": as_text(content), "config_name": Path(config).name, "trusted": blob_ids(content)}
        return request | {"checks": checks}


def workspace_of(root: Path) -> str:
    """Stands for a folder on this machine, without giving its path away."""
    return hashlib.sha256(os.fsencode(f"{socket.gethostname()} {os.path.normcase(root.resolve())}")).hexdigest()[:32]


def config_files(root: Path, wanted: Sequence[str] = CONFIG_NAMES) -> list[Path]:
    with suppress(OSError):
        names = {name.lower(): name for name in os.listdir(root)}
        return [root.resolve() / names[name] for name in wanted if name in names]
    return []


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read ({error.strerror}). Check its name.") from None
