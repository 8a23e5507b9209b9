"""Reads JUnit XML as test runners really write it, from a source that may be hostile."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass
from xml.parsers import expat

from ..results import TestCase
from .report import MAX_CASES, Report

_MESSAGE_CHARACTERS = 8000
_NAME_CHARACTERS = 500
_MAX_DEPTH = 200
_PROLOGUE_BYTES = 1 << 16
_SUITES = ("testsuite", "testsuites")
_FAILURES = ("failure", "error")
# XML 1.0 forbids these even as references, yet runners copy them from test output.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01]|5529[6-9]|55[3-9]\d\d|56\d{3}|57[0-2]\d\d|573[0-3]\d|5734[0-3]|6553[45])"
    r"|x0*(?:[0-8bcef]|1[\da-f]|d[89a-f][\da-f]{2}|fff[ef]));",
    re.IGNORECASE,
)
_FIRST_ELEMENT = re.compile(r"<!--.*?(?:-->|\Z)|<(\w+)", re.DOTALL)
# Any other name, such as UTF-16 on a file that reads as ASCII, is a mistake.
_LEGACY_ENCODING = re.compile(
    rb"\s*<\?xml[^>]*encoding=[\"'](gb\w+|big5|shift.jis|euc-\w+|iso-8859-\d+|windows-\d+)", re.IGNORECASE
)


def is_junit(content: bytes) -> bool:
    names = (found[1] for found in _FIRST_ELEMENT.finditer(_decode(content[:_PROLOGUE_BYTES])))
    return next(filter(None, names), "") in _SUITES


def read_junit(content: bytes, room: int = MAX_CASES) -> Report:
    reader, parser = _Reader(room), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.text
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declaration
    try:
        parser.Parse(_FORBIDDEN.sub("\ufffd", _decode(content)).lstrip(), True)
    except (expat.ExpatError, ValueError) as error:
        return Report(reader.cases, whole=False, problem=f"it is not valid JUnit XML ({error})")
    return Report(reader.cases)


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if declared := _LEGACY_ENCODING.match(content[:200]):
        with suppress(LookupError):
            return content.decode(declared[1].decode(errors="replace"), errors="replace")
    return content.decode("utf-8-sig", errors="replace")


def _refuse_declaration(*_: object) -> None:
    """Each is text that a short file could have repeated without end."""
    raise ValueError("it declares entities or attributes")


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    # The innermost test that it is part of.
    case: TestCase | None
    # How many failures, reruns included, came before it.
    failures_before: int
    # The names of the suites that it is part of.
    group: str
    text: str = ""


class _Reader:
    def __init__(self, room: int) -> None:
        self._room = room
        self.cases: list[TestCase] = []
        self._open: list[_Element] = []
        self._failures = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and tag not in _SUITES:
            raise ValueError("it holds no test suite")
        if len(self._open) >= _MAX_DEPTH:
            raise ValueError("it nests too deeply")
        if len(self.cases) > self._room:
            raise ValueError("it has too many tests")
        case, group = (self._open[-1].case, self._open[-1].group) if self._open else (None, "")
        if tag == "testsuite" and (name := attributes.get("name")):
            group = ".".join(filter(None, (group[-_NAME_CHARACTERS:], name[:_NAME_CHARACTERS])))
        self._open.append(element := _Element(tag, attributes, case, self._failures, group))
        if tag == "testcase":
            element.case = self._new_case(attributes)
        elif tag in _FAILURES:
            # Outside a test case, it is the suite that failed: in its set-up, say.
            element.case = case or self._new_case({"name": "(suite)"})
            self._fail(element.case)
            if not case:
                self.cases.append(element.case)
        elif tag in ("flakyFailure", "flakyError"):
            self._failures += 1
        elif tag == "skipped" and case and case.outcome == "passed":
            case.outcome = "skipped"

    def end(self, tag: str) -> None:
        element = self._open[-1]
        if tag == "testcase" and element.case:
            # Only now, because a test that the file cuts short may have been about to fail.
            self.cases.append(element.case)
        elif tag in _FAILURES and element.case and len(element.case.message) < _MESSAGE_CHARACTERS:
            summary = element.attributes.get("message", "")[:_MESSAGE_CHARACTERS]
            parts = (element.case.message, "" if summary in element.text else summary, element.text)
            element.case.message = "\n".join(filter(None, parts))
        elif tag in _SUITES and element.failures_before == self._failures and _counts_failures(element):
            self.cases.append(case := self._new_case({"name": "(suite)", "status": "failed"}))
            case.message = "The suite counts a failure that it gives to no test."
        self._open.pop()

    def text(self, text: str) -> None:
        if (element := self._open[-1]).tag in _FAILURES:
            element.text += text[: _MESSAGE_CHARACTERS - len(element.text)]

    def _fail(self, case: TestCase) -> None:
        case.outcome = "failed"
        self._failures += 1

    def _new_case(self, attributes: dict[str, str]) -> TestCase:
        group = attributes.get("classname") or self._open[-1].group
        name = ".".join(filter(None, (group[-_NAME_CHARACTERS:], attributes.get("name"))))
        case = TestCase(name or "(unnamed)", "passed", path=attributes.get("file"))
        if (status := attributes.get("status", "").lower()) in ("notrun", "disabled", "skipped"):
            case.outcome = "skipped"
        elif status in ("fail", "failed", *_FAILURES):
            self._fail(case)
        with suppress(ValueError):
            case.seconds = float(attributes.get("time", "").replace(",", ""))
        with suppress(ValueError):
            case.line = int(attributes.get("line", ""))
        return case


def _counts_failures(suite: _Element) -> bool:
    return any(re.fullmatch(r"[1-9]\d*", suite.attributes.get(name, "")) for name in ("failures", "errors"))
