"""The built-in semgrep rules are well formed, and a real scan agrees with their examples.

Set RULE_FOLDERS (comma-separated, such as `python,generic`) to check only some folders.
"""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pytest

from fumehood_images import ROOT
from fumehood_images.rule_pack import rule_files
from support.projects import Project

Rule = dict[str, Any]

PACK = ROOT / "rules"
# Per folder: the language families it may use, and the name of an example that gives none.
LAYOUT = {
    "python": ([["python"]], "example.py"),
    "javascript": ([["javascript", "typescript"]], "example.js"),
    "generic": ([["regex"], ["generic"]], "example.txt"),
    "java": ([["java"]], "Example.java"),
    "go": ([["go"]], "example.go"),
}
FOLDERS = [name.strip() for name in (os.environ.get("RULE_FOLDERS") or ",".join(LAYOUT)).split(",")]
METAVARIABLE = re.compile(r"\$(\.\.\.)?[A-Z_]")
CHINESE = re.compile(r"[\u4e00-\u9fff]")

DOCUMENTS = {path: document for path, document in rule_files().items() if path.parent.name in FOLDERS}
ENTRIES = [(path.parent.name, rule) for path, document in DOCUMENTS.items() for rule in document["rules"]]
each_rule = pytest.mark.parametrize(("folder", "rule"), ENTRIES, ids=[rule["id"] for _, rule in ENTRIES])


@dataclass(frozen=True)
class Example:
    path: str
    code: str
    should_match: bool


def examples_of(folder: str, rule: Rule) -> list[Example]:
    _, default_name = LAYOUT[folder]
    examples = []
    for kind in ("match", "clean"):
        for number, entry in enumerate(rule["metadata"]["examples"][kind]):
            name, code = (default_name, entry) if isinstance(entry, str) else (entry["name"], entry["code"])
            examples.append(Example(f"{rule['id']}/{kind}{number}/{name}", code, kind == "match"))
    return examples


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    files = {example.path: example.code for entry in ENTRIES for example in examples_of(*entry)}
    return Project(tmp_path_factory.mktemp("pack")).write(
        {path: (code.rstrip("\n") + "\n").encode() for path, code in files.items()}
    )


@pytest.fixture(scope="module")
def scan(hood, examples):
    """Every rule over every example. Without their CWEs, no rule's finding hides another's."""
    examples.write(
        {
            "rules.json": json.dumps({"rules": [rule | {"metadata": {}} for _, rule in ENTRIES]}).encode(),
            ".fumehood.yaml": "scan: {rules: rules.json, exclude: [rules.json, .fumehood.yaml]}",
        }
    )
    (check,) = hood.client.scan(examples).checks
    examples.write({"rules.json": None, ".fumehood.yaml": None})
    return check


@pytest.fixture(scope="module")
def hits(scan):
    return {(finding.rule, finding.path) for finding in scan.findings}


@pytest.mark.parametrize("folder", FOLDERS)
def test_folder_has_rules(folder: str) -> None:
    assert any(owner == folder for owner, _ in ENTRIES)


def test_pack_holds_only_files_that_are_checked() -> None:
    for path in PACK.glob("*/**/*"):
        assert path.parent.name in LAYOUT, path
        assert path.suffix == ".yaml", path


def test_files_hold_only_rules_and_shared_anchors() -> None:
    for path, document in DOCUMENTS.items():
        assert set(document) <= {"rules", "shared", "request-data"}, path


def test_ids_are_unique() -> None:
    # semgrep silently drops a rule whose id it has already seen.
    counts = Counter(rule["id"] for _, rule in ENTRIES)
    assert [rule_id for rule_id, count in counts.items() if count > 1] == []


@each_rule
def test_rule_is_well_formed(folder: str, rule: Rule) -> None:
    families, _ = LAYOUT[folder]
    assert re.fullmatch(rf"{folder}\.[a-z0-9]+(-[a-z0-9]+)*", rule["id"])
    assert rule["languages"] in families
    assert rule["severity"] in {"ERROR", "WARNING", "INFO"}
    metadata = rule["metadata"]
    assert set(metadata) == {"cwe", "fix", "zh", "examples"}
    assert re.fullmatch(r"CWE-[1-9]\d*", metadata["cwe"])
    assert set(metadata["zh"]) == {"message", "fix"}
    for text in (rule["message"], metadata["fix"], *metadata["zh"].values()):
        assert text.strip()
        # semgrep would paste scanned code, which may be a secret, in place of a metavariable.
        assert not METAVARIABLE.search(text)
    assert all(CHINESE.search(text) for text in metadata["zh"].values())
    assert set(metadata["examples"]) == {"match", "clean"}
    for entries in metadata["examples"].values():
        assert isinstance(entries, list)
        assert entries
        assert all(isinstance(entry, str) or set(entry) == {"name", "code"} for entry in entries)


def test_every_example_is_scanned_in_full(scan) -> None:
    # A clean example that was never read proves nothing.
    assert scan.error is None
    assert [note.message for note in scan.notes if note.code not in ("excluded_files", "no_rules")] == []
    assert scan.summary.endswith(f" in {sum(len(examples_of(*entry)) for entry in ENTRIES)} files")


@each_rule
def test_rule_agrees_with_its_examples(folder: str, rule: Rule, hits: set[tuple[str, str]]) -> None:
    wrong = [
        f"{'missed' if example.should_match else 'matched'}: {example.path}\n{example.code}"
        for example in examples_of(folder, rule)
        if ((rule["id"], example.path) in hits) != example.should_match
    ]
    assert not wrong, "\n".join(wrong)


def test_default_scan_reports_each_weakness_with_its_advice(hood, examples, scan) -> None:
    findings = hood.client.scan(examples).checks[0].findings
    reported = {(finding.path, finding.cwe) for finding in findings}
    for folder, rule in ENTRIES:
        for example in examples_of(folder, rule):
            assert not example.should_match or (example.path, rule["metadata"]["cwe"]) in reported
    assert all(finding.fix and set(finding.translations["zh"]) == {"message", "fix"} for finding in findings)
