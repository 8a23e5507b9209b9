"""What semgrep and a reviewer print. Output that is cut or misshapen never reads as "no findings"."""

import json
import subprocess
from contextlib import chdir, suppress
from tempfile import TemporaryDirectory
from unittest.mock import patch

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from fumehood_images.tools import run_semgrep
from fumehood_runner.review.agents import CustomAgent, claude_reviewer
from fumehood_runner.review.answers import as_answer, place_findings
from fumehood_runner.scanning.reports import FileReport
from fumehood_runner.text import inert
from support.fuzzing import TEXT, damaged, examples, misshapen
from support.snapshots import snapshot_of

SNAPSHOT = snapshot_of({"a.py": "one\ntwo\n"})
CLEAN = '{"summary": "Fine.", "findings": []}'
REMARKS = st.fixed_dictionaries(
    {
        "severity": st.sampled_from(["ERROR", "warning", "INFO"]),
        "file": st.sampled_from(["a.py", "/workspace/a.py", ".\\a.py", "../a.py"]) | TEXT,
        "line": st.integers(-1, 3) | st.integers(),
        "reason": TEXT | st.just(CLEAN),
    },
    optional={"summary": TEXT},
).flatmap(lambda remark: st.permutations(list(remark.items())).map(dict))
ANSWERS = st.fixed_dictionaries(
    {"findings": st.lists(REMARKS, min_size=1, max_size=3)}, optional={"other": st.just(json.loads(CLEAN))}
)
# A model that thinks aloud may show a draft, or the format that it was asked for.
PROSE = st.sampled_from(["", "```json\n", "Here {it} is: ", f"A clean change gets {CLEAN}. But:\n", '{"summary": …}\n'])
SOME = {"summary": "s", "findings": [{"severity": "ERROR", "file": "a.py", "line": 1, "reason": "r", "fix": "f"}]}


def heard(agent, text, step=7):
    for start in range(0, len(text), step):
        agent.hear(1, text[start : start + step])
    assert agent.last_words() == inert(agent.last_words())
    if answer := as_answer(agent.answer()):
        findings, notes = place_findings(answer.findings, SNAPSHOT, None)
        assert msgspec.json.encode([findings, notes])
        assert all(
            each.path == "a.py" and each.line in (1, 2) and each.message == inert(each.message) for each in findings
        )
        # A finding is shown or its loss warns.
        assert bool(answer.findings) == bool(findings or any(note.warns for note in notes))
    return answer


def custom():
    return CustomAgent("command", "system", "prompt", lambda stream, text: None)


def claude():
    return claude_reviewer("system", "prompt", lambda stream, text: None)


def events_for(answer):
    blocks = [{"type": "text", "text": CLEAN}, {"type": "tool_use", "name": "Read", "input": {"file_path": "a.py"}}]
    return [
        {"type": "assistant", "message": {"content": blocks}},
        {"type": "result", "is_error": False, "structured_output": answer},
    ]


def as_lines(events):
    return "".join(json.dumps(event) + "\n" for event in (events if isinstance(events, list) else [events]))


@examples(80)
@given(PROSE, ANSWERS, st.sampled_from(["", "\n```\n", " I hope that {this} helps."]))
def test_the_last_answer_is_read_whatever_stands_around_it(before, answer, after):
    for found in (heard(custom(), before + json.dumps(answer) + after), heard(claude(), as_lines(events_for(answer)))):
        assert [each.line for each in found.findings] == [each["line"] for each in answer["findings"]]


@examples(80)
@given(PROSE, ANSWERS, st.floats(0, 1, exclude_max=True))
def test_a_cut_answer_is_no_answer(before, answer, share):
    text, start = json.dumps(answer), len('{"findings"')
    assert not heard(custom(), before + text[: start + int((len(text) - start) * share)])
    lines = as_lines(events_for(answer))
    assert not heard(claude(), lines[: int(len(lines) * share)])


@examples(150)
@given(misshapen(events_for(SOME)), damaged(as_lines(events_for(SOME)).encode(), [b"[" * 2000, b"\n", b'"', b"{"]))
def test_any_output_is_an_answer_or_none(events, content):
    for text in (as_lines(events), content.decode(errors="replace")):
        heard(claude(), text, 50)
        heard(custom(), text, 50)


SOURCE_PIECES = [
    b"eval(x)",
    b"\n",
    b"\r",
    b"\r\n",
    b"\0",
    b"\xff\xfe",
    b"\xef\xbb\xbf",
    b"\xff",
    b" # nosem: a,",
    b"\\u0065",
]
CODINGS = [b"utf-8", b"gbk", b"utf-16", b"utf-7", b"unicode_escape", b"idna", b"rot13", b"hex", b"undefined", b"x"]
SOURCES = st.builds(
    lambda coding, pieces: coding + b"".join(pieces),
    st.just(b"") | st.sampled_from(CODINGS).map(lambda name: b"# coding: %b\n" % name),
    st.lists(st.sampled_from(SOURCE_PIECES) | st.binary(max_size=4), max_size=6),
)


@examples(150)
@given(SOURCES, st.sampled_from([[], ["python"], ["js"]]))
def test_any_source_reaches_semgrep_as_utf8_or_is_a_gap(content, languages):
    with suppress(LookupError, ValueError):
        text = run_semgrep.as_it_runs(content, languages)
        assert not languages or "\r" not in text
        if content.isascii() and not content.startswith(b"#") and b"eval(x)" in content:
            assert "eval(x)" in text


def place(line):
    return {"line": line, "offset": line}


ENGINE_OUTPUT = {
    "results": [{"check_id": "r0", "path": "0.py", "start": place(1), "end": place(2), "extra": {"message": "m"}}],
    "errors": [{"error_type": ["PartialParsing"], "message": "m", "location": {"path": "1.py", "start": place(1)}}],
}


def scanned(output):
    """The reports on two files when the engine prints `output`. None if the scan stops, which is an error."""
    files = [{"name": f"{n}.py", "path": f"{n}.py", "analyzers": ["python"]} for n in range(2)]
    reports = {file["name"]: {"matches": [], "gaps": []} for file in files}

    def engine(command, **_):
        return subprocess.CompletedProcess(command, 2, output, b"")

    def open_here(path, *arguments, **options):
        return open(path.removeprefix("/tmp/"), *arguments, **options)

    with TemporaryDirectory() as folder, chdir(folder), patch.object(run_semgrep, "open", open_here, create=True):
        for name in reports:
            with open(name, "w") as file:
                file.write("eval(\nx)\n")
        with patch.object(run_semgrep.subprocess, "run", engine):
            try:
                errors = run_semgrep.scan(files, reports, "rules", [])
                return msgspec.json.decode(json.dumps(reports), type=dict[str, FileReport]), errors
            except (Exception, SystemExit):
                return None


@examples(40)
@given(st.floats(0, 1))
def test_a_cut_scan_is_never_clean(share):
    content = json.dumps(ENGINE_OUTPUT).encode()
    result = scanned(kept := content[: int(len(content) * share)])
    if kept == content:
        reports, errors = result
        assert ([each.rule for each in reports["0.py"].matches], errors) == (["r0"], [])
        assert [each.kind for each in reports["1.py"].gaps] == ["syntax"]
    else:
        assert result is None


@examples(150)
@given(misshapen(ENGINE_OUTPUT))
def test_no_result_or_error_of_the_engine_is_lost(output):
    if result := scanned(json.dumps(output).encode()):
        reports, errors = result
        assert sum(len(each.matches) for each in reports.values()) == len(output["results"])
        assert sum(len(each.gaps) for each in reports.values()) + len(errors) == len(output["errors"])
