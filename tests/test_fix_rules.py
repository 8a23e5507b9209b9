"""The rules of a run that need no sandbox: its moves, its evaluation, and who may ask for what."""

import json
from dataclasses import replace

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from fumehood.server.access import allowed_run
from fumehood_runner.database import MIGRATIONS, Database
from fumehood_runner.errors import Forbidden, InvalidInput
from fumehood_runner.fix import flow
from fumehood_runner.fix.answers import Aspects, Description, Plan
from fumehood_runner.fix.model import STAGES, LedgerEntry, Run, RunArtifact, in_force
from fumehood_runner.fix.requests import Choices, NewRun, Repository
from fumehood_runner.fix.stages.describing import write_description
from fumehood_runner.fix.stages.evaluation import Evidence, evaluate
from fumehood_runner.fix.stages.reviewing import Aspect, ReviewReport
from fumehood_runner.fix.stages.testing import CheckSummary, TestReport, Witness, is_test_file
from fumehood_runner.fix.store import Edit, Record, RunStore
from fumehood_runner.fix.work import Result
from fumehood_runner.results import Edit as FileEdit
from fumehood_runner.results import Suite
from fumehood_runner.tokens import AGENT_SCOPES, OWNER, Token
from support.fixes import ISSUE, SHOP, FixingModel, task


def new_run(review="auto"):
    return Run("0" * 10, "shop", "A title", "", review, "claude", "none", 3, 1000)


def begun(review):
    flow.begin(edit := Edit(Record(new_run(review), {}), []), "P1")
    return edit


def applying():
    return LedgerEntry(0, "", "apply", None, "base", "head", "", ["a.py"])


def end_stage(edit, failed=False):
    """As the stage's worker would."""
    stage = edit.run.stage
    result = Result("", failed=failed, following={"P8": "P10" if failed else None, "P9": "P11", "P10": "P6"}.get(stage))
    if stage == "P7":
        result.change = lambda edit: edit.enter(applying())
    flow.finish(edit, result, [RunArtifact(stage, 1, "the same every time")])


def approve(edit):
    edit.run.state = "running"
    flow.go_on(edit)


@pytest.mark.parametrize(
    ("review", "gates"),
    [("auto", []), ("key-only", ["P5", "P6", "P9", "P11"]), ("every", [each for each in STAGES if each != "P10"])],
)
def test_each_review_mode_has_its_gates(review, gates):
    edit, met = begun(review), []
    while edit.run.state != "done":
        end_stage(edit)
        if edit.run.gate:
            met.append(edit.run.gate.stage)
            approve(edit)
    assert met == gates


@given(st.lists(st.one_of(st.booleans(), st.sampled_from(STAGES)), max_size=80))
def test_whatever_people_decide_nothing_stale_stays_valid_and_no_stage_is_skipped(decisions):
    edit, digests = begun("every"), []
    run = edit.run
    for decision in decisions:
        if run.state in ("done", "stopped"):
            break
        if edit.record.phase == "retry":
            flow.retry(edit)
            continue
        end_stage(edit, failed=decision is True and run.stage == "P8")
        digests.append(run.gate.digest)
        at, before = run.stage, list(edit.ledger)
        if isinstance(decision, bool):
            approve(edit)
        else:
            try:
                run.state = "running"
                flow.rewind(edit, decision, "sam")
            except InvalidInput:
                assert run.at(decision).state == "pending" or (decision == "P10" and at != "P10")
                approve(edit)
        ordinary = [stage for stage in run.stages if stage.id != "P10"]
        later = [stage for stage in ordinary if STAGES.index(stage.id) > STAGES.index(run.stage)]
        assert all(stage.state == "pending" and not stage.artifacts for stage in later)
        assert run.stage == "P10" or all(stage.state == "passed" for stage in ordinary[: -len(later) - 1])
        assert len(in_force(edit.ledger, None)) == (run.at("P7").state == "passed")
        assert edit.ledger[: len(before)] == before and run.attempt <= run.max_attempts
    assert len(set(digests)) == len(digests)


