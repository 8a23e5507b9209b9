"""Which of npm, pnpm and yarn a project uses, and how that one installs."""

import re
from dataclasses import dataclass

from ..manifests import Table, string
from ..project import Project

LOCK_FILES = ("pnpm-lock.yaml", "yarn.lock", "package-lock.json", "npm-shrinkwrap.json")
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}


@dataclass(frozen=True)
class Manager:
    program: str
    # The npm package that provides it, unless it comes with Node.js.
    package: str | None
    # A lock file that is behind the manifest is brought up to date, as it would be on a person's machine.
    install: str


def find_manager(root: Project, manifest: Table, node: int) -> Manager:
    named = re.match(r"(npm|pnpm|yarn)@(\d+(?:\.\d+){0,2}(?:-[\w.]+)?)", string(manifest, "packageManager"))
    program, version = (named[1], named[2]) if named else _from_lock_file(root, node)
    if program == "pnpm":
        return Manager("pnpm", f"pnpm@{version}", "pnpm install --no-frozen-lockfile --store-dir /tmp/pnpm")
    if program == "yarn" and version.partition(".")[0] in ("0", "1"):
        return Manager("yarn", f"yarn@{version}", 'yarn install --non-interactive --registry "$npm_config_registry"')
    if program == "yarn":
        return Manager("yarn", f"@yarnpkg/cli-dist@{version}", "yarn install")
    return Manager("npm", None, "npm install --include=dev --no-audit --no-fund")


def _from_lock_file(root: Project, node: int) -> tuple[str, str]:
    if root.has("pnpm-lock.yaml") or root.has("pnpm-workspace.yaml"):
        lock = re.search(r"lockfileVersion: *['\"]?(\d+)", root.text("pnpm-lock.yaml"))
        return "pnpm", _PNPM_FOR_LOCK.get(lock[1] if lock else "", "10" if node >= 18 else "8")
    if root.has("yarn.lock") and not root.has("package-lock.json"):
        lock = re.search(r"__metadata:\s+version: (\d{1,9})", root.text("yarn.lock"))
        return "yarn", "1" if not lock else "4" if int(lock[1]) >= 7 else "3"
    return "npm", ""
