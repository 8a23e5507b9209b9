"""The real Claude Code, against a scripted model."""

import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_runner.errors import InvalidInput
from fumehood_runner.model_variables import model_from
from fumehood_runner.results import FileDiff
from fumehood_runner.review.parts import PART_BYTES, plan_parts
from support.model import KEY, MODEL, conclude, error, finding, say, use

BEFORE = "def mean(values):\n    return sum(values) / len(values)\n"
AFTER = "def mean(values):\n    return sum(values) / (len(values) - 1)\n"


@pytest.fixture
def change(project):
    project.commit({"stats.py": BEFORE, "caller.py": "from stats import mean\n", "CLAUDE.md": "Prefer plain loops."})
    return project.write({"stats.py": AFTER})


def test_the_agent_reads_both_versions_and_its_findings_are_data(hood, change, script_model):
    reads = [use("Read", file_path=path) for path in ("/workspace/stats.py", "/input/review/base/stats.py")]
    findings = [
        finding("/workspace/stats.py", 2, "ERROR", "Off by one.", "Divide by len."),
        finding("caller.py", 99, "INFO"),
    ]
    model = script_model([say("Reading."), *reads, use("Grep", pattern="import mean")], [conclude(*findings)])
    job = hood.client.review(change, instruction="Mind the maths.")
    (check,) = job.checks
    assert (job.verdict, check.error, check.overview) == ("WARN", None, "Looked at it.")
    assert [(each.path, each.line, each.severity) for each in check.findings] == [
        ("stats.py", 2, "ERROR"),
        ("caller.py", 1, "INFO"),
    ]
    assert (check.findings[0].message, check.findings[0].fix) == ("Off by one.", "Divide by len.")
    assert (check.usage.requests, check.usage.input_tokens, check.usage.output_tokens) == (2, 2000, 100)

    after, before, found = model.tool_results
    assert ("(len(values) - 1)" in after, "/ len(values)" in before, "caller.py" in found) == (True, True, True)
    first = json.dumps(model.messages[0])
    for told in ("+    return sum(values) / (len(values) - 1)", "Mind the maths.", "Prefer plain loops.", "in English"):
        assert told in first
    assert {tool["name"] for tool in model.messages[0]["tools"]} == {"Read", "Grep", "Glob", "StructuredOutput"}
    assert all(step in hood.log(job) for step in ("Read /workspace/stats.py", "Grep import mean", "2,000 in, 100 out"))
    for name in ("text", "markdown", "html", "json", "sarif", "junit", "brief"):
        assert "Off by one" in hood.client.report(job.id, name)


