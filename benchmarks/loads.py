"""The controller under load: many jobs at once, a large upload and a flood of output."""

import os
import re
import shutil
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import TEST_TOOLS, Bench
from contenders import docker_run
from turns import edit, heading, p95
from workloads import SYMPY_TESTS, passed, test_with

from fumehood.client.local import stop_controller
from fumehood_runner.settings import Settings

_JOBS = 100


def many_jobs(bench: Bench) -> None:
    _many_jobs(bench, bench.itsdangerous, "src/itsdangerous/signer.py", "", TEST_TOOLS[:2])


def many_larger_jobs(bench: Bench) -> None:
    _many_jobs(bench, bench.public_project("sympy", "1.14.0"), *SYMPY_TESTS)


def _many_jobs(bench: Bench, root: Path, edited: str, arguments: str, packages: list[str]) -> None:
    at_once, command = Settings().concurrency, test_with(bench, root, arguments)
    image = bench.baked_image(bench.host_environment(root, packages))
    expected = passed(bench.client.test(root))
    time.sleep(10)

    started = time.perf_counter()
    with ThreadPoolExecutor(at_once) as pool:
        outputs = list(pool.map(lambda _: docker_run(bench, image, root, command)(), range(_JOBS)))
    docker_seconds = time.perf_counter() - started

    started, jobs, calls = time.perf_counter(), [], []
    for _ in range(_JOBS):
        edit(root / edited)
        jobs.append(bench.client.submit(root, ["test"]))
    for job in jobs:
        while not job.done:
            time.sleep(0.1)
            asked = time.perf_counter()
            job = bench.client.job(job.id)
            calls.append((time.perf_counter() - asked) * 1000)
        outputs.append(job)
    seconds = time.perf_counter() - started

    if wrong := [answer for answer in outputs if passed(answer) != expected]:
        raise SystemExit(f"{len(wrong)} runs did not pass {expected} tests, such as: {wrong[0]}")
    heading(f"{_JOBS} test jobs of {root.name}, {at_once} at a time", "", "Seconds", "Status call, median ms", "p95 ms")
    print(f"| docker run | {docker_seconds:.1f} | | |")
    print(f"| Python client | {seconds:.1f} | {statistics.median(calls):.0f} | {p95(calls):.0f} |", flush=True)


def memory(bench: Bench) -> None:
    (root := bench.folder / "large").mkdir(exist_ok=True)
    # Each is new to the controller. Half are one large file, and half are small enough for the database.
    for number, size in enumerate([500_000_000, *[100_000] * 5000]):
        with (root / str(number)).open("wb") as file:
            file.writelines(os.urandom(100_000) for _ in range(size // 100_000))

    def flood() -> None:
        jobs = [bench.client.submit(bench.itsdangerous, command=["yes", "x" * 80], timeout=10) for _ in range(4)]
        with ThreadPoolExecutor(len(jobs)) as pool:
            list(pool.map(lambda job: sum(1 for _ in bench.client.events(job.id)), jobs))

    heading("The controller's memory", "", "Peak MB")
    for title, work in {
        "Idle, after tests and a scan": lambda: bench.client.check(bench.itsdangerous),
        "Taking in 1 GB": lambda: bench.client.snapshot(root),
        "Four jobs that run `yes` for 10 s, followed": flood,
    }.items():
        print(f"| {title} | {_peak(bench, work):.0f} |", flush=True)
    shutil.rmtree(root)


def _peak(bench: Bench, work: Callable[[], object]) -> float:
    stop_controller(bench.home)
    work()
    process = re.findall(r"as process (\d+)", (bench.home / "controller.log").read_text())[-1]
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) * 1024 / 1e6


LOADS = {"many": many_jobs, "many-sympy": many_larger_jobs, "memory": memory}
