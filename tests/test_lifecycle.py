"""The Lifecycle rows of the hard cases: every job ends, with the true cause, and leaves nothing."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cluster import PROCESSES
from support.engines import silent_engine
from support.hold import WAIT, Hold, starts
from support.hood import eventually
from support.marks import on_both_engines


@pytest.fixture
def small(shared_hoods, cluster):
    return shared_hoods(cluster, memory="128MiB", processes=PROCESSES, disk="16MiB")


def is_clean(hood):
    return not hood.containers() and not hood.volumes()


@pytest.mark.parametrize(
    ("script", "ended", "setting"),
    [
        ("trap '' TERM; setsid sleep 600 & nohup sleep 600 & sleep 600", "timeout", "--timeout"),
        ("bash -c 'f() { f | f & }; f; sleep 600'; sleep 600", "too_many_processes", "limits.processes"),
        ("python3 -c 'x = [b\"x\" * 2**20 for _ in range(999)]'", "out_of_memory", "limits.memory"),
        ("cat /dev/zero >big", "out_of_disk", "limits.disk"),
        ("cat /dev/zero >/tmp/big", "out_of_disk", "limits.disk"),
        ("cat /dev/zero >/out/big", "out_of_disk", "limits.disk"),
    ],
    ids=["ignores SIGTERM", "forks without end", "fills memory", "fills the workspace", "fills /tmp", "fills /out"],
)
@on_both_engines
def test_a_runaway_ends_with_its_true_cause_and_harms_no_other_job(small, project, script, ended, setting):
    neighbour = small.client.submit(project, command=["sh", "-c", "sleep 1; echo x >f; cat f"])
    job = small.client.run(script, project, timeout=3 if "sleep" in script else 120)
    assert (job.verdict, job.checks[0].ended) == ("FAIL", ended)
    assert setting in job.checks[0].error
    assert small.client.wait(neighbour.id).checks[0].output == "x\n"
    eventually(lambda: is_clean(small))


@pytest.mark.parametrize(
    ("script", "exit_code"),
    [("exit 137", 137), ("kill -9 $$", 137), ("sleep 600 & exit 0", 0), ("kill -9 -1; kill -9 $$", 137), ("nope", 127)],
)
@on_both_engines
def test_an_exit_is_an_exit(usual, project, script, exit_code):
    check = usual.client.run(script, project).checks[0]
    assert (check.ended, check.exit_code) == ("exited", exit_code)


@on_both_engines
def test_a_project_that_does_not_fit_names_the_limit(small, project):
    job = small.client.run(["true"], project.write({"big": os.urandom(20 << 20)}))
    assert (job.verdict, "limits.disk" in job.checks[0].error) == ("FAIL", True)


@on_both_engines
def test_cancel_ends_running_and_queued_jobs(new_hood, project):
    hood = new_hood(concurrency=1, limits={"queue": 1})
    first, second = (hood.client.submit(project, command=WAIT) for _ in range(2))
    hood.wait_for_output(first, "ready")
    assert hood.client.job(second.id).state == "queued"
    refused = hood.http().post("/v1/jobs", json={"head": first.head, "command": WAIT})
    assert (refused.status_code, refused.headers["retry-after"], "limits.queue" in refused.text) == (429, "5", True)
    ended = [hood.client.cancel(job.id) for job in (second, first)]
    assert [(job.state, job.verdict) for job in ended] == [("cancelled", "FAIL")] * 2
    assert ended[1].checks[0].ended == "cancelled"
    eventually(lambda: is_clean(hood))


def test_cancel_at_the_deadline_gives_one_final_state(new_hood, project):
    hood = new_hood()

    def race(timeout):
        job = hood.client.submit(project, command=WAIT, timeout=timeout)
        next(hood.client.events(job.id), None)
        hood.client.cancel(job.id)
        return hood.client.wait(job.id)

    with ThreadPoolExecutor(4) as pool:
        jobs = list(pool.map(race, (0.001, 0.005, 0.01, 0.02, 0.05, 0.1)))
    eventually(lambda: is_clean(hood))
    for job in jobs:
        assert (job.verdict, job.checks[0].ended in ("timeout", "cancelled")) == ("FAIL", True)
        assert hood.client.job(job.id) == job


@on_both_engines
def test_accepted_jobs_survive_kill_9(new_hood, project):
    hood, hold = new_hood(concurrency=1), Hold()
    first = hood.client.submit(project, command=["sh", "-c", f"{hold.command}; echo done"])
    second = hood.client.submit(project, command=["echo", "queued"])
    running = starts(hood, first)
    next(running)
    hood.kill()
    # The same stream goes on, from a controller that the client starts.
    next(running)
    hold.release()
    assert hood.log(first, "stdout") == "ready\nready\ndone\n"
    assert [hood.client.wait(job.id).verdict for job in (first, second)] == ["PASS", "PASS"]
    eventually(lambda: is_clean(hood))


def test_a_job_that_keeps_killing_the_controller_is_given_up(new_hood, project):
    hood = new_hood()
    job = hood.client.submit(project, command=WAIT)
    for _ in hood.client.events(job.id):
        hood.kill()
    ended = hood.client.wait(job.id)
    assert (ended.verdict, ended.notes[0].code) == ("FAIL", "controller_stopped")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["dies", "hangs"])
@on_both_engines
def test_containers_end_by_themselves_if_the_controller_never_returns(new_hood, project, how):
    hood = new_hood()
    hood.wait_for_output(hood.client.submit(project, command=WAIT), "ready")
    assert len(hood.running_containers()) >= 2
    os.kill(hood.pid, how)
    # A cluster keeps the record of a pod that has ended.
    eventually(lambda: not hood.running_containers() and (hood.cluster or is_clean(hood)))


def test_an_engine_that_never_answers_starts_no_job(new_hood, project):
    listener, address = silent_engine()
    with listener:
        hood = new_hood(engine=address, engine_timeout=1)
        done = hood.cli("check", project)
    assert (done.returncode, hood.client.jobs()) == (2, [])
    assert f"No container engine answers at {address} (timed out)" in done.stderr


def test_forty_jobs_at_once_follow_their_logs_and_share_no_port(new_hood, project):
    hood = new_hood(concurrency=40, limits={"memory": "128MiB"})
    serve = "import socket, sys, time; s = socket.create_server(('', 8000)); time.sleep(2); print(sys.argv[1])"

    def one(number):
        job = hood.client.submit(project, command=["python3", "-S", "-c", serve, str(number)])
        return hood.log(job, "stdout"), hood.client.wait(job.id).verdict

    with ThreadPoolExecutor(40) as pool:
        assert list(pool.map(one, range(40))) == [(f"{number}\n", "PASS") for number in range(40)]
    eventually(lambda: is_clean(hood))
