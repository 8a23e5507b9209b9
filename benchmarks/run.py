"""Times Fumehood beside no sandbox, `docker run` and llm-sandbox, in turns, and checks that they agree."""

import tempfile
from pathlib import Path

import click
from bench import Bench
from contenders import on_host
from loads import LOADS
from turns import measure
from workloads import WORKLOADS, beside_host

from fumehood.client.local import stop_controller
from fumehood_runner.database import Database


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice([*WORKLOADS, *LOADS]))
@click.option("--rounds", default=9, type=click.IntRange(2), show_default=True)
@click.option("--pause", default=1.5, show_default=True, help="Seconds between runs.")
@click.option("--folder", type=Path, default=Path(tempfile.gettempdir(), "fumehood-benchmark"), show_default=True)
@click.option(
    "--own",
    type=(Path, str, str),
    metavar="COPY FILE COMMAND",
    help="A spare copy of a project with its dependencies installed, a file in it to edit, and its test command.",
)
def main(names: tuple[str, ...], rounds: int, pause: float, folder: Path, own: tuple[Path, str, str] | None) -> None:
    bench = Bench(folder)
    # So that each first scan is one.
    stop_controller(bench.home)
    if (database := bench.home / "fumehood.db").exists():
        Database(database).rows("DELETE FROM cache WHERE kind = 'scans'")
    try:
        if own:
            root, edited, command = own
            measure(beside_host(bench, root, edited, on_host(root, f"{command} 2>&1")), rounds, pause)
        for name in names or ([] if own else [*WORKLOADS, *LOADS]):
            if name in LOADS:
                LOADS[name](bench)
                continue
            for workload in WORKLOADS[name](bench):
                measure(workload, rounds, pause)
    finally:
        stop_controller(bench.home)


if __name__ == "__main__":
    main()
