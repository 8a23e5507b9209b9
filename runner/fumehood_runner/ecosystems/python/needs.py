"""Works out what a Python project's tests need: third-party requirements, and packages from the repository."""

import configparser
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from posixpath import dirname

from packaging.utils import canonicalize_name

from ...errors import SetupFailed
from ...snapshots.tree import upwards
from ..manifests import Table, at, read_toml, string, strings, table
from ..project import Project
from .declared import groups, local_sources, remote_sources
from .locks import locked_versions
from .package import Package
from .requirement_files import ARCHIVES, RequirementReader, Wanted

_FOR_TESTS = "tests?|testing|unit-?tests?|pytest"
_FOR_DEVELOPMENT = "dev|devel|develop|development|ci|local"
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?=[<>=!~;@(]|\Z)")


@dataclass
class Needs:
    requirements: list[str]
    constraints: list[str]
    archives: list[str]
    packages: list[Package]


def find_needs(project: Project, open_package: Callable[[str], Package]) -> Needs:
    return _Finder(project, open_package).find()


class _Finder:
    def __init__(self, project: Project, open_package: Callable[[str], Package]) -> None:
        self._project = project
        self._open_package = open_package
        self._wanted = Wanted()
        self._reader = RequirementReader(project.snapshot, project.folder, self._wanted)
        self._packages: dict[str, Package] = {}
        self._expanded: set[tuple[str, str]] = set()
        self._local: dict[str, str | None] = {}
        self._remote: dict[str, str] = {}
        self._third_party: list[str] = []
        for folder in reversed(list(upwards(project.folder))):
            self._learn_sources(read_toml(project.snapshot, f"{folder}/pyproject.toml"), folder)
        self._main = self._package(project.folder)
        self._groups = groups(self._main.pyproject)

    def find(self) -> Needs:
        self._wanted.folders.append((self._project.folder, []))
        self._read_files(r"requirements\.txt|requirements/(?:base|common|main|default)\.txt")
        self._add_pipfile()
        self._add_named(_FOR_TESTS)
        if self._project.nearest("uv.lock"):
            default = at(self._main.pyproject, "tool", "uv", "default-groups")
            self._add_named("|".join(map(re.escape, strings(default) or ["dev"])), only_groups=True)
        elif self._project.has("poetry.lock"):
            self._add_named("dev", only_groups=True)
        if not self._has_pytest():
            self._add_named(_FOR_DEVELOPMENT)
        if not self._has_pytest():
            self._add_runner_settings()
        if not self._has_pytest():
            self._third_party.append("pytest")
        constraints = self._wanted.constraints + locked_versions(self._project, self._third_party)
        remote = tuple(f"{name}==" for name in self._remote)
        constraints = [line for line in constraints if not line.startswith(remote)]
        packages = list(self._packages.values())
        return Needs(sorted(set(self._third_party)), constraints, sorted(set(self._wanted.archives)), packages)

    def _add_named(self, names: str, *, only_groups: bool = False) -> None:
        for name, requirements in self._groups.items():
            if re.fullmatch(names, name):
                self._reader.add(requirements, self._project.folder)
        if not only_groups:
            extras = [name for name in self._main.metadata.extras if re.fullmatch(names, name)]
            self._wanted.folders.append((self._project.folder, extras))
            word, stem = f"(?:{names})", "(?:requirements|reqs)"
            self._read_files(
                rf"(?:{stem}/)?(?:{stem}[-_.]{word}|{word}[-_.]{stem})\.txt|(?:{stem}/{word}|{word}/{stem})\.txt"
            )

    def _read_files(self, pattern: str) -> None:
        matches = re.compile(pattern, re.IGNORECASE).fullmatch
        for name in sorted(filter(matches, self._project.files)):
            self._reader.read(self._project.path(name))

    def _add_pipfile(self) -> None:
        pipfile = read_toml(self._project.snapshot, self._project.path("Pipfile"))
        for name, value in (table(pipfile, "packages") | table(pipfile, "dev-packages")).items():
            version = (string(value) or string(value, "version")).removeprefix("*")
            line = string(value, "path") or f"{name}[{','.join(strings(value, 'extras'))}]{version}"
            self._reader.add([line], self._project.folder)

    def _add_runner_settings(self) -> None:
        """What tox or Hatch would install, for projects that list their test tools nowhere else."""
        tool, tox = table(self._main.pyproject, "tool"), configparser.RawConfigParser(strict=False)
        with suppress(configparser.Error):
            tox.read_string(self._project.text("tox.ini"))
        lines = [
            *tox.get("testenv", "deps", fallback="").splitlines(),
            *strings(tool, "tox", "env_run_base", "deps"),
        ]
        extras = re.findall(r"^[\w-]+$", tox.get("testenv", "extras", fallback=""), re.MULTILINE)
        for name in ("hatch-test", "test", "default"):
            environment = table(tool, "hatch", "envs", name)
            lines += strings(environment, "dependencies") + strings(environment, "extra-dependencies")
            extras += strings(environment, "features")
        lines = [re.sub(r"\{(?:toxinidir|tox_root)\}", ".", line) for line in lines]
        # A line with a factor or a substitution is for some of tox's environments only.
        self._reader.add([line for line in lines if not re.search(r"\{|^[\w,!.-]+:", line)], self._project.folder)
        self._wanted.folders.append((self._project.folder, extras))

    def _has_pytest(self) -> bool:
        self._settle()
        names = {canonicalize_name(match[1]) for match in map(_NAME.match, self._third_party) if match}
        return any(name.startswith("pytest") for name in [*names, self._main.metadata.name])

    def _settle(self) -> None:
        """Replace each requirement that the repository itself meets with that package's own requirements."""
        while self._wanted.folders or self._wanted.requirements:
            while self._wanted.folders:
                self._expand(*self._wanted.folders.pop())
            if self._wanted.requirements:
                self._sort(self._wanted.requirements.pop())

    def _sort(self, line: str) -> None:
        match = _NAME.match(line)
        name, extras = (canonicalize_name(match[1]), match[2] or "") if match else ("", "")
        if name in self._remote:
            self._third_party.append(f"{name}[{extras}] @ {self._remote[name]}")
        elif name not in self._local:
            self._third_party.append(line)
        elif (folder := self._local[name] or self._member(name)).endswith(ARCHIVES):
            self._wanted.archives.append(folder)
        else:
            self._wanted.folders.append((folder, re.findall(r"[\w.-]+", extras)))

    def _expand(self, folder: str, extras: list[str]) -> None:
        metadata = self._package(folder).metadata
        for extra in ["", *map(canonicalize_name, extras)]:
            if (folder, extra) not in self._expanded:
                self._expanded.add((folder, extra))
                self._reader.add(metadata.extras.get(extra, []) if extra else metadata.requirements, folder)

    def _package(self, folder: str) -> Package:
        if folder not in self._packages:
            manifests = (self._project.snapshot.resolve(f"{folder}/{name}") for name in ("pyproject.toml", "setup.py"))
            if folder != self._project.folder and not any(manifests):
                raise SetupFailed(
                    f"A requirement names {folder[:200]}, which is not a package in this project. "
                    "Check from a folder that holds both, or set test.setup in .fumehood.yaml."
                )
            package = self._packages[folder] = self._open_package(folder)
            self._learn_sources(package.pyproject, folder)
            if package.metadata.name:
                self._local[package.metadata.name] = folder
        return self._packages[folder]

    def _learn_sources(self, pyproject: Table, folder: str) -> None:
        self._local = local_sources(pyproject, folder) | self._local
        self._remote |= remote_sources(pyproject)

    def _member(self, name: str) -> str:
        for path in self._project.snapshot.by_name.get("pyproject.toml", ()):
            with suppress(SetupFailed):
                if canonicalize_name(string(read_toml(self._project.snapshot, path), "project", "name")) == name:
                    return dirname(path) or "."
        raise SetupFailed(f"The workspace has no package named {name}. Check from the workspace's root folder.")
