"""Chooses a project's Python from its own files."""

import re
from contextlib import suppress

from packaging.specifiers import SpecifierSet
from poetry.core.constraints.version import Version, parse_constraint

from ...errors import SetupFailed
from ..manifests import Table, string
from ..project import Project

# The first that a project allows is used. 3.12 comes first because the most packages have wheels for it.
_MINORS = (12, 13, 11, 14, 10, 9, 8, 15)
_PINS = {
    ".python-version": r"^(?:c?python-?)?3\.(\d+)",
    ".tool-versions": r"^python\s+3\.(\d+)",
    "mise.toml": r"^python\s*=\s*[\"']3\.(\d+)",
    "runtime.txt": r"^python-3\.(\d+)",
    "Pipfile": r"^python(?:_full)?_version\s*=\s*[\"']3\.(\d+)",
}
_REQUIRES = re.compile(r"python_requires\s*=\s*[\"']?([<>=!~][<>=!~,.*\d ]*)")


def python_version(project: Project, pyproject: Table) -> str:
    if (pinned := project.pinned(_PINS)) in {str(minor) for minor in _MINORS}:
        return f"3.{pinned}"
    legacy = _REQUIRES.search(project.text("setup.cfg") + "\n" + project.text("setup.py"))
    wanted = (
        string(pyproject, "project", "requires-python")
        or string(pyproject, "tool", "poetry", "dependencies", "python")
        or (legacy[1].strip(" ,") if legacy else "")
    )[:200]
    for minor in _MINORS:
        if any(_allows(wanted, f"3.{minor}.{patch}") for patch in (99, 0)):
            return f"3.{minor}"
    if exact := re.search(r"3\.(\d+)\.\d+", wanted):
        return f"3.{exact[1]}"
    raise SetupFailed(
        f"The project asks for Python {wanted[:80]}, and Fumehood installs 3.{min(_MINORS)} to "
        f"3.{max(_MINORS)}. Set test.image in .fumehood.yaml."
    )


def _allows(wanted: str, version: str) -> bool:
    with suppress(ValueError):
        return version in SpecifierSet(wanted)
    with suppress(ValueError):
        return parse_constraint(wanted).allows(Version.parse(version))
    return True
