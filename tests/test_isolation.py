"""Promises 2 and 3. Each probe also runs where it would find a breach."""

import subprocess
import sys

import pytest

from fumehood_runner.engines.isolation import check_engine
from fumehood_runner.errors import EngineError
from fumehood_runner.settings import Settings
from support.containers import base_image, inspected
from support.hold import WAIT
from support.hood import engine
from support.marks import on_both_engines

# Prints a word for each protection that is missing.
PROBE = r"""
[ "$(id -u)" != 0 ] || echo root
grep -q '^CapBnd:\s*0*$' /proc/self/status || echo capabilities
grep -q '^NoNewPrivs:\s*1' /proc/self/status || echo new-privileges
grep -q '^Seccomp:\s*2' /proc/self/status || echo no-seccomp
grep -q '^[^ ]* / [^ ]* ro[, ]' /proc/mounts || echo writable-root
"""


@on_both_engines
def test_a_job_has_no_privileges(usual, project):
    assert usual.client.run(PROBE, project).checks[0].output == ""
    # The control: the same image with the engine's protections off.
    loose = engine().create_host_config(security_opt=["seccomp=unconfined"], network_mode="none")
    container = engine().create_container(base_image(), ["sh", "-c", PROBE], host_config=loose)
    try:
        engine().start(container)
        engine().wait(container)
        found = engine().logs(container).decode().split()
    finally:
        engine().remove_container(container, force=True)
    assert {"root", "capabilities", "new-privileges", "writable-root"} <= set(found)


def test_containers_have_caps_and_no_host_path(new_hood, project):
    hood = new_hood()
    hood.wait_for_output(hood.client.submit(project, command=WAIT), "ready")
    for container in inspected(hood):
        host = container["HostConfig"]
        assert all(host[cap] > 0 for cap in ("Memory", "NanoCpus", "PidsLimit"))
        assert host["MemorySwap"] == host["Memory"]
        assert (host["Privileged"], host["Binds"], host["LogConfig"]["Type"]) == (False, None, "none")
        assert container["Mounts"]
        for mount in container["Mounts"]:
            assert "size=" in engine().inspect_volume(mount["Name"])["Options"]["o"]


def test_a_job_cannot_reach_the_host(hood, project, listen, tmp_path):
    listener = listen({"/": b"reached"})
    (secret := tmp_path / "secret").write_text("on the host")
    script = f"curl -s --noproxy '*' {listener.url}; cat {secret} 2>/dev/null"
    interfaces = "; tail -n+3 /proc/net/dev | awk '$1 != \"lo:\" && $2 + $10'; tail -n+2 /proc/net/route"
    assert hood.client.run(script + interfaces, project).checks[0].output == ""
    assert listener.received == []
    assert subprocess.run(["sh", "-c", script], capture_output=True).stdout == b"reachedon the host"


@on_both_engines
def test_the_broker_is_shut_while_the_change_runs(new_hood, project, listen):
    listener = listen({"/file": b"fetched"})
    hood = new_hood(network={"allow": [listener.url], "registries": []})
    fetch = f"curl -s --proxy http://127.0.0.1:3128 {listener.url}/file"
    project.write({".fumehood.yaml": f"test: {{setup: '{fetch} >got'}}"})
    check = hood.client.run(f"cat got; {fetch}", project).checks[0]
    assert (check.output, check.exit_code, listener.paths) == ("fetched", 7, ["/file"])


@on_both_engines
def test_the_callers_and_the_controllers_variables_stay_out(new_hood, project):
    hood = new_hood()
    look = "env; cat /proc/*/environ"
    done = hood.cli("run", "--root", project, "-e", "GIVEN=yes", "sh", "-c", look, env={"PRIVATE": "not-for-jobs"})
    assert "GIVEN=yes" in done.stdout
    assert "not-for-jobs" not in done.stdout
    assert (hood.home / "token").read_text().strip() not in done.stdout


@on_both_engines
def test_nothing_that_a_job_wrote_reaches_the_next_or_the_user(usual, project):
    project.write({"a": "mine"})
    places = "/workspace/a /tmp/a $HOME/a /dev/shm/a"
    look = f"grep -l theirs {places} 2>/dev/null | wc -l"
    first = usual.client.run(f"for place in {places}; do echo theirs >$place; done; {look}", project)
    assert first.checks[0].output == "4\n"
    assert usual.client.run(look, project).checks[0].output == "0\n"
    assert (project / "a").read_text() == "mine"


@on_both_engines
def test_a_job_cannot_touch_its_supervisor_or_its_own_scripts(usual, project):
    script = """
        for path in /proc/1/fd/0 /proc/1/mem /proc/$$/mem; do (exec <$path) 2>/dev/null && echo opened ${path##*/}; done
        for path in /input/x /input/.steps/1 /tmp/x; do (: >>$path) 2>/dev/null && echo wrote $path; done
        kill -9 1; kill -STOP 1; exit 7
    """
    check = usual.client.run(script, project).checks[0]
    assert "opened 0" not in check.output
    assert check.output.count("opened mem") <= 1
    assert [line for line in check.output.splitlines() if "wrote" in line] == ["wrote /tmp/x"]
    assert (check.ended, check.exit_code) == ("exited", 7)


def test_a_workspace_module_is_never_imported_on_the_host(new_hood, project, tmp_path):
    hood, marker = new_hood(), tmp_path / "imported"
    trap = f"open({str(marker)!r}, 'w')"
    project.write({f"{name}.py": trap for name in ("fumehood", "uvicorn", "yaml", "sitecustomize")})
    program = [f"{sys.prefix}/bin/fumehood", "run", "--no-install", "true"]
    assert subprocess.run(program, cwd=project, env=hood.environment()).returncode == 0
    assert not marker.exists()
    subprocess.run([sys.executable, "-m", "yaml"], cwd=project)
    assert marker.exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"MemoryLimit": False}, "cannot cap memory"),
        ({"PidsLimit": False}, "cannot cap processes"),
        ({"CgroupDriver": "none"}, "cannot cap memory, processes, CPU"),
        ({"SecurityOptions": ["name=seccomp,profile=unconfined"]}, "no seccomp"),
        ({"OSType": "windows"}, "Linux containers"),
    ],
)
def test_an_engine_that_cannot_enforce_a_cap_is_refused(change, cause):
    info = engine().info()
    check_engine(info, Settings())
    with pytest.raises(EngineError, match=cause):
        check_engine(info | change, Settings())


def test_an_unknown_runtime_is_refused(new_hood, project):
    with pytest.raises(EngineError, match=r"no runtime 'kata-none'.*runc"):
        new_hood(runtime="kata-none").client.run(["true"], project)
