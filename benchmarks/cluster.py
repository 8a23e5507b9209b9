"""Holds many pods at once under one controller, on the tests' one-node cluster, and prints what that costs it."""

import os
import re
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.cluster import Cluster
from support.hood import Hood, eventually

_TALK = ["bash", "-c", "echo ready; exec 3<> <(:); while :; do read -t 1 -u 3; echo tick; done"]
_AT_A_TIME = 8
_WATCH_SECONDS = 10


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def status(process: int, name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def time_single_jobs(hood: Hood, project: Path) -> None:
    for title, primed, pause in (("cold", 0, 1), ("primed", "1GiB", 6)):
        hood.configure(limits={"primed": primed})
        hood.client.run(["true"], project)
        seconds = []
        for _ in range(5):
            time.sleep(pause)
            started = time.perf_counter()
            hood.client.run(["true"], project)
            seconds.append(time.perf_counter() - started)
        print(f"An empty job, {title}: {statistics.median(seconds):.3f} s")


def hold(hood: Hood, project: Path, counts: list[int]) -> None:
    hood.configure(concurrency=256, kubernetes={"sandboxes": 256, "reserve_memory": "16MiB"}, limits={"cpus": 1})
    hood.client.run(["true"], project)
    print(
        "| Sandboxes | Started a minute | Controller CPU for each start, ms | CPU while held | MB | Threads | Files |"
    )
    print("|---|---|---|---|---|---|---|", flush=True)
    jobs, process = [], hood.pid
    for count in counts:
        added, started, used = count - len(jobs), time.perf_counter(), cpu_seconds(process)
        for number in range(len(jobs), count + _AT_A_TIME):
            if 0 <= number - _AT_A_TIME < len(jobs):
                hood.wait_for_output(jobs[number - _AT_A_TIME], "ready")
            if number < count:
                jobs.append(hood.client.submit(project, command=_TALK, timeout=3600))
        rate, each = added * 60 / (time.perf_counter() - started), (cpu_seconds(process) - used) / added
        used = cpu_seconds(process)
        time.sleep(_WATCH_SECONDS)
        share, files = (cpu_seconds(process) - used) / _WATCH_SECONDS, len(os.listdir(f"/proc/{process}/fd"))
        sizes = f"{status(process, 'VmRSS') * 1024 / 1e6:.0f} | {status(process, 'Threads')} | {files}"
        print(f"| {count} | {rate:.0f} | {each * 1000:.0f} | {share:.0%} of a core | {sizes} |", flush=True)
    ends = [hood.client.cancel(job.id).checks[0].ended for job in jobs]
    disturbed = sum(
        end != "cancelled" or "Starting again" in hood.log(job) for job, end in zip(jobs, ends, strict=True)
    )
    eventually(lambda: not hood.pods())
    print(f"{len(jobs) - disturbed} of {len(jobs)} ran without a fault until they were cancelled, and no pod is left.")


@click.command(help=__doc__)
@click.argument("counts", nargs=-1, type=click.IntRange(1, 240))
def main(counts: tuple[int, ...]) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Cluster().start()) as cluster,
        closing(Hood(Path(folder, "home"), cluster)) as hood,
    ):
        (project := Path(folder, "project")).mkdir()
        time_single_jobs(hood, project)
        hold(hood, project, sorted(set(counts or (25, 50, 100))))


if __name__ == "__main__":
    main()
