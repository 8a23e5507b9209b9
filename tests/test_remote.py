"""A controller that is used from elsewhere: TLS, agents' tokens, metrics, logs, git sources and bad connections."""

import json
import subprocess
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from fumehood import Client, __version__
from fumehood.client import connection
from fumehood.identity import read_address, read_token
from fumehood_runner.errors import ControllerUnreachable, Forbidden, FumehoodError, InvalidInput
from support.engines import make_certificate
from support.git_host import git_pages

OURS = {"fumehood-version": __version__}


def test_tls_and_json_logs(new_hood, project, tmp_path):
    hood, certificate, key = new_hood(), tmp_path / "cert.pem", tmp_path / "key.pem"
    make_certificate(tmp_path)
    assert "cannot be used for TLS" in hood.cli("serve", "--tls-cert", certificate).stderr
    command = hood.command("serve", "--port", 0, "--tls-cert", certificate, "--tls-key", key, "--log-json")
    with subprocess.Popen(
        command, env=hood.environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address, token = server.stdout.readline().split()[2], read_token(hood.home)
            remote = {"FUMEHOOD_SERVER": address, "FUMEHOOD_TOKEN": token, "FUMEHOOD_HOME": str(tmp_path / "client")}
            distrusted = hood.cli("jobs", env=remote)
            assert (distrusted.returncode, "SSL_CERT_FILE" in distrusted.stderr) == (2, True)
            job = hood.json("run", "--root", project, "true", env=remote | {"SSL_CERT_FILE": str(tmp_path / "ca.pem")})
            assert (address[:6], job["verdict"]) == ("https:", "PASS")
            # Beside the controller, no variable is needed.
            made = hood.cli("token", "create", "build-bot")
            assert (made.stdout[:3], made.stderr) == ("fh_", "")
            assert hood.cli("stop").stdout == "The controller has ended.\n"
        finally:
            server.terminate()
        log = server.stderr.read()
    entries = [json.loads(line) for line in log.splitlines()]
    assert {"method": "POST", "path": "/v1/jobs", "status": 201, "token": "owner"}.items() <= next(
        each for each in entries if each.get("path") == "/v1/jobs"
    ).items()
    assert [each["verdict"] for each in entries if each.get("job") == job["id"]] == ["PASS"]
    assert token not in log


def test_metrics_count_jobs_and_requests(new_hood, project):
    hood = new_hood()
    hood.client.run(["false"], project)
    families = text_string_to_metric_families(hood.http().get("/v1/metrics").text)
    samples = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert samples["fumehood_jobs_ended_total", "finished", "FAIL"] == 1
    assert samples["fumehood_requests_total", "submit_job", "201"] == 1
    assert samples["fumehood_jobs", "queued"] == 0


def test_an_agent_gets_an_agents_rights_and_no_more(new_hood, project, tmp_path):
    hood = new_hood()
    assert hood.cli("--agent", "run", "--root", project, "true").returncode == 0
    assert "lacks the scope 'admin'" in hood.cli("--agent", "token", "list").stderr
    address = read_address(hood.home)
    with pytest.raises(Forbidden, match="fumehood token create"):
        Client(address, read_token(hood.home), home=tmp_path, agent=True).jobs()
    secret = hood.client.tokens.create("bot", ["read", "submit"]).secret
    assert len(Client(address, secret, home=tmp_path, agent=True).jobs()) == 1
    assert "'bot' may not" in hood.cli("token", "list", env={"FUMEHOOD_TOKEN": secret}).stderr


def test_an_earlier_snapshot_is_a_base_whatever_was_committed_since(hood, project):
    before = hood.cli("snapshot", project.commit({"a": "1"}).write({"users-own": "x"})).stdout.strip()
    assert hood.client.snapshot(project) == before
    job = hood.client.run(["true"], project.commit({"a": "2"}), base=f"snapshot:{before}")
    assert (job.base, job.changed_files) == (before, 1)


def test_a_job_from_a_git_url_a_ref_and_a_patch(new_hood, project, listen):
    project.commit({"a": "main\n", "empty": "", "n": "1\n"}).git("checkout", "-b", "work")
    project.commit({"a": "work\n"}).write({"n": "patched\n", "data": b"\0\1"}).git("add", "-A")
    (patch := project.root.parent / "change.diff").write_text(project.git("diff", "--binary", "HEAD") + "\n\n")
    host, other = listen(git_pages(project)), listen(git_pages(project))
    hood = new_hood(network={"git": [host.url.replace("//", "//me:s3cret-word@")]})
    source = ["--git", f"{host.url}/.git", "--ref", "work"]

    job = hood.json("run", *source, "--patch", patch, "sh", "-c", "cat a n; wc -c <data; git log -p; env")
    assert job["checks"][0]["output"].startswith("work\npatched\n2\n")
    assert (job["changed_files"], job["base_name"][:6], job["head"]) == (2, "work (", hood.client.snapshot(project))
    assert (host.received[0].headers["authorization"][:6], "s3cret" in json.dumps(job)) == ("Basic ", False)
    assert hood.json("run", *source, "--base", "main", "true")["changed_files"] == 1

    for fields, cause in [
        ({"url": f"{other.url}/.git"}, "network.git"),
        ({"ref": "missing"}, "couldn't find remote ref missing"),
        ({"ref": "--upload-pack=id"}, "should match pattern"),
        ({"patch": patch.read_text().replace("-1\n", "-9\n")}, "does not apply"),
        ({"url": "file:///etc"}, "http"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            hood.client.submit(git={"url": f"{host.url}/.git"} | fields)
    assert other.received == []


def test_the_client_waits_out_a_full_queue_and_resumes_a_cut_log(listen, tmp_path):
    def line(text, offset):
        return json.dumps({"type": "stdout" if text else "end", "text": text, "offset": offset}).encode() + b"\n"

    def events(request):
        if len(server.received) == 1:
            return 429, OURS | {"retry-after": "0"}, b'{"detail": "full"}'
        if "offset=0" in request.path:
            # One chunk that ends in the middle of an event, and no last chunk.
            sent = line("one", 10) + line("two", 20)[:15]
            return 200, OURS | {"transfer-encoding": "chunked"}, b"%x\r\n%b\r\n" % (len(sent), sent)
        return 200, OURS, line("two", 20) + line("", 20)

    server = listen({"/v1/jobs/j/events": events})
    assert [event.text for event in Client(server.url, "token", home=tmp_path).events("j")] == ["one", "two"]
    assert "offset=10" in server.paths[-1]


def test_long_waits_that_are_cut_short_do_not_use_up_the_clients_patience(listen, tmp_path, monkeypatch):
    passed, waits = [], iter([0, 50, 50, 50, 0])
    monkeypatch.setattr(connection, "time", SimpleNamespace(monotonic=lambda: sum(passed), sleep=passed.append))

    def jobs(request):
        passed.append(seconds := next(waits, 0.001))
        return 200, OURS | ({"content-length": 9} if seconds else {}), b"[]"

    client = Client(listen({"/v1/jobs": jobs}).url, "token", home=tmp_path)
    assert (client.jobs(), client.jobs()) == ([], [])
    # The control: it does give up on a server that hangs up at once.
    with pytest.raises(ControllerUnreachable):
        client.jobs()


def test_a_controller_of_another_version_is_named(listen, tmp_path):
    headers, said = {"fumehood-version": "9.3.0"}, []
    server = listen(
        {
            "/v1/jobs": lambda request: (200, headers, b"[]"),
            "/v1/jobs/j": lambda request: (422, headers, b'{"detail": "No."}'),
        }
    )
    client = Client(server.url, "token", home=tmp_path, on_wait=said.append)
    assert (client.jobs(), client.jobs(), len(said), "9.3.0" in said[0]) == ([], [], 1, True)
    with pytest.raises(FumehoodError, match=r"No\. The controller is Fumehood 9\.3\.0"):
        client.job("j")
    with pytest.raises(ControllerUnreachable, match="not as Fumehood does"):
        Client(listen({"/v1/jobs": b"<html>"}).url, "token", home=tmp_path).jobs()
