"""The reviewer's answer, which is believed no further than the snapshots bear it out."""

import json
import re
from contextlib import suppress
from posixpath import normpath
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ValidationError

from ..agent.session import BASE_FOLDER, SET_ASIDE_FOLDER
from ..engines.base import WORKSPACE
from ..errors import InvalidInput
from ..notes import NoteText, some_of
from ..results import SEVERITIES, Finding, Note, Severity
from ..snapshots.store import Snapshot
from ..text import inert, one_line, shorten

_MAX_TEXT = 4000
# Each costs a pass over the text before it.
_MAX_BROKEN_OBJECTS = 1000
_OBJECT_START = re.compile(r'\{\s*"')
_FOLDERS = re.compile(f"^(?:{WORKSPACE}|{BASE_FOLDER}|{SET_ASIDE_FOLDER})/")
_NO_SUCH_FILE = NoteText(
    "review_unplaced",
    "The reviewer named files that the project does not have, so these findings are set aside: {findings}",
    "评审提到了项目中不存在的文件，以下发现未被采用：{findings}",
    warns=True,
)
_NO_SUCH_LINE = NoteText(
    "review_line_unknown",
    "The reviewer named lines that do not exist, so these findings are shown at line 1: {places}",
    "评审给出的行号不存在，以下发现显示在第 1 行：{places}",
)


class Remark(BaseModel):
    severity: Annotated[Severity, BeforeValidator(lambda value: str(value).upper())]
    file: str
    line: int
    reason: str
    fix: str = ""


class Answer(BaseModel):
    summary: str = ""
    findings: list[Remark]


def answer_in(text: str) -> Answer | None:
    """The last findings object in an agent's output, which may have prose or a code fence around it."""
    answer, end, broken = None, 0, 0
    while broken < _MAX_BROKEN_OBJECTS and (start := _OBJECT_START.search(text, end)):
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            # If this is the answer, cut short, the one before it was a draft or an example.
            answer, end, broken = None, max(getattr(error, "pos", len(text)), start.end()), broken + 1
        else:
            answer = value if value.keys() & {"summary", "findings"} else answer
    return as_answer(answer)


def as_answer(value: object) -> Answer | None:
    with suppress(ValidationError):
        return Answer.model_validate(value)
    return None


def place_findings(remarks: list[Remark], head: Snapshot, base: Snapshot | None) -> tuple[list[Finding], list[Note]]:
    findings: list[Finding] = []
    unplaced, moved = [], []
    lengths: dict[str, int] = {}
    for remark in remarks:
        path = remark.file if remark.file in head else normpath(_FOLDERS.sub("", remark.file.replace("\\", "/")))
        if not (snapshot := next((each for each in (head, base) if each and path in each), None)):
            unplaced.append(f"{remark.severity} {remark.file}: {remark.reason}")
            continue
        lengths[path] = lengths.get(path) or _count_lines(snapshot, path)
        if not (is_there := 1 <= remark.line <= lengths[path]):
            moved.append(f"{path}:{remark.line}")
        line = remark.line if is_there else 1
        findings.append(
            Finding(
                one_line(path), line, remark.severity, "review", clean(remark.reason), fix=clean(remark.fix) or None
            )
        )
    notes = [_NO_SUCH_FILE(findings=some_of(unplaced))] if unplaced else []
    notes += [_NO_SUCH_LINE(places=some_of(moved))] if moved else []
    unique = {(each.path, each.line, each.severity, each.message): each for each in findings}
    return sorted(unique.values(), key=lambda each: (SEVERITIES.index(each.severity), each.path, each.line)), notes


def clean(text: str) -> str:
    return inert(shorten(text, _MAX_TEXT)).strip()


def _count_lines(snapshot: Snapshot, path: str) -> int:
    with suppress(InvalidInput):
        return max(1, len((snapshot.read(path) or b"").splitlines()))
    return 1
