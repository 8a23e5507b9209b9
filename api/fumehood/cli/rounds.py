"""Commands about API-diff rounds, and the endpoints that they call."""

import secrets
import sys
from pathlib import Path
from typing import Any, cast

import click

from fumehood_runner.errors import InvalidInput, NotFound
from fumehood_runner.results import Language
from fumehood_runner.rounds.model import Round

from ..client.client import Client
from ..client.options import Options
from ..client.requests import read_file
from ..client.rounds import imported
from . import options
from .checking import follow
from .results import format_of, print_json, print_list
from .watching import Watcher, has_colour

_round = click.argument("round_id", metavar="[ROUND]", required=False)
_root = click.option("--root", metavar="PATH", help="The project's folder, if the round was started elsewhere.")
_revision = click.option("--revision", type=int, required=True, help="The one that `round show` gave you.")
_names = click.option("--endpoint", "names", metavar="NAME", multiple=True, help="May be given several times.")
_imports = click.option("--import", "imports", metavar="FILE", multiple=True, help="An OpenAPI, HAR or curl file.")
_typed = click.option("--endpoints", "typed", metavar="FILE", help="YAML or JSON with an `endpoints` list.")
_start = click.option("--start", metavar="COMMAND", help="In place of apidiff.start.")
_shown = options.together(options.language, options.as_json, options.server)


@click.group("round")
def rounds() -> None:
    """Review an API change, endpoint by endpoint.

    With no ROUND, a command means the newest round of the current folder.
    """


@rounds.command()
@click.argument("path", default=".")
@click.option("--title", required=True)
@click.option("--goal", default="", help="What the agent should achieve.")
@options.together(_typed, _imports, _start, *options.CHANGE_OPTIONS, options.verbose, _shown)
def start(
    path: str,
    title: str,
    goal: str,
    typed: str | None,
    imports: tuple[str, ...],
    start: str | None,
    verbose: bool,
    as_json: bool,
    server: str | None,
    **request: Any,
) -> int:
    """Start a round. With no base, the folder as it is now is its baseline."""
    client, chosen = Client(server), cast(Options, request)
    started = client.rounds.start(
        path, title, goal, endpoints=_read(typed), imports=imports, start=start, options=chosen
    )
    return _watch(client, started, request["language"], verbose=verbose, as_json=as_json)


@rounds.command()
@options.together(_round, _root, options.verbose, _shown)
def rerun(
    round_id: str | None, root: str | None, verbose: bool, language: Language, as_json: bool, server: str | None
) -> int:
    """Compare the folder with the baseline again. Every endpoint needs a new decision."""
    client, round_id = _open(server, round_id, root)
    return _watch(client, client.rounds.rerun(round_id, root), language, verbose=verbose, as_json=as_json)


@rounds.command("list")
@options.limit
@options.together(options.as_json, options.server)
def list_rounds(limit: int, as_json: bool, server: str | None) -> None:
    """List the rounds of every folder, the newest first."""
    print_list(Client(server).rounds.newest(limit), _round_line, as_json=as_json)


@rounds.command()
@options.together(_round, _root, _shown)
def show(round_id: str | None, root: str | None, language: Language, as_json: bool, server: str | None) -> None:
    """Show a round's state, revision, differences and decisions."""
    client, round_id = _open(server, round_id, root)
    _print(client.rounds.get(round_id, root), language, as_json=as_json)


@rounds.command()
@options.together(_round, options.language, options.server)
def request(round_id: str | None, language: Language, server: str | None) -> None:
    """Print the request for the agent: the goal, the endpoints and the feedback."""
    client, round_id = _open(server, round_id)
    click.echo(client.rounds.request_text(round_id, language), nl=False)


@rounds.command()
@click.option("--all", "everything", is_flag=True, help="Every endpoint of the current run.")
@options.together(_round, _names, _revision, _shown)
def accept(round_id: str | None, names: tuple[str, ...], everything: bool, revision: int, **shown: Any) -> None:
    """Accept what endpoints answer in the current run."""
    if bool(names) == everything:
        raise click.UsageError("Give --endpoint or --all.")
    client, round_id = _open(shown.pop("server"), round_id)
    if not (chosen := names or [each.name for each in client.rounds.get(round_id).results]):
        raise InvalidInput(f"Round {round_id} has no results to accept. Run `fumehood round rerun {round_id}`.")
    _print(client.rounds.decide(round_id, revision, chosen, "accepted"), **shown)


@rounds.command("needs-work")
@click.option("--feedback", required=True, help="What the agent should do.")
@options.together(_round, _names, _revision, _shown)
def needs_work(round_id: str | None, names: tuple[str, ...], feedback: str, revision: int, **shown: Any) -> None:
    """Send endpoints back to the agent."""
    if not names or not feedback.strip():
        raise click.UsageError("Name an endpoint with --endpoint, and say what is wrong in --feedback.")
    client, round_id = _open(shown.pop("server"), round_id)
    _print(client.rounds.decide(round_id, revision, names, "needs_work", feedback), **shown)


