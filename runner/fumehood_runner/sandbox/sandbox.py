"""All that a check knows of a sandbox."""

import shlex
import socket
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count

from ..engines.base import HOME, OUT, TEMPORARY, WORKSPACE, Pod, PodSpec
from ..errors import SandboxLost
from ..notes import NoteText
from ..results import Ended, Note
from ..settings import Limits
from ..snapshots.blobs import BlobStore
from ..text import size_text
from ..threads import in_background
from .attendant import Attendant
from .contents import Contents
from .output import Output
from .supervisor import StepEnd, Supervisor, TimedOut

_BEAT_SECONDS = 10
_POLL_SECONDS = 0.01
_STANDBY_PORT = 61807
_STANDBY_SECONDS = 20
_OUTPUT_CUT = NoteText(
    "output_cut",
    "{size} of output were cut from the middle of the log (limits.output).",
    "日志中间有 {size} 的输出被截去（limits.output）。",
)
_VARIABLES = {"HOME": HOME, "USER": "sandbox", "LANG": "C.UTF-8", "CI": "true", "FUMEHOOD_OUT": OUT}


@dataclass(frozen=True)
class Command:
    script: str
    timeout: float
    # Relative to the workspace. None is the home folder.
    folder: str | None = "."
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    ended: Ended
    exit_code: int | None
    seconds: float
    # The end of the output.
    output: str
    cut_bytes: int

    @property
    def ok(self) -> bool:
        return self.ended == "exited" and self.exit_code == 0

    @property
    def notes(self) -> list[Note]:
        return [_OUTPUT_CUT(size=size_text(self.cut_bytes))] if self.cut_bytes else []


class Background:
    """A command that runs while its caller does other things."""

    def __init__(self, outcome: Future[Outcome], stop: Callable[[], None]) -> None:
        self._outcome = outcome
        self._stop = stop
        # Whether it was still running when it was told to stop.
        self.stopped = False

    @property
    def done(self) -> bool:
        return self._outcome.done()

    def stop(self) -> Outcome:
        if not self.done:
            self.stopped = True
            self._stop()
        return self._outcome.result()


@dataclass(frozen=True)
class _Step:
    number: int
    supervisor: Supervisor
    output: Output

    def stop(self) -> None:
        self.supervisor.stop(self.number)


