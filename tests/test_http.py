"""The HTTP interface, and the store behind it."""

import json
import socket
import sqlite3
import stat
import subprocess
import threading
from contextlib import closing

import pytest

from fumehood import Client
from fumehood.identity import read_address, read_token, write_address
from fumehood_runner.database import MIGRATIONS, Database
from fumehood_runner.errors import ControllerUnreachable, FumehoodError, Unauthorized
from support.hold import Hold
from support.hood import eventually


@pytest.fixture
def http(hood):
    with hood.http() as client:
        yield client


@pytest.fixture
def empty(http):
    return http.post("/v1/snapshots", json={"changes": {}}).json()["id"]


def test_every_route_but_health_and_sign_in_needs_the_token(hood, http):
    del http.headers["authorization"]
    schema = http.get("/openapi.json").json()
    routes = [(method, path) for path, methods in schema["paths"].items() for method in methods]
    assert len(routes) > 12
    for method, path in routes:
        for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer"}):
            status = http.request(method, path, headers=headers).status_code
            assert status == {"/v1/health": 200, "/v1/sign-in": 422}.get(path, 401), path
    assert read_token(hood.home) not in http.get("/v1/health").text


def test_the_token_is_its_owners_alone_and_the_port_is_on_loopback(hood, http):
    assert stat.S_IMODE((hood.home / "token").stat().st_mode) == 0o600
    assert stat.S_IMODE(hood.home.stat().st_mode) == 0o700
    with open("/proc/net/tcp") as table:
        listening = [line.split()[1] for line in table if line.split()[3] == "0A"]
    port = f":{http.base_url.port:04X}"
    assert {each for each in listening if each.endswith(port)} == {f"0100007F{port}"}


def test_a_stranger_on_the_controllers_port_gets_neither_token_nor_source(new_hood, project, listen):
    hood = new_hood()
    hood.client.jobs()
    hood.cli("stop")
    answer = json.dumps({"version": "9.0.0", "private": False, "busy": False, "proof": "guess"}).encode()
    stranger = listen({"/v1/health": answer})
    write_address(hood.home, stranger.url)
    assert Client(home=hood.home).run(["true"], project).verdict == "PASS"
    assert {path.partition("?")[0] for path in stranger.paths} == {"/v1/health"}
    assert read_token(hood.home) not in repr(stranger.received)


def test_the_port_is_stable_and_new_settings_replace_the_controller(new_hood):
    hood = new_hood(concurrency=2)
    assert hood.client.doctor()[0].detail == "2 jobs at once"
    first = hood.pid, read_address(hood.home)
    hood.configure(concurrency=3)
    assert hood.client.doctor()[0].detail == "3 jobs at once"
    assert (hood.pid != first[0], read_address(hood.home)) == (True, first[1])


