"""Chooses a project's Node.js from its own files."""

import re
from contextlib import suppress

import nodesemver

from ..manifests import Table, string
from ..project import Project

# The first that a project allows is used.
_MAJORS = (24, 22, 26, 20, 18, 16, 14)
_CODE_NAMES = {"fermium": 14, "gallium": 16, "hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}
_PINS = {
    ".nvmrc": r"^[ \t]*(?:v|lts/)?(\w+)",
    ".node-version": r"^[ \t]*(?:v|lts/)?(\w+)",
    ".tool-versions": r"^node(?:js)?\s+v?(\d+)",
    "mise.toml": r"^node\s*=\s*[\"']v?(\d+)",
}


def node_version(project: Project, manifest: Table) -> int:
    pin = project.pinned(_PINS) or string(manifest, "volta", "node").partition(".")[0]
    if major := int(pin) if re.fullmatch(r"\d{2}", pin) else _CODE_NAMES.get(pin.lower()):
        return major
    wanted = string(manifest, "engines", "node")[:200]
    for major in _MAJORS:
        with suppress(ValueError):
            if nodesemver.satisfies(f"{major}.99.0", wanted or "*", loose=True):
                return major
    exact = re.search(r"\b\d{2}\b", wanted)
    return int(exact[0]) if exact else _MAJORS[0]
