"""JavaScript and TypeScript projects, tested with their own `test` script."""

import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Self

from fumehood_images import source

from ...broker.registries import NPM
from ...engines.base import INPUT, WORKSPACE
from ...environments import Recipe
from ...errors import SetupFailed
from ...results import EditKind
from ...snapshots.store import Snapshot
from ...snapshots.tree import upwards
from ...task import Task
from ..manifests import Table, read_json, string, table
from ..project import REPORTS, Project, Setup, TestCommand
from .inputs import DEPENDENCY_KEYS, install_inputs, members
from .managers import LOCK_FILES, Manager, find_manager
from .version import node_version

_TOOLS = "/env/node"
_KNOWN_RUNNER = re.compile(r"(?:^|[\s/&;])(?:jest|vitest|mocha|(?:node|tsx)\s(?:[^&|;]*\s)?--test)(?:\s|\Z)")
_RUNNER_FILES = (
    "jest.config.*",
    "jest.setup.*",
    "vitest.*",
    ".mocharc*",
    "mocha.opts",
    "ava.config.*",
    ".taprc",
)
_RUNNER_KEYS = ("jest", "mocha", "ava", "tap")
_HOOK_INSTALLER = r"(?:npx )?(?:husky|simple-git-hooks|lefthook|only-allow)\b[^&;]*"
_LIFECYCLE = ("preinstall", "install", "postinstall", "prepare")
_VARIABLES = {
    "npm_config_update_notifier": "false",
    # Native addons build against the toolchain's own headers, with no download.
    "npm_config_nodedir": "/opt/toolchain",
    # The right pnpm is installed already, and the dependencies are.
    **{
        f"{prefix}_config_{name}": "false"
        for prefix in ("npm", "pnpm")
        for name in ("manage_package_manager_versions", "verify_deps_before_run", "strict_dep_builds")
    },
    "YARN_ENABLE_GLOBAL_CACHE": "false",
    "YARN_ENABLE_IMMUTABLE_INSTALLS": "false",
    "YARN_ENABLE_TELEMETRY": "0",
}
# Browsers do not come from a registry, and most test suites that depend on one of these never start it.
_NO_BROWSERS = {
    "PUPPETEER_SKIP_DOWNLOAD": "1",
    "CYPRESS_INSTALL_BINARY": "0",
    "ELECTRON_SKIP_BINARY_DOWNLOAD": "1",
}


