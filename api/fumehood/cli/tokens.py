"""Commands about named tokens."""

import click

from fumehood_runner.tokens import AGENT_SCOPES, SCOPES, Scope

from ..client.client import Client
from . import options
from .results import print_json, print_list


@click.group()
def token() -> None:
    """Make and revoke tokens for agents and for other people."""


@token.command()
@click.argument("name")
@click.option("--scope", "scopes", type=click.Choice(SCOPES), multiple=True, help="[default: read and submit]")
@options.as_json
@options.server
def create(name: str, scopes: tuple[Scope, ...], as_json: bool, server: str | None) -> None:
    """Print a new token, this once. By default it is an agent's, which cannot approve."""
    made = Client(server).tokens.create(name, scopes or AGENT_SCOPES)
    if as_json:
        print_json(made)
    else:
        click.echo(made.secret)


@token.command("list")
@options.as_json
@options.server
def list_tokens(as_json: bool, server: str | None) -> None:
    """List the named tokens and their scopes."""
    listed = Client(server).tokens.listed()
    print_list(listed, lambda each: f"{each.name}  {each.created}  {','.join(each.scopes)}", as_json=as_json)


@token.command()
@click.argument("name")
@options.server
def revoke(name: str, server: str | None) -> None:
    """Refuse a token from now on."""
    Client(server).tokens.revoke(name)
    click.echo(f"Revoked {name}.")


COMMANDS = [token]
