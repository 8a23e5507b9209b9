"""Python projects, tested with pytest."""

import configparser
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Self

from fumehood_images import source

from ...broker.registries import PIP
from ...engines.base import INPUT, WORKSPACE
from ...environments import Recipe
from ...errors import SetupFailed
from ...results import EditKind
from ...snapshots.store import Snapshot
from ...task import Task
from ..manifests import Table, at, read_toml, strings
from ..project import REPORTS, Derived, Project, Setup, Standby, TestCommand
from .bytecode import Bytecode
from .in_place import install_once
from .locks import LOCK_FILES
from .needs import Needs, find_needs
from .package import BACKEND_FILES, UV_VARIABLES, Package
from .version import python_version

_VENV = "/env/python"
# The repository's own packages are installed here in each job.
_PREFIX = "/tmp/.project"
_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?|tests?/.*)\.py$")
_PYTEST_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
# Python would load these in place of pytest, or before it.
_HIJACKS = ("pytest.py", "sitecustomize.py", "usercustomize.py", "fumehood_pytest.py")
_DEPENDENCY_KEYS = (
    *(("project", key) for key in ("dependencies", "optional-dependencies", "requires-python")),
    *(("tool", "poetry", key) for key in ("dependencies", "dev-dependencies", "group")),
    *(("dependency-groups",), ("build-system",), ("tool", "uv"), ("tool", "pdm", "dev-dependencies")),
)
_WARM_UP = {"warm-up/conftest.py": source("tools/pytest_warm_up.py")}
_STANDBY = Standby(
    # Nothing that a shell would expand, as the workspace is still empty.
    re.compile(r"(?:python3? -m )?pytest(?: [\w =./:,'\"-]*)?"),
    Setup(
        files={"python/standby/sitecustomize.py": source("tools/pytest_standby.py")},
        variables={"FUMEHOOD_PREFIX": _PREFIX},
        prelude=(f'export PYTHONPATH="{INPUT}/python/standby:$PYTHONPATH"',),
    ),
)
_INSTALL = f"""
uv venv -q {_VENV}
uv pip install --compile-bytecode -p {_VENV} -r {INPUT}/requirements.txt -c {INPUT}/constraints.txt \\
    --excludes {INPUT}/local.txt
site=$(cd {_VENV} && echo lib/python*/site-packages)
echo "import site; site.addsitedir('{_PREFIX}/$site')" >{_VENV}/$site/fumehood.pth
cd {INPUT}/warm-up && timeout 60 {_VENV}/bin/python -m pytest -p no:cacheprovider >/dev/null 2>&1 || true
"""


