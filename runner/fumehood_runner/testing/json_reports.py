"""Reads the JSON lines of Fumehood's own reporters, and the JSON that Jest and Vitest write."""

import io
from posixpath import relpath
from typing import Literal

import msgspec

from ..engines.base import WORKSPACE
from ..results import TestCase
from ..text import shorten, without_lone_surrogates
from .report import MAX_CASES, Report

_PATH_CHARACTERS = 2048


class _Line(msgspec.Struct):
    name: str = ""
    outcome: Literal["passed", "failed", "skipped"] = "failed"
    message: str = ""
    path: str | None = None
    line: int | None = None
    seconds: float = 0.0
    finished: bool = False
    whole: bool = False


def read_lines(content: bytes, room: int = MAX_CASES) -> Report:
    """A file holds one run, or several if their processes had the same id."""
    report, decoder, finished = Report(), msgspec.json.Decoder(_Line), False
    for text in io.BytesIO(content):
        try:
            line = decoder.decode(without_lone_surrogates(text))
        except (ValueError, RecursionError):
            return Report(report.cases, whole=False, problem="a line of it is malformed")
        if finished := line.finished:
            report.whole &= line.whole
        else:
            report.cases.append(TestCase(line.name, line.outcome, line.message, line.path, line.line, line.seconds))
        if len(report.cases) > room:
            break
    return report if finished else Report(report.cases, whole=False, problem="the runner ended before it finished")


class _Assertion(msgspec.Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None
    duration: float | None = None
    location: dict[str, int] | None = None


class _File(msgspec.Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_Assertion]
    message: str | None = None


class _Jest(msgspec.Struct, rename="camel"):
    test_results: list[_File]
    was_interrupted: bool = False


def read_jest(content: bytes, room: int = MAX_CASES) -> Report:
    try:
        document = msgspec.json.decode(without_lone_surrogates(content), type=_Jest)
    except (ValueError, RecursionError):
        return Report(whole=False, problem="it is malformed")
    report = Report(whole=not document.was_interrupted)
    for file in document.test_results:
        # Every test's name repeats it.
        name = shorten(file.name, _PATH_CHARACTERS, "…")
        path = relpath(name, WORKSPACE) if name.startswith("/") else name
        cases = [_case(path, each) for each in file.assertion_results[: room + 1 - len(report.cases)]]
        if file.status == "failed" and all(case.outcome != "failed" for case in cases):
            cases.append(TestCase(path, "failed", file.message or "", path))
            report.whole = False
        report.cases += cases
        if len(report.cases) > room:
            break
    return report


def _case(path: str, result: _Assertion) -> TestCase:
    return TestCase(
        " > ".join(filter(None, (path, *result.ancestor_titles, result.title))),
        "passed" if result.status == "passed" else "failed" if result.status == "failed" else "skipped",
        "\n".join(result.failure_messages or ()),
        path,
        (result.location or {}).get("line"),
        (result.duration or 0) / 1000,
    )
