"""Installs a Python package in place once, and not in every job.

A pure package's install only points at the source, so its backend is shown the manifests and the outline of the
folders. One with an extension is shown all but the Python modules. What the backend makes is reused for as long as
what it was shown stays the same. Any other package is built in each job.
"""

import re
from dataclasses import dataclass

from ...cache import Cache, key_of
from ...engines.base import WORKSPACE, Environment
from ...sandbox.sandbox import Command
from ...snapshots.store import Snapshot
from ...snapshots.tree import EXECUTABLE, FILE, Tree
from ...task import Task
from ..manifests import at, string, table
from . import views
from .package import BACKEND_FILES, KNOWN_BACKENDS, Package

_BUILDS_SOMETHING = re.compile(
    r"ext[-_]modules|Extension|cffi|cython|rust|mypyc|build_(?:py|ext|clib)|develop['\"]|editable_wheel|egg_info['\"]"
    r"|['\"](?:build|install)['\"]\s*:|setup_requires|versioneer|\bscripts\s*=|script-files|data[-_]files|shared-|force-include",
    re.IGNORECASE,
)
# A list that is empty or only names files. Those files are then shown whole.
_PLAIN_LIST = re.compile(
    r"""\b(?:ext_modules|data_files|scripts)\s*=\s*\[(?:[\s()\[\],]|'[^'*]*'|"[^"*]*")*\]\s*[,)]"""
)
_HAS_EXTENSION = re.compile(r"\bExtension\(|\bcythonize\(")
_UNREAD = f"find {WORKSPACE} -type f -exec touch -a -d @0 {{}} +"
# The build has read its setup.py, which shows that reading leaves a mark here, and none of the emptied modules.
_READ_NO_MODULE = (
    f"""[ "$(find setup.py -newerat @1)" ] && [ ! "$(find {WORKSPACE} -name '*.py' -empty -newerat @1)" ]"""
)
_PROGRAMS = b"\x7fELF", b"#!"
_MAX_FILES = 500
_MAX_BYTES = 64 << 20


@dataclass
class _Installed:
    # By root folder. Empty if the package has to be built in each job.
    files: dict[str, Tree]


def install_once(
    task: Task, image: str, snapshot: Snapshot, package: Package, venv: Environment, prefix: str
) -> dict[str, Tree]:
    """The files that the install made, by root folder. Empty if the package has to be built in each job."""
    is_pure = _only_points_at_source(snapshot, package)
    if not is_pure and not _HAS_EXTENSION.search(snapshot.text(f"{package.folder}/setup.py")):
        return {}
    project = table(package.pyproject, "project")
    reads_source = bool(project.get("dynamic")) or (not project and not at(package.pyproject, "tool", "poetry"))
    outline = (views.outline if is_pure else views.without_modules)(snapshot, package.folder, with_version=reads_source)
    script, takes_version = package.build_script(f"{venv.path}/bin/python", prefix), "version" not in project
    # A compiler takes its flags from there.
    variables = {} if is_pure else {**task.config.test.env, **task.request.env}
    script = script if is_pure else f"{_UNREAD} && {script} && {_READ_NO_MODULE}"
    changed = takes_version and task.base is not None and snapshot is task.head
    environments = venv, package.build_environment
    installs = Cache(task.services.database, "python-installs", _Installed)
    key = key_of(outline, script, environments, BACKEND_FILES, takes_version and task.tag, changed, variables)
    if installed := installs.get(key):
        return installed.files
    task.progress.step("Building the project")
    with task.sandbox(image, environments) as sandbox:
        sandbox.start_history(outline, task.tag)
        sandbox.put(BACKEND_FILES)
        # A version that comes from git counts the change as one more commit.
        commit = "git -c user.name=x -c user.email=x commit -q --allow-empty -m x && " if changed else ""
        command = Command(
            f"{commit}{script} && git diff --quiet", task.timeout(task.config.test.timeout), ".", variables
        )
        outcome = sandbox.run(command, task.progress.setup)
        made = {
            root: sandbox.collect(
                root, ["*"], max_files=_MAX_FILES, max_bytes=_MAX_BYTES, skip=(".git", "__pycache__"), but=given
            )
            for root, given in ((prefix, {}), (WORKSPACE, outline))
        }
    # A wheel that holds modules has copied them, and the outline's are empty.
    copied = any(re.search(r"/(?!_*editable|_)[^/]*\.py$|/__init__\.py$", path) for path in made[prefix].files)
    usable = outcome.ok and not copied and not any(each.left_out for each in made.values())
    files = {root: _stored(snapshot, each.files) for root, each in made.items()} if usable else {}
    if outcome.ended == "exited":
        installs.put(key, _Installed(files))
    return files


def _only_points_at_source(snapshot: Snapshot, package: Package) -> bool:
    tool, folder = table(package.pyproject, "tool"), package.folder
    targets = [table(tool, "hatch", "build"), *table(tool, "hatch", "build", "targets").values()]
    hooks = {name for target in targets for name in table(target, "hooks")} - {"vcs", "version"}
    custom = (
        at(tool, "poetry", "build") or at(tool, "pdm", "build", "custom-hook") or at(tool, "setuptools", "cmdclass")
    )
    settings = [snapshot.text(f"{folder}/{name}") for name in ("setup.py", "setup.cfg")]
    settings += [repr(table(tool, "setuptools")), repr(table(tool, "hatch", "build", "targets", "wheel"))]
    return (
        string(package.pyproject, "build-system", "build-backend").partition(":")[0] in ("", *KNOWN_BACKENDS)
        and not (hooks or custom or at(package.pyproject, "build-system", "backend-path"))
        and not snapshot.resolve(f"{folder}/pdm_build.py")
        and not any(_BUILDS_SOMETHING.search(_PLAIN_LIST.sub("", text)) for text in settings)
    )


def _stored(snapshot: Snapshot, files: dict[str, bytes]) -> Tree:
    programs = {path for path, content in files.items() if path.startswith("bin/") or content.startswith(_PROGRAMS)}
    return {path: f"{EXECUTABLE if path in programs else FILE} {snapshot.blobs.add(files[path])}" for path in files}
