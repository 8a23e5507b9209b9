"""The controller's end of the stream to `supervisor.sh`, process 1 of a job's container."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from ..engines.base import Channel
from ..errors import SandboxLost
from ..threads import in_background

_CHECK_SECONDS = 1.0
_STOP_SECONDS = 30.0


class StepEnd(NamedTuple):
    step: int
    exit_code: int
    memory_kills: int
    refused_forks: int


class TimedOut(Exception):
    def __init__(self, end: StepEnd) -> None:
        self.end = end


class Supervisor:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        nonce = secrets.token_hex(16)
        self._marker = b"\0" + nonce.encode()
        self._ends: SimpleQueue[tuple[int, StepEnd] | None] = SimpleQueue()
        self._write: Callable[[int, bytes], None] = lambda stream, data: None
        self._last_end = StepEnd(0, 0, 0, 0)
        self.has_ended = False
        self._say(nonce)
        in_background(self._read)

    def begin(self, step: int, write: Callable[[int, bytes], None]) -> None:
        """Run the script that was written for `step`. Nothing that it starts outlives it."""
        self._write = write
        self._say(f"run {step}")

    def finish(self, step: int, timeout: float) -> StepEnd:
        ends: dict[int, StepEnd] = {}
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            if self._wait(step, ends, min(left, _CHECK_SECONDS)):
                return self._own_share(ends[1])
            # A job can kill the shell that waits for it.
            self._say(f"check {step}")
        self.stop(step)
        # No job can keep the supervisor from answering, but a node that has died can.
        if not self._wait(step, ends, _STOP_SECONDS):
            raise SandboxLost("The sandbox's container stopped answering. Run `fumehood doctor`, then try again.")
        raise TimedOut(self._own_share(ends[1]))

    def stop(self, step: int) -> None:
        self._say(f"stop {step}")

    def beat(self) -> None:
        self._say("beat")

    def interrupt(self) -> None:
        self.has_ended = True
        self._ends.put(None)

    def _own_share(self, end: StepEnd) -> StepEnd:
        """The container counts from its start."""
        before, self._last_end = self._last_end, end
        return end._replace(
            memory_kills=end.memory_kills - before.memory_kills, refused_forks=end.refused_forks - before.refused_forks
        )

    def _wait(self, step: int, ends: dict[int, StepEnd], seconds: float) -> bool:
        with suppress(Empty):
            while len(ends) < 2:
                if (item := self._ends.get(timeout=seconds)) is None:
                    raise _lost()
                if item[1].step == step:
                    ends.setdefault(*item)
        return len(ends) == 2

    def _say(self, line: str) -> None:
        try:
            self._channel.send(line.encode() + b"\n")
        except OSError as error:
            raise _lost() from error

    def _read(self) -> None:
        held = {1: b"", 2: b""}
        try:
            while True:
                stream, data = self._channel.receive()
                held[stream] = self._split(stream, held[stream] + data)
        finally:
            self.interrupt()

    def _split(self, stream: int, data: bytes) -> bytes:
        """Pass on output and end markers. Returns the bytes that may be the start of a marker."""
        while True:
            output, marker, rest = data.partition(self._marker)
            if not marker:
                start = data.rfind(b"\0", -len(self._marker))
                cut = start if start >= 0 and self._marker.startswith(data[start:]) else len(data)
                self._write(stream, data[:cut])
                return data[cut:]
            self._write(stream, output)
            line, newline, data = rest.partition(b"\n")
            if not newline:
                return marker + rest
            self._ends.put((stream, StepEnd(*map(int, line.split()))))


def _lost() -> SandboxLost:
    return SandboxLost("The sandbox's container ended by itself. Run `fumehood doctor`, then try again.")
