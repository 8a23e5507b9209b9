"""Serves the controller's requests, one at a time, until the controller hangs up or falls silent."""

import json
import os
import select
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from typing import Any

from .files import Writer, find, stamp
from .layer import send_layer
from .relay import MAX_CONNECTIONS, Relay
from .repository import Repository
from .wire import BROKER_PORT, CHUNK, SILENCE_SECONDS, Frame, Kind, read_frame

WORKSPACE = "/workspace"
STORE = "/store"
# Where an environment keeps what its install added to the workspace, such as node_modules.
OVERLAY = ".workspace"
_LISTENING = "0A"
_CONNECT_SECONDS = 5


class Stream:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._data = memoryview(b"")
        self._stdout = open(1, "wb")  # noqa: SIM115
        self.relay = Relay(self.send)

    def send(self, frame: Frame) -> None:
        with self._lock:
            self._stdout.write(frame.encode())
            self._stdout.flush()

    def next(self, kind: Kind) -> bytes:
        """Return the next payload of one kind. Data left over from a failed request is dropped."""
        while (frame := read_frame(_read_input)).kind is not kind:
            if frame.kind > Kind.OPEN:
                self.relay.receive(frame)
        if kind is Kind.REQUEST:
            self._data = memoryview(b"")
        return frame.payload

    def data(self, size: int) -> Iterator[bytes]:
        while size:
            self._data = self._data or memoryview(self.next(Kind.DATA))
            piece, self._data = self._data[:size], self._data[size:]
            size -= len(piece)
            yield bytes(piece)


def _read_input(size: int) -> bytes:
    ready, _, _ = select.select([0], [], [], SILENCE_SECONDS)
    return os.read(0, min(size, CHUNK)) if ready else b""


class Attendant:
    """Each public method is a request that the controller can make."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._repository: Repository | None = None

    def write(
        self, root: str, files: list[tuple[str, int, int]], removed: list[str], stamp_bytecode: bool = False
    ) -> None:
        writer = Writer(root)
        for path in removed:
            writer.remove(path)
        for path, mode, size in files:
            writer.write(path, mode, self._stream.data(size))
            if stamp_bytecode and path.endswith(".pyc"):
                stamp(f"{root}/{path}")

    def start_history(self, paths: list[str], tag: str | None, distance: int) -> None:
        Writer(WORKSPACE).remove(".git")
        self._repository = Repository(WORKSPACE)
        self._repository.commit(paths, "Base", tag, distance)

    def commit(self, paths: list[str], message: str) -> None:
        assert self._repository
        self._repository.commit(paths, message, None, 0)

    def copy_overlays(self, environments: list[str]) -> None:
        for overlay in (f"{environment}/{OVERLAY}" for environment in environments):
            if os.listdir(overlay):
                _copy(overlay, WORKSPACE)

    def is_listening(self, port: int) -> bool:
        """Asks the kernel and not the server, which could log or count a probe."""
        for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
            with open(table) as lines:
                if any(row[1].endswith(f":{port:04X}") and row[3] == _LISTENING for row in map(str.split, lines)):
                    return True
        return False

    def connect(self, number: int, port: int) -> bool:
        for host in ("127.0.0.1", "::1"):
            with suppress(OSError):
                connection = socket.create_connection((host, port), _CONNECT_SECONDS)
                connection.settimeout(None)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._stream.relay.carry(number, connection, announce=False)
                return True
        return False

    def find(self, root: str, patterns: list[str], skip: list[str], max_files: int) -> list[str]:
        return list(islice((path for path, size in find(root, patterns, skip) if size is not None), max_files))

    def used(self, folder: str) -> int:
        use = os.statvfs(folder)
        return (use.f_blocks - use.f_bfree) * use.f_frsize

    def listen(self) -> None:
        server = socket.create_server(("127.0.0.1", BROKER_PORT), backlog=1024)
        threading.Thread(target=self._accept, args=(server,), daemon=True).start()

    def collect(
        self, root: str, patterns: list[str], skip: list[str], but: list[str], max_files: int, max_bytes: int
    ) -> dict[str, Any]:
        """Send each regular file as data frames numbered by its place in the reply's list."""
        files: list[tuple[str, int]] = []
        left_out: list[str] = []
        unwanted = set(but)
        for path, size in find(root, patterns, skip):
            if path in unwanted:
                continue
            readable_name = os.fsencode(path).decode(errors="replace")
            if size is None or size > max_bytes or len(files) >= max_files:
                left_out.append(readable_name)
                continue
            with open(os.open(f"{root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                for offset in range(0, size or 1, CHUNK):
                    self._stream.send(Frame(Kind.DATA, len(files), file.read(min(CHUNK, size - offset))))
            files.append((readable_name, size))
            max_bytes -= size
        return {"files": files, "left_out": len(left_out), "examples": left_out[:5]}

    def full(self, folders: list[str]) -> bool:
        return any(use.f_bavail < 16 or not use.f_favail for use in map(os.statvfs, folders))

    def keep(self, environment: str, given: list[str]) -> int:
        """Store an environment and what its install added to the workspace. Returns their size."""
        _run("chmod", "-R", "u+rwX", environment, WORKSPACE)
        workspace = Writer(WORKSPACE)
        for path in [*given, ".git"]:
            workspace.remove(path)
        Writer(environment).remove(OVERLAY)
        # An engine that mounts no volume here asks for an archive next.
        if os.access(STORE, os.W_OK):
            _copy(environment, STORE)
            _copy(WORKSPACE, f"{STORE}/{OVERLAY}")
        return self.used(environment) + self.used(WORKSPACE)

    def archive(self, folder: str, path: str, max_bytes: int) -> str:
        return send_layer(folder, path, max_bytes, lambda piece: self._stream.send(Frame(Kind.DATA, 0, piece)))

    def _accept(self, server: socket.socket) -> None:
        for number in count(1):
            connection, _ = server.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while len(self._stream.relay) >= MAX_CONNECTIONS:
                time.sleep(0.02)
            self._stream.relay.carry(number, connection, announce=True)


def _run(*command: str) -> None:
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")


def _copy(source: str, target: str) -> None:
    _run("cp", "--archive", "--no-target-directory", "--remove-destination", source, target)


def main() -> None:
    stream = Stream()
    attendant = Attendant(stream)
    try:
        while True:
            name, arguments = json.loads(stream.next(Kind.REQUEST))
            try:
                reply = {"result": getattr(attendant, name)(**arguments)}
            except subprocess.CalledProcessError as error:
                reply = {"error": f"{error.cmd[0]}: {error.stderr[-1000:].strip()}"}
            # Where a pod's containers share one cap on processes, a job can leave no thread to start.
            except (OSError, ValueError, RuntimeError) as error:
                reply = {"error": str(error)}
            stream.send(Frame(Kind.REPLY, 0, json.dumps(reply).encode()))
    except (EOFError, BrokenPipeError):
        # The engine removes the volumes with this container only if the job's container has gone first.
        time.sleep(8)
        os._exit(0)
