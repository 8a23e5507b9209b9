"""The command as people and programs use it."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support.hood import eventually
from support.projects import Project

REPOSITORY = Path(__file__).parent.parent
EXAMPLES = REPOSITORY / "examples"


def on_a_terminal(hood, *arguments):
    ours, theirs = pty.openpty()
    environment = hood.environment(TERM="xterm", NO_COLOR="")
    with subprocess.Popen(hood.command(*arguments), env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while piece := terminal.read(4096):
                shown += piece
    return shown.decode()


def test_run_passes_on_output_and_exit_code(hood, project):
    done = hood.cli("run", "--root", project, "--", "sh", "-c", 'echo "$1"; echo err >&2; exit 42', "-", "$(id) 'x'")
    assert (done.stdout, done.stderr, done.returncode) == ("$(id) 'x'\n", "err\n", 42)
    late = hood.cli("run", "--root", project, "--timeout", "0.2", "sleep", "60")
    assert (late.returncode, "ran out of time" in late.stderr) == (1, True)


def test_out_saves_artifacts_without_escaping_and_they_are_no_change(hood, project):
    project.commit({"a": "1"})
    script = "cd /out; mkdir .git; echo hook >.git/config; echo x >'..\\up'; echo kept >report.txt"
    assert hood.cli("run", "--out", "saved", "sh", "-c", script, cwd=project).returncode == 0
    saved = sorted(str(path.relative_to(project / "saved")) for path in (project / "saved").rglob("*"))
    assert saved == [".._up", "_", "_/config", "report.txt"]
    assert hood.json("run", "true", cwd=project)["base"] is None


def test_a_failure_comes_first_with_colour_only_on_a_terminal(hood):
    piped = hood.cli("test", EXAMPLES / "failing")
    assert piped.returncode == 1
    assert piped.stdout.index("a partly filled last page") < piped.stdout.index("Quality Gate: FAIL")
    assert "\x1b" not in piped.stdout + piped.stderr
    assert "» test: Running npm test" in piped.stderr
    shown = on_a_terminal(hood, "test", EXAMPLES / "failing")
    assert "\x1b[" in shown
    assert " s  test: Running npm test" in shown


def test_json_is_all_that_stdout_holds_and_history_finds_the_job(hood):
    job = hood.json("test", EXAMPLES / "passing")
    (check,) = job["checks"]
    assert (job["verdict"], check["kind"], check["ended"], check["exit_code"]) == ("PASS", "test", "exited", 0)
    assert check["tests"] == {"passed": 3, "failed": 0, "skipped": 0, "removed": 0}
    assert hood.json("show", job["id"]) == hood.json("jobs")[0] == hood.json("report") == job
    assert "3 passed" in hood.cli("logs").stdout
    assert hood.cli("jobs").stdout.startswith(job["id"])


def test_a_console_that_is_not_utf8_and_a_chinese_folder(hood, tmp_path):
    project = Project(tmp_path / "我的 项目").write({"tests/test_价格.py": "def test_失败():\n    assert False\n"})
    legacy = {"PYTHONIOENCODING": "cp1252"}
    done = hood.cli("test", project, env=legacy)
    assert (done.returncode, "Traceback" in done.stderr, "Quality Gate: FAIL" in done.stdout) == (1, False, True)
    assert hood.json("show", env=legacy)["checks"][0]["failures"][0]["name"] == "tests/test_价格.py::test_失败"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_cancels_the_job(hood, project, how):
    command = hood.command("run", "--root", project, "sh", "-c", "echo ready; sleep 600")
    with subprocess.Popen(
        command,
        env=hood.environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(how)
        assert (process.wait(), b"Cancelled job" in process.stderr.read()) == (130, True)
    assert hood.client.jobs(1)[0].state == "cancelled"


def test_a_closed_pipe_cancels_the_job(hood, project):
    command = subprocess.list2cmdline(
        hood.command("run", "--root", project, "sh", "-c", "while echo y; do sleep .1; done")
    )
    done = subprocess.run(f"{command} | head -1", shell=True, env=hood.environment(), capture_output=True, text=True)
    assert (done.stdout, "Traceback" in done.stderr) == ("y\n", False)
    eventually(lambda: hood.client.jobs(1)[0].state == "cancelled")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "missing"], "missing does not exist. Name the project's folder."),
        (["check", "--config", "missing.yaml"], "missing.yaml cannot be read"),
        (["test", "--timeout", "soon"], "--timeout"),
        (["run", "-e", "NOVALUE", "true"], "NAME=VALUE"),
        (["show", "nope"], "There is no job 'nope'. `fumehood jobs` lists them."),
        (["show", "jobs/nope"], "A name or an id has no slash in it"),
        (["check", "-e", "1=x"], "Error: env.1.[key]: String should match"),
        (["jobs", "--server", "host:1"], "must start with http://"),
    ],
)
def test_bad_input_names_its_cause_and_starts_no_job(hood, project, arguments, cause):
    done = hood.cli(*arguments, cwd=project)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)
    assert cause in done.stderr


def test_broken_settings_name_the_line(new_hood, project):
    hood = new_hood()
    (hood.home / "settings.yaml").write_text("limits:\n  memroy: 1GiB\n")
    done = hood.cli("check", project)
    assert done.returncode == 2
    assert "settings.yaml, line 2: unknown key 'limits.memroy'. Did you mean 'memory'?" in done.stderr


def test_no_engine_says_what_to_do_and_a_context_is_followed(new_hood, project, tmp_path):
    hood, nowhere = new_hood(), f"unix://{tmp_path}/none.sock"
    done = hood.cli("check", project, env={"DOCKER_HOST": nowhere})
    assert (done.returncode, f"No container engine answers at {nowhere}" in done.stderr) == (2, True)
    assert "DOCKER_HOST" in done.stderr

    docker = {"DOCKER_CONFIG": str(tmp_path / "docker"), "DOCKER_HOST": ""}
    for words in (["create", "far", "--docker", f"host={nowhere}2"], ["use", "far"]):
        subprocess.run(["docker", "context", *words], env=os.environ | docker, check=True, capture_output=True)
    doctor = hood.cli("doctor", env=docker)
    assert doctor.returncode == 1
    assert f"FAIL  engine: No container engine answers at {nowhere}2" in doctor.stdout


def test_setup_and_doctor_try_a_real_sandbox(hood):
    done = hood.cli("setup")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok    sandbox: starts" in done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(new_hood, tmp_path, source):
    copy = Project(tmp_path / "copy")
    tracked = subprocess.run(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=REPOSITORY, capture_output=True, text=True
    )
    names = [name for name in tracked.stdout.splitlines() if (REPOSITORY / name).is_file()]
    copy.commit({name: (REPOSITORY / name).read_bytes() for name in names})
    uv, venv = Path(sys.prefix, "bin/uv"), tmp_path / "venv"
    if source == "wheel":
        subprocess.run([uv, "build", "-q", "--wheel", "-o", tmp_path / "dist", copy], check=True)
    target = next((tmp_path / "dist").glob("*.whl")) if source == "wheel" else f"git+file://{copy}"
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, venv], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", venv, target], check=True, cwd=tmp_path)
    command = [venv / "bin/fumehood", "check", "--json", copy / "examples/passing"]
    done = subprocess.run(command, env=new_hood().environment(), cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert [check["status"] for check in json.loads(done.stdout)["checks"]] == ["passed", "passed"]
