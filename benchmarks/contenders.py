"""Ways to run one command on a project. Each returns the command's output, or a job."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import httpx
import mcp
from anyio.from_thread import start_blocking_portal
from bench import Bench
from llm_sandbox import SandboxSession
from llm_sandbox.pool import PoolConfig, create_pool_manager
from mcp import StdioServerParameters

from fumehood.identity import read_address, read_token

_HARDENING = (
    "--network none --read-only --cap-drop ALL --security-opt no-new-privileges --user 1000 --memory 4g "
    "--pids-limit 1024 --tmpfs /tmp:exec --tmpfs /sandbox:exec,mode=777"
)


def archive_of(root: Path) -> bytes:
    listing = "git ls-files -z -co --exclude-standard | tar c --null -T -"
    return subprocess.run(listing, shell=True, cwd=root, capture_output=True, check=True).stdout


def _variables(venv: Path | None) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {"CI": "true"}
    variables["PATH"] = f"{venv}/bin:{variables['PATH']}" if venv else variables["PATH"]
    return variables


def on_host(root: Path, command: str, venv: Path | None = None) -> Callable[[], str]:
    options = {"env": _variables(venv), "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    return lambda: subprocess.run(command, shell=True, cwd=root, **options).stdout


def calling_backend(root: Path, command: str, venv: Path, paths: list[str]) -> Callable[[], Callable[[], list[int]]]:
    def status(port: int, path: str) -> int:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", path)
            (reply := connection.getresponse()).read()
            return reply.status

    def run() -> Callable[[], list[int]]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        variables = _variables(venv) | {"PORT": str(port)}
        backend = subprocess.Popen(f"exec {command}", shell=True, cwd=root, env=variables, **quiet)
        while backend.poll() is None:
            with suppress(ConnectionRefusedError):
                statuses = [status(port, path) for path in paths]
                backend.kill()
                return lambda: backend.wait() and statuses
            time.sleep(0.005)
        raise SystemExit(f"`{command}` ended before it listened.")

    return run


def docker_run(bench: Bench, image: str, root: Path | None, command: str) -> Callable[[], str]:
    """A hardened container for each run. The source goes in as a tar, as no host path may be mounted."""
    script = f"cd /sandbox && tar x && {command}" if root else command
    words = ["docker", "-H", bench.engine_address, "run", "--rm", "-i", *_HARDENING.split(), image, "sh", "-c", script]
    return lambda: subprocess.run(words, input=archive_of(root) if root else b"", capture_output=True).stdout.decode()


class LlmSandbox:
    """llm-sandbox with a warm pool. It reuses containers, so each run starts by emptying the folder."""

    def __init__(self, bench: Bench, image: str) -> None:
        config = PoolConfig(max_pool_size=2, min_pool_size=1, enable_prewarming=True)
        self._pool = create_pool_manager(
            client=bench.docker,
            config=config,
            image=image,
            skip_environment_setup=True,
            runtime_configs={"network_mode": "none", "command": "sleep infinity", "init": True},
        )

    def running(self, root: Path | None, command: str) -> Callable[[], str]:
        def run() -> str:
            with SandboxSession(pool=self._pool, workdir="/tmp") as session, tempfile.NamedTemporaryFile() as file:
                if not root:
                    return session.execute_command(command).stdout
                Path(file.name).write_bytes(archive_of(root))
                session.copy_to_runtime(file.name, "/tmp/source.tar")
                unpack = "find /sandbox -mindepth 1 -delete; cd /sandbox && tar xf /tmp/source.tar"
                return session.execute_command(f"sh -c '{unpack} && {command}'").stdout

        return run

    def close(self) -> None:
        self._pool.close()


def through_cli(bench: Bench, *arguments: str | Path) -> Callable[[], dict]:
    command = [Path(sys.prefix, "bin/fumehood"), arguments[0], "--json", *arguments[1:]]
    variables = os.environ | {"FUMEHOOD_HOME": str(bench.home)}
    return lambda: json.loads(subprocess.run(command, env=variables, capture_output=True).stdout)


def through_http(bench: Bench, root: Path, request: dict) -> Callable[[], dict]:
    """As with curl: the whole project is sent as an archive each time, and compared with its last commit."""
    bench.client.jobs(1)
    headers = {"authorization": f"Bearer {read_token(bench.home)}"}
    http = httpx.Client(base_url=f"{read_address(bench.home)}/v1", headers=headers, timeout=None)

    def upload(archive: bytes) -> str:
        return http.post("/snapshots/archive?strip=false", content=archive).json()["id"]

    committed = subprocess.check_output(["git", "-c", "tar.umask=022", "archive", "HEAD"], cwd=root)
    fixed = request | {"base": upload(committed), "project": f"{root.name} by HTTP"}
    return lambda: http.post("/jobs?wait=3600", json=fixed | {"head": upload(archive_of(root))}).json()


@contextmanager
def mcp_session(bench: Bench, root: Path) -> Iterator[Callable[..., Callable[[], object]]]:
    """Yields a function from a tool's name and arguments to a call of it, over stdio."""
    variables = os.environ | {"FUMEHOOD_HOME": str(bench.home)}
    server = StdioServerParameters(
        command=f"{sys.prefix}/bin/fumehood", args=["mcp", "--root", str(root)], env=variables
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(mcp.Client(server)) as client:

        def call(tool: str, arguments: dict) -> Callable[[], object]:
            assert not portal.call(client.call_tool, tool, {"source": ".", **arguments}).is_error
            # Fetched once the clock has stopped, as the tool answers in prose.
            return lambda: bench.client.jobs(1)[0]

        yield lambda tool, **arguments: partial(call, tool, arguments)
