"""What a new user's machine has or lacks: proxy variables, a registry, a home made by hand, and paths with a tilde."""

import os
import socket

import httpx
import pytest

from fumehood_runner.broker.broker import upstream_client
from fumehood_runner.database import Database
from fumehood_runner.settings import Network


def test_proxy_variables_count_only_where_they_apply(monkeypatch, listen):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    address = f"{listen({'/file': b'direct'}).url}/file"
    proxy = listen({address: b"proxied"})

    def get(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return upstream_client(Network()).get(address).text

    with pytest.raises(httpx.ProxyError, match="not HTTP"):
        get(ALL_PROXY=f"socks5://127.0.0.1:{proxy.port}")
    assert get(HTTP_PROXY=proxy.url, NO_PROXY="[::1],fd00::/8") == "proxied"
    assert get(HTTP_PROXY=f"127.0.0.1:{proxy.port}") == "proxied"
    assert get(NO_PROXY="fd00::/8, 127.0.0.0/8") == "direct"
    assert upstream_client(Network(proxy=proxy.url)).get(address).text == "proxied"


def test_a_registry_that_cannot_be_reached_is_named_and_not_the_project(new_hood, project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hood = new_hood(network={"mirrors": {"pip": f"http://127.0.0.1:{closed.getsockname()[1]}/simple"}})
        job = hood.client.test(project.write({"requirements.txt": "", "test_a.py": "def test(): pass"}))
    assert "127.0.0.1 could not be reached" in job.checks[0].error


def test_a_command_that_the_image_lacks_gets_a_hint(hood, project):
    done = hood.cli("run", "--root", project.write({"Makefile": "lint:"}), "--", "make", "lint")
    assert (done.returncode, "test.toolchain" in done.stderr) == (127, True), done.stderr


def test_the_database_is_private_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "old.db").touch(0o644)
    opened = [Database(tmp_path / name) for name in ("old.db", "new.db")]
    assert [file.stat().st_mode & 0o777 for file in tmp_path.glob("*.db*")] == [0o600] * 3 * len(opened)


def test_an_authority_may_lie_below_the_users_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (pem := tmp_path / "root.pem").touch()
    assert Network(extra_cas=["~/root.pem"]).extra_cas == (pem,)