class PythonProject(Project):
    ecosystem = "python"
    markers = (
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "pytest.ini",
        "tox.ini",
        "Pipfile",
    )
    registries = (PIP,)
    steering_files = (
        *_PYTEST_FILES,
        *_HIJACKS,
        *(name.lower() for name in (*markers, *LOCK_FILES)),
        *("*requirements*.txt", "*constraints*.txt", ".python-version"),
    )

    @classmethod
    def is_at(cls, snapshot: Snapshot, folder: str) -> bool:
        if super().is_at(snapshot, folder):
            return True
        # A few scripts and their tests make a project too.
        loose = folder == "." and not any(name in snapshot.by_name for name in cls.markers)
        return loose and any(re.fullmatch(r"(?:tests?/)?(?:test_\w*|\w*_test)\.py", path) for path in snapshot.tree)

    @classmethod
    def steering(cls, snapshot: Snapshot, path: str) -> Mapping[EditKind, object]:
        name, text = path.rpartition("/")[2], snapshot.text(path)
        if name in _PYTEST_FILES or name in _HIJACKS:
            return {"tests": snapshot.tree.get(path)}
        with suppress(SetupFailed, configparser.Error):
            if name == "pyproject.toml":
                pyproject = read_toml(snapshot, path)
                plugins = at(pyproject, "project", "entry-points", "pytest11")
                return {
                    "tests": [each for each in (at(pyproject, "tool", "pytest"), plugins) if each] or None,
                    "dependencies": [found for key in _DEPENDENCY_KEYS if (found := at(pyproject, *key))] or None,
                }
            if name in ("setup.cfg", "tox.ini"):
                (parser := configparser.RawConfigParser(strict=False)).read_string(text)
                sections = {section: dict(parser[section]) for section in parser.sections()}
                return {
                    "tests": sections.get("tool:pytest") or sections.get("pytest"),
                    "dependencies": [sections[key] for key in sections if key.startswith(("options", "testenv"))]
                    or None,
                }
        return {"dependencies": text or None}

    @classmethod
    def reporting(cls, snapshot: Snapshot, folder: str, command: str) -> Setup:
        return Setup(
            files={"python/plugin/fumehood_pytest.py": source("tools/pytest_reporter.py")},
            prelude=(
                f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}{INPUT}/python/plugin"',
                'export PYTEST_PLUGINS="${PYTEST_PLUGINS:+$PYTEST_PLUGINS,}fumehood_pytest"',
            ),
            variables={"FUMEHOOD_REPORTS": REPORTS},
        )

    @cached_property
    def _pyproject(self) -> Table:
        return read_toml(self.snapshot, self.path("pyproject.toml"))

    def toolchain(self) -> list[str]:
        return [f"python={python_version(self, self._pyproject)}", "pip", "uv"]

    def install(self, task: Task, image: str) -> Setup:
        needs = find_needs(self, partial(Package, task, image, self.snapshot))
        built = [package for package in needs.packages if package.is_buildable]
        venv = task.install(self._recipe(image, needs, built))
        installs = {package: install_once(task, image, self.snapshot, package, venv, _PREFIX) for package in built}
        each_job = [package for package, files in installs.items() if not files]
        bytecode = Bytecode(task, image, venv)
        variables = {"VIRTUAL_ENV": _VENV, "UV_PROJECT_ENVIRONMENT": _VENV, "UV_NO_SYNC": "1"}
        # An application with a src folder is not installed, yet its tests import from there.
        if needs.packages[0] not in built and self._has_source_folder():
            variables["PYTHONPATH"] = f"{WORKSPACE}/{self.path('src')}"
        return Setup(
            (venv, *dict.fromkeys(package.build_environment for package in each_job)),
            path=(f"{_PREFIX}/bin", f"{_VENV}/bin"),
            variables=variables,
            files=BACKEND_FILES,
            builds=tuple(package.build_script(f"{_VENV}/bin/python", _PREFIX) for package in each_job),
            derived=(*map(Derived.fixed, installs.values()), Derived(bytecode.files, bytecode.learn)),
            # Starting Python can run a package's code, and these packages are the workspace's.
            standby=None if needs.archives else _STANDBY,
        )

    def has_tests(self) -> bool:
        return any(map(_TEST_FILE.search, self.files)) or self.has("pytest.ini")

    def absorbs(self, inner: Self) -> bool:
        own = any(map(inner.has, ("pyproject.toml", "setup.py", "pytest.ini", "Pipfile")))
        return not own and self.has_tests()

    def test_command(self, inner: Sequence[str]) -> TestCommand:
        # Like `python -m`, this lets tests import from the project's folder.
        return TestCommand(shlex.join(["python", "-m", "pytest", *(f"--ignore={folder}" for folder in inner)]))

    def _has_source_folder(self) -> bool:
        return not self.has("src/__init__.py") and any(name.startswith("src/") for name in self.files)

    def _recipe(self, image: str, needs: Needs, built: list[Package]) -> Recipe:
        overrides = strings(self._pyproject, "tool", "uv", "override-dependencies")
        files = {
            "requirements.txt": [*needs.requirements, *(f"{WORKSPACE}/{path}" for path in needs.archives)],
            "constraints.txt": needs.constraints,
            "overrides.txt": overrides,
            # Another package may depend on one of these, and must then get the snapshot's.
            "local.txt": [package.metadata.name for package in built],
        }
        return Recipe(
            "the Python dependencies",
            _VENV,
            image,
            _INSTALL,
            self.registries,
            self.snapshot.only(needs.archives),
            files={name: "\n".join(lines) for name, lines in files.items()} | _WARM_UP,
            variables=UV_VARIABLES | ({"UV_OVERRIDE": f"{INPUT}/overrides.txt"} if overrides else {}),
        )
