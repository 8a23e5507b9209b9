"""API-diff rounds, through the CLI and over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from fumehood import Client
from fumehood.identity import read_address
from fumehood_runner.errors import Conflict, FumehoodError
from fumehood_runner.rounds.requests import EndpointFile
from fumehood_runner.yaml_model import load_model
from support.backends import backend
from support.homes import files_holding


def shop(price):
    return {"/price": f"self.answer({{'price': {price}, 'at': time.time()}})", "/who": "self.answer(['a'])"}


def priced(price):
    return {"routes.json": json.dumps(shop(price))}


def test_a_round_from_baseline_to_completion_in_a_folder_without_git(hood, project):
    def run(*arguments):
        return hood.cli("round", *arguments, cwd=project)

    def step(*arguments):
        done = run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def refusal(*arguments):
        done = run(*arguments)
        assert done.returncode == 2, done.stdout
        return done.stderr

    project.write(backend(shop(5)))
    started = step("start", "--title", "<b>Raise</b> it", "--goal", "The price becomes 7.")
    assert (started["state"], started["job"]["checks"][0]["status"]) == ("waiting", "skipped")
    assert "no comparison yet" in refusal("accept", "--all", "--revision", 1)

    project.write(priced(6))
    first = step("rerun")
    assert (first["state"], first["results"][0]["differences"][0]["new"]) == ("in_review", 6)
    sent_back = step("needs-work", "--endpoint", "GET /price", "--feedback", "Seven, not six.", "--revision", 2)
    assert sent_back["state"] == "needs_work"
    request = run("request").stdout
    assert all(text in request for text in ("becomes 7", "Seven, not six", "5 → 6", f"round rerun {first['id']}"))

    project.write(priced(7))
    assert "is stale" in refusal("accept", "--all", "--revision", 3)
    second = step("rerun")
    assert [each["decision"] for each in second["results"]] == [None, None]
    assert second["earlier_feedback"] == {"GET /price": "Seven, not six."}
    assert "revision 4, not 3" in refusal("accept", "--all", "--revision", 3)
    step("accept", "--endpoint", "GET /price", "--revision", 4)
    assert "nobody has accepted" in refusal("complete", "--revision", 5)
    assert step("accept", "--endpoint", "GET /who", "--revision", 5)["state"] == "accepted"

    project.write({"any/file.txt": "at all"})
    assert "已过期" in run("show", "--lang", "zh").stdout
    assert "is stale" in refusal("complete", "--revision", 6)
    project.write({"any/file.txt": None})
    assert step("complete", "--revision", 6)["completed_by"] == "owner"
    assert "is complete" in refusal("rerun")
    page = run("report", "--format", "html").stdout
    assert "&lt;b&gt;Raise" in page and "default-src 'none'" in page and "5 → 7" in page
    (check,) = hood.client.apidiff(project).checks
    assert (check.status, check.summary) == ("passed", "1 of 2 endpoints changed, 1 accepted")


def test_only_a_persons_acceptance_of_this_very_source_clears_the_gate(hood, project):
    project.commit(backend(shop(5))).write(priced(6))
    token = hood.client.tokens.create("coder").secret
    agent = Client(read_address(hood.home), token, home=hood.home)
    current = agent.rounds.wait(agent.rounds.start(project, "Six").id)
    for act in (
        lambda: agent.rounds.decide(current.id, current.revision, ["GET /price"], "accepted"),
        lambda: agent.rounds.edit(current.id, current.revision, endpoints=[]),
        lambda: agent.rounds.start(project, "Mine", start="python3 other.py"),
    ):
        with pytest.raises(FumehoodError, match="lacks the scope 'approve'"):
            act()
    assert agent.apidiff(project).verdict == "WARN"

    with hood.http() as http, ThreadPoolExecutor(8) as pool:
        deciding = {"revision": current.revision, "endpoints": ["GET /price"], "outcome": "accepted"}
        replies = pool.map(lambda _: http.post(f"/v1/rounds/{current.id}/decisions", json=deciding), range(8))
        assert sorted(reply.status_code for reply in replies) == [200, *[409] * 7]
        job = agent.apidiff(project)
        assert (job.verdict, job.checks[0].endpoints[0].decision.by) == ("PASS", "owner")
        assert "routes.json" in http.get(f"/v1/jobs/{job.id}/diff").json()["files"][0]["path"]

        # Any job from the folder tells the controller of the edit.
        assert agent.apidiff(project.write(priced(60))).verdict == "WARN"
        assert http.get(f"/v1/rounds/{current.id}").json()["state"] == "stale"
        assert "60" in http.get(f"/v1/rounds/{current.id}/diff").json()["files"][0]["hunks"]
    hood.client.rounds.delete(current.id)
    assert agent.apidiff(project.write(priced(6))).verdict == "WARN"


def test_endpoints_are_edited_without_their_credentials_being_seen_or_stored(hood, project):
    def routes(status):
        return {"/key": "self.answer(len(self.headers['x-api-key']))", "/fails": f"self.answer({{}}, {status})"}

    secret, rounds = "typed-by-a-person", hood.client.rounds
    project.commit(backend(routes(200), endpoints=[])).write({"routes.json": json.dumps(routes(503))})
    typed = [{"path": "/key", "headers": {"X-Api-Key": secret}}]
    current = rounds.wait(rounds.start(project, "Keys", endpoints=typed).id)
    current = rounds.decide(current.id, current.revision, ["GET /key"], "accepted")
    with hood.http() as http:
        address = f"/v1/rounds/{current.id}"
        renamed = [current.endpoints[0] | {"name": "key"}]
        edit = {"revision": current.revision, "endpoints": renamed, "imports": [{"text": "curl localhost/fails"}]}
        forged = [{"path": "/key", "headers": {"X-Api-Key": "[redacted:00000000]"}}]
        assert http.patch(address, json=edit | {"endpoints": forged}).status_code == 422
        edited = http.patch(address, json=edit).json()
        assert (edited["state"], edited["results"]) == ("waiting", [])
        assert http.patch(address, json=edit).status_code == 409
        rerun = http.post(f"{address}/rerun?wait=300", json={})
    assert secret not in rerun.text and not files_holding(hood, secret)
    current = rounds.get(current.id)
    assert [each.body for each in hood.client.replies(current.job.id) if each.endpoint == "key"] == ["17", "17"]
    with pytest.raises(Conflict, match="cannot be accepted"):
        rounds.decide(current.id, current.revision, ["key", "GET /fails"], "accepted")
    assert rounds.get(current.id) == current


def test_the_endpoints_command_prints_a_file_that_a_round_can_read(hood, tmp_path):
    (tmp_path / "calls.sh").write_text("curl -H 'Authorization: Bearer live-token' https://shop.example/a -d b=1")
    done = hood.cli("endpoints", tmp_path / "calls.sh")
    assert "live-token" not in done.stdout and "in place of" in done.stderr
    (endpoint,) = load_model(EndpointFile, done.stdout, "file").endpoints
    assert (endpoint.method, endpoint.path, endpoint.body) == ("POST", "/a", "b=1")