class NodeProject(Project):
    ecosystem = "node"
    markers = ("package.json",)
    registries = (NPM,)
    steering_files = (
        *markers,
        *LOCK_FILES,
        *_RUNNER_FILES,
        "vite.config.*",
        "pnpm-workspace.yaml",
        ".npmrc",
        ".yarnrc*",
    )

    @classmethod
    def steering(cls, snapshot: Snapshot, path: str) -> Mapping[EditKind, object]:
        name, text = path.rpartition("/")[2], snapshot.text(path)
        if name == "package.json":
            with suppress(SetupFailed):
                manifest = read_json(snapshot, path)
                settings = {key: manifest[key] for key in _RUNNER_KEYS if key in manifest}
                return {
                    "tests": _test_scripts(manifest) | settings or None,
                    "dependencies": {key: manifest[key] for key in DEPENDENCY_KEYS if key in manifest} or None,
                }
        if name.startswith("vite.config"):
            return {"tests": text if re.search(r"\btest\s*:", text) else None}
        if name == ".npmrc":
            return {
                "tests": re.findall(r"(?:script-shell|node-options).*", text) or None,
                "dependencies": text or None,
            }
        is_settings = name in (*LOCK_FILES, "package.json", "pnpm-workspace.yaml") or name.startswith(".yarnrc")
        return {"dependencies" if is_settings else "tests": text or None}

    @classmethod
    def reporting(cls, snapshot: Snapshot, folder: str, command: str) -> Setup:
        names = ("hook.cjs", "record.cjs", "mocha.cjs", "node-test.cjs")
        options = [f"--require={INPUT}/node/hook.cjs"]
        with suppress(SetupFailed):
            options += cls(snapshot, folder)._node_test_options(command)
        return Setup(
            files={f"node/{name}": source(f"tools/node/{name}") for name in names},
            prelude=(f'export NODE_OPTIONS="${{NODE_OPTIONS:+$NODE_OPTIONS }}{" ".join(options)}"',),
            variables={"FUMEHOOD_REPORTS": REPORTS},
        )

    @cached_property
    def _manifest(self) -> Table:
        return read_json(self.snapshot, self.path("package.json"))

    @cached_property
    def _root(self) -> Self:
        """The workspace that this package belongs to, or else the package itself."""
        above = (type(self)(self.snapshot, folder) for folder in upwards(self.folder) if folder != self.folder)
        return next((each for each in above if each.has("package.json") and self.folder in members(each)), self)

    @cached_property
    def _node(self) -> int:
        return node_version(self, self._root._manifest | self._manifest)

    @cached_property
    def _manager(self) -> Manager:
        return find_manager(self._root, self._root._manifest, self._node)

    def toolchain(self) -> list[str]:
        return [f"nodejs={self._node}"]

    def install(self, task: Task, image: str) -> Setup:
        setup = Setup(path=(f"{WORKSPACE}/{self.path('node_modules/.bin')}", f"{_TOOLS}/bin"), variables=_VARIABLES)
        manifests = [read_json(self.snapshot, f"{folder}/package.json") for folder in (self._root.folder, self.folder)]
        setup += Setup(builds=tuple(dict.fromkeys(filter(None, (self._root._lifecycle(), self._lifecycle())))))
        if not self._manager.package and not any(key in each for each in manifests for key in DEPENDENCY_KEYS):
            return setup
        recipe = Recipe(
            "the Node.js dependencies",
            _TOOLS,
            image,
            f"export PATH={_TOOLS}/bin:$PATH\n{self._get_manager(_TOOLS)}\n{self._manager.install}",
            self.registries,
            install_inputs(self._root),
            self._root.folder,
            variables=_VARIABLES | _NO_BROWSERS,
        )
        return setup + Setup((task.install(recipe),))

    def before_custom_setup(self) -> Setup:
        missing = f"command -v {self._manager.program} >/dev/null || {self._get_manager('$npm_config_prefix') or ':'}"
        return Setup(variables=_VARIABLES, prelude=(missing,) if self._manager.package else ())

    def has_tests(self) -> bool:
        try:
            script = string(self._manifest, "scripts", "test")
        except SetupFailed:
            # Running it will report the broken file.
            return True
        return bool(script) and "no test specified" not in script

    def absorbs(self, inner: Self) -> bool:
        try:
            return inner.folder in members(self)
        except SetupFailed:
            return True

    def test_command(self, inner: Sequence[str]) -> TestCommand:
        known = _KNOWN_RUNNER.search(string(self._manifest, "scripts", "test")[:2000])
        return TestCommand(f"{self._manager.program} test", reports=bool(known))

    def _node_test_options(self, command: str) -> list[str]:
        """node:test takes its reporters from Node's own options, and wants a destination for each."""
        scripts = " ".join([command, *_test_scripts(self._manifest).values()])
        if self._node < 18 or not re.search(r"\b(?:node|tsx|npm|pnpm|yarn|npx)\b", scripts):
            return []
        reporters = [f"{INPUT}/node/node-test.cjs", *([] if "--test-reporter" in scripts else ["spec"])]
        destinations = 1 if "--test-reporter-destination" in scripts else 2
        return [
            *(f"--test-reporter={each}" for each in reporters),
            *["--test-reporter-destination=stdout"] * destinations,
        ]

    def _get_manager(self, prefix: str) -> str:
        package = self._manager.package
        return f"npm install --global --prefix {prefix} --no-audit --no-fund {package}" if package else ""

    def _lifecycle(self) -> str:
        """What an install would have run of the package's own scripts. Git hooks have no use in a sandbox."""
        scripts = {name: string(self._manifest, "scripts", name) for name in _LIFECYCLE}
        chosen = [name for name, script in scripts.items() if script and not re.fullmatch(_HOOK_INSTALLER, script)]
        # `run` starts preinstall and postinstall along with install.
        chosen = [name for name in chosen if "install" not in chosen or name in ("install", "prepare")]
        commands = [f"{self._manager.program} run {name}" for name in chosen]
        if self.has("binding.gyp") and "install" not in chosen:
            commands.insert(0, "npm exec --call 'node-gyp rebuild'")
        return " && ".join([f"cd {shlex.quote(f'{WORKSPACE}/{self.folder}')}", *commands]) if commands else ""


def _test_scripts(manifest: Table) -> dict[str, str]:
    """The test script, and every script that it leads to."""
    scripts = {name: string(script) for name, script in table(manifest, "scripts").items()}
    names: list[str] = [name for name in ("pretest", "test", "posttest") if name in scripts]
    unreached, followed = {name: True for name in scripts if name not in names}, {"*"}
    for name in names:
        for word in re.findall(r"[\w:.*-]+", scripts[name]):
            if word not in followed:
                followed.add(word)
                called = [each for each in unreached if each.startswith(word[:-1])] if word.endswith("*") else [word]
                names += [each for each in called if unreached.pop(each, False)]
    return {name: scripts[name] for name in names}
