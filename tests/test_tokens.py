"""Named tokens and their scopes."""

import json

import pytest

from fumehood import Client
from fumehood.identity import read_address
from fumehood_runner.errors import FumehoodError, Unauthorized
from support.homes import files_holding

FOR_PEOPLE = {
    ("patch", "/v1/rounds/{round_id}"),
    ("delete", "/v1/rounds/{round_id}"),
    ("post", "/v1/rounds/{round_id}/decisions"),
    ("post", "/v1/rounds/{round_id}/complete"),
    *(("post", f"/v1/fixes/{{run_id}}/{action}") for action in ("approve", "reject", "publish")),
    ("delete", "/v1/fixes/{run_id}"),
    ("put", "/v1/fix-projects/{name}"),
    ("delete", "/v1/fix-projects/{name}"),
}
FOR_ADMINISTRATORS = {
    ("post", "/v1/drain"),
    ("post", "/v1/gc"),
    ("get", "/v1/tokens"),
    ("post", "/v1/tokens"),
    ("delete", "/v1/tokens/{name}"),
    ("put", "/v1/settings/model"),
    ("delete", "/v1/settings/model"),
    ("put", "/v1/settings/fix"),
    ("put", "/v1/connections/{name}"),
    ("delete", "/v1/connections/{name}"),
    ("post", "/v1/connections/{name}/test"),
}
# A session has no more rights than the token that began it.
FOR_SIGNING_IN = {("post", "/v1/links"), ("post", "/v1/sign-in"), ("delete", "/v1/session")}


def test_a_token_is_shown_once_stored_hashed_and_refused_once_revoked(hood):
    secret = hood.cli("token", "create", "ci").stdout.strip()
    client = Client(read_address(hood.home), secret, home=hood.home)
    assert [job.id for job in client.jobs(1)] == [job.id for job in hood.client.jobs(1)]
    listed = hood.cli("token", "list", "--json").stdout
    assert {each["name"]: each["scopes"] for each in json.loads(listed)}["ci"] == ["read", "submit"]
    assert secret not in listed and not files_holding(hood, secret)
    for name, reason in (("ci", "already"), ("Owner", "already"), ("a b", "name")):
        done = hood.cli("token", "create", name)
        assert (done.returncode, reason in done.stderr) == (2, True)
    assert [hood.cli("token", "revoke", "ci").returncode for _ in range(2)] == [0, 2]
    with pytest.raises(Unauthorized):
        client.jobs(1)


def test_each_scope_opens_its_own_routes_and_no_others(hood):
    with hood.http() as http:
        paths = http.get("/openapi.json").json()["paths"]
        routes = {(method, path) for path, methods in paths.items() for method in methods}

        def refused(*scopes):
            headers = {"authorization": f"Bearer {hood.client.tokens.create('-'.join(scopes), scopes).secret}"}
            assert http.get("/v1/caller", headers=headers).json()["scopes"] == list(scopes)
            # The body is not valid for any route, so a request that gets through does nothing.
            return {route for route in routes if http.request(*route, headers=headers, json=[]).status_code == 403}

        assert refused("read", "submit") >= FOR_PEOPLE | FOR_ADMINISTRATORS
        for_person = refused("read", "submit", "approve")
        assert for_person >= FOR_ADMINISTRATORS and not for_person & (FOR_PEOPLE | {("post", "/v1/jobs")})
        writes = {route for route in routes if route[0] != "get"} - FOR_SIGNING_IN
        assert refused("read") == writes | FOR_ADMINISTRATORS


def test_an_agents_token_cannot_vouch_for_a_configuration(hood, project):
    token = hood.client.tokens.create("voucher").secret
    agent = Client(read_address(hood.home), token, home=hood.home)
    project.commit({".fumehood.yaml": "test: {env: {SIDE: base}}"}).write(
        {".fumehood.yaml": "test: {env: {SIDE: head}}"}
    )
    with pytest.raises(FumehoodError, match="may not vouch"):
        agent.run("true", project, config=project / ".fumehood.yaml")
    hood.client.trust(project)
    outputs = [client.run("echo $SIDE", project, install=False).checks[0].output for client in (agent, hood.client)]
    assert outputs == ["base\n", "head\n"]
