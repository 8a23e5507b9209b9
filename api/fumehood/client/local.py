"""Finds the user's private controller, and starts or replaces it when needed."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import urllib3

from fumehood_runner import __version__, model_variables
from fumehood_runner.errors import ControllerUnreachable
from fumehood_runner.home import make_private_folder

from ..identity import ALREADY_RUNNING, fingerprint, proof, read_address, read_certificate_hash, read_token

_START_SECONDS = 90
_POLL_SECONDS = 0.03
# Windows takes two seconds to say that nothing listens on a port.
_HEALTH_TIMEOUT = urllib3.Timeout(connect=0.3 if sys.platform == "win32" else 10, read=10)


class LocalPools(urllib3.PoolManager):
    """A controller's certificate names the host as others reach it, so a client beside it goes by its hash."""

    def __init__(self, home: Path, **options: Any) -> None:
        super().__init__(**options)
        self._home = home

    def connection_from_host(
        self, host: str | None, port: int | None = None, scheme: str | None = "http", pool_kwargs: Any = None
    ) -> urllib3.HTTPConnectionPool:
        if scheme == "https" and (known := read_certificate_hash(self._home)):
            pool_kwargs = {"cert_reqs": "CERT_NONE", "assert_fingerprint": known}
        return super().connection_from_host(host, port, scheme, pool_kwargs)


def ensure_controller(home: Path, http: urllib3.PoolManager, say: Callable[[str], None]) -> tuple[str, str]:
    """Returns its address and token."""
    started: subprocess.Popen[bytes] | None = None
    draining, deadline, log_start = False, time.monotonic() + _START_SECONDS, 0
    while time.monotonic() < deadline:
        address, token = read_address(home), read_token(home)
        if health := _health(http, address, token):
            # Once this client has waited for a new controller, it takes whichever came up.
            if started or not _is_stale(health, home):
                return address, token
            _drain(http, address, token)
            if health["busy"] and not draining:
                say("The settings or the version changed: waiting for running jobs to end")
            draining, deadline = True, time.monotonic() + _START_SECONDS
        elif not started or started.poll() == ALREADY_RUNNING:
            started, log_start = _start(home)
        elif started.poll() is not None:
            said = (home / "controller.log").read_bytes()[log_start:].decode(errors="replace").strip()
            raise ControllerUnreachable(said.removeprefix("Error: ")[-2000:] or "The controller ended as it started.")
        time.sleep(_POLL_SECONDS)
    raise ControllerUnreachable(f"The controller did not start in time. See {home / 'controller.log'}.")


def stop_controller(home: Path) -> bool:
    """Waits for its jobs. False if none was running."""
    from filelock import FileLock

    http, address, token = LocalPools(home, retries=False), read_address(home), read_token(home)
    if not _health(http, address, token):
        return False
    while _health(http, address, token):
        _drain(http, address, token)
        time.sleep(_POLL_SECONDS)
    with suppress(TimeoutError), FileLock(home / "controller.lock", timeout=_START_SECONDS):
        pass
    return True


def _drain(http: urllib3.PoolManager, address: str, token: str) -> None:
    with suppress(urllib3.exceptions.HTTPError):
        http.request("POST", f"{address}/v1/drain", headers={"authorization": f"Bearer {token}"}, timeout=5)


def _health(http: urllib3.PoolManager, address: str, token: str) -> dict[str, Any] | None:
    if not address:
        return None
    challenge = secrets.token_hex(16)
    with suppress(urllib3.exceptions.HTTPError, ValueError, AttributeError):
        reply = http.request("GET", f"{address}/v1/health?challenge={challenge}", timeout=_HEALTH_TIMEOUT)
        health: dict[str, Any] = reply.json()
        if token and health.get("proof") == proof(token, challenge):
            return health
    return None


def _is_stale(health: dict[str, Any], home: Path) -> bool:
    """A controller that a person started is theirs to restart, and a newer one is never replaced."""
    theirs, ours = ([int(part) for part in version.split(".")[:3]] for version in (health["version"], __version__))
    return bool(health["private"]) and theirs <= ours and health["fingerprint"] != fingerprint(home)


def _start(home: Path) -> tuple[subprocess.Popen[bytes], int]:
    # The controller outlives this caller and serves others, so a model goes with each request instead.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(model_variables.PREFIXES)}
    with open(make_private_folder(home) / "controller.log", "ab") as log:
        log_start = log.tell()
        # -P and the working folder keep a workspace's modules from being imported.
        process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", "fumehood", "serve", "--private"],
            cwd=home,
            env=inherited | {"FUMEHOOD_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0)
            | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        return process, log_start
