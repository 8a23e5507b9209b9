"""Runs mixed jobs through random faults, and checks how each ended and what is left. `scripts/soak` is its command."""

import random
import re
import shutil
import socket
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import click
import docker
import msgspec
import yaml

from fumehood.client.local import stop_controller
from fumehood.identity import read_address, read_token
from fumehood_runner.errors import EngineError

from .cluster import Cluster
from .engines import SpareEngine
from .hood import Hood, eventually
from .projects import Project

_JUNIT = "echo \"<testsuite><testcase name='a'>$(cat outcome)</testcase></testsuite>\" >/out/junit.xml; sleep 0.2"
_SERVE = {"start": "cd site && exec python3 -m http.server $PORT", "ignore": ["header.last-modified"]}
_SHELL_PROJECT = {
    ".fumehood.yaml": yaml.safe_dump(
        {"test": {"command": _JUNIT}, "apidiff": _SERVE | {"endpoints": [{"path": "/item.json"}]}}
    ),
    "outcome": "",
    "site/item.json": '{"price": 1}',
}
_PYTHON_PROJECT = {
    "requirements.txt": "",
    "shop.py": "price = 1",
    "test_shop.py": "def test(): assert __import__('shop').price == 1",
}
# By name: the project, the edit, what is asked, and the verdict and summary of a run with no fault.
_PLAIN = {
    "command passes": (_SHELL_PROJECT, {}, {"command": ["sleep", "0.2"]}, ("PASS", "exited with code 0")),
    "command fails": (
        _SHELL_PROJECT,
        {},
        {"command": ["sh", "-c", "seq 99999; exit 3"]},
        ("FAIL", "exited with code 3"),
    ),
    "tests pass": (_SHELL_PROJECT, {}, {"checks": ["test"]}, ("PASS", "1 passed")),
    "tests fail": (_SHELL_PROJECT, {"outcome": "<failure/>"}, {"checks": ["test"]}, ("FAIL", "1 failed")),
    "API changes": (
        _SHELL_PROJECT,
        {"site/item.json": '{"price": 2}'},
        {"checks": ["apidiff"]},
        ("WARN", "1 of 1 endpoint changed"),
    ),
}
# These need images that take minutes to build on a new engine.
_WITH_TOOLS = {
    "pytest passes": (_PYTHON_PROJECT, {}, {"checks": ["test"]}, ("PASS", "1 passed")),
    "pytest fails": (_PYTHON_PROJECT, {"shop.py": "price = 2"}, {"checks": ["test"]}, ("FAIL", "1 failed")),
    "scan finds": (_PYTHON_PROJECT, {"shop.py": "import yaml\nyaml.unsafe_load(input())"}, {"checks": ["scan"]}, None),
}
_CLIENTS = 4
# The rest run on one controller, so that its memory can be followed.
_SHARE_WITH_KILLS = 0.6


class OnDocker:
    def __init__(self, home, *, kill_engine=False):
        self._engine = SpareEngine()
        self.hood = Hood(home, engine=self._engine.address, limits={"primed": "1GiB"})
        self._end_engine = self._engine.kill if kill_engine else self._engine.stop
        self.faults = {"engine restart": self._restart, "container killed": self._kill_one}

    def left(self):
        return self._engine.api.containers(all=True), self._engine.api.volumes()["Volumes"] or []

    def close(self):
        self.hood.close()
        self._engine.close()

    def _restart(self, chance):
        self._end_engine()
        self._engine.start()

    def _kill_one(self, chance):
        with suppress(docker.errors.APIError, IndexError):
            self._engine.api.kill(chance.choice(self._engine.api.containers()))


