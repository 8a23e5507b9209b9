"""The controller's end of the stream to an attendant."""

import json
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

from fumehood_images.attendant.loader import program
from fumehood_images.attendant.relay import MAX_CONNECTIONS, Relay
from fumehood_images.attendant.wire import CHUNK, Frame, Kind, read_frame

from ..engines.base import Channel
from ..errors import FumehoodError, SandboxLost
from ..text import one_line
from ..threads import in_background

_REPLY_SECONDS = 600


class RequestFailed(FumehoodError):
    pass


class Attendant:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._unread = memoryview(b"")
        self._complaint = b""
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()
        self._receive_data: Callable[[int, bytes], None] | None = None
        self._serve: Callable[[socket.socket], None] | None = None
        self._relay = Relay(lambda frame: channel.send(frame.encode()))
        self._asking = threading.Lock()
        # The attendant numbers the connections that it accepts from 1.
        self._numbers = count(1 << 31)
        self.has_ended = False
        self._send(program())
        in_background(self._read_frames)

    def request(
        self,
        name: str,
        data: Iterable[bytes] = (),
        receive: Callable[[int, bytes], None] | None = None,
        /,
        **arguments: object,
    ) -> Any:
        with self._asking:
            self._receive_data = receive
            unsent, batch = Frame(Kind.REQUEST, 0, json.dumps([name, arguments]).encode()).encode(), bytearray()
            for piece in data:
                batch += piece
                if len(batch) >= CHUNK:
                    self._send(unsent + Frame(Kind.DATA, 0, bytes(batch)).encode())
                    unsent, batch = b"", bytearray()
            self._send(unsent + (Frame(Kind.DATA, 0, bytes(batch)).encode() if batch else b""))
            return self._reply()

    def connect(self, port: int) -> socket.socket:
        ours, theirs = socket.socketpair()
        self._relay.carry(number := next(self._numbers), ours, announce=False)
        if not self.request("connect", number=number, port=port):
            theirs.close()
            self._relay.receive(Frame(Kind.CLOSE, number))
            raise ConnectionRefusedError(f"nothing listens on port {port}")
        return theirs

    def listen(self, serve: Callable[[socket.socket], None]) -> None:
        """Have `serve` answer each connection to the broker's port in the sandbox."""
        self._serve = serve
        self.request("listen")

    def beat(self) -> None:
        self._send(Frame(Kind.BEAT).encode())

    def interrupt(self) -> None:
        self.has_ended = True
        self._replies.put(None)
        self._relay.close()

    def _reply(self) -> Any:
        payload = None
        with suppress(Empty):
            payload = self._replies.get(timeout=_REPLY_SECONDS)
        if payload is None:
            self._replies.put(None)
            raise self._lost()
        with suppress(ValueError, RecursionError):
            match json.loads(payload):
                case {"error": str(error)}:
                    raise RequestFailed(one_line(error))
                case {"result": result}:
                    return result
        self.interrupt()
        raise self._lost()

    def _send(self, data: bytes) -> None:
        try:
            self._channel.send(data)
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> SandboxLost:
        said = f" ({one_line(self._complaint.decode(errors='replace'), 300)})" if self._complaint else ""
        return SandboxLost(f"The sandbox stopped answering{said}. Run `fumehood doctor`, then try again.")

    def _read_frames(self) -> None:
        try:
            while True:
                self._dispatch(read_frame(self._read))
        finally:
            self.interrupt()

    def _dispatch(self, frame: Frame) -> None:
        if frame.kind is Kind.REPLY:
            self._replies.put(frame.payload)
        elif frame.kind is Kind.DATA and self._receive_data:
            self._receive_data(frame.connection, frame.payload)
        elif frame.kind is Kind.OPEN and self._serve and len(self._relay) < 4 * MAX_CONNECTIONS:
            ours, theirs = socket.socketpair()
            self._relay.carry(frame.connection, ours, announce=False)
            in_background(self._serve, theirs)
        elif frame.kind > Kind.OPEN:
            self._relay.receive(frame)
        else:
            raise ValueError(f"an unexpected {frame.kind.name} frame")

    def _read(self, size: int) -> bytes:
        while not self._unread:
            stream, data = self._channel.receive()
            if stream == 1:
                self._unread = memoryview(data)
            else:
                self._complaint = (self._complaint + data)[-2000:]
        piece, self._unread = self._unread[:size], self._unread[size:]
        return bytes(piece)
