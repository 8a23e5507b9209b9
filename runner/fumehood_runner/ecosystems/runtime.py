"""Gets a project ready to run: its image, its dependencies, and a sandbox with the project built in it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial

from ..broker.registries import NPM, PIP
from ..cache import key_of
from ..environments import Recipe
from ..errors import SetupFailed
from ..images.layers import toolchain
from ..limits_text import ending_text
from ..notes import NoteText
from ..results import Note
from ..sandbox.pool import Priming
from ..sandbox.sandbox import Command, Outcome, Sandbox
from ..snapshots.store import Snapshot
from ..snapshots.tree import Tree
from ..task import Task
from ..threads import in_parallel
from .project import Project, Setup
from .services import prepare_services, start_services

_CUSTOM = "/env/setup"
_CUSTOM_PATH = (f"{_CUSTOM}/bin", f"{_CUSTOM}/home/.local/bin")
_CUSTOM_VARIABLES = {"PYTHONUSERBASE": _CUSTOM, "npm_config_prefix": _CUSTOM}
BUILD_FAILED = NoteText(
    "build_failed",
    "The project in {folder} did not build, so the command ran on its sources as they are: {reason}",
    "{folder} 中的项目构建失败，命令直接在源码上运行：{reason}",
    warns=True,
)


@dataclass(frozen=True)
class Started:
    """A sandbox that holds the project, built."""

    sandbox: Sandbox
    setup: Setup
    folder: str
    variables: Mapping[str, str]
    notes: list[Note] = field(default_factory=list)

    def adding(self, setup: Setup) -> "Started":
        self.sandbox.put(setup.files)
        return replace(self, setup=self.setup + setup)

    def command(self, script: str, timeout: float) -> Command:
        return Command(
            _with_prelude(self.setup, script),
            timeout,
            self.folder,
            {**self.setup.variables, **self.variables},
        )

    def run(self, script: str, timeout: float) -> Outcome:
        return self.sandbox.run(self.command(script, timeout))


@dataclass(frozen=True)
class Runtime:
    image: str
    setup: Setup = field(default_factory=Setup)
    folder: str = "."

    @contextmanager
    def open(self, task: Task, snapshot: Snapshot, expected: tuple[Setup, str] | None = None) -> Iterator[Started]:
        """`snapshot` is the task's head or its base. `expected` is what the next job will likely add, and then run."""
        services = prepare_services(task)
        standby = None if services or self.setup.builds else self.setup.standby
        early = expected if expected and standby and standby.commands.fullmatch(expected[1]) else None
        # A job can read the command that was started for it, so it must be the job's own.
        name = task.request.project, self.folder, key_of(self.setup.files, early and (early[1], _variables(task)))
        prime = partial(self._prime, task, snapshot, early)
        priming = Priming(name, prime, partial(self._learn, snapshot)) if snapshot is task.head else None
        specs = tuple(service.spec for service in services)
        with task.sandbox(self.image, self.setup.environments, services=specs, priming=priming) as sandbox:
            self._fill(task, snapshot, sandbox)
            sandbox.commit_change()
            start_services(task, sandbox, services)
            started = self._started(task, sandbox)
            for script in self.setup.builds:
                self._build(task, started, script)
            yield started

    def _started(self, task: Task, sandbox: Sandbox) -> Started:
        return Started(sandbox, self.setup, self.folder, _variables(task))

    def _prime(self, task: Task, snapshot: Snapshot, early: tuple[Setup, str] | None, sandbox: Sandbox) -> None:
        if early and (standby := self.setup.standby):
            usual, script = self._started(task, sandbox).adding(early[0]), early[1]
            sandbox.stand_by(usual.command(script, 0), usual.adding(standby.setup).command(script, 0))
        self._fill(task, snapshot, sandbox)

    def _fill(self, task: Task, snapshot: Snapshot, sandbox: Sandbox) -> None:
        sandbox.start_history((task.base or task.head).tree, task.tag)
        sandbox.load(snapshot.tree)
        sandbox.put(self.setup.files)
        merged: dict[str, Tree] = {}
        for derived in self.setup.derived:
            for root, tree in derived.files(snapshot).items():
                merged[root] = merged.get(root, {}) | tree
        sandbox.derive(merged)

    def _learn(self, snapshot: Snapshot, sandbox: Sandbox) -> None:
        for derived in self.setup.derived:
            derived.learn(sandbox, snapshot)

    def _build(self, task: Task, started: Started, script: str) -> None:
        task.progress.step("Building the project")
        timeout = task.timeout(task.config.test.timeout)
        outcome = started.sandbox.run(started.command(script, timeout), task.progress.setup)
        if outcome.ended != "exited":
            raise SetupFailed(f"The project did not build. {ending_text(outcome.ended)}", outcome.output)
        if not outcome.ok:
            started.notes.append(BUILD_FAILED(folder=self.folder, reason=outcome.output[-400:].strip()))


