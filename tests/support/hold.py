"""Keeps a job at one point until the test lets it go, where a `sleep` would be a guess at the test's speed."""

import secrets
from contextlib import suppress
from pathlib import Path

from .hood import eventually

WAIT = ["sh", "-c", "echo ready; sleep 600"]


def starts(hood, job):
    """Gives an item each time that the job prints "ready", as it does again after a fault."""
    return (event for event in hood.client.events(job.id) if event.text == "ready\n")


class Hold:
    """`command` prints "ready" and waits. It works on any engine on this machine, and letting it go needs root."""

    def __init__(self):
        self._file = f"tmp/hold-{secrets.token_hex(8)}"
        self.command = f"sh -c ': >/{self._file}; echo ready; while [ -e /{self._file} ]; do sleep 0.05; done'"

    def release(self):
        """Each start of the job that has printed "ready" goes on. A later start waits again."""
        eventually(lambda: sum(map(self._let_go, Path("/proc").glob("[0-9]*"))))

    def _let_go(self, process):
        with suppress(OSError):
            if self._file.encode() in (process / "cmdline").read_bytes():
                (process / "root" / self._file).unlink()
                return True
        return False
