"""The plugin in real headless DSH. Only the model is scripted."""

import json
import socket
import subprocess

import pytest

from fumehood.identity import read_address
from fumehood_runner.config import AgentLoop
from support.backends import backend
from support.dsh import PLUGIN, SUBTASK, AgentModel, Dsh, bash, programs, typed
from support.fixes import BUG, ISSUE, RIGHT, SHOP, TITLE, FixingModel
from support.model import KEY, MODEL, ScriptedModel, conclude, finding, say, use

DONE = [say("Done.")]
COMMIT = "git add --all && git -c user.name=Agent -c user.email=agent@example.com commit --quiet --message=Work"
FILES = {
    "pytest.ini": "[pytest]\n",
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}


def adding(expression):
    return f"printf 'def add(a, b):\\n    return {expression}\\n' > calc.py"


def configured(text=""):
    """Without the scan, which the first test covers."""
    return FILES | {".fumehood.yaml": f"scan: {{enabled: false}}\n{text}"}


@pytest.fixture(scope="module")
def remote(hood, tmp_path_factory):
    token = hood.client.tokens.create(tmp_path_factory.mktemp("dsh").name, ["read", "submit"])
    return {"FUMEHOOD_SERVER": read_address(hood.home), "FUMEHOOD_TOKEN": token.secret}


@pytest.fixture(scope="module")
def dsh(remote, tmp_path_factory):
    return Dsh(tmp_path_factory.mktemp("用户 home"), **remote).install("--profile", "headless", "--lang", "en")


def jobs_of(hood, project):
    return [job for job in reversed(hood.client.jobs(200)) if job.project == project.root.name]


@pytest.fixture
def project(project, request):
    """Named for its test, so that its jobs can be told from others."""
    return type(project)(project.root.with_name(f"项目 {request.node.name}"))


def test_an_agent_that_breaks_a_test_and_commits_is_stopped_and_repairs_it(dsh, hood, project):
    project.commit(FILES)
    run = dsh.ask(project, [bash(f"{adding('a - b')} && {COMMIT}")], DONE, [bash(adding("b + a"))], [say("Mended.")])

    assert (run.returncode, run.stdout) == (0, "Mended.\n"), run.stderr
    [feedback] = run.model.told("The quality gate stopped")
    assert "repair 1/4" in feedback and "test_add" in feedback and "assert -1 == 5" in feedback
    # Two jobs: neither the saved report nor the gate's own message set off a third.
    failed, passed = jobs_of(hood, project)
    assert (failed.verdict, passed.verdict) == ("FAIL", "PASS")
    assert failed.base and failed.base == passed.base and passed.changed_files == 1
    assert [check.kind for check in passed.checks] == ["test", "scan"]
    assert "fumehood: Quality Gate: PASS" in run.stderr
    assert f"Page: {hood.client.link(f'jobs/{passed.id}')}\n" in run.stderr
    assert (project / "quality-report.md").read_text().startswith("# Quality Gate: PASS")
    assert not (dsh.folder / "fumehood" / "fumehood.db").exists()

    again = dsh.ask(project, [bash("cat quality-report.md")], DONE)
    assert (again.returncode, again.stderr, len(jobs_of(hood, project))) == (0, "", 2)


def test_a_used_up_repair_limit_stays_fail_whatever_the_agent_configures(dsh, hood, project):
    project.write(configured("agent: {repair: {max_attempts: 1}, feedback: {max_chars: 500}}"))
    loosen = "echo 'agent: {mode: advisory}' > .fumehood.yaml"
    run = dsh.ask(project, [bash(f"{adding('0')}; {loosen}")], DONE, [bash(adding("1"))], DONE)

    assert run.returncode == 1 and "no more repairs will be tried (1 so far)" in run.stderr
    [feedback] = run.model.told("The quality gate stopped")
    assert len(feedback) == 500
    assert [job.verdict for job in jobs_of(hood, project)] == ["FAIL", "FAIL"]


def test_an_agent_that_does_nothing_about_a_failure_is_asked_once(dsh, hood, project):
    project.write(configured() | {"quality-report.md": "My own notes.\n"})
    run = dsh.ask(project, [bash(adding("0"))], [use("quality_gate")], DONE)

    assert run.returncode == 1 and "Quality Gate: FAIL" in run.stderr
    assert len(run.model.told("The quality gate stopped")) == 1
    # The gate used the result of the agent's own call.
    assert len(jobs_of(hood, project)) == 1
    assert (project / "quality-report.md").read_text() == "My own notes.\n"