def prepare(task: Task, snapshot: Snapshot, folder: str, projects: Sequence[Project]) -> Runtime:
    """`projects` are those in `folder` whose toolchains and dependencies are wanted."""
    config = task.config.test
    if config.image:
        image = task.services.images.custom(config.image, task.progress)
    else:
        specs = [*(spec for project in projects for spec in project.toolchain()), *config.toolchain]
        image = task.image(toolchain({re.split(r"[ <>=!~]", spec)[0]: spec for spec in specs}.values()))
    if config.setup:
        return Runtime(image, _custom_setup(task, snapshot, folder, projects, image), folder)
    setups = [] if config.image else in_parallel(lambda project: project.install(task, image), projects)
    return Runtime(image, sum(setups, Setup()), folder)


def _custom_setup(task: Task, snapshot: Snapshot, folder: str, projects: Sequence[Project], image: str) -> Setup:
    """Runs `test.setup`. What it leaves in its home folder and in the workspace is there in each job."""
    config = task.config.test
    tree = snapshot.tree
    if config.setup_inputs is not None:
        patterns = [each for pattern in config.setup_inputs for each in (pattern, f"{pattern}/*")]
        tree = snapshot.only(path for path in tree if any(fnmatchcase(path, pattern) for pattern in patterns))
    kept = Setup(path=_CUSTOM_PATH, variables=_CUSTOM_VARIABLES)
    installing = {
        "HOME": f"{_CUSTOM}/home",
        "XDG_CACHE_HOME": "/tmp/cache",
        "npm_config_cache": "/tmp/cache/npm",
        "PIP_USER": "1" if "venv" not in f"{config.setup}" else "0",
        "PIP_BREAK_SYSTEM_PACKAGES": "1",
    }
    setup = sum((project.before_custom_setup() for project in projects), kept)
    registries = tuple(dict.fromkeys(each for project in projects for each in project.registries))
    recipe = Recipe(
        "what test.setup asks for",
        _CUSTOM,
        image,
        'mkdir "$HOME"\n' + _with_prelude(setup, f"{config.setup}"),
        registries or (PIP, NPM),
        tree,
        folder,
        setup.files,
        {**setup.variables, **installing, **config.env},
        needs_git=config.setup_inputs is None,
    )
    allowed = any(each.name in task.services.settings.network.registries for each in recipe.registries)
    if allowed and (config.image or not projects):
        # A user's image may lack the tools that know the registries' addresses.
        packages = [spec for project in projects for spec in project.toolchain()] or ["nodejs=24"]
        recipe = replace(recipe, registry_image=task.image(toolchain(packages)))
    restore = f'cp -R {_CUSTOM}/home/. "$HOME"'
    return kept + Setup((task.install(recipe),), builds=(restore, *setup.builds))


def _variables(task: Task) -> dict[str, str]:
    return {**task.config.test.env, **task.request.env}


def _with_prelude(setup: Setup, script: str) -> str:
    path = [f'export PATH="{":".join(setup.path)}:$PATH"'] if setup.path else []
    return "\n".join([*path, *setup.prelude, script])
