"""Go modules, each tested with `go test ./...`."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from posixpath import dirname, join, normpath

from fumehood_images import source

from ..broker.registries import GO
from ..engines.base import INPUT
from ..environments import Recipe
from ..results import EditKind
from ..snapshots.store import Snapshot
from ..snapshots.tree import upwards
from ..task import Task
from .project import REPORTS, Project, Setup, TestCommand

_STANDARD = "/env/go-std"
_MODULES = "/env/go"
_BASE = "/env/go-base"
_MANIFESTS = ("go.mod", "go.sum", "go.work", "go.work.sum")
# Minor versions. A `go` line older than the oldest names a language version, and not a toolchain that anyone uses.
_OLDEST, _DEFAULT, _NEWEST = 22, 25, 26
_PINS = {
    ".go-version": r"^[ \t]*1\.(\d{1,3})",
    ".tool-versions": r"^go(?:lang)?\s+1\.(\d{1,3})",
    "mise.toml": r"^go\s*=\s*[\"']1\.(\d{1,3})",
}
# conda-forge's Go looks for conda-forge's C compiler.
_COMPILERS = {"CC": "gcc", "CXX": "g++", "CGO_ENABLED": "1"}
# A build accepts only what go.sum lists, so the checksum database has nothing to add.
_VARIABLES = {**_COMPILERS, "GOMODCACHE": f"{_MODULES}/modules", "GONOSUMDB": "*"}
_PRECOMPILE = f"sh {INPUT}/go/precompile.sh"
# Another toolchain is downloaded only if the module cannot be built with the image's.
_CHOOSE_TOOLCHAIN = f"""
export GOTOOLCHAIN=local
if go list -m 2>&1 | grep -q 'requires go >='; then GOTOOLCHAIN=auto; fi
echo $GOTOOLCHAIN >{_MODULES}/toolchain
"""
# Go must be able to add to its cache, and would sweep old entries from one that has no record of a sweep.
_PRIVATE_CACHE = 'cp -Rs {}/cache "$GOCACHE" && date +%s >"$GOCACHE/trim.txt"'
_USE_TOOLCHAIN = f"read -r GOTOOLCHAIN <{_MODULES}/toolchain; export GOTOOLCHAIN"
# This runs none of the project's code, and Go finds each result by the content that it was made from.
_COMPILE_BASE = f"""
{_USE_TOOLCHAIN}
{_PRIVATE_CACHE.format(_MODULES)}
timeout 600 go test -count=1 -exec true ./... >/dev/null 2>&1 || true
rm -f "$GOCACHE/trim.txt" "$GOCACHE/README"
"""


class GoProject(Project):
    ecosystem = "go"
    markers = ("go.mod", "go.work")
    registries = (GO,)
    steering_files = (*_MANIFESTS, "modules.txt")

    @classmethod
    def steering(cls, snapshot: Snapshot, path: str) -> Mapping[EditKind, object]:
        if path.endswith("modules.txt") and not f"/{path}".endswith("/vendor/modules.txt"):
            return {}
        text = snapshot.text(path)
        return {
            "dependencies": _without_comments(text).split() or None,
            "tests": _directive(text, "ignore") + _directive(text, "godebug") or None,
        }

    @classmethod
    def reporting(cls, snapshot: Snapshot, folder: str, command: str) -> Setup:
        if "go.mod" not in snapshot.by_name:
            return Setup()
        return Setup(
            files={"go/bin/go": source("tools/go/go"), "go/reporter.py": source("tools/go/reporter.py")},
            prelude=(f'export PATH="{INPUT}/go/bin:$PATH"',),
            variables={"FUMEHOOD_REPORTS": REPORTS},
        )

    @cached_property
    def _workspace(self) -> str | None:
        """The go.work that this module is part of."""
        path = self.nearest("go.work")
        return path if path and (self.has("go.work") or self.folder in self._folders_named(path)) else None

    @cached_property
    def _root(self) -> str:
        return dirname(self._workspace) or "." if self._workspace else self.folder

    @cached_property
    def _main_files(self) -> list[str]:
        if not self._workspace:
            return [self.path("go.mod")]
        return [self._workspace, *(normpath(join(each, "go.mod")) for each in self._folders_named(self._workspace))]

    def toolchain(self) -> list[str]:
        texts = "\n".join(map(self.snapshot.text, self._main_files))
        asked = [int(each) for each in re.findall(r"^[ \t]*(?:go[ \t]+|toolchain[ \t]+go)1\.(\d{1,3})", texts, re.M)]
        least = max(asked, default=0)
        pin = self.pinned(_PINS)
        minor = max(int(pin), least) if pin else least if least >= _OLDEST else _DEFAULT
        return [f"go=1.{min(minor, _NEWEST)}"]

    def install(self, task: Task, image: str) -> Setup:
        files = {"go/precompile.sh": source("tools/go/precompile.sh")}
        standard = task.install(
            Recipe(
                "Go's compiled standard library",
                _STANDARD,
                image,
                f"{_PRECOMPILE} std",
                (),
                files=files,
                variables={**_COMPILERS, "GOCACHE": f"{_STANDARD}/cache", "MOST_PACKAGES": "1000"},
            )
        )
        variables = _VARIABLES | ({} if self._workspace or not self.nearest("go.work") else {"GOWORK": "off"})
        vendor = normpath(join(self._root, "vendor"))
        vendored = [path for path in self.snapshot.tree if path.startswith(f"{vendor}/")]
        folders = [self._root, *(each for path in self._main_files for each in self._folders_named(path))]
        folders += [each for folder in folders for each in self._folders_named(normpath(join(folder, "go.mod")))]
        manifests = [normpath(join(folder, name)) for folder in folders for name in _MANIFESTS]
        script = [
            _CHOOSE_TOOLCHAIN,
            "" if f"{vendor}/modules.txt" in self.snapshot else "go mod download",
            f'mkdir -p "$GOMODCACHE" && cp -Rs {_STANDARD}/cache "$GOCACHE"',
            f"{_PRECOMPILE} {shlex.join(f'{module}/...' for module in self._direct_requirements())}",
        ]
        recipe = Recipe(
            "the Go modules",
            _MODULES,
            image,
            "\n".join(script),
            self.registries,
            self.snapshot.only([*manifests, *vendored]),
            self._root,
            files,
            variables | {"GOCACHE": f"{_MODULES}/cache", "MOST_PACKAGES": "60"},
            (standard,),
        )
        environments, variables = [standard, task.install(recipe)], variables | {"GOPROXY": "off"}
        if task.base and self.path("go.mod") in task.base:
            # So that a job compiles only what the change reaches.
            given = variables | {"GOCACHE": f"{_BASE}/cache"}
            compiled = Recipe(
                "the base's compiled packages", _BASE, image, _COMPILE_BASE, (), task.base.tree, self.folder
            )
            environments.append(task.install(replace(compiled, variables=given, environments=tuple(environments))))
        return Setup(
            tuple(environments),
            variables=variables | {"GOCACHE": "/tmp/go-cache"},
            builds=(_PRIVATE_CACHE.format(environments[-1].path),),
            prelude=(_USE_TOOLCHAIN,),
        )

    def before_custom_setup(self) -> Setup:
        settings = shlex.join(f"{name}={value}" for name, value in _COMPILERS.items())
        return Setup(
            # The build cache is kept with the home folder, and `go install` puts programs on the job's PATH.
            prelude=(
                'export GOCACHE="$HOME/.cache/go-build" GOBIN="$HOME/.local/bin" GOPROXY="$(go env GOPROXY)"',
                f"go env -w {settings} GOPROXY=off 2>/dev/null",
            )
        )

    def has_tests(self) -> bool:
        folders = {dirname(self.path(name)) for name in self.files if name.endswith("_test.go")}
        return any(self._module_of(folder) == self.folder for folder in folders)

    def test_command(self, inner: Sequence[str]) -> TestCommand:
        return TestCommand("go test ./...")

    def _module_of(self, folder: str) -> str | None:
        return next((each for each in upwards(folder) if normpath(join(each, "go.mod")) in self.snapshot), None)

    def _folders_named(self, path: str) -> list[str]:
        """The local modules that a go.mod or go.work uses, or puts in another's place."""
        text = self.snapshot.text(path)
        targets = [line.partition("=>")[2].strip() for line in _directive(text, "replace")]
        named = [*_directive(text, "use"), *(each for each in targets if each.lstrip('"').startswith("."))]
        return [normpath(join(dirname(path), each.strip('"`').replace("\\", "/"))) for each in named]

    def _direct_requirements(self) -> list[str]:
        texts = (re.sub(r"(?m)^.*// indirect.*", "", self.snapshot.text(path)) for path in self._main_files)
        return sorted({line.split()[0].strip('"') for text in texts for line in _directive(text, "require")})


def _without_comments(text: str) -> str:
    return re.sub(r"(?<!\S)//.*", "", text)


def _directive(text: str, name: str) -> list[str]:
    """The arguments of each use of a directive, whether on its own line or in a block."""
    found, block = [], ""
    for line in filter(None, map(str.strip, _without_comments(text).splitlines())):
        if line.endswith("(") or line == ")":
            block = line[:-1].strip()
        elif block == name:
            found.append(line)
        elif not block and line.split()[0] == name and (rest := line[len(name) :].strip()):
            found.append(rest)
    return found
