"""Commands about a project's configuration file."""

from pathlib import Path

import click

from fumehood_runner.errors import InvalidInput
from fumehood_runner.names import DSH_QUALITY_NAMES, OWN_CONFIG_NAMES

from ..client.client import Client
from ..client.requests import config_files


@click.command()
@click.argument("path", default=".")
def init(path: str) -> None:
    """Write a commented .fumehood.yaml, which takes effect at once."""
    # Imported here, because pydantic and yaml are slow to load.
    from fumehood_runner.config_file import starter_text
    from fumehood_runner.dsh_quality import translate

    root = Path(path)
    if not root.is_dir():
        raise InvalidInput(f"{path} is not a folder. Name the project's folder.")
    if existing := config_files(root, OWN_CONFIG_NAMES):
        raise InvalidInput(f"{existing[0]} exists already. Edit it, then run `fumehood trust`.")
    earlier = next(iter(config_files(root, DSH_QUALITY_NAMES)), None)
    text = starter_text(translate(earlier.read_bytes(), str(earlier)) if earlier else {})
    with (target := root / OWN_CONFIG_NAMES[0]).open("xb") as file:
        file.write(text.encode())
    Client().trust(root)
    click.echo(f"Wrote {target}. It is in effect now; after editing it, run `fumehood trust`.")
    if earlier:
        click.echo(f"It holds the settings of {earlier.name}, which Fumehood no longer reads.")


@click.command()
def schema() -> None:
    """Print the JSON Schema of .fumehood.yaml, for an editor."""
    from fumehood_runner.config_file import schema_text

    click.echo(schema_text(), nl=False)


COMMANDS = [init, schema]
