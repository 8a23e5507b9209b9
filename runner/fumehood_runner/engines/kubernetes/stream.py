"""The streams of a command in a pod, as a Channel."""

import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from websocket import ABNF, WebSocketException

from fumehood_images.attendant.wire import CHUNK

# Each message starts with the number of its stream.
PROTOCOL = "v4.channel.k8s.io"
_INPUT = b"\0"
_OUTPUTS = (1, 2)

Result = TypeVar("Result")


class Stream:
    def __init__(self, connection: Any, timeout: float) -> None:
        self._connection = connection
        self._socket = self._connection.sock = _Duplex(self._connection.sock, timeout)
        self._sending = threading.Lock()

    def send(self, data: bytes) -> None:
        try:
            with self._sending:
                for start in range(0, len(data), CHUNK):
                    self._connection.send_binary(_INPUT + data[start : start + CHUNK])
        except WebSocketException as error:
            raise BrokenPipeError(str(error)) from error

    def receive(self) -> tuple[int, bytes]:
        with suppress(WebSocketException, OSError):
            while (message := self._connection.recv_data())[0] != ABNF.OPCODE_CLOSE:
                if len(data := message[1]) > 1 and data[0] in _OUTPUTS:
                    return data[0], bytes(data[1:])
        raise EOFError

    def close(self) -> None:
        self._socket.close()


class _Duplex:
    """TLS cannot be read and written at once, so each takes its turn, and neither waits during its turn."""

    def __init__(self, secure: socket.socket, send_seconds: float) -> None:
        secure.setblocking(False)
        self._socket = secure
        self._send_seconds = send_seconds
        self._turn = threading.Lock()

    def gettimeout(self) -> None:
        return None

    def recv(self, size: int) -> bytes:
        return self._when_ready(lambda: self._socket.recv(size), selectors.EVENT_READ, float("inf"))

    def send(self, data: bytes) -> int:
        deadline = time.monotonic() + self._send_seconds
        return self._when_ready(lambda: self._socket.send(data), selectors.EVENT_WRITE, deadline)

    def close(self) -> None:
        with self._turn:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()

    def _when_ready(self, attempt: Callable[[], Result], event: int, deadline: float) -> Result:
        while time.monotonic() < deadline:
            with self._turn, suppress(ssl.SSLWantReadError, ssl.SSLWantWriteError, BlockingIOError):
                return attempt()
            # ValueError means that it was closed meanwhile, which the next attempt reports.
            with selectors.DefaultSelector() as selector, suppress(ValueError):
                selector.register(self._socket, event)
                selector.select(1)
        raise TimeoutError
