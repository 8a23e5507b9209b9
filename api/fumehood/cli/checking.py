"""Commands that start a job and watch it."""

import json
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fumehood_runner.results import CheckKind, Job, Language
from fumehood_runner.text import as_text

from ..client.client import Client
from ..client.requests import read_file
from . import options
from .results import check_report_file, deliver, format_of, print_result, save_artifacts
from .watching import Watcher


@click.command()
@options.check_options
@options.instruction
@click.option("--no-review", is_flag=True, help="Leave out the review, although a model is set.")
def check(**settings: Any) -> int:
    """Run every check that applies, and give one verdict."""
    return _gate(None, **settings)


@click.command()
@options.check_options
def test(**settings: Any) -> int:
    """Run the project's tests."""
    return _gate(["test"], **settings)


@click.command()
@options.check_options
def scan(**settings: Any) -> int:
    """Scan the project with semgrep."""
    return _gate(["scan"], **settings)


@click.command()
@options.check_options
@options.instruction
@click.option("--system-prompt", metavar="TEXT", help="Replaces the built-in one.")
@click.option("--agent-command", metavar="COMMAND", help="Reviews in place of Claude Code, in the same sandbox.")
@click.option("--list-models", is_flag=True, help="Print the provider's models, and review nothing.")
def review(list_models: bool, **settings: Any) -> int:
    """Have Claude Code review the change."""
    if not list_models:
        return _gate(["review"], **settings)
    models = Client(settings["server"]).models()
    click.echo(json.dumps(models) if settings["as_json"] else "\n".join(models))
    return 0


@click.command()
@options.check_options
def apidiff(**settings: Any) -> int:
    """Start the backend before and after the change, and show how its replies differ."""
    return _gate(["apidiff"], **settings)


def _gate(
    checks: list[CheckKind] | None, path: str | None, root: str | None, report_file: str | None, **settings: Any
) -> int:
    if path and root:
        raise click.UsageError("Give the folder once: as PATH or as --root.")
    # As in dsh-quality, the report's name is relative to --root.
    report_file = os.path.join(root, report_file) if root and report_file else report_file
    check_report_file(report_file)
    client, job = run_job(folder := path or root or ".", checks, **settings)
    deliver(client, job, folder, settings["language"], as_json=settings["as_json"], report_file=report_file)
    return 0 if job.verdict in ("PASS", "WARN") else 1


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option("--image", help="An image to use in place of the project's toolchain. It needs sh.")
@click.option("--install/--no-install", default=True, help="Whether to install the toolchain and dependencies.")
@options.job_options
def run(root: str | None, report_file: str | None, **settings: Any) -> int:
    """Run any command in a copy of the project, and pass on its output and exit code."""
    check_report_file(report_file)
    client, job = run_job(root or ".", ["run"], passes_output=not settings["as_json"], **settings)
    if report_file:
        client.save(report_file, client.report(job.id, format_of(report_file), settings["language"]).encode())
    if settings["as_json"]:
        print_result(job, settings["language"], as_json=True)
    else:
        explain_run(job)
    exit_code = job.checks[0].exit_code if job.checks else None
    return exit_code or int(job.verdict == "FAIL")


def explain_run(job: Job) -> None:
    """What the command's own output does not show."""
    lines = [note.message for note in job.notes]
    for check in job.checks:
        if check.ended == "setup_failed":
            click.echo(check.output.rstrip(), err=True)
        lines += [f"Refused {each.method} {each.url}: {each.reason}." for each in check.refusals]
        lines += [note.message for note in check.notes] + [check.error or ""]
    for line in filter(None, lines):
        click.echo(f"fumehood: {line}", err=True)


def run_job(
    root: str,
    checks: Sequence[CheckKind] | None,
    *,
    server: str | None = None,
    language: Language = "en",
    verbose: bool = False,
    passes_output: bool = False,
    as_json: bool = False,
    out: str | None = None,
    git: str | None = None,
    ref: str | None = None,
    patch: str | None = None,
    **request: Any,
) -> tuple[Client, Job]:
    if git:
        request["git"] = {"url": git, "ref": ref or "HEAD", "patch": as_text(read_file(Path(patch))) if patch else ""}
    elif ref or patch:
        raise click.UsageError("--ref and --patch go with --git.")
    with Watcher(verbose=verbose, passes_output=passes_output) as watcher:
        client = Client(server, on_wait=watcher.say)
        job = follow(client, client.submit(root, checks, language=language, **request), watcher)
    if out:
        save_artifacts(client, job, out)
    return client, job


def follow(client: Client, job: Job, watcher: Watcher) -> Job:
    """Show a job's progress until it ends. An interrupt cancels it."""
    # An agent's harness stops a command with SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
    try:
        for event in client.events(job.id):
            watcher.show(event)
        return client.wait(job.id)
    except (KeyboardInterrupt, BrokenPipeError):
        client.cancel(job.id)
        watcher.close(f"Cancelled job {job.id}.")
        raise


COMMANDS = [check, test, scan, review, apidiff, run]
