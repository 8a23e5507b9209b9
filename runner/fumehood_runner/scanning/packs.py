"""Rule packs from semgrep's registry. The controller fetches them, and keeps them for use offline."""

import os
import re
import time
from dataclasses import dataclass, replace

import httpx
import msgspec

from ..cache import Cache, key_of
from ..errors import InvalidInput, SetupFailed
from ..notes import NoteText
from ..results import Note
from ..task import Task
from ..text import size_text
from .rule_files import entries_in

PACK_NAME = re.compile(r"[prs]/\w[\w.:-]*", re.ASCII)
_FRESH_SECONDS = 24 * 3600
# So that a machine that is offline does not wait for the registry in every scan.
_RETRY_SECONDS = 600
_MAX_BYTES = 32 << 20
_STALE = NoteText(
    "stale_rules",
    "The rule pack {name} could not be refreshed, so the copy of {date} was used.",
    "无法更新规则包 {name}，已使用 {date} 的副本。",
)


@dataclass(frozen=True)
class _Copy:
    blob: str
    fetched: float
    tried: float


def fetch_pack(task: Task, name: str, default_registry: str, notes: list[Note]) -> str:
    """The id of the blob that holds the pack."""
    if not task.services.settings.network.rule_packs:
        raise InvalidInput(
            f"This controller fetches no rule packs (network.rule_packs). Take {name} out of scan.rules."
        )
    address = f"{(os.environ.get('SEMGREP_URL') or default_registry).rstrip('/')}/c/{name}"
    copies, key, now = Cache(task.services.database, "rule-packs", _Copy), key_of(address), time.time()
    if (copy := copies.get(key)) and not task.head.blobs.sizes([copy.blob]):
        copy = None
    if (
        not copy
        or task.request.reinstall
        or (now - copy.fetched > _FRESH_SECONDS and now - copy.tried > _RETRY_SECONDS)
    ):
        task.progress.step(f"Fetching the rule pack {name}")
        try:
            copy = _Copy(task.head.blobs.add(_download(task, name, address)), now, now)
        except SetupFailed:
            if not copy:
                raise
            copy = replace(copy, tried=now)
        copies.put(key, copy)
    if copy.tried > copy.fetched:
        notes.append(_STALE(name=name, date=time.strftime("%Y-%m-%d", time.gmtime(copy.fetched))))
    return copy.blob


def _download(task: Task, name: str, address: str) -> bytes:
    content = bytearray()
    try:
        with task.services.broker.client.stream(
            "GET", address, headers={"accept": "application/json"}, follow_redirects=True, timeout=30
        ) as response:
            if response.status_code != 200:
                raise _failure(name, f"the registry answered {response.status_code}")
            for piece in response.iter_bytes():
                task.progress.cancellation.check()
                content += piece
                if len(content) > _MAX_BYTES:
                    raise _failure(name, f"it is over {size_text(_MAX_BYTES)}")
        return msgspec.json.encode({"rules": entries_in(bytes(content), name)})
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        # The error's own text may hold the address, and the address a password.
        raise _failure(name, type(error).__name__) from None
    except (InvalidInput, TypeError):
        raise _failure(name, "the answer holds no rules") from None


def _failure(name: str, reason: str) -> SetupFailed:
    return SetupFailed(
        f"The rule pack {name} could not be fetched: {reason}. Check its name in scan.rules, and the controller's "
        "SEMGREP_URL and network.proxy."
    )
