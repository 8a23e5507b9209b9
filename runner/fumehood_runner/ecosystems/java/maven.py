"""Maven projects, tested with `mvn test`."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from posixpath import dirname, join, normpath, splitext
from typing import Self

from ...broker.registries import MAVEN
from ...engines.base import INPUT
from ...results import EditKind
from ...snapshots.store import Snapshot
from ...snapshots.tree import upwards
from ...task import Task
from ..project import REPORTS, Setup, TestCommand
from .jvm import DEFAULT_JDK, MAVEN_PACKAGE, RUNNER_FILES, JvmProject, levels, own_command, tools
from .pom import Pom, expand

_LATER_PHASES = ("package", "integration-test", "verify", "install")
_FIT_HOME = f"sh {INPUT}/java/maven-home.sh"
_REHEARSAL = (
    "-Dfumehood.rehearsal -Dtest=RehearsalTest -Dit.test=RehearsalTest -Dsurefire.failIfNoSpecifiedTests=false "
    "-Dfailsafe.failIfNoSpecifiedTests=false"
)
# A job gets links to the stored files, in folders that Maven and its plugins can write in.
_KEEP = """
mv "$HOME/.m2/repository" /env/maven/repository
find /env/maven/repository -type f \\( -name '*.sha1' -o -name '*.lastUpdated' -o -name _remote.repositories \
  -o -name resolver-status.properties \\) -delete
