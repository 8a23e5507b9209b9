"""Runs the controller as a process: one for each home folder."""

import os
import signal
import socket
import ssl
import sys
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from types import FrameType
from urllib.parse import urlsplit

import uvicorn
from filelock import FileLock, Timeout

from fumehood_runner.controller import Controller
from fumehood_runner.errors import InvalidInput
from fumehood_runner.home import make_private_folder
from fumehood_runner.names import AGENT_TOKEN_FILE
from fumehood_runner.settings import load_settings, with_variables

from ..identity import ALREADY_RUNNING, ensure_token, read_address, write_address, write_certificate_hash
from .app import create_app
from .guard import Activity
from .observing import start_logging

DEFAULT_PORT = 7807
_IDLE_SECONDS = 15 * 60
# Long enough for a client whose job just ended to fetch the result.
_DRAINED_SECONDS = 0.3


class _Server(uvicorn.Server):
    def __init__(
        self, controller: Controller, token: str, tls: tuple[str, str] | None, *, private: bool, on_loopback: bool
    ) -> None:
        self._controller, self._private, self._activity = controller, private, Activity()
        self._terminating = False
        app = create_app(controller, token, self._activity, private=private, on_loopback=on_loopback)
        options = {
            "log_level": "warning",
            "log_config": None,
            "ssl_certfile": tls and tls[0],
            "ssl_keyfile": tls and tls[1],
            "lifespan": "off",
            "ws": "none",
            "interface": "asgi3",
            "proxy_headers": False,
        }
        super().__init__(uvicorn.Config(app, timeout_keep_alive=120, timeout_graceful_shutdown=1, **options))  # type: ignore[arg-type]

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """The first SIGTERM lets running jobs end. Any other signal puts them back in the queue."""
        if sig == signal.SIGTERM and not self._terminating:
            self._terminating = True
            self._controller.queue.hold()
        else:
            super().handle_exit(sig, frame)

    async def on_tick(self, counter: int) -> bool:
        if self._terminating and self._controller.queue.hold():
            return True
        activity = self._activity
        if activity.open_requests or not self._controller.is_idle():
            activity.last = time.monotonic()
        patience = _DRAINED_SECONDS if activity.draining else _IDLE_SECONDS if self._private else float("inf")
        return await super().on_tick(counter) or time.monotonic() - activity.last > patience

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        # uvicorn raises the signal that stopped it again once this returns.
        self._controller.stop()


def serve(
    home: Path,
    host: str,
    port: int | None,
    *,
    private: bool,
    tls: tuple[str, str] | None = None,
    log_json: bool = False,
) -> None:
    start_logging(as_json=log_json)
    if tls:
        _check_certificate(*tls)
    settings = with_variables(load_settings(home), os.environ)
    lock = FileLock(make_private_folder(home) / "controller.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        if private:
            sys.exit(ALREADY_RUNNING)
        raise InvalidInput(
            f"A controller for {home} is running at {read_address(home)}. Use it, end it with `fumehood stop`, "
            "or set FUMEHOOD_HOME to another folder."
        ) from None
    listener = _listen_privately(home) if private else _listen(host, DEFAULT_PORT if port is None else port)
    controller = Controller(home, settings)
    controller.tokens.keep_local_agent(home / AGENT_TOKEN_FILE)
    server = _Server(
        controller,
        ensure_token(home),
        tls,
        private=private,
        on_loopback=ip_address(listener.getsockname()[0]).is_loopback,
    )
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    name = f"[{reachable}]" if ":" in reachable else reachable
    address = f"{'https' if tls else 'http'}://{name}:{listener.getsockname()[1]}"
    if tls:
        write_certificate_hash(home, Path(tls[0]).read_bytes())
    write_address(home, address)
    print(f"Listening at {address} as process {os.getpid()}. The token is in {home / 'token'}.", flush=True)
    controller.start()
    server.run([listener])


def _check_certificate(certificate: str, key: str) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise InvalidInput(
            f"{certificate} and {key} cannot be used for TLS ({error.strerror}). Give a PEM certificate and its own "
            "key, with no password."
        ) from None


def _listen_privately(home: Path) -> socket.socket:
    """On the port of the last time, so that saved addresses keep working."""
    with suppress(InvalidInput, ValueError):
        return _listen("127.0.0.1", urlsplit(read_address(home)).port or 0)
    return _listen("127.0.0.1", 0)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InvalidInput(f"Cannot listen on {host}:{port} ({reason}). Choose another --host or --port.") from None
    # asyncio sets this only on sockets that it made, and without it each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
