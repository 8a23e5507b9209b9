"""The scan's sandbox and cache, seen from inside the controller's process."""

import json
import random
import subprocess
import sys

import pytest

from fumehood_runner.controller import Controller
from fumehood_runner.jobs.request import JobRequest
from fumehood_runner.sandbox.pool import Sandboxes
from fumehood_runner.scanning import semgrep
from fumehood_runner.settings import Settings
from support.homes import sql
from support.hood import Hood, eventually

SLOW_RULE = {
    "id": "slow",
    "message": "Slow",
    "severity": "ERROR",
    "languages": ["python"],
    "pattern": "f($A)\n...\nf($B)\n...\nf($C)\n...\nf($A)",
}
SLOW = {
    "rules.json": json.dumps({"rules": [SLOW_RULE]}),
    ".fumehood.yaml": "scan: {rules: rules.json}",
    "slow.py": "".join(f"f({number})\n" for number in range(3000)),
}
PROBE = """
import socket
try:
    open("probe", "w").close()
    print("writable")
except OSError as error:
    print(error.strerror)
try:
    socket.create_connection(("127.0.0.1", {port}), 5).close()
    print("connected")
except OSError:
    print("unreachable")
print(*(name for _, name in socket.if_nameindex()))
"""


class Scanner:
    def __init__(self, home):
        self.hood = Hood(home)
        self.controller = Controller(home, Settings())
        self.controller.start()

    def scan(self, head, base=None, **request):
        request = {"checks": ["scan"], "head": self._store(head), "base": base and self._store(base)} | request
        job = self.controller.submit(JobRequest(**request))
        eventually(lambda: self.controller.jobs.get(job.id).done, 900)
        return self.controller.jobs.get(job.id).checks[0]

    def forget(self):
        sql(self.hood, "DELETE FROM cache WHERE kind = 'scans'")

    def _store(self, files):
        store = self.controller.snapshots
        return store.add({path: f"100644 {store.blobs.add(text.encode())}" for path, text in files.items()})


@pytest.fixture(scope="module")
def scanners(tmp_path_factory):
    made = [Scanner(tmp_path_factory.mktemp("home")) for _ in range(2)]
    yield made
    for each in made:
        each.controller.stop()
        each.hood.close()


@pytest.fixture
def scanner(scanners):
    return scanners[0]


def test_semgrep_can_neither_write_the_workspace_nor_reach_a_network(scanner, listen, monkeypatch, tmp_path):
    probe = PROBE.format(port=listen().port)
    monkeypatch.setattr(semgrep, "_SCRIPT", "python3 0.py; exit 3")
    check = scanner.scan({"probe.py": probe})
    assert check.output.splitlines() == ["Read-only file system", "unreachable", "lo"]
    assert (check.status, check.exit_code) == ("error", 3)
    # The controls: the probe sees a writable workspace in a `run` job, and the listener from the host.
    run = scanner.scan({"probe.py": probe}, checks=["run"], command=["python3", "probe.py"], install=False)
    assert run.output.splitlines()[0] == "writable"
    on_host = subprocess.run([sys.executable, "-c", probe], cwd=tmp_path, capture_output=True, text=True)
    assert on_host.stdout.splitlines()[1] == "connected"


def test_a_cached_scan_opens_no_sandbox(scanner, monkeypatch):
    opened, open_sandbox = [], Sandboxes.open
    monkeypatch.setattr(Sandboxes, "open", lambda *arguments: opened.append(1) or open_sandbox(*arguments))
    files = {"once.py": "import pickle\npickle.loads(data)\n"}
    first = scanner.scan(files)
    assert first.findings
    assert opened
    opened.clear()
    assert scanner.scan(files).findings == first.findings
    assert not opened


def test_a_rule_timeout_warns_and_is_never_cached(scanner, monkeypatch):
    monkeypatch.setattr(semgrep, "RULE_SECONDS", 0.3)
    check = scanner.scan(SLOW)
    assert (check.status, [note.code for note in check.notes]) == ("warned", ["unscanned_timeout"])
    assert "slow.py" in check.notes[0].message
    monkeypatch.undo()
    again = scanner.scan(SLOW, timeout=1)
    assert (again.status, again.ended) == ("error", "timeout")


def test_a_file_that_brings_semgrep_down_costs_only_itself(scanner, monkeypatch):
    crashing = """#!/bin/sh
        grep -q fatal.py /tmp/targets.json && kill -SEGV $$
        exec /opt/semgrep/semgrep-core "$@"
    """
    script = (
        f"cat >/tmp/engine <<'END'\n{crashing}\nEND\nchmod +x /tmp/engine\n"
        "sed s,/opt/semgrep/semgrep-core,/tmp/engine, /input/run_semgrep.py >/tmp/driver.py\n"
    )
    monkeypatch.setattr(semgrep, "_SCRIPT", script + semgrep._SCRIPT.replace("/input/run_semgrep.py", "/tmp/driver.py"))
    check = scanner.scan(dict.fromkeys(("a.py", "fatal.py", "z.py"), "exec(text)\n"))
    assert [each.path for each in check.findings] == ["a.py", "z.py"]
    assert [(note.code, note.warns) for note in check.notes] == [("unscanned_failure", True)]
    assert "fatal.py (semgrep ended with code -11)" in check.notes[0].message


LINES = [
    "exec(text)",
    "exec(text)  # nosemgrep",
    "import os; os.system(request.args['x'])",
    "return_value = flask.make_response(request.args['x'])",
    "# chmod -R \x3777 /app",
    "]] broken",
    *(f"value = {number}" for number in range(4)),
]
PATHS = [f"{folder}{name}" for folder in ("", "tests/") for name in ("a.py", "b.PY", "c.md", "d.js")]


def edited(files, chance):
    files, path, other = dict(files), chance.choice(sorted(files)), chance.choice(PATHS)
    lines = files[path].splitlines()
    match chance.choice(["insert", "insert", "delete", "shuffle", "rename", "copy"]):
        case "insert":
            lines.insert(chance.randint(0, len(lines)), chance.choice(LINES))
        case "delete":
            del lines[:1]
        case "shuffle":
            chance.shuffle(lines)
        case "rename":
            return {other: files.pop(path)} | files
        case "copy":
            return files | {other: files[path]}
    return files | {path: "\n".join(lines) + "\n"}


@pytest.mark.parametrize("seed", range(2))
def test_a_cached_scan_equals_a_full_one(scanners, seed):
    cached, full = scanners
    chance, kinds = random.Random(seed), set()
    base = head = {
        path: "import flask\nfrom flask import request\n" + "\n".join(chance.sample(LINES, 5)) for path in PATHS[::2]
    }
    for step in range(6):
        base = head if step == 3 else base
        head = edited(edited(head, chance), chance)
        full.forget()
        quick, whole = cached.scan(head, base), full.scan(head, base)
        assert (quick.findings, quick.notes, quick.summary) == (whole.findings, whole.notes, whole.summary)
        kinds |= {each.new for each in whole.findings}
    assert kinds == {True, False}
