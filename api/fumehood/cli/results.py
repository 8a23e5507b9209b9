"""Prints and saves what a job produced."""

import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from fumehood_runner.errors import InvalidInput
from fumehood_runner.names import CASES_ARTIFACT
from fumehood_runner.reports.console import render_console
from fumehood_runner.reports.formats import FORMATS, render_json
from fumehood_runner.reports.placement import REPORT_STARTS, check_report_path
from fumehood_runner.results import Job, Language
from fumehood_runner.text import one_line

from ..client.client import Client
from .watching import has_colour

Item = TypeVar("Item")
# A job chooses these names, so none may mean more than a name on any system.
_UNSAFE_PART = re.compile(r'[<>:"\\|?*]|^\.git$|[. ]$|^(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)|~(?=\d)', re.IGNORECASE)


def deliver(
    client: Client, job: Job, root: str, language: Language, *, as_json: bool = False, report_file: str | None = None
) -> None:
    """Print the result, and save the report that the caller, or else the configuration, asks for."""
    if job.reporting.markdown_path and not report_file:
        _save_in_project(client, job, Path(root), job.reporting.markdown_path, language)
    if as_json or job.reporting.console:
        print_result(job, language, as_json=as_json)
    if report_file:
        client.save(report_file, client.report(job.id, format_of(report_file), language).encode())


def print_result(job: Job, language: Language, *, as_json: bool) -> None:
    text = render_json(job) if as_json else render_console(job, language, colour=has_colour(sys.stdout))
    click.echo(text, nl=False)


def print_json(value: object) -> None:
    click.echo(render_json(value), nl=False)


def print_list(items: Sequence[Item], line: Callable[[Item], str], *, as_json: bool) -> None:
    click.echo(render_json(items) if as_json else "".join(f"{line(each).rstrip()}\n" for each in items), nl=False)


def format_of(file: str) -> str:
    """By the longest suffix that a format claims. Markdown where none does."""
    claims = [(suffix, name) for name, each in FORMATS.items() for suffix in each.suffixes]
    matching = [(len(suffix), name) for suffix, name in claims if file.lower().endswith(suffix)]
    return max(matching)[1] if matching else "markdown"


def check_report_file(report_file: str | None) -> None:
    """Refuse, before a job has run, a name that its report could not be saved under."""
    if report_file is None:
        return
    path = Path(report_file)
    if path.is_dir() or report_file.endswith(("/", os.sep)):
        raise InvalidInput(f"--report-file {report_file} is a folder. Name a file, such as {path / 'report.md'}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise InvalidInput(f"{report_file} cannot be written ({folder} is not a folder). Name another file.")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise InvalidInput(f"{report_file} cannot be written (permission denied). Name another file.")


def _save_in_project(client: Client, job: Job, root: Path, name: str, language: Language) -> None:
    """The caller did not choose this path, so a bad one costs the report and not the verdict."""
    try:
        client.save(_free_place(root, name), client.report(job.id, "markdown", language).encode())
    except (ValueError, OSError, InvalidInput) as error:
        reason = one_line(f"{name}: {error}").rstrip(".")
        click.echo(f"The report was not saved at {reason}. Change report.markdown_path.", err=True)


def _free_place(root: Path, name: str) -> Path:
    path = root.resolve() / check_report_path(name)
    if Path(os.path.realpath(path)) != path:
        raise ValueError("the path leads through a link")
    if path.exists() and not (path.is_file() and _is_report(path)):
        raise ValueError("something other than a report is there")
    return path


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).removeprefix(BOM_UTF8).startswith(REPORT_STARTS)


def save_artifacts(client: Client, job: Job, folder: str) -> None:
    for artifact in job.artifacts:
        if artifact.name != CASES_ARTIFACT:
            client.save(safe_path(folder, artifact.name), client.artifact(job.id, artifact.name))


def safe_path(folder: str, name: str) -> Path:
    path = Path(folder).resolve().joinpath(*(_UNSAFE_PART.sub("_", part) for part in name.split("/")))
    if path.parent.resolve() != path.parent:
        raise InvalidInput(f"{path.parent} leads through a link. Give --out a new folder.")
    return path
