"""Finds the projects in a repository that have tests of their own."""

import re
from collections.abc import Sequence
from posixpath import dirname

from ..snapshots.store import Snapshot
from ..snapshots.tree import upwards
from . import ECOSYSTEMS
from .project import Project

# A manifest below one of these is material for tests or for readers, or is someone else's code.
_NOT_A_PROJECT = re.compile(
    r"(?:^|/)(?:_*(?:tests?|testing|specs?|e2e|(?:.*[-_])?(?:fixtures?|examples?|samples?|templates?)|mocks?|demos?)_*"
    r"|test[-_]?(?:data|cases|projects?)|docs?|documentation|bench|benchmarks?|playgrounds?|starters?"
    r"|vendor(?:ed)?|_vendor|third[-_]?party|node_modules|site-packages|src/it|src/[^/]+/resources|META-INF"
    r"|\.[^/]+|[^/]*\{\{[^/]*)(?:/|$)",
    re.IGNORECASE,
)


def projects_at(snapshot: Snapshot, folder: str) -> list[Project]:
    return [kind(snapshot, folder) for kind in ECOSYSTEMS if kind.is_at(snapshot, folder)]


def tested_projects(snapshot: Snapshot, folders: Sequence[str] | None = None) -> list[Project]:
    """Outer projects come first. `folders` limits the search."""
    found: list[Project] = []
    for kind in ECOSYSTEMS:
        candidates = {dirname(path) or "." for name in kind.markers for path in snapshot.by_name.get(name, ())}
        plausible = {".", *(folder for folder in candidates if not _NOT_A_PROJECT.search(folder))}
        kept: dict[str, Project] = {}
        for folder in sorted(set(folders or plausible), key=lambda folder: (folder != ".", folder)):
            if not kind.is_at(snapshot, folder):
                continue
            project = kind(snapshot, folder)
            outer = [] if folders else [kept[above] for above in upwards(folder) if above in kept]
            if not any(each.absorbs(project) for each in outer) and project.has_tests():
                kept[folder] = project
        found += kept.values()
    return found
