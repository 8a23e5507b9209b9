"""Options that several commands share."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


def _variables(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{bad[0]} is not NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


def _patterns(context: click.Context, option: click.Parameter, patterns: tuple[str, ...]) -> list[str]:
    return [pattern.replace(os.sep, "/").removeprefix("./").rstrip("/") for pattern in patterns]


server = click.option("--server", metavar="URL", help="A controller to use, with its token in FUMEHOOD_TOKEN.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
language = click.option(
    "--lang",
    "language",
    type=click.Choice(["en", "zh"], case_sensitive=False),
    default="en",
    help="The report's language.",
)
limit = click.option("--limit", type=click.IntRange(1, 200), default=20, show_default=True)
report_file = click.option(
    "--report-file", metavar="FILE", help="Save it here. Without --format, the suffix names the format."
)
git = click.option("--git", metavar="URL", help="A repository for the controller to clone, in place of a folder.")
ref = click.option("--ref", metavar="REF", help="With --git: the branch, tag or commit.")
instruction = click.option("--instruction", metavar="TEXT", help="What the review should pay attention to.")
verbose = click.option("--verbose", "-v", is_flag=True, help="Show all output as it comes.")
config = click.option("--config", metavar="FILE", help="A configuration that you vouch for.")
env = click.option("--env", "-e", metavar="NAME=VALUE", multiple=True, callback=_variables, help="Set a variable.")
include = click.option(
    "--include", metavar="PATTERN", multiple=True, callback=_patterns, help="Send ignored files too."
)

CHANGE_OPTIONS = (
    click.option("--base", metavar="REF", help="The branch, tag, commit or snapshot:ID to compare with."),
    config,
    click.option("--timeout", metavar="SECONDS", type=click.FloatRange(0, min_open=True), help="For each check."),
    env,
    include,
)
_JOB_OPTIONS = (
    click.option("--root", metavar="PATH", help="The project's folder.  [default: .]"),
    *CHANGE_OPTIONS,
    git,
    ref,
    click.option("--patch", metavar="FILE", help="With --git: a diff to apply."),
    click.option("--reinstall", is_flag=True, help="Install the dependencies afresh."),
    click.option("--out", metavar="FOLDER", help="Save what the job left in /out here."),
    click.option("--report-file", metavar="FILE", help="Save the report, in the format that its suffix names."),
    verbose,
    language,
    as_json,
    server,
)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Decorated], Decorated]:
    def decorate(command: Decorated) -> Decorated:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


job_options = together(*_JOB_OPTIONS)
check_options = together(click.argument("path", required=False), job_options)
