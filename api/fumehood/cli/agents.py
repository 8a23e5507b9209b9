"""Commands for agents and their harnesses."""

from pathlib import Path

import click

from fumehood_runner.fix.model import TASK_PACKAGE

from ..client.client import Client
from ..mcp.briefs import artifact_page, run_brief
from . import options


@click.command()
@click.argument("path", default=".")
@options.server
def snapshot(path: str, server: str | None) -> None:
    """Upload a folder as it is now and print its id, for a later --base snapshot:ID."""
    click.echo(Client(server).snapshot(path))


@click.command()
@click.option(
    "--root",
    "roots",
    multiple=True,
    default=["."],
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder below which the agent may check projects. Repeat it for more.  [default: .]",
)
@options.server
def mcp(roots: tuple[Path, ...], server: str | None) -> None:
    """Serve the checks as MCP tools over stdio, with an agent's rights."""
    from ..mcp.local import LocalBackend
    from ..mcp.tools import create_server

    create_server(LocalBackend(Client(server, agent=True), roots)).run()


@click.command("fix-brief", hidden=True)
@click.argument("run_id")
@click.option("--wait", type=click.FloatRange(0, 240, clamp=True), default=0)
@click.option("--artifact")
@click.option("--task", is_flag=True)
@click.option("--offset", type=click.IntRange(0), default=0)
def fix_brief(run_id: str, wait: float, artifact: str | None, task: bool, offset: int) -> None:
    """For the DSH plugin: a run, its task package or one of its artifacts, worded for an agent."""
    client = Client()
    if task:
        click.echo(artifact_page(TASK_PACKAGE, client.fixes.task_package(run_id).encode(), offset))
    elif artifact:
        click.echo(artifact_page(artifact, client.fixes.artifact(run_id, artifact), offset))
    else:
        click.echo(run_brief(client.fixes.get(run_id, wait), client.link(f"fixes/{run_id}")))


COMMANDS = [snapshot, mcp, fix_brief]
