"""One piece of work's line to its job: where it reports, and how it learns that it should stop."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from .cancellation import Cancellation
from .results import Event, Refusal
from .text import one_line


@dataclass(frozen=True)
class Progress:
    write: Callable[[Event], None]
    cancellation: Cancellation = field(default_factory=Cancellation)
    source: str = ""
    refusals: list[Refusal] = field(default_factory=list)

    def step(self, text: str) -> None:
        self.write(Event("step", one_line(text), self.source))

    def output(self, stream: int, text: str) -> None:
        self.write(Event("stdout" if stream == 1 else "stderr", text, self.source))

    def setup(self, stream: int, text: str) -> None:
        """Output of installs and builds, which most readers want only when one fails."""
        self.write(Event("setup", text, self.source))

    def named(self, source: str) -> "Progress":
        return replace(self, source=one_line(source, 100))
