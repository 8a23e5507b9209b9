"""Faults of the engine, the controller and the disk. None becomes the change's failure, or a pass."""

import os
import signal
import subprocess
from contextlib import closing, suppress
from itertools import islice

import docker
import pytest

from fumehood_runner.errors import EngineError, NoRoom
from fumehood_runner.home import write_private
from support.containers import base_image, inspected
from support.engines import SpareEngine
from support.hold import WAIT, Hold, starts
from support.hood import Hood, engine, eventually
from support.marks import alone_on_kubernetes
from support.soak import OnDocker, OnKubernetes, Soak


def is_running(pid):
    with suppress(OSError), open(f"/proc/{pid}/stat") as status:
        return status.read().rpartition(")")[2].split()[0] != "Z"


def test_a_short_soak_on_docker(tmp_path):
    with closing(OnDocker(tmp_path / "home")) as place:
        (soak := Soak(place, tmp_path, seed=1)).run(24, jobs_per_fault=4)
    assert {*soak.faults} == {*place.faults, "controller killed", "cancel", "dropped client"}
    assert soak.endings.total() == 24


@alone_on_kubernetes
def test_a_short_soak_on_kubernetes(cluster, tmp_path):
    with closing(OnKubernetes(tmp_path / "home", cluster)) as place:
        (soak := Soak(place, tmp_path, seed=1)).run(10, jobs_per_fault=1)
    assert {*soak.faults} >= {*place.faults, "controller killed"}
    assert soak.endings.total() == 10


def test_a_job_starts_again_after_an_engine_restart_and_is_a_fault_the_third_time(new_hood, project):
    with closing(SpareEngine()) as spare:
        hood = new_hood(engine=spare.address)
        job = hood.client.submit(project, command=WAIT)
        next(running := starts(hood, job))
        spare.stop()
        with pytest.raises(EngineError, match="did not answer"):
            hood.client.run(["true"], project)
        spare.start()
        for _ in running:
            for container in spare.api.containers():
                with suppress(docker.errors.APIError):
                    spare.api.kill(container)
        ended = hood.client.wait(job.id)
        assert (ended.verdict, ended.checks[0].status, ended.checks[0].ended) == ("FAIL", "error", "engine_failed")
        assert hood.log(job, "stdout") == "ready\n" * 3
        assert hood.client.run(["true"], project).verdict == "PASS"
        eventually(lambda: not spare.api.containers(all=True) and not spare.api.volumes()["Volumes"])


def test_a_lost_service_is_not_the_failure_of_the_tests(new_hood, project):
    hood, hold = new_hood(), Hold()
    config = f"""
        services: {{web: {{image: "{base_image()}", port: 8000, command: python3 -m http.server 8000}}}}
        test: {{command: "{hold.command}; curl -s localhost:8000 >/dev/null"}}
    """
    job = hood.client.submit(project.write({".fumehood.yaml": config}), ["test"])
    next(running := starts(hood, job))
    (service,) = [each for each in inspected(hood, 3) if "http.server" in str(engine().top(each))]
    engine().kill(service)
    hold.release()
    next(running)
    hold.release()
    assert hood.client.wait(job.id).checks[0].status == "passed"
    assert hood.log(job, "stdout") == "ready\n" * 2


@pytest.mark.parametrize("side", ["head", "base"])
def test_a_lasting_fault_in_one_project_hides_no_failure_of_another(new_hood, project, side):
    hood = new_hood()
    config = """
        test: {command: sh test.sh, projects: [failing, lost]}
        policy: {fail_on_checker_error: false}
    """
    scripts = {"base": "true", "head": "true"} | {side: "exec sleep 600"}
    project.commit({".fumehood.yaml": config, "failing/test.sh": "true", "lost/test.sh": scripts["base"]})
    job = hood.client.submit(project.write({"failing/test.sh": "false", "lost/test.sh": scripts["head"]}), ["test"])

    def ended_after_losing_the_sleeper():
        for container in hood.containers():
            with suppress(docker.errors.APIError):
                if "sleep 600" in str(engine().top(container["Id"])):
                    engine().kill(container)
        return hood.client.job(job.id).done

    eventually(ended_after_losing_the_sleeper)
    job = hood.client.job(job.id)
    ends = {suite.project: (suite.status, suite.ended) for suite in job.checks[0].suites}
    assert ends == {"failing": ("failed", "exited"), "lost": ("error", "engine_failed")}
    assert (job.verdict, hood.log(job).count("Starting again")) == ("FAIL", 2)