class OnKubernetes:
    def __init__(self, home, cluster):
        self._cluster = cluster
        self.hood = Hood(home, cluster, limits={"primed": "1GiB", "memory": "1GiB"})
        self.faults = {
            "API server restart": lambda chance: cluster.restart_api_server(),
            "runtime restart": lambda chance: cluster.restart_runtime(),
            "pod deleted": lambda chance: self._to_one(chance, cluster.delete_pod),
            "pod evicted": lambda chance: self._to_one(chance, cluster.evict_pod),
        }

    def left(self):
        return self.hood.pods(), self.hood.volumes()

    def close(self):
        self.hood.close()

    def _to_one(self, chance, act):
        if pods := self.hood.pods():
            act(chance.choice(pods))


class Soak:
    def __init__(self, place, folder, seed, *, with_tools=False):
        self._place, self._hood, self._folder, self._seed = place, place.hood, folder, seed
        self._kinds = _PLAIN | (_WITH_TOOLS if with_tools else {})
        self._own = threading.local()
        self._expected, self._ended, self._done = {}, {}, threading.Semaphore(0)
        self.faults, self.endings, self.memory = Counter(), Counter(), []

    def run(self, count, jobs_per_fault):
        for name, (*_, expected) in self._kinds.items():
            job = self._hood.client.wait(self._submit(name, f"first {name}").id)
            self._ended[job.id], self._expected[name] = job, _signature(job)
            assert _signature(job) == expected if expected else job.checks[0].findings, job
        with ThreadPoolExecutor(_CLIENTS) as pool:
            working = [pool.submit(self._one, number) for number in range(count)]
            try:
                self._make_faults(count, jobs_per_fault)
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                raise
        problems = [each.exception() for each in working if each.exception()]
        assert not problems, problems
        self._check_store()
        self._check_leftovers()

    def _submit(self, name, key):
        files, edit, request, _ = self._kinds[name]
        projects = vars(self._own)
        if name not in projects:
            projects[name] = Project(self._folder / str(threading.get_ident()) / name).commit(files)
        projects[name].write(edit | {"note.py": f"# {key}"})

        def accepted():
            # With no engine, a job is refused.
            with suppress(EngineError):
                return self._hood.client.submit(projects[name], idempotency_key=key, **request)
            time.sleep(0.5)
            return None

        return eventually(accepted)

    def _one(self, number):
        try:
            chance, client = random.Random(f"{self._seed} {number}"), self._hood.client
            name, act = chance.choice(list(self._kinds)), {3: "cancel", 7: "drop"}.get(number % 10, "wait")
            job = self._submit(name, f"job {number}")
            time.sleep(chance.random() * 0.6 * (act != "wait"))
            if act == "cancel":
                client.cancel(job.id)
            elif act == "drop":
                self._hang_up(job, chance)
                assert self._submit(name, f"job {number}").id == job.id
            self.faults.update({"cancel": ["cancel"], "drop": ["dropped client"]}.get(act, []))
            job = self._ended[job.id] = client.wait(job.id)
            self.endings[self._ending(job, name, act)] += 1
        finally:
            self._done.release()

    def _ending(self, job, name, act):
        if job.state == "cancelled":
            assert (act, job.verdict) == ("cancel", "FAIL"), job
            return "cancelled"
        if _signature(job) == self._expected[name]:
            retried = "fault of the engine" in self._hood.log(job, "step")
            return "right, after a retry" if retried else "right"
        causes = [note.code for note in job.notes] + [(check.status, check.ended) for check in job.checks]
        assert job.verdict == "FAIL" and causes in (["controller_stopped"], [("error", "engine_failed")]), job
        return "reported as a fault"

    def _hang_up(self, job, chance):
        """In the middle of an upload, of a wait, or of a log."""
        address, token = urlsplit(read_address(self._hood.home)), read_token(self._hood.home)
        start, rest = chance.choice(
            [
                ("POST /v1/blobs", "content-length: 9000000\r\n\r\n" + "x" * 5_000_000),
                (f"GET /v1/jobs/{job.id}?wait=600", "\r\n"),
                (f"GET /v1/jobs/{job.id}/events", "\r\n"),
            ]
        )
        with suppress(OSError), socket.create_connection((address.hostname, address.port)) as line:
            line.sendall(f"{start} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n{rest}".encode())
            time.sleep(0.05)

    def _make_faults(self, count, jobs_per_fault):
        chance, pending = random.Random(self._seed), []
        faults = self._place.faults | {"controller killed": self._kill_controller}
        for number in range(count):
            self._done.acquire()
            kills = number < count * _SHARE_WITH_KILLS
            if not kills and number % 10 == 0:
                self.memory.append(_resources(self._hood.pid))
            # After the last job there is nothing to disturb.
            if number % jobs_per_fault == 0 and number < count - 1:
                pending = pending or chance.sample(sorted(faults), len(faults))
                if (name := pending.pop()) != "controller killed" or kills:
                    time.sleep(chance.random() * 0.3)
                    faults[name](chance)
                    self.faults[name] += 1

    def _kill_controller(self, chance):
        with suppress(ProcessLookupError):
            self._hood.kill()

    def _check_store(self):
        stored = dict(self._rows("SELECT id, result FROM jobs"))
        assert {job_id: msgspec.json.decode(result) for job_id, result in stored.items()} == {
            job_id: msgspec.json.decode(msgspec.json.encode(job)) for job_id, job in self._ended.items()
        }
        assert self._rows("PRAGMA integrity_check") == [("ok",)]

    def _check_leftovers(self):
        home = self._hood.home
        # A new controller has no primed sandboxes, and begins with a sweep.
        stop_controller(home)
        self._hood.client.jobs(1)
        kept = len(self._rows("SELECT key FROM cache WHERE kind = 'environments'"))
        with suppress(AssertionError):
            eventually(lambda: [len(each) for each in self._place.left()] == [0, kept], 70)
        containers, volumes = self._place.left()
        assert (containers, len(volumes)) == ([], kept), (containers, volumes)
        assert {path.stem for folder in ("logs", "artifacts") for path in (home / folder).glob("*")} <= set(self._ended)
        assert not (scraps := [*home.rglob("tmp*"), *home.glob("keys/*")]), scraps

    def _rows(self, query):
        with closing(sqlite3.connect(self._hood.home / "fumehood.db")) as database:
            return database.execute(query).fetchall()