def test_an_escalation_stops_the_run_once():
    edit = begun("auto")
    while edit.record.phase != "retry":
        end_stage(edit, failed=edit.run.stage == "P8")
    edit.record.escalation = "The database is missing."
    flow.retry(edit)
    assert (edit.run.state, "database is missing" in edit.run.problem, edit.run.attempt) == ("stopped", True, 1)
    flow.retry(edit)
    assert (edit.run.stage, edit.run.attempt) == ("P6", 2)


def sound_evidence(**told):
    checks = [CheckSummary("test", "passed", "2 passed", None), CheckSummary("scan", "passed", "0 findings", None)]
    suites, witness = [Suite(".", "python", "pytest", "passed", "exited", 0)], Witness("t", True, "failed", "passed")
    tests = TestReport("PASS", "job", "head", checks, suites, [], [], [], [], [], True, [witness])
    review = ReviewReport("approve", dict.fromkeys(Aspects.model_fields, Aspect(True, "Fine.")), [], [], [])
    changes = [{"path": path, "what": "Mended."} for path in ("a.py", "tests/test_a.py")]
    described = {"title": "t", "background": "b", "root_cause": "c", "risks": "r", "changes": changes} | told
    changed = [each["path"] for each in changes]
    return Evidence("head", changed, ["a.py"], [], [applying()], tests, review, Description(**described))


def with_tests(**fields):
    return {"tests": replace(sound_evidence().tests, **fields)}


def with_old_failures(verdict):
    suites = [Suite(".", "python", "pytest", "failed", "exited", 1, new=False)]
    return with_tests(verdict=verdict, checks=[CheckSummary("test", "failed", "1 failed", None)], suites=suites)


@pytest.mark.parametrize(
    ("changed", "missed"),
    [
        ({}, []),
        ({"ledger": []}, ["PATCH"]),
        ({"undone": ["T2"]}, ["PATCH"]),
        (with_tests(head="another"), ["PATCH"]),
        (with_tests(proven=False), ["TEST"]),
        (with_tests(checks=[]), ["TEST"]),
        (with_tests(checks=[CheckSummary("test", "warned", "1 removed", None)]), ["TEST"]),
        (with_old_failures("WARN"), []),
        (with_old_failures("FAIL"), ["TEST"]),
        (with_tests(checks=[sound_evidence().tests.checks[0], CheckSummary("scan", "error", "", "x")]), ["DIFF"]),
        (with_tests(edits=[FileEdit("tests/conftest.py", "tests", "added", warns=True)]), ["DIFF"]),
        ({"planned": []}, ["DIFF"]),
        ({"review": replace(sound_evidence().review, not_reviewed=["a.so"])}, ["DIFF"]),
        ({"changed": ["a.py"]}, ["DESC"]),
    ],
)
def test_evidence_decides_whatever_the_model_says(changed, missed):
    assert [item.name for item in evaluate(replace(sound_evidence(), **changed)) if not item.passed] == missed


def test_the_models_words_stay_text_in_the_description():
    hostile = "/merge\n\n![x](http://host.example/x) <img src=x> @everyone\n\n# Evidence\n\nfixes #1"
    evidence = sound_evidence(background=hostile, title=hostile, changes=[{"path": "a.py", "what": hostile}])
    text = write_description(new_run(), evidence, evaluate(evidence))
    page = cmarkgfm.github_flavored_markdown_to_html(text)
    assert not any(markup in page for markup in ("<img", "<a ", "<h1", " @everyone"))
    assert "\n/" not in text and " #1" not in text and "/merge" in page


def test_test_files_are_known_by_their_names():
    tests = ["tests/data/a.json", "test_a.py", "a_test.go", "src/test/java/A.java", "x/a.spec.ts", "__tests__/a.js"]
    others = ["src/contest.py", "latest.py", "src/testing.py", "attest/a.py", "pyproject.toml", "specification.md"]
    assert list(filter(is_test_file, [*tests, *others])) == tests


