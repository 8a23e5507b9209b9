"""Commands for what is stored about runs: projects, and the settings of all."""

from pathlib import Path
from typing import Any

import click

from ..client.client import Client
from ..client.requests import read_file
from . import options
from .results import print_json, print_list


@click.command()
@click.option("--set", "file", metavar="FILE", help="Replace them all with those in a YAML or JSON file.")
@click.option("--defaults", is_flag=True, help="Print each stage's built-in prompt and timeout instead.")
@options.together(options.as_json, options.server)
def settings(file: str | None, defaults: bool, as_json: bool, server: str | None) -> None:
    """Print or replace the modes, the limits, and each stage's prompt, model and timeout."""
    fixes = Client(server).fixes
    shown = fixes.save_settings(_load("FixSettings", file)) if file else fixes.settings()
    _print(shown["defaults" if defaults else "settings"], as_json=as_json)


@click.group()
def project() -> None:
    """Keep a repository with its own modes, limits and stage settings."""


@project.command("list")
@options.together(options.as_json, options.server)
def list_projects(as_json: bool, server: str | None) -> None:
    """List the projects."""
    listed = Client(server).fixes.projects()
    print_list(listed, lambda each: f"{each['name']}  {each['git']['url'] if each['git'] else ''}", as_json=as_json)


@project.command()
@options.together(click.argument("name"), options.as_json, options.server)
def show(name: str, as_json: bool, server: str | None) -> None:
    """Print a project, in the form that `save` reads."""
    _print(Client(server).fixes.project(name), as_json=as_json)


@project.command()
@options.together(click.argument("file"), options.server)
def save(file: str, server: str | None) -> None:
    """Add the project in a YAML or JSON file, or replace the one with its name."""
    saved = Client(server).fixes.save_project(_load("Project", file))
    click.echo(f"Saved. Use it with `fumehood fix ISSUE --project {saved['name']}`.")


@project.command()
@options.together(click.argument("name"), options.server)
def delete(name: str, server: str | None) -> None:
    """Delete a project. Its runs stay."""
    Client(server).fixes.delete_project(name)
    click.echo(f"Deleted the project {name}.")


def _load(model: str, file: str) -> dict[str, Any]:
    # Imported here, as below: pydantic and yaml are slow to load.
    from fumehood_runner.fix import requests
    from fumehood_runner.yaml_model import load_model

    loaded = load_model(getattr(requests, model), read_file(Path(file)), file, requests.spelt)
    return dict(loaded.model_dump(mode="json"))


def _print(value: object, *, as_json: bool) -> None:
    if as_json:
        print_json(value)
        return
    import yaml

    click.echo(yaml.safe_dump(_given(value), sort_keys=False, allow_unicode=True, width=120).encode(), nl=False)


def _given(value: object) -> object:
    if isinstance(value, dict):
        return {name: _given(each) for name, each in value.items() if each is not None}
    return [_given(each) for each in value] if isinstance(value, list) else value