def _signature(job):
    return job.verdict, job.checks[0].summary if job.checks else ""


def _resources(pid):
    """Megabytes, threads and open files."""
    status = Path(f"/proc/{pid}/status").read_text()
    kilobytes, threads = (int(re.search(rf"{name}:\s*(\d+)", status)[1]) for name in ("VmRSS", "Threads"))
    return round(kilobytes * 1024 / 1e6), threads, len(list(Path(f"/proc/{pid}/fd").iterdir()))


@click.command(help=__doc__)
@click.argument("engine", type=click.Choice(["docker", "kubernetes"]))
@click.option("--jobs", default=1000, type=click.IntRange(1), show_default=True)
@click.option("--jobs-per-fault", default=12, type=click.IntRange(1), show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--kill-engine", is_flag=True, help="Restart Docker with kill -9.")
def main(engine, jobs, jobs_per_fault, seed, kill_engine):
    folder, started = Path(tempfile.mkdtemp(prefix="soak")), time.monotonic()
    click.echo(f"The controller's home is {folder / 'home'}.")
    with ExitStack() as stack:
        cluster = engine == "kubernetes" and stack.enter_context(closing(Cluster().start()))
        place = (
            OnKubernetes(folder / "home", cluster) if cluster else OnDocker(folder / "home", kill_engine=kill_engine)
        )
        soak = Soak(stack.enter_context(closing(place)), folder, seed, with_tools=True)
        try:
            soak.run(jobs, jobs_per_fault)
        finally:
            click.echo(
                f"Seconds: {time.monotonic() - started:.0f}\nFaults: {dict(soak.faults)}\nEndings: {dict(soak.endings)}"
            )
            click.echo(f"MB, threads and open files, at each tenth job after the last kill: {soak.memory}")
    shutil.rmtree(folder)
    click.echo("Every job ended once and rightly, and nothing is left.")


if __name__ == "__main__":
    main()
