"""What one collection removed. The client imports this, so it loads nothing heavy."""

from dataclasses import dataclass


@dataclass
class Removed:
    jobs: int = 0
    snapshots: int = 0
    environments: int = 0
    images: int = 0
    # Of the home folder's store, before and after.
    bytes_before: int = 0
    bytes_after: int = 0
    # Why environments and images were not looked at, if they were not.
    engine_problem: str | None = None
