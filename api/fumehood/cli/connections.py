"""Commands about the connections to git hosts."""

import sys

import click

from fumehood_runner.fix.hosts import HOST_KINDS, HostKind
from fumehood_runner.text import as_text

from ..client.client import Client
from . import options
from .results import print_list


@click.group()
def connection() -> None:
    """Store and test the tokens for GitHub, GitLab, CodeArts and other git hosts."""


@connection.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(HOST_KINDS, case_sensitive=False), required=True)
@click.option("--url", metavar="URL", help="It serves what is below this.  [default: github.com or gitlab.com]")
@click.option("--api-url", metavar="URL", help="The API's address, if it is not in the usual place.")
@click.option("--username", metavar="NAME", help="The user name for git.")
@click.option("--no-token", is_flag=True, help="For a host that needs none.")
@options.server
def add(
    name: str,
    kind: HostKind,
    url: str | None,
    api_url: str | None,
    username: str | None,
    no_token: bool,
    server: str | None,
) -> None:
    """Add or replace a connection. The token is asked for, or read from standard input."""
    token = None if no_token else _read_token()
    added = Client(server).connections.add(name, kind, token, url=url, api_url=api_url, username=username)
    # Unless an API can be asked whose the token is, the test needs a repository.
    arguments = added.name if added.api_url and token else f"{added.name} REPOSITORY"
    click.echo(f"Stored {added.name} for {added.url}. Try it with `fumehood connection test {arguments}`.")


@connection.command("list")
@options.as_json
@options.server
def list_connections(as_json: bool, server: str | None) -> None:
    """List the connections. Tokens are never shown."""
    listed = Client(server).connections.listed()
    print_list(listed, lambda each: f"{each.name}  {each.kind}  {each.url}", as_json=as_json)


@connection.command("test")
@click.argument("name")
@click.argument("repository", required=False)
@options.server
def try_connection(name: str, repository: str | None, server: str | None) -> None:
    """Ask the host whether it takes the token, or whether it may read and push to REPOSITORY."""
    result = Client(server).connections.test(name, repository)
    click.echo(result.detail)
    sys.exit(0 if result.ok else 1)


@connection.command()
@click.argument("name")
@options.server
def remove(name: str, server: str | None) -> None:
    """Forget a connection and its token."""
    Client(server).connections.remove(name)
    click.echo(f"Removed {name}.")


def _read_token() -> str:
    """Never from an argument, which other users and the shell's history could read."""
    if sys.stdin.isatty():
        return str(click.prompt("Token", hide_input=True, err=True))
    if not (token := as_text(sys.stdin.buffer.read(1 << 16)).strip()):
        raise click.UsageError("Standard input holds no token. Pipe one in, or pass --no-token.")
    return token


COMMANDS = [connection]
