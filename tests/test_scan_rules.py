"""A project's own rules, and packs from a registry that the test runs."""

import codecs
import json

import pytest
import yaml

from fumehood_runner.errors import InvalidInput
from fumehood_runner.scanning.image import KnownLanguage
from fumehood_runner.scanning.languages import Languages
from fumehood_runner.scanning.rule_files import entries_in, rule_of
from support.homes import sql

PYTHON = Languages([KnownLanguage("python", "Python", ("py", "python"), (".py",), ("python",))])


def rule(name="mine", pattern="risky($X)", severity="HIGH", **more):
    return {"id": name, "pattern": pattern, "severity": severity, "message": "Saw $X", "languages": ["python"]} | more


def document(*rules):
    return yaml.safe_dump({"rules": list(rules)})


def found(job):
    assert job.checks[0].error is None
    return [(each.rule, each.severity, each.path, each.message) for each in job.checks[0].findings]


def test_project_rules_come_from_the_base_unless_vouched_for(hood, project):
    windows = codecs.BOM_UTF8 + document(rule(pattern="other($X)", severity="low")).replace("\n", "\r\n").encode()
    project.commit(
        {
            ".fumehood.yaml": "scan: {rules: [security/]}",
            "security/a.yml": document(rule(severity="CRITICAL", paths={"include": ["src/"]})),
            "security/deep/B.YAML": windows,
        }
    )
    project.write({"src/a.py": "risky(1)\nother(2)\n", "b.py": "risky(3)", "security/a.yml": document()})
    job = hood.client.scan(project)
    assert found(job) == [("mine", "ERROR", "src/a.py", "Saw 1"), ("mine", "INFO", "src/a.py", "Saw 2")]
    assert [note.code for note in job.checks[0].notes] == ["duplicate_rules"]
    vouched = hood.client.scan(project, config=project / ".fumehood.yaml")
    assert found(vouched) == [("mine", "INFO", "src/a.py", "Saw 2")]
    hood.client.trust(project)
    assert found(hood.client.scan(project)) == found(job)
    hood.client.trust(project.write({".fumehood.yaml": "scan: {rules: [security]}"}))
    assert found(hood.client.scan(project)) == found(vouched)


def test_rules_that_cannot_run_fail_the_gate(hood, project):
    project.write({".fumehood.yaml": "scan: {rules: [builtin, mine.yaml]}", "a.js": "let a;"})
    job = hood.client.scan(project)
    assert job.verdict == "FAIL"
    assert "mine.yaml, but there is no such rule file" in job.checks[0].error
    job = hood.client.scan(project.write({"mine.yaml": document(rule(pattern="risky(($X"))}))
    assert job.verdict == "FAIL"
    assert "mine.yaml: semgrep refuses the rule mine" in job.checks[0].error
    assert "risky(($X" in job.checks[0].error


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)) + "rules: [*a59]"
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rules:\n  - id: [", "line 2"),
        ("name: other", "holds no semgrep rules"),
        ("rules:\n  - {id: a, pattern: x, pattern: y}", "'pattern' is given twice"),
        ("rules: [x]", "has no id"),
        (document(rule(severity="BAD")), "mine needs a severity"),
        (document(rule(message=None)), "mine needs a message"),
        (document(rule(languages=["cobol"])), "names the language 'cobol'"),
        (document(rule(mode="join")), "not a search or taint rule"),
        (BOMB, "repeats too much"),
        (MERGE_BOMB, "repeats too much"),
        ("rules: &self [*self]", "repeats too much"),
        ("rules: " + "[" * 2000, "not readable"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_rule_file_is_refused_with_the_cause(text, cause):
    with pytest.raises(InvalidInput, match=f"^mine.yaml.*{cause}"):
        [rule_of(entry, "mine.yaml", PYTHON) for entry in entries_in(text.encode(), "mine.yaml")]


def test_a_pack_is_fetched_once_refreshed_when_old_and_kept_for_offline(new_hood, project, listen, monkeypatch):
    def pack(*rules):
        return json.dumps({"rules": rules}).encode()

    first = rule("pack.first", metadata={"cwe": ["CWE-78: Command injection"]})
    registry = listen({"/c/p/python": pack(first, rule("pack.joined", mode="join")), "/c/p/page": b"<html>"})
    monkeypatch.setenv("SEMGREP_URL", registry.url)
    hood = new_hood()

    def age_the_copy():
        aged = "CAST(json_set(CAST(value AS TEXT), '$.fetched', 0, '$.tried', 0) AS BLOB)"
        sql(hood, f"UPDATE cache SET value = {aged} WHERE kind = 'rule-packs'")

    project.write({".fumehood.yaml": "scan: {rules: p/python}", "a.py": "risky(1)"})
    for _ in range(2):
        job = hood.client.scan(project)
        assert found(job) == [("pack.first", "ERROR", "a.py", "Saw 1")]
    assert job.checks[0].findings[0].cwe == "CWE-78"
    assert "pack.joined" in job.checks[0].notes[0].message
    assert registry.paths == ["/c/p/python"]

    age_the_copy()
    registry.pages["/c/p/python"] = pack(rule("pack.second"), rule("pack.broken", pattern="f(($X"))
    job = hood.client.scan(project)
    assert found(job) == [("pack.second", "ERROR", "a.py", "Saw 1")]
    assert "a.py (p/python pack.broken)" in job.checks[0].notes[0].message

    age_the_copy()
    del registry.pages["/c/p/python"]
    for _ in range(2):
        job = hood.client.scan(project)
        assert found(job) == [("pack.second", "ERROR", "a.py", "Saw 1")]
        assert job.checks[0].notes[0].code == "stale_rules"
    assert len(registry.paths) == 3

    for name, cause in (("p/missing", "answered 404"), ("p/page", "holds no rules")):
        job = hood.client.scan(project.write({".fumehood.yaml": f"scan: {{rules: {name}}}"}))
        assert job.verdict == "FAIL"
        assert cause in job.checks[0].error
