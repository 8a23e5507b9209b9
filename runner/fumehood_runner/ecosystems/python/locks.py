"""Turns a lock file into version constraints. Its addresses are dropped, so it works through any mirror."""

from collections import Counter
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..manifests import Table, items, read_json, read_toml, string, strings, table
from ..project import Project

LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")


def locked_versions(project: Project, requirements: list[str]) -> list[str]:
    path = next(filter(None, map(project.nearest, LOCK_FILES)), None)
    if not path:
        return []
    packages = _pipfile_packages(project, path) if path.endswith("Pipfile.lock") else _packages(project, path)
    versions = Counter(name for name, _ in {(name, version) for name, version, _ in packages})
    stale = _no_longer_allowed(packages, requirements)
    return sorted(
        {
            f"{name}=={version}" + (f" ; {marker}" if versions[name] > 1 else "")
            for name, version, marker in packages
            if (versions[name] == 1 or marker) and (name, version) not in stale
        }
    )


def _packages(project: Project, path: str) -> list[tuple[str, str, str]]:
    lock = read_toml(project.snapshot, path)
    return [
        (canonicalize_name(string(package, "name")), string(package, "version"), _marker(package))
        for package in items(lock, "package") + items(lock, "packages")
        if string(package, "name") and string(package, "version") and _is_from_a_registry(package)
    ]


def _pipfile_packages(project: Project, path: str) -> list[tuple[str, str, str]]:
    lock = read_json(project.snapshot, path)
    pinned = table(lock, "develop") | table(lock, "default")
    versions = {name: string(entry, "version").lstrip("=") for name, entry in pinned.items()}
    return [(canonicalize_name(name), version, "") for name, version in versions.items() if version]


def _is_from_a_registry(package: Table) -> bool:
    source = table(package, "source")
    return not source or "registry" in source or source.get("type") == "legacy"


def _marker(package: Table) -> str:
    if markers := strings(package, "resolution-markers"):
        return " or ".join(f"({marker})" for marker in markers)
    return string(package, "markers") or string(package, "marker")


def _no_longer_allowed(packages: list[tuple[str, str, str]], requirements: list[str]) -> set[tuple[str, str]]:
    """A requirement that was edited after locking wins, as it does under `uv run`."""
    asked: dict[str, list[Requirement]] = {}
    for line in requirements:
        with suppress(InvalidRequirement):
            requirement = Requirement(line)
            asked.setdefault(canonicalize_name(requirement.name), []).append(requirement)
    return {(name, version) for name, version, _ in packages if name in asked and not _allows(asked[name], version)}


def _allows(requirements: list[Requirement], version: str) -> bool:
    with suppress(ValueError):
        return any(each.specifier.contains(version, prereleases=True) for each in requirements)
    return False
