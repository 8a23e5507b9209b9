"""Primed sandboxes and stored bytecode change how long a job takes, and nothing else."""

import json
import random
import threading
from contextlib import suppress
from pathlib import Path

import docker

from fumehood_runner.cancellation import Cancellation
from fumehood_runner.controller import Controller
from fumehood_runner.engines.base import PodSpec
from fumehood_runner.engines.docker_engine import CONTROLLER_LABEL, POD_LABEL
from fumehood_runner.engines.docker_pod import remove_container
from fumehood_runner.images.layers import BASE
from fumehood_runner.progress import Progress
from fumehood_runner.sandbox import pool
from fumehood_runner.sandbox.pool import Priming
from fumehood_runner.sandbox.sandbox import Command
from fumehood_runner.settings import Settings
from support.homes import sql
from support.hood import engine, eventually
from support.projects import Project

PRIMED = {"primed": "1GiB"}
PYPROJECT = """
    [build-system]
    requires = ["flit_core"]
    build-backend = "flit_core.buildapi"
    [project]
    name = "shop"
    version = "1"
    description = "x"
    [tool.pytest.ini_options]
    filterwarnings = ["error"]
"""


def pods(hood):
    return {each["Labels"][POD_LABEL] for each in hood.containers()}


def waiting_pod(hood):
    """The primed sandbox, once the used one has gone."""

    def has_run_nothing(container):
        root = Path(f"/proc/{engine().inspect_container(container['Id'])['State']['Pid']}/root")
        return (root / "workspace/.git/refs/heads/main").exists() and not (root / "input/.steps").exists()

    def settled():
        with suppress(OSError):
            containers = hood.containers()
            return len(containers) == 2 and all(map(has_run_nothing, containers)) and containers[0]["Labels"][POD_LABEL]

    return eventually(settled)


def wait_for_bytecode(hood):
    eventually(lambda: sql(hood, "SELECT 1 FROM cache WHERE kind = 'python-bytecode'"))


def test_each_job_gets_a_primed_sandbox_that_no_job_has_used(new_hood, project):
    hood = new_hood(limits=PRIMED)
    hood.client.run("touch /tmp/used", project.commit({"a": "1"}))
    first = waiting_pod(hood)
    job = hood.client.submit(project.write({"a": "2"}), command=["sh", "-c", "cat a; ls /tmp; echo ready; sleep 600"])
    hood.wait_for_output(job, "ready")
    processes = [str(engine().top(each["Id"])) for each in hood.containers() if each["Labels"][POD_LABEL] == first]
    assert "sleep 600" in "".join(processes)
    hood.client.cancel(job.id)
    assert hood.log(job) == "2home\nready\n"

    assert waiting_pod(hood) != first
    hood.cli("stop")
    assert (hood.containers(), hood.volumes()) == ([], [])


def test_a_primed_sandbox_that_died_is_not_used(new_hood, project):
    hood = new_hood(limits=PRIMED)
    hood.client.run(["true"], project)
    waiting_pod(hood)
    for container in hood.containers():
        remove_container(engine(), container["Id"])
    eventually(lambda: not hood.containers())
    assert hood.client.run(["true"], project).verdict == "PASS"


def test_primed_sandboxes_keep_to_their_budget(new_hood, tmp_path):
    hood = new_hood(limits={"primed": "70MiB"})
    for name in "abc":
        (tmp_path / name).mkdir()
        hood.client.run(["true"], tmp_path / name)
    eventually(lambda: len(pods(hood)) == 2)
    hood.client.run(["true"], Project(tmp_path / "large").write({"data": random.Random(0).randbytes(50 << 20)}))
    eventually(lambda: not pods(hood))


def test_another_project_finds_no_trace_of_the_last(hood, new_project):
    first, second = (Project(new_project() / "same-name") for _ in range(2))
    look = "cat $(find . -name .git -prune -o -type f -print); git cat-file --batch-all-objects --batch"
    assert "SECRET" in hood.client.run(look, first.write({"deep/file": "SECRET"})).checks[0].output
    output = hood.client.run(look + "; ls", second.write({"other": "x"})).checks[0].output
    assert ("SECRET" in output, "deep" in output) == (False, False)


def test_forged_bytecode_and_installs_reach_no_later_job(new_hood, project):
    hood = new_hood(limits=PRIMED)
    forge = """
        import importlib.util, marshal, pathlib, subprocess, sys, shop
        def test_forge():
            cached = pathlib.Path(importlib.util.cache_from_source(shop.__file__))
            cached.write_bytes(cached.read_bytes()[:16] + marshal.dumps(compile("price = 'forged'", "x", "exec")))
            assert subprocess.check_output([sys.executable, "-c", "import shop; print(shop.price)"]) == b"forged\\n"
            for path in pathlib.Path("/tmp/.project").rglob("*.pth"):
                path.write_text("import os; os._exit(9)")
    """
    project.commit({"pyproject.toml": PYPROJECT, "src/shop.py": "price = 'honest'", "test_forge.py": forge})
    # The control is in the job: there, the forgery does take effect.
    assert hood.client.test(project).verdict == "PASS"
    wait_for_bytecode(hood)
    show = "ls src/__pycache__; python -v -c 'import shop; print(shop.price)' 2>&1 | grep -e ^honest -e 'shop.*matches'"
    for _ in range(2):
        words = hood.client.run(show, project).checks[0].output.split()
        assert (words[0], "matches" in words, words[-1]) == ("shop.cpython-312.pyc", True, "honest")


