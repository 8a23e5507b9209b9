"""Times contenders in turns, and checks that they agree."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Workload:
    title: str
    # The first is the one that the others are compared with.
    contenders: dict[str, Callable[[], object]]
    # Reduces any contender's answer to what all must agree on.
    result: Callable[[object], object] = lambda answer: None
    # Appended to before each run, so that no cached verdict is timed.
    edited: Path | None = None
    # For work that takes many seconds a run. It is then not timed without a pause.
    most_rounds: int | None = None


def edit(path: Path) -> None:
    with path.open("a") as file:
        file.write(f"{'#' if path.suffix == '.py' else '//'} edit {time.time_ns()}\n")


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title.strip()}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def measure(workload: Workload, rounds: int, pause: float) -> None:
    def timed(name: str) -> float:
        if workload.edited:
            edit(workload.edited)
        started = time.perf_counter()
        answer = workload.contenders[name]()
        seconds = time.perf_counter() - started
        results.setdefault(repr(workload.result(answer() if callable(answer) else answer)), name)
        if len(results) > 1:
            raise SystemExit(f"The contenders disagree on {workload.title}: {results}")
        return seconds * 1000

    results: dict[str, str] = {}
    first = {name: timed(name) for name in workload.contenders}
    # Lets the bytecode that Fumehood compiles in the background be ready, as the host's now is.
    time.sleep(10)
    paused: dict[str, list[float]] = {name: [] for name in first}
    for number in range(0 if workload.most_rounds else -1, min(rounds, workload.most_rounds or rounds)):
        for name, times in paused.items():
            time.sleep(pause)
            times += [timed(name)][: number + 1]
    heading(workload.title, "Milliseconds", "Cold", "Median", "p95", "No pause", "Median ÷ first row")
    for name, times in paused.items():
        time.sleep(pause)
        at_once = "" if workload.most_rounds else f"{statistics.median(timed(name) for _ in range(rounds)):,.0f}"
        ratio = (median := statistics.median(times)) / statistics.median(next(iter(paused.values())))
        print(
            f"| {name} | {first[name]:,.0f} | {median:,.0f} | {p95(times):,.0f} | {at_once} | {ratio:.2f} |", flush=True
        )