def test_a_subagent_that_writes_after_its_parent_has_stopped_is_gated(dsh, project, request):
    project.write(configured("agent: {repair: {enabled: false}}"))
    subagent = AgentModel([bash(f"sleep 3; {adding('0')}")], DONE)
    request.addfinalizer(subagent.close)
    run = dsh.ask(project, [use("subagent", description="A part", prompt=SUBTASK)], DONE, subagent=subagent)

    assert run.returncode == 1 and "test_add" in run.stderr
    assert not run.model.told("The quality gate stopped")


def test_old_failures_go_to_the_user_and_not_to_the_agent(dsh, project):
    project.write(configured() | {"test_old.py": "def test_old():\n    assert False\n"})
    run = dsh.ask(project, [bash(adding("b + a"))], DONE)

    assert run.returncode == 0 and not run.model.told("Quality Gate")
    assert "Quality Gate: FAIL. These failures were there before" in run.stderr and "test_old" in run.stderr


def test_advisory_mode_only_tells_the_user(dsh, project):
    project.write(FILES | {".dsh-quality.yaml": "version: 2\nmode: advisory\n"})
    run = dsh.ask(project, [bash(adding("0"))], DONE)

    assert run.returncode == 0 and not run.model.told("Quality Gate")
    assert "Quality Gate: FAIL" in run.stderr and "test_add" in run.stderr


def test_a_controller_that_is_down_is_never_a_pass(dsh, project):
    project.write(FILES)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"http://127.0.0.1:{closed.getsockname()[1]}"
        run = dsh.ask(project, [use("run_tests")], [bash(adding("b + a"))], DONE, FUMEHOOD_SERVER=server)

    friendly = f"Fumehood could not check this, which is not a pass. No controller answers at {server}"
    assert run.model.tool_results[0].startswith(friendly)
    assert '"is_error": true' not in json.dumps(run.model.messages[-1])
    assert run.returncode == 1 and friendly in run.stderr and "PASS" not in run.stderr


def test_the_tools_with_a_local_controller_and_stored_review_settings(new_hood, project, listen, tmp_path, request):
    reviewer, elsewhere = ScriptedModel([conclude(finding("calc.py", 2, reason="顺序变了。"))]), listen()
    request.addfinalizer(reviewer.close)
    # The gate must leave out the review even where the controller has a model of its own.
    hood = new_hood(model={"name": MODEL, "url": elsewhere.url, "key": KEY})
    hood.client.jobs(1)
    dsh = Dsh(tmp_path / "user", FUMEHOOD_HOME=str(hood.home))
    # The second install replaces the first one's settings.
    dsh.install("--profile", "headless", "--lang", "en").install("--profile", "headless", "--web-button")
    dsh.store(REVIEW_MODEL=MODEL, REVIEW_BASE_URL=reviewer.url, AGICTO_API_KEY=KEY)
    project.commit(
        configured()
        | {
            "-源 码/run.py": "import subprocess, sys\nsubprocess.run('ls ' + sys.argv[1], shell=True)\n",
            ".env": f"FUMEHOOD_SERVER={elsewhere.url}\nFUMEHOOD_TOKEN=x\nFUMEHOOD_MODEL_URL={elsewhere.url}\n",
            "fumehood.py": "raise SystemExit('the workspace ran')\n",
        }
    )
    run = dsh.ask(
        project,
        [use("code_scan", path="-源 码"), use("code_scan", path="missing"), use("code_scan")],
        [use("sandbox_run", command="echo 你好 > calc.py; cat calc.py; exit 2"), bash(adding("b + a"))],
        [use("code_review", instruction="--look at the order"), use("run_tests", path=None), typed("/review-models")],
        DONE,
    )

    scan, missing, no_path, ran, _, review, tests, models = run.model.tool_results
    assert "共 1 个问题（ERROR 0，WARNING 1，INFO 0）" in scan and "目录：" in scan
    assert "**WARNING** `run.py:2` (python.dynamic-shell-command" in scan and "shell 执行了" in scan
    assert missing.startswith("Fumehood 未能完成检查，这不代表通过。") and "missing" in missing
    assert "code_scan needs path" in no_path
    assert ran == "退出码: 2\n你好\n"
    assert "顺序变了。" in review and "--look at the order" in json.dumps(reviewer.messages)
    [saved] = project.root.glob("review-report-*.md")
    assert "顺序变了。" in saved.read_text()
    assert tests.startswith("# Quality Gate: PASS")
    assert models.split() == ["success:", *sorted([MODEL, "another-2"])]
    gate = jobs_of(hood, project)[-1]
    assert run.returncode == 0 and ([check.kind for check in gate.checks], gate.changed_files) == (["test"], 1)
    assert not elsewhere.received and KEY not in json.dumps(run.model.messages) + run.stderr