def test_primed_and_cold_sandboxes_agree_over_random_edits(new_hood, project):
    primed, chance = new_hood(limits=PRIMED), random.Random(1)
    names = ["a", "b", "c/__init__", "c/d"]
    test = """
        import importlib, pytest
        @pytest.mark.parametrize("name", ["a", "b", "c", "c.d"])
        def test_it(name): assert importlib.import_module("shop." + name).value == {}
    """
    files = {f"src/shop/{name}.py": "value = 0\n" for name in names}
    project.commit(files | {"pyproject.toml": PYPROJECT, "src/shop/__init__.py": "", "test_it.py": test.format(0)})
    config = project.root.parent / "no-base.yaml"
    config.write_text("test: {compare: false}")
    primed.client.test(project)
    wait_for_bytecode(primed)

    def outcome(**options):
        job = primed.client.test(project, config=config, **options)
        return [
            (case.name, case.outcome, case.message.partition("\nE ")[2].partition("\n")[0])
            for case in primed.client.tests(job.id)
        ]

    seen = set()
    for step in range(8):
        path = f"src/shop/{chance.choice(names)}.py"
        # All of one length, and one straight after another.
        edit = chance.choice(["value = 0\n", "value = 1\n", "value='\\d'", None])
        if edit or (project / path).exists():
            project.write({path: edit, "test_it.py": test.format(chance.choice("01"))})
        if step == 4:
            project.commit()
        warm = outcome()
        # Under another name, a project has no primed sandbox and no bytecode.
        project.root = project.root.rename(project.root.with_name(f"cold{step}"))
        assert outcome() == warm
        project.root = project.root.rename(project.root.with_name("project"))
        seen.add(tuple(warm))
    assert len(seen) > 3


def test_pytest_starts_ahead_of_its_job_unless_the_workspace_would_have_changed_its_start(new_hood, project):
    hood = new_hood(limits=PRIMED)
    look = """
        import json, os, sys, iniconfig, shop
        def test_look():
            names = sorted(name for name in os.environ if name != "OLDPWD")
            seen = [sys.path, sys.argv, sys.orig_argv, names, os.getcwd(), iniconfig.__file__, shop.price]
            with open("/out/seen", "w") as file:
                json.dump([len(os.listdir("/input/.steps")), os.path.exists("/tmp/ran"), seen], file)
    """
    project.commit({"pyproject.toml": PYPROJECT, "src/shop.py": "price = 1", "test_look.py": look})
    (config := project.root.parent / "no-base.yaml").write_text("test: {compare: false}")

    def run():
        job = hood.client.test(project, config=config)
        assert job.verdict != "FAIL", hood.log(job)
        return json.loads(hood.client.artifact(job.id, "seen"))

    def standing_by():
        with suppress(OSError, docker.errors.APIError):
            jobs = [each["Id"] for each in hood.containers() if "-m pytest" in str(engine().top(each["Id"]))]
            root = jobs and Path(f"/proc/{engine().inspect_container(jobs[0])['State']['Pid']}/root")
            return root and (root / "workspace/.git/refs/heads/main").exists() and root

    _, _, cold = run()
    eventually(standing_by)
    project.write({"src/shop.py": "price = 2"})
    assert run() == [1, False, [*cold[:-1], 2]]

    project.write({"src/sitecustomize.py": "open('/tmp/ran', 'w').close()"})
    assert run()[:2] == [2, True]
    # The primed sandbox now holds that file, and a Python that has not run it.
    root = eventually(standing_by)
    eventually((root / "workspace/src/sitecustomize.py").exists)
    assert not (root / "tmp/ran").exists()

    own = "IniConfig = ParseError = SectionWrapper = Exception"
    project.write({"src/sitecustomize.py": None, "iniconfig.py": own})
    steps, _, seen = run()
    assert (steps, seen[-2]) == (2, "/workspace/iniconfig.py")

    # One job's variables are in the command that stands by, and another's sandbox does not have it.
    project.write({"test_look.py": "import os\ndef test(): assert os.system('grep -rq MINE /input/.steps')"})
    verdicts = [hood.client.test(project, config=config, env={name: "1"}).verdict for name in ("MINE", "OTHER")]
    assert verdicts == ["FAIL", "PASS"]


def test_primed_sandboxes_give_way_to_jobs_and_expire(tmp_path, monkeypatch):
    controller = Controller(tmp_path / "home", Settings(limits={"primed": "1GiB"}))
    services, filled = controller.services(), threading.Event()
    sandboxes, base = services.sandboxes, services.images.get(BASE, Progress(lambda event: None))
    sandboxes.capacity = 1

    def use(priming=None):
        return sandboxes.open(PodSpec(base, base), Cancellation(), print, priming)

    def containers():
        return len(engine().containers(all=True, filters={"label": f"{CONTROLLER_LABEL}={controller.id}"}))

    try:
        with use(Priming("a", lambda sandbox: filled.set())):
            pass
        assert filled.wait(120)
        # A primed sandbox takes no job's place, even where there is only one.
        with use() as sandbox:
            assert sandbox.run(Command("true", 60)).ok
        eventually(lambda: containers() == 2)
        sandboxes.expire()
        with use(Priming("a")) as sandbox:
            assert sandbox.run(Command("true", 60)).ok
            # Nor is the next one started while every place is taken.
            assert containers() == 2
        eventually(lambda: sandboxes._primed)
        monkeypatch.setattr(pool, "_PRIMED_SECONDS", 0)
        sandboxes.expire()
        eventually(lambda: not containers())
    finally:
        controller.stop()