@pytest.mark.parametrize("signals", [1, 2], ids=["once", "twice"])
def test_sigterm_lets_running_jobs_end_and_a_second_puts_them_back(new_hood, project, signals):
    hood, hold = new_hood(concurrency=1), Hold()
    running = hood.client.submit(project, command=["sh", "-c", hold.command])
    queued = hood.client.submit(project, command=["true"])
    hood.wait_for_output(running, "ready")
    first = hood.pid
    for _ in range(signals):
        os.kill(first, signal.SIGTERM)
        # Two signals at once would arrive as one.
        hood.client.jobs(1)
    if signals == 1:
        hold.release()
    eventually(lambda: not is_running(first))
    assert not (hood.home / f"logs/{queued.id}.jsonl").exists()
    if signals == 2:
        assert len(list(islice(starts(hood, running), 2))) == 2
        hold.release()
    assert [hood.client.wait(job.id).verdict for job in (running, queued)] == ["PASS", "PASS"]
    assert hood.log(running, "stdout") == "ready\n" * signals


def test_what_a_killed_controller_had_half_written_goes(new_hood, project):
    hood, hold = new_hood(), Hold()
    job = hood.client.submit(project, command=["sh", "-c", f"{hold.command}; echo kept >/out/file"])
    next(starts(hood, job))
    hood.kill()
    scraps = [hood.home / name for name in (f"artifacts/{job.id}/tmp0", "keys/tmp0", "keys/of-an-ended-job")]
    for path in scraps:
        write_private(path, b"half")
    next(islice(starts(hood, job), 1, None))
    hold.release()
    assert hood.client.artifact(hood.client.wait(job.id).id, "file") == b"kept\n"
    assert not any(path.exists() for path in scraps)


@pytest.fixture
def on_small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
    hood = Hood(disk / "home", limits={"free_disk": "16MiB"})
    yield hood
    (disk / "filler").unlink(missing_ok=True)
    hood.close()
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_refuses_new_work_and_harms_nothing_stored(on_small_disk, project):
    hood, filler = on_small_disk, on_small_disk.home.parent / "filler"
    before = hood.client.run("echo kept >/out/file; echo said", project.write({"a": "1"}))

    (project / "large").write_bytes(os.urandom(30 << 20))
    with pytest.raises(NoRoom, match="free_disk"):
        hood.client.run(["true"], project)
    (project / "large").unlink()

    running = hood.client.submit(project, command=["sh", "-c", f"{(hold := Hold()).command}; seq 500000"])
    hood.wait_for_output(running, "ready")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(64 << 20))
    hold.release()
    refused = hood.cli("run", "--root", project, "true")
    assert (refused.returncode, "fumehood gc" in refused.stderr) == (2, True), refused.stderr
    # A write that is not refused beforehand.
    assert hood.http().post("/v1/tokens", json={"name": "late"}).status_code == 507
    eventually(lambda: not hood.containers())
    assert (hood.client.job(before.id), hood.client.artifact(before.id, "file")) == (before, b"kept\n")

    filler.unlink()
    ended = hood.client.wait(running.id)
    assert (ended.verdict, [note.code for note in ended.notes]) == ("FAIL", ["disk_full"])
    assert hood.client.run(["true"], project).verdict == "PASS"
    assert hood.log(before, "stdout") == "said\n"