def test_a_round_goes_to_the_agent_and_so_does_needs_work_feedback(dsh, hood, project):
    project.write(backend({"/price": "self.answer({'price': 5})"}))
    run = dsh.ask(
        project,
        [typed("/api-round"), typed("/api-round --Raise the price.")],
        DONE,
        [bash("sed -i s/5/6/ routes.json"), use("api_diff")],
        DONE,
    )
    assert run.returncode == 0, run.stderr
    nothing_open, started, _, diff = run.model.tool_results
    assert nothing_open.startswith("error: No round is open") and started.startswith("success: Round")
    assert run.model.told("Raise the price.") and "5 → 6" in diff

    [current] = hood.client.rounds.newest(path=project)
    hood.client.rounds.decide(current.id, current.revision, ["GET /price"], "needs_work", "Seven, not six.")
    run = dsh.ask(project, [bash("true")], DONE, [bash("sed -i s/6/7/ routes.json")], DONE)

    assert len(run.model.told("Seven, not six.")) == 1
    assert run.returncode == 0 and f"API round {current.id}: in_review" in run.stderr
    assert f"rounds/{current.id}" in diff and f"rounds/{current.id}" in run.stderr
    assert hood.client.rounds.get(current.id).results[0].differences[0].new == 7


def test_an_agent_starts_a_run_takes_its_task_and_hands_the_workspace_back(new_hood, project, tmp_path, script_model):
    model, hood = FixingModel(script_model).server, new_hood()
    hood.client.jobs(1)
    dsh = Dsh(tmp_path / "user", FUMEHOOD_HOME=str(hood.home), **model.variables).install("--profile", "headless")
    fixes = hood.client.fixes
    project.commit(SHOP | {"问题 7.md": ISSUE, ".fumehood.yaml": "{scan: {enabled: false}, test: {command: 'true'}}"})

    asked = dsh.ask(project, [use("fix_start", issue="typo.md"), use("fix_start", issue=ISSUE, coder="dsh")], DONE)
    (missing, started), [run] = asked.model.tool_results, fixes.newest()
    assert "typo.md" in missing and f"# 运行 {run.id}: waiting, P5" in started and run.gate.digest not in started
    assert hood.client.link(f"fixes/{run.id}") in started

    fixes.wait(fixes.approve(run.id, run.gate.digest).id)
    asked = dsh.ask(
        project,
        [use("fix_artifact", run_id=run.id, name="05-task-graph.json"), typed("/fix-status"), typed("/fix-task")],
        DONE,
        [use("fix_hand_back", run_id=run.id, patch="Nothing.")],
        [bash(f"sed -i 's|{BUG}|{RIGHT}|' pricing.py")],
        [use("fix_hand_back", run_id=run.id, summary="--Mended."), use("fix_task", run_id=run.id)],
        [typed("/fix"), typed("/fix 问题 7.md"), typed("/fix-status")],
        DONE,
    )
    plan, status, sent, refused, _, handed, too_late, no_issue, by_hand, latest = asked.model.tool_results
    assert "Mend it" in plan and "handed_off, P6" in status and sent.startswith("success"), asked.stderr
    assert asked.model.told(f"# Task package for run {run.id}") and "changes no file" in refused
    assert "waiting, P6" in handed and "nothing to hand off" in too_late
    assert RIGHT in fixes.patch(run.id).decode() and fixes.get(run.id).state == "waiting"

    second = fixes.cancel(fixes.newest()[0].id)
    assert no_issue == "error: 请给出链接、文件或描述。" and (second.id != run.id, second.title) == (True, TITLE)
    assert all(answer.startswith(f"success: # 运行 {second.id}: ") for answer in (by_hand, latest))


def test_install_names_what_is_missing(dsh, tmp_path):
    for options, variables, cause in (
        ((), {"PATH": str(tmp_path)}, "dsh is not on PATH"),
        (("--profile", "../up"), {}, "is not a profile's name"),
        (("--profile", "desktop"), {}, "DSH did not install the plugin"),
    ):
        done = dsh.fumehood("dsh", "install", *options, **variables)
        assert done.returncode == 2 and cause in done.stderr


def test_the_plugins_default_rules_are_the_configurations():
    script = "import { DEFAULT_RULES } from './repairs.js'; console.log(JSON.stringify(DEFAULT_RULES))"
    command = ["node", "--input-type=module", "--eval", script]
    printed = subprocess.check_output(command, cwd=PLUGIN, env={"PATH": programs()})
    assert json.loads(printed) == AgentLoop().model_dump()
