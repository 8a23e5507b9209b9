"""What is timed in turns: each workload names a project, an edit and the contenders."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
from bench import TEST_TOOLS, Bench
from contenders import LlmSandbox, calling_backend, docker_run, mcp_session, on_host, through_cli, through_http
from turns import Workload

from fumehood.client.upload import Upload

# The file to edit, pytest's arguments, and the packages.
SYMPY_TESTS = "sympy/core/rules.py", "sympy/core/tests/test_basic.py", [TEST_TOOLS[0], *TEST_TOOLS[2:]]
_BACKEND_PACKAGES = ["fastapi==0.135.0", "uvicorn==0.35.0"]
_BACKEND = """\
import uuid
from fastapi import FastAPI

app = FastAPI()

@app.get("/items/{{number}}")
def item(number: int):
    return {{"id": str(uuid.uuid4()), "price": {price} if number == 7 else 1, "tags": list(range(number))}}
"""


def passed(answer: object) -> object:
    if isinstance(answer, str):
        if maven := re.findall(r"Tests run: (\d+), Failures: 0, Errors: 0, Skipped: (\d+)", answer):
            return int(maven[-1][0]) - int(maven[-1][1])
        if go := re.findall(r"^ *--- PASS", answer, re.MULTILINE):
            return len(go)
        counts = re.findall(r"(\d+) pass|pass (\d+)", re.sub(r"\x1b\[\d*m", "", answer))
        return int("".join(counts[-1])) if counts else answer
    return msgspec.to_builtins(answer)["checks"][0]["tests"]["passed"]


def flagged(answer: object) -> object:
    if isinstance(answer, str):
        return sorted({(each["path"], each["start"]["line"]) for each in json.loads(answer)["results"]})
    findings = msgspec.to_builtins(answer)["checks"][-1]["findings"]
    return sorted({(each["path"], each["line"]) for each in findings})


def empty_job(bench: Bench) -> Iterator[Workload]:
    (root := bench.folder / "empty").mkdir(exist_ok=True)
    (root / "file").touch()
    bench.commit(root)
    with closing(LlmSandbox(bench, image := bench.baked_image(None))) as pool, mcp_session(bench, root) as tool:
        contenders = {
            "docker run": docker_run(bench, image, None, "true"),
            "llm-sandbox": pool.running(None, "true"),
            "Python client": lambda: bench.client.run(["true"], root),
            "HTTP": through_http(bench, root, {"command": ["true"]}),
            "CLI": through_cli(bench, "run", "--root", root, "true"),
            "MCP": tool("sandbox_run", command="true"),
        }
        yield Workload("Empty job", contenders)


def test_with(bench: Bench, root: Path, arguments: str) -> str:
    """Configures the project to give pytest these arguments, and returns the command."""
    command = f"python -m pytest {arguments}"
    (root / ".fumehood.yaml").write_text(json.dumps({"test": {"command": command}} if arguments else {}))
    bench.commit(root)
    return command


def python_tests(bench: Bench, root: Path, edited: str, arguments: str, packages: list[str]) -> Iterator[Workload]:
    command, venv = test_with(bench, root, arguments), bench.host_environment(root, packages)
    with closing(LlmSandbox(bench, image := bench.baked_image(venv))) as pool, mcp_session(bench, root) as tool:
        contenders = {
            "no sandbox": on_host(root, command, venv),
            "docker run": docker_run(bench, image, root, command),
            "llm-sandbox": pool.running(root, command),
            "Python client": lambda: bench.client.test(root),
            "HTTP": through_http(bench, root, {"checks": ["test"]}),
            "CLI": through_cli(bench, "test", root),
            "MCP": tool("run_tests"),
        }
        yield Workload(f"Edit, then tests: {root.name} {arguments}", contenders, passed, root / edited)


def itsdangerous(bench: Bench) -> Iterator[Workload]:
    yield from python_tests(bench, bench.itsdangerous, "src/itsdangerous/signer.py", "", TEST_TOOLS[:2])


def gate(bench: Bench) -> Iterator[Workload]:
    root = bench.itsdangerous
    tests = on_host(root, "python -m pytest", bench.host_environment(root, TEST_TOOLS[:2]))
    scan = host_scan(bench, root)
    contenders = {
        "no sandbox": lambda: tests() and scan(),
        "Python client": lambda: bench.client.check(root),
        "CLI": through_cli(bench, "check", root),
    }
    yield Workload(f"Edit, then tests and scan: {root.name}", contenders, flagged, root / "src/itsdangerous/signer.py")


def sympy(bench: Bench) -> Iterator[Workload]:
    yield from python_tests(bench, bench.public_project("sympy", "1.14.0"), *SYMPY_TESTS)


def node(bench: Bench) -> Iterator[Workload]:
    root = bench.node_project("fastify-plugin", "5.0.1")
    (root / ".fumehood.yaml").write_text("test: {command: node --test}")
    bench.commit(root)
    tools = bench.copied_from_sandbox(root, "-C /opt toolchain -C /workspace node_modules")
    if not (root / "node_modules").exists():
        (tools / "node_modules").rename(root / "node_modules")
    yield beside_host(bench, root, "plugin.js", on_host(root, "node --test", tools / "toolchain"))


def maven(bench: Bench) -> Iterator[Workload]:
    root = bench.maven_project("commons-cli", "commons-cli", "1.9.0")
    tools = bench.copied_from_sandbox(root, "-C /opt toolchain -C /env/maven repository")
    command = f"unset JAVA_HOME; mvn --batch-mode --offline -Dmaven.repo.local={tools}/repository test"
    edited = "src/main/java/org/apache/commons/cli/Util.java"
    yield replace(beside_host(bench, root, edited, on_host(root, command, tools / "toolchain")), most_rounds=3)


def beside_host(bench: Bench, root: Path, edited: str, host: Callable[[], str]) -> Workload:
    contenders = {"no sandbox": host, "Python client": lambda: bench.client.test(root)}
    return Workload(f"Edit, then tests: {root.name}", contenders, passed, root / edited)


def api_diff(bench: Bench) -> Iterator[Workload]:
    """The head differs from the base in one reply throughout, as it does while an agent works on an endpoint."""
    (root := bench.folder / "api").mkdir(exist_ok=True)
    paths = [f"/items/{number}" for number in range(20)]
    config = {"start": "uvicorn app:app --port $PORT", "endpoints": [{"path": path} for path in paths]}
    (root / ".fumehood.yaml").write_text(json.dumps({"apidiff": config}))
    (root / ".gitignore").write_text("__pycache__/")
    (root / "requirements.txt").write_text("\n".join(_BACKEND_PACKAGES))
    (root / "app.py").write_text(_BACKEND.format(price=1))
    bench.commit(root)
    (root / "app.py").write_text(_BACKEND.format(price=2))

    def answered(answer: object) -> object:
        if isinstance(answer, list):
            return answer
        return [each["new_status"] for each in msgspec.to_builtins(answer)["checks"][0]["endpoints"]]

    contenders = {
        "no sandbox": calling_backend(root, config["start"], bench.host_environment(root, _BACKEND_PACKAGES), paths),
        "Python client": lambda: bench.client.apidiff(root),
        "HTTP": through_http(bench, root, {"checks": ["apidiff"]}),
        "CLI": through_cli(bench, "apidiff", root),
    }
    with mcp_session(bench, root) as tool:
        contenders["MCP"] = tool("api_diff")
        yield Workload("Edit, then API diff: FastAPI, 20 requests", contenders, answered, root / "app.py")


def host_scan(bench: Bench, root: Path) -> Callable[[], str]:
    return on_host(root, subprocess.list2cmdline(bench.host_semgrep))


def flask_scan(bench: Bench) -> Iterator[Workload]:
    root = bench.public_project("flask", "3.1.2")
    contenders = {
        "no sandbox": host_scan(bench, root),
        "Python client": lambda: bench.client.scan(root),
        "HTTP": through_http(bench, root, {"checks": ["scan"]}),
        "CLI": through_cli(bench, "scan", root),
    }
    with mcp_session(bench, root) as tool:
        contenders["MCP"] = tool("code_scan")
        yield Workload(f"Edit, then scan: {root.name}", contenders, flagged, root / "src/flask/views.py")


def sympy_scan(bench: Bench) -> Iterator[Workload]:
    root = bench.public_project("sympy", "1.14.0")
    contenders = {"no sandbox": host_scan(bench, root), "Python client": lambda: bench.client.scan(root)}
    yield Workload(f"Edit, then scan: {root.name}", contenders, flagged, root / "sympy/core/rules.py", most_rounds=2)


def snapshot(bench: Bench) -> Iterator[Workload]:
    for count in (8_000, 80_000):
        if not (root := bench.folder / f"files-{count}").exists():
            for number in range(count):
                (path := root / f"package{number // 50}/module{number}.py").parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"value = {number}\n" * 40)
            bench.commit(root)

        def send(root: Path = root) -> object:
            return Upload(bench.client._connection, bench.home, root, (), afresh=False).send(None)

        yield Workload(
            f"Edit, then snapshot and upload: {count:,} files",
            {"git status": on_host(root, "git -c core.preloadIndex=false status"), "Python client": send},
            edited=root / "package0/module0.py",
        )


WORKLOADS = {
    "empty": empty_job,
    "itsdangerous": itsdangerous,
    "sympy": sympy,
    "node": node,
    "maven": maven,
    "gate": gate,
    "flask-scan": flask_scan,
    "sympy-scan": sympy_scan,
    "apidiff": api_diff,
    "snapshot": snapshot,
}