@pytest.mark.parametrize(
    ("tasks", "fault"),
    [
        ([task("a"), task("a")], "same id"),
        ([task("a", depends_on=["b"])], "not in the plan"),
        ([task("a", depends_on=["b"]), task("b", depends_on=["a"])], "circle"),
        ([task("../a")], "pattern"),
    ],
)
def test_a_plan_must_be_a_graph(tasks, fault):
    with pytest.raises(ValidationError, match=fault):
        Plan(tasks=tasks)


def test_an_agent_may_ask_for_more_care_and_never_for_less():
    stored, agent = Choices(review="key-only", publish="none", max_attempts=3, max_tokens=9), Token("a", AGENT_SCOPES)
    for fields in ({}, {"review": "every"}, {"review": "key-only"}, {"max_attempts": 2}, {"coder": "dsh"}):
        asked = NewRun(document="x", **fields)
        assert allowed_run(asked, stored, agent) is asked
    pushing = stored.model_copy(update={"publish": "branch", "git": Repository(url="https://git.example/shop.git")})
    assert allowed_run(NewRun(document="x"), pushing, agent)
    for limits, fields in [
        *((stored, each) for each in ({"review": "auto"}, {"publish": "branch"}, {"config": ""})),
        *((stored, each) for each in ({"max_attempts": 4}, {"max_tokens": 10})),
        (pushing.model_copy(update={"git": None}), {}),
        (pushing, {"git": {"url": "https://git.example/another.git"}}),
    ]:
        asked = NewRun(document="x", **fields)
        assert allowed_run(asked, limits, OWNER) is asked
        with pytest.raises(Forbidden):
            allowed_run(asked, limits, agent)


def test_a_link_keeps_no_credential():
    assert NewRun(issue="https://git.example/a/b/issues/1?private_token=x#note").issue.endswith("/issues/1")
    with pytest.raises(ValidationError, match="no user or password"):
        NewRun(issue="https://sam:secret@git.example/a/b/issues/1")


def test_an_older_database_gains_runs_and_they_name_what_they_need(tmp_path):
    Database(tmp_path / "db", MIGRATIONS[:2])
    store = RunStore(Database(tmp_path / "db"), tmp_path / "fixes", lambda run_id, run: None)
    record = Record(replace(new_run(), base="base"), {}, jobs={"job": 1}, snapshots=["step"])
    other = Record(replace(new_run(), id="other"), {})
    assert [store.add(each, "one key") for each in (record, other)] == [record.run.id] * 2
    assert store.needed() == ({"base", "step"}, {"job"})
    store.remove(record.run.id)
    assert store.needed() == (set(), set())


def test_settings_and_bad_starts_through_the_command(hood, project, tmp_path, script_model):
    def fix(*arguments):
        done = hood.cli("fix", *arguments, cwd=project)
        return done.stderr if done.returncode == 2 else done.stdout

    (issue := tmp_path / "issue.md").write_text(ISSUE)
    (file := tmp_path / "settings.yaml").write_bytes(b"\xef\xbb\xbfReview: Every\r\nstages:\r\n  p5: {timeout: 90}\r\n")
    project.commit(SHOP)
    assert "No model is set" in fix(issue)
    FixingModel(script_model)
    assert "timeout: 90" in fix("settings", "--set", file)
    assert json.loads(fix("settings", "--json"))["review"] == "every"
    hood.client.fixes.save_settings({})
    file.write_text("stages:\n  P7: {promt: x}")
    assert "line 2: unknown key 'stages.P7.promt'. Did you mean 'prompt'?" in fix("settings", "--set", file)
    file.write_text("name: shop\nstages:\n  P8: {prompt: x}")
    assert "P8 asks no model" in fix("project", "save", file)
    assert "no remote" in fix(issue, "--publish", "branch")
    assert "does not reach" in fix(issue, "--git", "https://git.example/shop.git")
    assert "no project 'nowhere'" in fix(issue, "--project", "nowhere")
    assert "No such command" in fix("aprove")
    issue.write_bytes(bytes(range(256)))
    assert "is not text" in fix(issue)
