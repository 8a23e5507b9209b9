"""The built-in semgrep rules."""

from pathlib import Path
from typing import Any

import yaml

from . import ROOT


def rule_files() -> dict[Path, dict[str, Any]]:
    """Anchors do not cross files, so each is read after those of its folder whose names start with an underscore."""
    return {
        path: yaml.load(b"".join(map(Path.read_bytes, [*path.parent.glob("_*.yaml"), path])), yaml.CSafeLoader)
        for path in sorted(ROOT.glob("rules/*/[!_]*.yaml"))
    }


def builtin_rules() -> list[dict[str, Any]]:
    return [rule for document in rule_files().values() for rule in document["rules"]]