def test_serve_is_used_from_another_home(new_hood, project, tmp_path):
    hood = new_hood()
    with subprocess.Popen(hood.command("serve", "--port", 0), env=hood.environment(), stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().split()[2].decode()
            client = Client(address, read_token(hood.home), home=tmp_path / "elsewhere")
            assert client.run("cat a", project.write({"a": "remote"})).checks[0].output == "remote"
            with pytest.raises(Unauthorized, match="FUMEHOOD_TOKEN"):
                Client(address, "wrong", home=tmp_path / "elsewhere").jobs()
            assert f"is running at {address}" in hood.cli("serve").stderr
        finally:
            server.terminate()


def test_a_server_that_is_down_is_named(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ControllerUnreachable, match=f"No controller answers at {address} .Connection refused"):
            Client(address, "token", home=tmp_path).jobs()


def test_a_port_that_hangs_up_is_not_blamed_on_its_certificate(tmp_path):
    """As a published port does while its container starts."""

    def hang_up():
        with port.accept()[0] as caller:
            caller.recv(1 << 16)

    with socket.create_server(("127.0.0.1", 0)) as port:
        threading.Thread(target=hang_up, daemon=True).start()
        with pytest.raises(ControllerUnreachable, match="No controller answers"):
            Client(f"https://127.0.0.1:{port.getsockname()[1]}", "token", home=tmp_path).jobs()


def test_an_idempotency_key_makes_one_job(http, empty):
    def submit(word):
        return http.post("/v1/jobs", json={"head": empty, "command": ["echo", word]}, headers={"idempotency-key": "k1"})

    assert submit("a").json()["id"] == submit("a").json()["id"]
    assert submit("b").status_code == 409


def test_long_polling_answers_when_the_job_ends(http, empty):
    job = http.post("/v1/jobs", json={"head": empty, "command": ["sleep", "600"]}).json()
    assert http.get(f"/v1/jobs/{job['id']}?wait=0.2").json()["state"] == "running"
    assert http.get(f"/v1/jobs/{job['id']}/report").status_code == 409
    http.post(f"/v1/jobs/{job['id']}/cancel")
    assert http.get(f"/v1/jobs/{job['id']}?wait=500").json()["state"] == "cancelled"
    job = http.post("/v1/jobs", json={"head": empty, "command": ["sleep", "0.5"]}).json()
    assert http.get(f"/v1/jobs/{job['id']}?wait=500").json()["verdict"] == "PASS"


def test_logs_are_live_and_resume(http, empty):
    command = ["sh", "-c", f"{(hold := Hold()).command}; echo two >&2; sleep 600"]
    place = "/v1/jobs/" + http.post("/v1/jobs", json={"head": empty, "command": command}).json()["id"]
    with http.stream("GET", f"{place}/events") as reply:
        first = json.loads(next(filter(None, reply.iter_lines())))
    hold.release()
    eventually(lambda: http.get(f"{place}/logs").text == "ready\ntwo\n")
    http.post(f"{place}/cancel")
    lines = http.get(f"{place}/events?offset={first['offset']}").text.splitlines()
    assert [(each["type"], each["text"]) for each in [first, *map(json.loads, filter(None, lines))]] == [
        ("stdout", "ready\n"),
        ("stderr", "two\n"),
        ("end", ""),
    ]
    assert http.get(f"{place}/logs?offset=7&follow=true").text == "wo\n"


def test_artifacts_download_and_never_run_as_a_page(http, empty):
    command = ["sh", "-c", "mkdir /out/site; echo '<script>' >'/out/site/索引 1.html'"]
    job = http.post("/v1/jobs?wait=300", json={"head": empty, "command": command}).json()
    assert http.get(f"/v1/jobs/{job['id']}/artifacts").json() == [{"name": "site/索引 1.html", "size": 9}]
    reply = http.get(f"/v1/jobs/{job['id']}/artifacts/site/索引 1.html")
    assert (reply.text, reply.headers["content-type"]) == ("<script>\n", "application/octet-stream")
    for path in ("..%2f..%2ftoken", "%2fetc%2fpasswd"):
        assert http.get(f"/v1/jobs/{job['id']}/artifacts/{path}").status_code == 404
    assert http.get("/v1/jobs/..%2ftoken/logs").status_code == 404


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"path": "/etc"}, 422, "path: Extra inputs"),
        ({"head": "/etc"}, 422, "head: String should match"),
        ({"head": "0" * 64}, 404, "no snapshot"),
        ({"timeout": 1e9}, 422, "limits.timeout"),
        ({"checks": ["run"]}, 422, "'run' and a command go together"),
        ({"env": {"A; rm": "x"}}, 422, "env"),
        ({"config": "test:\n  comand: x"}, 422, "line 2: unknown key 'test.comand'. Did you mean 'command'?"),
        ({"config": "x" * (3 << 20)}, 413, "over 2 MiB"),
    ],
)
def test_a_bad_request_starts_no_job(http, empty, fields, status, cause):
    reply = http.post("/v1/jobs", json={"head": empty, **fields})
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text


def test_only_a_body_that_is_not_json_is_told_to_be(http):
    for content, kind in (('{"head": "x"}', "text/plain"), ("{", "application/json"), ("", "application/json")):
        reply = http.post("/v1/jobs", content=content, headers={"content-type": kind})
        assert (reply.status_code, "Content-Type: application/json" in reply.text) == (422, True)
    assert http.post("/v1/jobs", json={}).json()["detail"] == "give either head, or git. Change that, and try again."


def test_jobs_are_listed_in_pages(new_hood, project):
    client = new_hood().client
    ids = [client.submit(project, command=["true"]).id for _ in range(3)]
    assert [job.id for job in client.jobs(2)] == [ids[2], ids[1]]
    assert [job.id for job in client.jobs(2, before=ids[1])] == [ids[0]]


def test_migrations_keep_data_and_apply_whole_or_not_at_all(tmp_path):
    path = tmp_path / "store.db"
    identity = Database(path).value("SELECT id FROM controller")
    with pytest.raises(sqlite3.OperationalError):
        Database(path, [*MIGRATIONS, "ALTER TABLE controller ADD COLUMN name TEXT; SELECT nothing"])
    newer = Database(path, [*MIGRATIONS, "ALTER TABLE controller ADD COLUMN name TEXT"])
    assert newer.rows("SELECT id, name FROM controller") == [(identity, None)]
    with pytest.raises(FumehoodError, match="from a newer Fumehood"):
        Database(path)
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS) + 1,)