class Sandbox(Contents):
    def __init__(self, pod: Pod, spec: PodSpec, blobs: BlobStore, limits: Limits) -> None:
        self.pod = pod
        self.emit: Callable[[int, str], None] = lambda stream, text: None
        self._limits = limits
        self._containers = range(bool(spec.image) + len(spec.services))
        self._supervisors: dict[int, Supervisor] = {}
        self._supervising = threading.Lock()
        self._steps = count(1)
        self._closed = threading.Event()
        self._standing_by: tuple[Command, _Step] | None = None
        super().__init__(Attendant(pod.attendant), spec, blobs)
        in_background(self._keep_alive)

    def run(self, command: Command, emit: Callable[[int, str], None] | None = None) -> Outcome:
        """Output goes to the job's log, or to `emit`."""
        return self._finish(self._begin(command, emit, 0), command.timeout)

    def start(
        self, command: Command, emit: Callable[[int, str], None] | None = None, *, container: int = 0
    ) -> Background:
        """A container runs one command at a time. The job's is number 0, and services follow."""
        step = self._begin(command, emit, container)
        return Background(in_background(self._finish, step, command.timeout), step.stop)

    def stand_by(self, command: Command, early: Command) -> None:
        """Start `command` ahead of its job, in the form `early`, before any file is in the workspace.

        That form waits for a connection to $FUMEHOOD_STANDBY_PORT. It then answers "+" and goes on as `command` would
        have. If it cannot, it prints something and exits.
        """
        assert not self._loaded
        variables = {**early.variables, "FUMEHOOD_STANDBY_PORT": str(_STANDBY_PORT)}
        folder = shlex.quote(f"{WORKSPACE}/{early.folder}")
        step = self._begin(Command(f"mkdir -p {folder}; cd {folder}\n{early.script}", 0, None, variables), None, 0)
        self._standing_by = replace(command, timeout=0), step
        deadline = time.monotonic() + _STANDBY_SECONDS
        while not self._attendant.request("is_listening", port=_STANDBY_PORT):
            if step.output.end or time.monotonic() > deadline:
                self._stand_down()
                break
            time.sleep(_POLL_SECONDS)

    @property
    def is_standing_by(self) -> bool:
        return self._standing_by is not None

    def listen(self, serve: Callable[[socket.socket], None]) -> None:
        self._attendant.listen(serve)

    def connect(self, port: int) -> socket.socket:
        """A connection to the sandbox's loopback. Raises ConnectionRefusedError."""
        return self._attendant.connect(port)

    def wait_for_port(self, port: int, background: Background, seconds: float) -> bool:
        """False if the command ends, or the time does, before anything listens."""
        deadline = time.monotonic() + seconds
        while not background.done and time.monotonic() < deadline:
            if self._attendant.request("is_listening", port=port):
                return True
            time.sleep(_POLL_SECONDS)
        return False

    def wait_until_ready(self) -> None:
        for container in self._containers:
            self._supervise(container)

    def answers(self) -> bool:
        return not self._attendant.has_ended and not any(each.has_ended for each in self._supervisors.values())

    def interrupt(self) -> None:
        """Make every call in progress, and every later one, fail at once."""
        self._closed.set()
        self._attendant.interrupt()
        for supervisor in list(self._supervisors.values()):
            supervisor.interrupt()

    def _begin(self, command: Command, emit: Callable[[int, str], None] | None, container: int) -> _Step:
        if container == 0 and self._standing_by:
            awaited, step = self._standing_by
            if awaited == replace(command, timeout=0) and not emit and not step.output.end and self._wake():
                self._standing_by = None
                return step
            self._stand_down()
        number = next(self._steps)
        self.put({f".steps/{number}": _script(command)})
        # A step that stands by has begun before the job has set `self.emit`.
        output = Output(emit or (lambda stream, text: self.emit(stream, text)), self._limits.output)
        step = _Step(number, self._supervise(container), output)
        step.supervisor.begin(number, output.write)
        return step

    def _finish(self, step: _Step, timeout: float) -> Outcome:
        started, output = time.monotonic(), step.output
        try:
            ended, exit_code = self._wait(step.supervisor, step.number, timeout)
        finally:
            output.close()
        return Outcome(ended, exit_code, time.monotonic() - started, output.end, output.cut_bytes)

    def _wake(self) -> bool:
        with suppress(OSError), self.connect(_STANDBY_PORT) as connection:
            connection.settimeout(_STANDBY_SECONDS)
            return connection.recv(1) == b"+"
        return False

    def _stand_down(self) -> None:
        assert self._standing_by
        step, self._standing_by = self._standing_by[1], None
        step.output.close()
        step.stop()
        self._finish(step, _STANDBY_SECONDS)

    def _wait(self, supervisor: Supervisor, step: int, timeout: float) -> tuple[Ended, int | None]:
        try:
            end = supervisor.finish(step, timeout)
        except TimedOut as late:
            return (late.end and self._limit_reached(late.end)) or "timeout", None
        except SandboxLost:
            if not self._closed.is_set() and self.pod.ran_out_of_memory():
                return "out_of_memory", None
            raise
        if end.exit_code and not self.answers():
            raise SandboxLost("A service's container ended by itself. Run `fumehood doctor`, then try again.")
        return (self._limit_reached(end) if end.exit_code else None) or "exited", end.exit_code

    def _limit_reached(self, end: StepEnd) -> Ended | None:
        if end.memory_kills:
            return "out_of_memory"
        if end.refused_forks:
            return "too_many_processes"
        installing = [self._spec.installing.path] if self._spec.installing else []
        full = self._attendant.request("full", folders=[WORKSPACE, TEMPORARY, OUT, *installing])
        return "out_of_disk" if full else None

    def _supervise(self, container: int) -> Supervisor:
        with self._supervising:
            if container not in self._supervisors:
                self._supervisors[container] = Supervisor(self.pod.container(container))
        if self._closed.is_set():
            self._supervisors[container].interrupt()
        return self._supervisors[container]

    def _keep_alive(self) -> None:
        with suppress(SandboxLost):
            while not self._closed.wait(_BEAT_SECONDS):
                for container in self._containers:
                    self._supervise(container).beat()
                self._attendant.beat()


def _script(command: Command) -> str:
    variables = {**_VARIABLES, **command.variables}
    folder = f"{WORKSPACE}/{command.folder}" if command.folder else HOME
    lines = [
        # When memory runs out, the kernel should end the job's processes and not the supervisor.
        "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null",
        *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
        f"[ -d {HOME} ] || mkdir {HOME}; cd {shlex.quote(folder)} || exit",
        command.script,
    ]
    return "\n".join(lines) + "\n"
