"""`fumehood fix`, with the real Claude Code, a real git server, mock forges and a scripted model."""

import json
import sqlite3

import pytest

from fumehood import Client
from fumehood_runner.errors import Conflict, Forbidden, InvalidInput, NotFound
from support.fixes import (
    BUG,
    CHANGED,
    ISSUE,
    NEW_TEST,
    RIGHT,
    SHOP,
    TITLE,
    WRONG,
    FixingModel,
    classification,
    patch_of,
    review,
    write_fix,
)
from support.forges import READ_TOKEN, TOKEN, GitHub
from support.homes import sql
from support.model import KEY


def approve(fixes, run, stage):
    assert (run.state, run.stage, run.problem) == ("waiting", stage, None)
    return fixes.wait(fixes.approve(run.id, run.gate.digest).id)


def read_json(fixes, run, name):
    return json.loads(fixes.artifact(run.id, name))


def test_a_planted_bug_goes_from_issue_to_draft_pull_request(hood, project, listen, script_model):
    model, fixes = FixingModel(script_model, fails_once=True), hood.client.fixes
    forge = GitHub(listen, project.commit(SHOP))
    link = forge.add_issue(7, TITLE, "It should give 900.", ["It happens for 25 percent too."])
    forge.connect(hood.client, "an-expired-token")
    run = fixes.wait(fixes.start(link, publish="pull-request").id)
    assert (run.state, run.stage, "401" in run.problem, model.messages) == ("stopped", "P1", True, [])

    forge.connect(hood.client, READ_TOKEN)
    run = fixes.wait(fixes.resume(run.id).id)
    assert (run.state, run.stage, run.project, run.commit) == ("waiting", "P5", "shop", project.git("rev-parse", "@"))
    assert "25 percent too" in model.prompts("P1")[0] and "Ten percent off 1000" in model.prompts("P5")[0]
    assert read_json(fixes, run, "02-search-candidates.json")["files"][0]["path"] == "pricing.py"
    assert {tool["name"] for tool in model.conversations("P2")[0]["tools"]} == {
        "Read",
        "Grep",
        "Glob",
        "StructuredOutput",
    }
    with pytest.raises(Forbidden, match="approve"):
        Client(home=hood.home, agent=True).fixes.approve(run.id, run.gate.digest)

    first = run.gate.digest
    run = fixes.wait(fixes.reject(run.id, first, "Say how it rounds.").id)
    assert "Say how it rounds." in model.prompts("P5")[1] and run.at("P5").summary == "Round down"
    assert b"Mend it" in fixes.artifact(run.id, "earlier/P5.1/05-task-graph.json")
    with pytest.raises(Conflict, match="other artifacts"):
        fixes.approve(run.id, first)

    run = approve(fixes, run, "P5")
    assert WRONG.encode() in fixes.patch(run.id) and "1 failed, 1 passed" in model.heard_by("P6 coder")
    run = approve(fixes, run, "P6")
    assert (run.attempt, run.at("P7").state, run.at("P10").state) == (2, "pending", "passed")
    assert "test_ten_percent_off" in model.prompts("P10")[0] and "Take off a share." in model.prompts("P6 coder")[1]
    assert "=== The change (job" in model.heard_by("P10") and "previous/06-" in model.prompts("P6 coder")[1]
    assert read_json(fixes, run, "earlier/P8.1/07-test-report.json")["verdict"] == "FAIL"
    report = read_json(fixes, run, "06-implementation/coder-report.json")
    assert (report["files"], report["tasks"][0]["status"], "run.log" in report["notes"][0]) == (
        CHANGED,
        "patched",
        True,
    )

    run = approve(fixes, run, "P6")
    tested = read_json(fixes, run, "07-test-report.json")
    assert (tested["verdict"], [each["kind"] for each in tested["checks"]]) == ("PASS", ["test", "scan"])
    assert [(each["new"], each["base"], each["head"]) for each in tested["witnesses"]] == [(True, "failed", "passed")]
    assert b"assert 990 == 900" in fixes.artifact(run.id, "08-test-output.txt")
    assert all(told in model.prompts("P9")[0] for told in (f"+    return {RIGHT}", "Say how it rounds."))
    run = approve(fixes, run, "P9")
    assert [(item.name, item.passed) for item in run.evaluation] == [
        (name, True) for name in ("ROOT", "PATCH", "TEST", "DIFF", "DESC", "ACCEPT")
    ]
    assert forge.repository in run.gate.warning and not forge.has_branch("fumehood/*")

    run = approve(fixes, run, "P11")
    assert (run.state, run.publication, "may push" in run.problem) == ("stopped", None, True)
    forge.connect(hood.client)
    run = fixes.wait(fixes.resume(run.id).id)
    (request,) = forge.requests
    assert (run.state, run.publication.url, request["draft"]) == ("done", request["html_url"], True)
    assert (request["title"], request["base"]["ref"]) == ("Take off a percentage", "main")
    assert "fails on the base, passes now" in request["body"] and f"Closes {link}" in request["body"]
    branch = request["head"]["ref"]
    assert project.git("diff", "--name-only", f"main..{branch}").split() == CHANGED
    assert RIGHT in project.git("show", f"{branch}:pricing.py")

    assert [(each.action, each.rollbackOf) for each in fixes.ledger(run.id)] == [
        ("apply", None),
        ("rollback", 1),
        ("apply", None),
    ]
    for statement in ("UPDATE fix_lines SET line = ''", "DELETE FROM fix_lines"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            sql(hood, statement)
    trace = [json.loads(line) for line in fixes.artifact(run.id, "trace/events.jsonl").splitlines()]
    assert {event["kind"] for event in trace} == {"stage", "model", "test", "git", "gate", "run"}
    assert run.tokens == sum(event["tokens"] for event in trace) == 1050 * len(model.messages)
    assert [(each.stage, each.outcome) for each in run.decisions[:2]] == [("P5", "rejected"), ("P5", "approved")]
    everything = b"".join(fixes.artifact(run.id, each.name) for each in fixes.artifacts(run.id))
    assert all(secret.encode() not in everything + json.dumps(model.messages).encode() for secret in (TOKEN, KEY))
    assert not (hood.home / "keys" / run.id).exists()
    assert all(KEY.encode() not in file.read_bytes() for file in hood.home.glob("fumehood.db*"))
    with pytest.raises(Conflict, match="pushed"):
        fixes.resume(run.id, "P6")

    fixes.delete(run.id)
    hood.client.connections.remove("github")
    assert not (hood.home / "fixes" / run.id).exists()
    with pytest.raises(NotFound):
        fixes.get(run.id)


def test_a_session_hands_back_a_patch_and_rollback_keeps_the_users_edit(hood, new_project, tmp_path, script_model):
    model, mine = FixingModel(script_model), new_project().commit(SHOP)
    (issue := tmp_path / "issue.md").write_bytes(ISSUE.replace("\n", "\r\n").encode("utf-16"))

    def fix(*arguments):
        return hood.cli("fix", *arguments, cwd=mine)

    run = json.loads(fix(issue, "--review", "AUTO", "--coder", "session", "--json").stdout)
    run_id, before = run["id"], (mine / "pricing.py").read_text()
    assert (run["state"], run["stage"], run["title"]) == ("handed_off", "P6", TITLE)
    assert all(told in fix("hand-off").stdout for told in (TITLE, "Mend it", f"fumehood fix hand-back {run_id}"))

    (good := tmp_path / "good.diff").write_bytes(patch_of(new_project()))
    (bad := tmp_path / "bad.diff").write_bytes(good.read_bytes().replace(BUG.encode(), b"something else"))
    refused = fix("hand-back", run_id, good, bad)
    run = hood.client.fixes.get(run_id)
    assert (refused.returncode, "Patch 2 does not apply" in refused.stderr) == (2, True)
    assert (run.state, run.head, "does not apply" in run.problem) == ("handed_off", None, True)
    assert "has not passed" in fix("apply", run_id).stderr

    done = fix("hand-back", run_id, good)
    assert (done.returncode, f"fumehood fix apply {run_id}" in done.stdout) == (0, True), done.stdout + done.stderr
    assert hood.client.fixes.get(run_id).decisions == [] and model.conversations("P6 coder") == []
    assert mine.git("status", "--porcelain") == ""
    assert fix("ask", run_id, "Why was it 990?").stdout == "It subtracts the percent as if it were cents.\n"
    assert all(told in model.prompts("Question")[0] for told in ("Why was it 990?", "07-test-report.json", run_id))

    fix("patch", "--out", tmp_path / "whole.diff")
    mine.git("apply", "--check", tmp_path / "whole.diff")
    branch = fix("branch", run_id).stdout.strip()
    assert (mine.git("diff", "--name-only", f"main..{branch}").split(), mine.git("status", "--short")) == (CHANGED, "")
    fix("artifacts", "--out", tmp_path / "out")
    assert "## Root cause" in (tmp_path / "out/10-pr-description.md").read_text()
    assert "no remote" in fix("publish", run_id).stderr

    def edit(old, new):
        (mine / "pricing.py").write_text((mine / "pricing.py").read_text().replace(old, new))

    edit(BUG, "0")
    assert (fix("apply", run_id).returncode, (mine / NEW_TEST).exists()) == (2, False)
    edit("return 0", f"return {BUG}")
    assert json.loads(fix("apply", run_id, "--json").stdout) == CHANGED
    edit("// 100", "/ 100")
    edit(":.2f", ":.3f")
    edited, clash = (mine / "pricing.py").read_text(), fix("rollback", run_id)
    assert (clash.returncode, (mine / "pricing.py").read_text(), (mine / NEW_TEST).exists()) == (2, edited, True)
    edit(") / 100", ") // 100")
    assert fix("rollback", run_id).returncode == 0
    assert ((mine / "pricing.py").read_text(), (mine / NEW_TEST).exists()) == (before.replace(":.2f", ":.3f"), False)
    applied, undone = hood.client.fixes.ledger(run_id)[-2:]
    assert (undone.rollbackOf, undone.files) == (applied.number, CHANGED)
    assert "no change in force" in fix("rollback", run_id).stderr


def test_dsh_hands_back_its_folder_and_the_loop_keeps_to_its_limits(hood, project, tmp_path, script_model):
    model, fixes, agent = FixingModel(script_model), hood.client.fixes, Client(home=hood.home, agent=True).fixes
    fixes.save_project({"name": "shop", "review": "auto", "coder": "dsh", "max_attempts": 1})
    project.commit(SHOP | {".fumehood.yaml": "scan: {enabled: false}"})
    run = agent.wait(agent.start(ISSUE, project, project="shop").id)
    with pytest.raises(InvalidInput, match="changes no file"):
        agent.hand_back_folder(run.id, project)

    model.script["P10"] = [classification("replan")]
    run = agent.wait(agent.hand_back_folder(run.id, write_fix(project, WRONG), "Multiplied.").id)
    assert (run.state, run.stage, "Attempt 1 of 1 failed" in run.problem) == ("stopped", "P10", True)
    assert agent.wait(agent.resume(run.id).id).problem == run.problem
    with pytest.raises(Forbidden):
        agent.resume(run.id, max_attempts=2)
    run = fixes.wait(fixes.resume(run.id, max_attempts=2).id)
    assert (run.state, run.attempt, run.at("P5").runs, run.at("P4").runs) == ("handed_off", 2, 2, 1)
    assert all(told in agent.task_package(run.id) for told in ("It multiplies by 100.", WRONG))

    # This time it only claims to: the new test passes without the change, and a file outside the plan is changed.
    project.git("checkout", "pricing.py")
    project.write({NEW_TEST: "def test_nothing():\n    pass\n", "other.py": "x = 1\n"})
    run = agent.wait(agent.hand_back_folder(run.id, project).id)
    assert (run.state, run.stage) == ("waiting", "P11")
    assert [item.name for item in run.evaluation if not item.passed] == ["TEST", "DIFF", "DESC"]
    assert all(told in run.gate.warning for told in ("No test fails on the base", "other.py"))
    shown = hood.cli("fix", "show", run.id).stdout
    assert "passes on the base too" in shown and f"approve {run.id} --digest {run.gate.digest}" in shown

    assert agent.cancel(run.id).state == "cancelled" and not (hood.home / "keys" / run.id).exists()
    assert agent.resume(run.id).gate == run.gate

    served = {"start": "python -m http.server $PORT", "endpoints": [{"name": "other", "path": "/other.py"}]}
    (config := tmp_path / "config.json").write_text(json.dumps({"scan": {"enabled": False}, "apidiff": served}))
    model.script["P9"] = [review(scope={"passed": False, "reason": "It adds other.py."})]
    model.script["P10"] = [classification("escalate")]
    run = fixes.wait(fixes.resume(run.id, "P8", config=config, max_attempts=3).id)
    assert read_json(fixes, run, "07-test-report.json")["changed_endpoints"] == ["other"]
    assert (run.state, run.at("P9").state, run.evaluation, len(fixes.ledger(run.id))) == ("stopped", "failed", [], 3)
    assert "needs a person" in run.problem and "It adds other.py." in model.prompts("P10")[-1]
    fixes.delete(run.id)
    fixes.delete_project("shop")
