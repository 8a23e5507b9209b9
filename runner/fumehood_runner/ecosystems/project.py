"""What Fumehood needs to know of a project. Everything here reads the snapshot as data and runs none of it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import join, normpath
from typing import ClassVar, Self

from ..broker.registries import Registry
from ..engines.base import Environment
from ..results import EditKind
from ..sandbox.sandbox import Sandbox
from ..snapshots.store import Snapshot
from ..snapshots.tree import Tree, upwards
from ..task import Task

# Where Fumehood's own reporters write. `testing/readers.py` has the formats.
REPORTS = "/tmp/.reports"


@dataclass(frozen=True)
class Derived:
    """Files that were made from a snapshot's content alone, so that a job need not make them."""

    # By root folder.
    files: Callable[[Snapshot], Mapping[str, Tree]]
    # May look at a used sandbox for what would be worth making.
    learn: Callable[[Sandbox, Snapshot], None] = lambda sandbox, snapshot: None

    @classmethod
    def fixed(cls, files: Mapping[str, Tree]) -> "Derived":
        return cls(lambda snapshot: files)


@dataclass(frozen=True)
class Standby:
    """Lets some commands start before their job. `Sandbox.stand_by` says what they must then do."""

    commands: re.Pattern[str]
    setup: "Setup"


@dataclass(frozen=True)
class Setup:
    """What a sandbox needs in order to run a project's commands."""

    environments: tuple[Environment, ...] = ()
    # Folders to put first on PATH.
    path: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    # Written below /input.
    files: Mapping[str, str] = field(default_factory=dict)
    # Shell scripts that build the project itself, offline, in each job.
    builds: tuple[str, ...] = ()
    # Shell lines that run before each command, in its shell.
    prelude: tuple[str, ...] = ()
    derived: tuple[Derived, ...] = ()
    standby: Standby | None = None

    def __add__(self, other: "Setup") -> "Setup":
        return Setup(
            self.environments + other.environments,
            self.path + other.path,
            {**self.variables, **other.variables},
            {**self.files, **other.files},
            self.builds + other.builds,
            self.prelude + other.prelude,
            self.derived + other.derived,
            # Another project's PATH could put a file of the workspace first.
            None if self.path and other.path else self.standby or other.standby,
        )


@dataclass(frozen=True)
class TestCommand:
    script: str
    # Whether a run that leaves no per-test report has gone wrong.
    reports: bool = True
    # How to show it, where the script has more in it than a person would type.
    title: str = ""


class Project(ABC):
    ecosystem: ClassVar[str]
    # File names that make a folder a project.
    markers: ClassVar[tuple[str, ...]]
    # What its installs download from.
    registries: ClassVar[tuple[Registry, ...]]
    # Patterns for the names, in lower case, of files that `steering` should be asked about.
    steering_files: ClassVar[tuple[str, ...]]

    def __init__(self, snapshot: Snapshot, folder: str) -> None:
        self.snapshot = snapshot
        self.folder = folder

    @classmethod
    def is_at(cls, snapshot: Snapshot, folder: str) -> bool:
        return any(normpath(join(folder, marker)) in snapshot for marker in cls.markers)

    @classmethod
    @abstractmethod
    def steering(cls, snapshot: Snapshot, path: str) -> Mapping[EditKind, object]:
        """The parts of a file, which may be absent, that steer the tests or the dependencies."""

    @classmethod
    def reporting(cls, snapshot: Snapshot, folder: str, command: str) -> Setup:
        """Makes this ecosystem's test runners write to REPORTS, whatever command starts them."""
        return Setup()

    @abstractmethod
    def toolchain(self) -> list[str]:
        """conda-forge packages."""

    @abstractmethod
    def install(self, task: Task, image: str) -> Setup: ...

    def before_custom_setup(self) -> Setup:
        """What lets this ecosystem's tools download in `test.setup`. Its builds run in each job afterwards."""
        return Setup()

    @abstractmethod
    def has_tests(self) -> bool: ...

    @abstractmethod
    def test_command(self, inner: Sequence[str]) -> TestCommand:
        """`inner` are folders below this one, relative to it, that are tested as projects of their own."""

    def absorbs(self, inner: Self) -> bool:
        """Whether this project's test command also tests a project in a folder below it."""
        return False

    def path(self, name: str) -> str:
        return normpath(join(self.folder, name))

    def has(self, name: str) -> bool:
        return self.path(name) in self.snapshot

    def text(self, name: str) -> str:
        return self.snapshot.text(self.path(name))

    def nearest(self, name: str) -> str | None:
        """The path of the file with this name here, or in the closest folder above."""
        paths = (normpath(join(folder, name)) for folder in upwards(self.folder))
        return next((path for path in paths if path in self.snapshot), None)

    def nearest_text(self, name: str) -> str:
        path = self.nearest(name)
        return self.snapshot.text(path) if path else ""

    def pinned(self, patterns: Mapping[str, str]) -> str | None:
        """The version in the first of these files, given by name, whose pattern finds one."""
        pins = (re.search(pattern, self.nearest_text(name), re.MULTILINE) for name, pattern in patterns.items())
        return next((pin[1] for pin in pins if pin), None)

    @cached_property
    def files(self) -> list[str]:
        """Paths relative to the project's folder."""
        if self.folder == ".":
            return list(self.snapshot.tree)
        prefix = f"{self.folder}/"
        return [path[len(prefix) :] for path in self.snapshot.tree if path.startswith(prefix)]