cp -Rs /env/maven/repository "$HOME/.m2/repository"
cp -a "$HOME" /env/maven/home
"""
# Compilers that a plugin downloads only when there is something to compile.
_STAND_INS = {".kt": "class {}", ".scala": "class {}", ".groovy": "class {} {{}}", ".proto": 'syntax = "proto3";'}
_SOURCE_LEVELS = ("maven.compiler.source", "maven.compiler.target", "java.version")


class MavenProject(JvmProject):
    ecosystem = "maven"
    markers = ("pom.xml",)
    registries = (MAVEN,)
    program = "mvn"
    wrapper = "mvnw"
    steering_files = ("pom.xml", "maven.config", "jvm.config", "extensions.xml", *RUNNER_FILES)

    @classmethod
    def steering(cls, snapshot: Snapshot, path: str) -> Mapping[EditKind, object]:
        name, words = path.rpartition("/")[2].lower(), snapshot.text(path).split() or None
        if name == "pom.xml":
            return Pom(snapshot, path).steering()
        if name == "extensions.xml" or name.endswith(".config"):
            kinds: list[EditKind] = ["tests", "dependencies"] if name == "extensions.xml" else ["tests"]
            return dict.fromkeys(kinds, words) if f"/{dirname(path)}".endswith("/.mvn") else {}
        return {"tests": words}

    @classmethod
    def reporting(cls, snapshot: Snapshot, folder: str, command: str) -> Setup:
        return Setup(variables={"FUMEHOOD_MAVEN_REPORTS": REPORTS}, prelude=(cls.unwrapping(cls(snapshot, folder)),))

    @cached_property
    def _reactor(self) -> dict[str, Pom]:
        return self._reachable(Pom.modules)

    @cached_property
    def _poms(self) -> dict[str, Pom]:
        return self._reachable(lambda pom: pom.modules() + pom.parents())

    def toolchain(self) -> list[str]:
        return [f"openjdk={self.jdk(self._needed_jdk())}", MAVEN_PACKAGE]

    def home_setup(self) -> Setup:
        files = tools("maven-home.sh", "Rehearsal.java", "Reporter.java")
        return Setup(files=files, prelude=(f"{_FIT_HOME} Reporter",))

    def install(self, task: Task, image: str) -> Setup:
        command = own_command(task)
        if re.search(r"\bgradlew?\b", command) and not re.search(r"\bmvnw?\b", command):
            return Setup()
        script = f"{_FIT_HOME} Reporter Rehearsal\nmvn {_REHEARSAL} {shlex.join(rehearsed_arguments(command))}{_KEEP}"
        return self.installed(task, image, script, self._manifests(), self._stand_ins())

    def has_tests(self) -> bool:
        return super().has_tests() or any(pom.values("build/testSourceDirectory") for pom in self._reactor.values())

    def absorbs(self, inner: Self) -> bool:
        return inner.path("pom.xml") in self._reactor or any(pom.malformed for pom in self._reactor.values())

    def test_command(self, inner: Sequence[str]) -> TestCommand:
        return TestCommand("mvn --fail-at-end test")

    def _reachable(self, links: Callable[[Pom], list[str]]) -> dict[str, Pom]:
        found: dict[str, Pom] = {}
        pending = [self.path("pom.xml")]
        while pending:
            if (path := pending.pop()) not in found:
                found[path] = Pom(self.snapshot, path)
                pending += links(found[path])
        return found

    def _needed_jdk(self) -> int:
        properties = {name: value for pom in reversed(self._poms.values()) for name, value in pom.properties.items()}

        def said(*paths: str) -> list[int]:
            values = [expand(value, properties) for pom in self._poms.values() for value in pom.values(*paths)]
            return [level for value in values for level in levels(r"\A[\[(]?", value)]

        compiler = "build//plugin[artifactId='maven-compiler-plugin']//configuration"
        sources = said(*(f"properties/{name}" for name in _SOURCE_LEVELS), f"{compiler}/source", f"{compiler}/target")
        releases = said("properties/maven.compiler.release", f"{compiler}/release")
        required = said("build//requireJavaVersion/version")
        # These are signs of a project that is built with a newer JDK than the one that it runs on.
        newer = releases or "--add-" in self.nearest_text(".mvn/jvm.config")
        return max([*sources, *releases, *required, *([17] if newer else [])], default=DEFAULT_JDK)

    def _manifests(self) -> set[str]:
        settings = tuple(normpath(join(folder, ".mvn")) + "/" for folder in upwards(self.folder))
        found = {*self._poms, *(path for path in self.snapshot.tree if path.startswith(settings))}
        for path, pom in self._poms.items():
            names = pom.values(".//activation/file/*", ".//systemPath", ".//configuration/files/file")
            found |= self.files_named(path, (re.sub(r"\A\$\{[\w.]+\}", "", name) for name in names))
            # A repository that is a folder of the project.
            for address in pom.values(".//repository/url"):
                if local := re.fullmatch(r"file:/*\$\{[\w.]+\}/(.+)", address):
                    prefix = normpath(join(dirname(path), local[1])) + "/"
                    found |= {each for each in self.snapshot.tree if each.startswith(prefix)}
        return found | set(filter(None, [self.nearest(self.wrapper)]))

    def _stand_ins(self) -> dict[str, str]:
        """Parent poms switch profiles on by the folders and marker files that a project has."""
        modules, found = {self.folder, *(dirname(path) or "." for path in self._reactor)}, {}
        for path in map(self.path, self.files):
            module = next(folder for folder in upwards(dirname(path)) if folder in modules)
            parts = path.removeprefix(f"{module}/").split("/")
            if parts[0] != "src" or len(parts) < 4:
                continue
            folder, suffix = normpath(join(module, *parts[:3])), splitext(path)[1]
            found[f"{folder}/.keep"] = ""
            if parts[-1].startswith("profile."):
                found[path] = ""
            elif suffix in _STAND_INS and parts[2] != "resources":
                name = "StandIn" + re.sub(r"\W", "", parts[1] + parts[2] + suffix)
                found[f"{folder}/{name}{suffix}"] = _STAND_INS[suffix].format(name) + "\n"
        return found


def rehearsed_arguments(command: str) -> list[str]:
    """The phases, goals and profiles of a user's command, which are what decides the downloads."""
    calls = " ".join(re.findall(r"\bmvnw?(\s[^;&|\n]*)", command))
    profiles = re.findall(r"\s(?:-P|--activate-profiles[ =])\s*['\"]?([\w,.!?-]+)", calls)
    words = re.sub(r"\s(?:-pl|--projects|-rf|--resume-from)\s+\S+", "", calls).split()
    phase = next((each for each in reversed(_LATER_PHASES) if each in words), "test")
    goals = [word for word in words if re.fullmatch(r"\w[\w.-]*(?::[\w.@-]+)+", word)]
    return [*(f"-P{each}" for each in profiles), "clean", phase, *dict.fromkeys(goals)]