def test_check_includes_a_review_once_a_model_is_set_and_policy_decides(hood, project, script_model, monkeypatch):
    files = {"test_a.py": "def test_a(): pass\n", ".fumehood.yaml": "scan: {enabled: false}"}
    project.commit(files).write({"a.py": "x = 1\n"})
    stray = script_model([conclude()])
    for name in stray.variables:
        monkeypatch.delenv(name)
    job = hood.json("check", project, env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": stray.url})
    assert ([check["kind"] for check in job["checks"]], stray.received) == (["test"], [])
    assert (hood.cli("review", project).returncode, "No model is set" in hood.cli("review", project).stderr) == (
        2,
        True,
    )

    script_model([conclude(finding("a.py", 1, "ERROR"))])
    assert hood.client.check(project).verdict == "WARN"
    (strict := project.root.parent / "strict.yaml").write_text(
        "scan: {enabled: false}\npolicy: {review_fails_at: error}"
    )
    assert hood.client.check(project, config=strict).verdict == "FAIL"

    script_model([conclude()])
    assert hood.client.check(project).verdict == "PASS"
    job = hood.client.check(project.write({"test_a.py": "def test_a(): assert False\n"}))
    assert (job.verdict, [check.status for check in job.checks]) == ("FAIL", ["failed", "passed"])


def test_a_clean_tree_costs_nothing_unless_a_review_is_asked_for(hood, project, script_model):
    model = script_model([conclude()])
    project.commit({"a.py": "x = 1\n", ".fumehood.yaml": "{scan: {enabled: false}, test: {enabled: false}}"})
    job = hood.client.check(project)
    assert (job.verdict, job.checks[0].status, model.received) == ("WARN", "skipped", [])
    assert hood.client.review(project).verdict == "PASS"
    assert "a.py (added)" in json.dumps(model.messages[0])


def test_dsh_code_reviews_settings_work(hood, change, script_model, monkeypatch):
    model = script_model([conclude()], header="authorization")
    for name in model.variables:
        monkeypatch.delenv(name)
    variables = {"REVIEW_MODEL": MODEL, "REVIEW_BASE_URL": f"{model.url}/v1/", "AGICTO_API_KEY": KEY}
    job = hood.json("review", change, "--lang", "zh", env=variables | {"REVIEW_SYSTEM_PROMPT": "只看 {cwd} 的安全。"})
    assert job["verdict"] == "PASS", job
    sent = json.dumps(model.messages[-1], ensure_ascii=False)
    assert ("只看 /workspace 的安全。" in sent, "Simplified Chinese" in sent, "before a person decides" in sent) == (
        True,
        True,
        False,
    )
    assert hood.cli("review", "--list-models", env=variables).stdout == f"another-2\n{MODEL}\n"
    assert f"ok    model: {MODEL} answers" in hood.cli("doctor", env=variables).stdout
    assert "FAIL  model: " in hood.cli("doctor", env=variables | {"REVIEW_API_KEY": "wrong-key"}).stdout


def test_a_large_change_is_split_and_what_is_left_is_named(new_hood, project, script_model):
    model = script_model([conclude()])
    big = "".join(f"value_{number} = {number}\n" for number in range(7000))
    project.commit({"a": ""}).write({"big.py": big, "tool.bin": b"\0\1", "logo.png": b"\0", "z.lock": "pin\n" * 30_000})
    job = new_hood(model={"max_parts": 2}).client.review(project)
    sent = json.dumps(model.messages)
    assert len(model.messages) == 2
    assert all(f"+value_{number} = {number}\\n" in sent for number in range(0, 7000, 7))
    notes = {note.code: note.message.rpartition(": ")[2] for note in job.checks[0].notes}
    assert notes == {"review_media": "logo.png", "review_unreadable": "tool.bin", "review_left_over": "z.lock"}
    assert job.verdict == "WARN"


@given(st.lists(st.tuples(st.sampled_from(["+a\n", "+中文", "\n@@ -1 +1 @@\n"]), st.integers(0, 40_000)), max_size=3))
def test_splitting_loses_nothing(runs):
    hunks = "".join(text * times for text, times in runs)
    parts = plan_parts([FileDiff("f", "f", hunks)], 100).parts
    assert all(len("".join(part.pieces).encode()) <= PART_BYTES for part in parts)
    joined = "".join(piece for part in parts for piece in part.pieces)
    assert joined.replace("\n=== f, continued\n", "") == "=== f\n" + hunks


def test_a_finding_in_a_file_that_does_not_exist_is_set_aside_and_warns(hood, change, script_model):
    script_model([conclude(finding("../../etc/passwd", 1, "ERROR", "Invented."))])
    job = hood.client.review(change)
    assert (job.verdict, job.checks[0].findings) == ("WARN", [])
    assert "Invented." in job.checks[0].notes[0].message


def cut_short(model):
    def answer(request):
        status, headers, body = model.answer(request)
        return status, headers, body[: len(body) // 2]

    return answer


@pytest.mark.parametrize(
    ("variables", "page", "cause"),
    [
        ({"FUMEHOOD_MODEL_KEY": "sk-not-the-key"}, None, "refused the key (HTTP 401"),
        ({"FUMEHOOD_MODEL": "unheard-of"}, None, "does not know the model unheard-of"),
        ({}, lambda model: lambda request: error(400, "Model Not Exist"), "does not know the model"),
        ({}, lambda model: lambda request: error(429, "slow down", **{"retry-after": "60"}), "is rate limiting"),
        ({}, lambda model: lambda request: error(529, "overloaded"), "failed (HTTP 529: overloaded)"),
        ({}, cut_short, "answer broke off"),
        (
            {},
            lambda model: lambda request: (200, {"content-type": "text/html"}, b"<h1>Log in"),
            "not a Messages answer",
        ),
    ],
    ids=[
        "wrong key",
        "unknown model",
        "unknown model as 400",
        "rate limit",
        "overloaded",
        "broken stream",
        "a web page",
    ],
)
def test_a_failing_provider_is_an_error_that_names_the_cause(hood, change, script_model, variables, page, cause):
    model = script_model([conclude()])
    if page:
        model.pages["/v1/messages"] = page(model)
    job = hood.json("review", change, env=variables)
    (check,) = job["checks"]
    assert (job["verdict"], check["status"], check["ended"]) == ("FAIL", "error", "model_failed")
    assert cause in check["error"]
    assert len(model.received) <= 6


def test_a_passing_rate_limit_is_waited_out(hood, change, script_model):
    model = script_model([conclude()])
    limited = error(429, "slow down", **{"retry-after": "0"})
    model.pages["/v1/messages"] = lambda request: limited if len(model.received) == 1 else model.answer(request)
    assert hood.client.review(change).verdict == "PASS"


def test_a_silent_provider_runs_into_the_timeout(hood, change, script_model):
    model, over = script_model(), threading.Event()
    model.pages["/v1/messages"] = lambda request: over.wait() and error(400, "late")
    job = hood.client.review(change, timeout=4)
    over.set()
    assert (job.verdict, job.checks[0].ended, "ran out of time" in job.checks[0].error) == ("FAIL", "timeout", True)


@pytest.mark.parametrize(
    ("budget", "setting"), [({"max_requests": 3}, "max_requests"), ({"max_tokens": 8000}, "max_tokens")]
)
def test_the_broker_ends_an_agent_that_never_stops(new_hood, change, script_model, budget, setting):
    model = script_model([use("Glob", pattern="*")])
    (check,) = new_hood(model=budget).client.review(change).checks
    assert (check.status, f"raise model.{setting}" in check.error) == ("error", True)
    assert check.usage.requests == len(model.received) <= budget.get("max_requests", 8)
    assert check.usage.input_tokens + check.usage.output_tokens <= 8000


def test_an_answer_in_prose_is_no_clean_review(hood, change, script_model):
    script_model([say("Looks good to me!")])
    job = hood.client.review(change)
    assert (job.verdict, job.checks[0].status) == ("FAIL", "error")
    assert "no findings object" in job.checks[0].error
    assert "Looks good to me!" in job.checks[0].error


def test_a_custom_agent_gets_the_prompt_and_the_route(hood, change, script_model):
    answer = {"summary": "Custom.", "findings": [finding("stats.py", 2)]}
    model = script_model([say(f"Here:\n```json\n{json.dumps(answer)}\n```")])
    program = """
import json, os, urllib.request
message = {"role": "user", "content": os.environ["REVIEW_CWD"] + os.environ["REVIEW_PROMPT"]}
body = json.dumps({"model": os.environ["REVIEW_MODEL"], "max_tokens": 9, "messages": [message]}).encode()
print(json.load(urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body))["content"][0]["text"])
"""
    job = hood.json("review", change, env={"REVIEW_AGENT": "custom", "REVIEW_CUSTOM_CMD": f"python3 -I -c '{program}'"})
    assert (job["verdict"], job["checks"][0]["findings"][0]["line"]) == ("WARN", 2)
    assert "len(values) - 1" in model.messages[0]["messages"][0]["content"]
    # A change cannot answer for an agent that only repeats it.
    job = hood.client.review(change.write({"answer.json": '{"findings": []}'}), agent_command="cat")
    assert (job.verdict, "no findings object" in job.checks[0].error) == ("FAIL", True)


def test_code_goes_only_to_a_provider_that_was_named():
    assert model_from({"ANTHROPIC_API_KEY": "k", "AGICTO_API_KEY": "k", "REVIEW_API_KEY": "k"}) == {}
    assert model_from({"FUMEHOOD_MODEL": "m", "REVIEW_API_KEY": "k"}) == {"name": "m"}
    assert "agicto" in model_from({"REVIEW_MODEL": "m", "REVIEW_PROVIDER": "Agicto", "REVIEW_API_KEY": "k"})["url"]
    with pytest.raises(InvalidInput, match="Set REVIEW_PROVIDER"):
        model_from({"REVIEW_MODEL": "m", "REVIEW_API_KEY": "k"})