@rounds.command()
@options.together(_round, _revision, _shown)
def complete(round_id: str | None, revision: int, **shown: Any) -> None:
    """Close a round in which every endpoint is accepted."""
    client, round_id = _open(shown.pop("server"), round_id)
    _print(client.rounds.complete(round_id, revision), **shown)


@rounds.command()
@click.option("--title")
@click.option("--goal")
@click.option("--remove", "removed", metavar="NAME", multiple=True, help="An endpoint to take out.")
@options.together(_round, _typed, _imports, _start, _revision, _shown)
def edit(
    round_id: str | None,
    typed: str | None,
    imports: tuple[str, ...],
    removed: tuple[str, ...],
    language: Language,
    as_json: bool,
    server: str | None,
    **changes: Any,
) -> None:
    """Change a round. --endpoints replaces its endpoints, and --import adds to them."""
    client, round_id = _open(server, round_id)
    endpoints = _read(typed) if typed else client.rounds.get(round_id).endpoints
    if unknown := set(removed) - {each["name"] for each in endpoints or ()}:
        raise NotFound(f"Round {round_id} lists no endpoint {min(unknown)!r}. `fumehood round show --json` has them.")
    kept = [each for each in endpoints or () if each["name"] not in removed]
    _print(client.rounds.edit(round_id, endpoints=[*kept, *imported(imports)], **changes), language, as_json=as_json)


@rounds.command()
@click.option("--format", "format_name", type=click.Choice(["markdown", "html", "text"], case_sensitive=False))
@options.report_file
@options.together(_round, options.language, options.server)
def report(
    round_id: str | None, format_name: str | None, report_file: str | None, language: Language, server: str | None
) -> None:
    """Print or save a round's report."""
    client, round_id = _open(server, round_id)
    content = client.rounds.report(round_id, format_name or format_of(report_file or ""), language).encode()
    if report_file:
        client.save(report_file, content)
    else:
        click.echo(content, nl=False)


@rounds.command()
@click.argument("round_id", metavar="ROUND")
@options.server
def delete(round_id: str, server: str | None) -> None:
    """Delete a round, with its acceptances."""
    Client(server).rounds.delete(round_id)
    click.echo(f"Deleted round {round_id}.")


@click.command()
@click.argument("files", nargs=-1, required=True)
def endpoints(files: tuple[str, ...]) -> None:
    """Print the requests in OpenAPI, HAR or curl files as YAML, with credentials redacted."""
    # Imported here, as below: pydantic, yaml and the renderers are slow to load.
    import yaml

    from fumehood_runner.apidiff.redaction import Redactor
    from fumehood_runner.apidiff.requests import redacted
    from fumehood_runner.config import Endpoint

    redactor = Redactor(secrets.token_hex(16))
    shown = [
        redacted(Endpoint(**each), redactor).model_dump(mode="json", exclude_defaults=True) for each in imported(files)
    ]
    click.echo(yaml.safe_dump({"endpoints": shown}, sort_keys=False, allow_unicode=True).encode(), nl=False)
    if redactor.originals:
        click.echo("Put a test credential, or a captured {{value}}, in place of each [redacted:…].", err=True)


def _read(file: str | None) -> list[dict[str, Any]] | None:
    if not file:
        return None
    from fumehood_runner.rounds.requests import EndpointFile
    from fumehood_runner.yaml_model import load_model

    return [each.model_dump(mode="json") for each in load_model(EndpointFile, read_file(Path(file)), file).endpoints]


def _open(server: str | None, round_id: str | None, root: str | None = None) -> tuple[Client, str]:
    client = Client(server)
    if not round_id and not (round_id := next((each.id for each in client.rounds.newest(1, root or ".")), None)):
        raise NotFound("This folder has no round. Name one from `fumehood round list`, or run `fumehood round start`.")
    return client, round_id


def _round_line(each: Round) -> str:
    return f"{each.id}  {each.created[:19]}Z  {each.state:10}  {each.project}  {each.title}"


def _watch(client: Client, current: Round, language: Language, *, verbose: bool, as_json: bool) -> int:
    assert current.job
    with Watcher(verbose=verbose) as watcher:
        job = follow(client, current.job, watcher)
    _print(client.rounds.get(current.id), language, as_json=as_json)
    return int(job.verdict == "FAIL")


def _print(current: Round, language: Language, *, as_json: bool) -> None:
    from fumehood_runner.reports.rounds import render_round

    if as_json:
        print_json(current)
    else:
        click.echo(render_round(current, "text", language, colour=has_colour(sys.stdout)), nl=False)


COMMANDS = [rounds, endpoints]
