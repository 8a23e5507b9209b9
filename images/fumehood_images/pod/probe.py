"""Looks at a pod from inside, or listens for others that do. Each line of input is a call, and gets a line back."""

import json
import os
import select
import socket
import sys
import threading
import time
from contextlib import ExitStack, suppress

_ATTEMPT_SECONDS = 0.05


class Probe:
    def beat(self) -> None:
        pass

    def listen(self, port: int) -> None:
        both = socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if both else socket.AF_INET
        server = socket.create_server(("", port), family=family, backlog=1024, dualstack_ipv6=both)
        threading.Thread(target=_hang_up_on_all, args=(server,), daemon=True).start()

    def reach(self, hosts: list[str], port: int, seconds: float) -> float | None:
        """How long a connection took, or None if none of many did in all that time."""
        began: dict[socket.socket, float] = {}
        with ExitStack() as opened:
            # Counted and not timed, so that a pod that is short of CPU tries no less.
            for _ in range(round(seconds / _ATTEMPT_SECONDS)):
                for host in hosts:
                    attempt = opened.enter_context(socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET))
                    attempt.setblocking(False)
                    began[attempt] = time.monotonic()
                    attempt.connect_ex((host, port))
                time.sleep(_ATTEMPT_SECONDS)
                for attempt, start in began.items():
                    with suppress(OSError):
                        attempt.getpeername()
                        return time.monotonic() - start
        return None

    def caps(self, folder: str, processes: int) -> dict[str, float | None]:
        """Each as the kernel has it, or None for no cap."""
        room = os.statvfs(folder)
        return {
            "memory": _number("memory.max", "memory/memory.limit_in_bytes"),
            "cpu": _number("cpu.max", "cpu/cpu.cfs_quota_us"),
            "disk": room.f_blocks * room.f_frsize,
            "processes": _most_threads(processes),
        }

    def status(self) -> dict[str, str]:
        with open("/proc/self/status") as lines:
            return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def _hang_up_on_all(server: socket.socket) -> None:
    while True:
        with suppress(OSError):
            server.accept()[0].close()


def _number(*files: str) -> int | None:
    for name in files:
        with suppress(OSError), open(f"/sys/fs/cgroup/{name}") as file:
            return int(word) if (word := file.read().split()[0]).isdigit() else None
    return None


def _most_threads(enough: int) -> int | None:
    """The cap is on the whole pod, in a group that no container can see, so it has to be run into."""
    threading.stack_size(1 << 16)
    over = threading.Event()
    started: list[threading.Thread] = []
    try:
        while len(started) < enough:
            (thread := threading.Thread(target=over.wait)).start()
            started.append(thread)
    except RuntimeError:
        return len(started)
    finally:
        over.set()
        for thread in started:
            thread.join()
    return None


def main(silence_seconds: float) -> None:
    while select.select([0], [], [], silence_seconds)[0] and (line := sys.stdin.readline()):
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(Probe(), name)(*arguments)), flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
