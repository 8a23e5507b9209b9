"""Commands that set up and run Fumehood itself."""

import sys
import tempfile

import click

from fumehood_runner.errors import EngineError, FumehoodError
from fumehood_runner.home import find_home
from fumehood_runner.results import Diagnosis
from fumehood_runner.text import counted, size_text

from ..client.client import Client
from ..client.local import stop_controller
from . import options
from .checking import explain_run, run_job
from .results import print_json
from .watching import has_colour


@click.command()
@click.argument("path", required=False)
@click.option("--install-engine", is_flag=True, help="On Debian or Ubuntu, install a private engine if none answers.")
@click.option("--verbose", "-v", is_flag=True, help="Show all output as it comes.")
@options.server
def setup(path: str | None, install_engine: bool, verbose: bool, server: str | None) -> int:
    """Find an engine and build the base image. With PATH, install that project's dependencies too."""
    if install_engine:
        _install_engine()
    with tempfile.TemporaryDirectory() as empty:
        _, job = run_job(path or empty, ["run"], command=["true"], server=server, verbose=verbose)
    explain_run(job)
    return _print_diagnoses(Client(server).doctor()) or int(job.verdict == "FAIL")


def _install_engine() -> None:
    # Imported here, as in `serve`: most commands need none of the controller, and it is slow to load.
    from fumehood_runner.engines import private
    from fumehood_runner.engines.discovery import find_docker, is_chosen
    from fumehood_runner.settings import load_settings

    settings = load_settings(find_home())
    try:
        find_docker(settings)
    except EngineError:
        if is_chosen(settings):
            raise
        click.echo("» Installing a private Docker engine", err=True)
        private.install()


@click.command()
@options.as_json
@options.server
def doctor(as_json: bool, server: str | None) -> int:
    """Try the controller, the engine, a sandbox, each mirror and the model, and say what to mend."""
    try:
        found = Client(server).doctor()
    except FumehoodError as error:
        found = [Diagnosis("controller", False, str(error))]
    if not as_json:
        return _print_diagnoses(found)
    print_json(found)
    return int(not all(each.ok for each in found))


def _print_diagnoses(found: list[Diagnosis]) -> int:
    for each in found:
        mark = click.style("ok  ", fg="green") if each.ok else click.style("FAIL", fg="red", bold=True)
        click.echo(f"{mark}  {each.name}: {each.detail}", color=has_colour(sys.stdout))
    return int(not all(each.ok for each in found))


@click.command()
@click.argument("path", default=".")
def trust(path: str) -> None:
    """Use the project's configuration as it is now, although the base has another."""
    click.echo(f"Trusted {Client().trust(path)} as it is now.")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), help="[default: 7807]")
@click.option("--tls-cert", metavar="FILE", help="Speak HTTPS with this PEM certificate.")
@click.option("--tls-key", metavar="FILE", help="Its key, if that is in another file.")
@click.option("--log-json", is_flag=True, help="Log each request and each job to stderr, as JSON lines.")
@click.option("--private", is_flag=True, hidden=True)
def serve(
    host: str, port: int | None, tls_cert: str | None, tls_key: str | None, log_json: bool, private: bool
) -> None:
    """Run a controller in the foreground."""
    from ..server.serve import serve

    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert.")
    tls = (tls_cert, tls_key or tls_cert) if tls_cert else None
    serve(find_home(), host, port, private=private, tls=tls, log_json=log_json)


@click.command()
def stop() -> None:
    """End this user's controller once its jobs have ended. The next command starts another."""
    click.echo("The controller has ended." if stop_controller(find_home()) else "No controller is running.")


@click.command()
@click.option("--days", type=click.FloatRange(0, 36500), help="Remove what is older than this.  [default: keep.days]")
@options.as_json
@options.server
def gc(days: float | None, as_json: bool, server: str | None) -> None:
    """Remove old jobs, snapshots, environments and images now. What a job, round or run needs stays."""
    removed = Client(server).gc(days)
    if as_json:
        print_json(removed)
        return
    counts = (counted(vars(removed)[f"{name}s"], name) for name in ("job", "snapshot", "environment", "image"))
    click.echo(f"Removed {', '.join(counts)}.")
    click.echo(f"The store went from {size_text(removed.bytes_before)} to {size_text(removed.bytes_after)}.")
    if removed.engine_problem:
        click.echo(f"Environments and images were left: {removed.engine_problem}", err=True)


COMMANDS = [setup, doctor, trust, serve, stop, gc]
