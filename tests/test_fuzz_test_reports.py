"""Whatever a test run leaves as its report is counted truly or refused, and a broken report is never a pass."""

import io
import json
import re
from collections import Counter
from contextlib import redirect_stdout
from types import SimpleNamespace
from xml.sax.saxutils import escape, quoteattr

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_images.tools.go.reporter import Reporter
from fumehood_runner.ecosystems.project import TestCommand
from fumehood_runner.results import Suite, TestCounts
from fumehood_runner.sandbox.contents import Collected
from fumehood_runner.sandbox.sandbox import Outcome
from fumehood_runner.testing import readers
from fumehood_runner.testing.suites import SuiteRun, _judge
from fumehood_runner.text import inert
from support.fuzzing import TEXT, damaged, examples, misshapen, peak_of

OUTCOMES = st.sampled_from(["passed", "failed", "skipped"])
NAMES = st.sampled_from(["a", "a #2"]) | TEXT
TESTS = st.lists(st.tuples(NAMES, OUTCOMES, TEXT), min_size=1, max_size=5)
SOME = [("adds", "passed", ""), ("合计", "failed", "expected 3"), ("later", "skipped", "")]
FINISHED = {"finished": True, "whole": True}


def junit(tests):
    tags = {"passed": "system-out", "failed": "failure", "skipped": "skipped"}
    cases = (
        f'<testcase name={quoteattr(name)} time="1" line="7"><{tags[how]}>{escape(text)}</{tags[how]}></testcase>'
        for name, how, text in tests
    )
    text = f'<testsuites><testsuite name="s">{"".join(cases)}</testsuite></testsuites>'
    return text.encode(errors="xmlcharrefreplace")


def line_records(tests):
    return [
        *({"name": n, "outcome": how, "message": m, "path": n, "line": 7, "seconds": 1} for n, how, m in tests),
        FINISHED,
    ]


def as_lines(records):
    return "\n".join(map(json.dumps, records if isinstance(records, list) else [records])).encode()


def jest_document(tests):
    results = [
        {"title": name, "ancestorTitles": ["s"], "status": how.replace("skipped", "pending"), "duration": 5}
        | {"failureMessages": [text], "location": {"line": 7, "column": 1}}
        for name, how, text in tests
    ]
    status = "failed" if any(how == "failed" for _, how, _ in tests) else "passed"
    return {"testResults": [{"name": "/workspace/a.test.js", "status": status, "assertionResults": results}]}


WRITERS = {
    "r.xml": junit,
    "r.jsonl": lambda tests: as_lines(line_records(tests)),
    "r.jest": lambda tests: json.dumps(jest_document(tests)).encode(),
}
FILES = st.sampled_from(list(WRITERS))


def gathered(files):
    return readers.gather(SimpleNamespace(collect=lambda *_, **__: Collected(files, 0, [])), ".", ())


def judged(files):
    """The report, and the status of a run that left it and exited with 0."""
    report = gathered(files)
    counts = TestCounts(**Counter(case.outcome for case in report.cases))
    run = SuiteRun(Suite(".", "any", "any", "error", "exited", 0, counts), report.cases)
    stored = msgspec.json.decode(msgspec.json.encode(run), type=SuiteRun)
    assert stored.cases == report.cases
    assert len({case.name for case in report.cases}) == len(report.cases)
    for text in (each for case in report.cases for each in (case.name, case.message, case.path or "")):
        assert text == inert(text) and len(text) < 5000
    status = _judge(run, Outcome("exited", 0, 1, "", 0), report, TestCommand("any"))
    if status == "passed":
        assert report.whole and not report.problem and counts.passed and not counts.failed
    return report, status


@examples(100)
@given(st.dictionaries(FILES, TESTS, min_size=1))
def test_every_format_gives_true_outcomes(runs):
    report, status = judged({name: WRITERS[name](tests) for name, tests in runs.items()})
    expected = [outcome for name in sorted(runs) for _, outcome, _ in runs[name]]
    assert [case.outcome for case in report.cases] == expected
    assert status == ("failed" if "failed" in expected else "passed" if "passed" in expected else "warned")


@examples(100)
@given(FILES, TESTS, st.floats(0, 1, exclude_max=True))
def test_a_cut_report_is_no_pass_even_beside_a_whole_one(name, tests, share):
    content = WRITERS[name](tests)
    report, status = judged({"0.xml": junit(SOME[:1]), name: content[: int(len(content) * share)]})
    assert report.problem and status in ("error", "failed")


@examples(50)
@given(TESTS, st.booleans())
def test_a_run_that_finished_does_not_vouch_for_another_in_the_same_file(tests, unfinished):
    first, second = line_records(tests), line_records(SOME[:1])
    records = second + first[:-1] if unfinished else [*first[:-1], FINISHED | {"whole": False}, *second]
    assert judged({"r.jsonl": as_lines(records)})[1] in ("error", "failed")


SYNTAX = [b"<", b"<testcase>", b"<failure/>", b"<![CDATA[", b"&#xD800;", b"&e;", b'"', b"[" * 2000, b"\\ud83d", b"\n"]


@examples(200)
@given(FILES.flatmap(lambda name: st.tuples(st.just(name), damaged(WRITERS[name](SOME), SYNTAX))))
def test_a_damaged_report_is_read_or_refused(file):
    judged(dict([file]))


@examples(150)
@given(misshapen(line_records(SOME)), misshapen(jest_document(SOME)))
def test_a_report_of_any_shape_is_read_or_refused(records, document):
    judged({"r.jsonl": as_lines(records)})
    judged({"r.jest": json.dumps(document).encode()})


ELEMENTS = st.recursive(
    st.sampled_from(["text", "<![CDATA[<failure/>]]>", "<!-- <error/> -->"]).map(lambda text: (text, False)),
    lambda inner: st.builds(
        lambda tag, attributes, children: (
            f"<{tag} {attributes}>{''.join(text for text, _ in children)}</{tag}>",
            tag in ("failure", "error") or any(fails for _, fails in children),
        ),
        st.sampled_from(["testsuite", "testcase", "testcase", "failure", "error", "skipped", "flakyFailure", "other"]),
        st.sampled_from(["", 'name="a"', 'status="skipped"', 'time="nan" line="-1"', 'failures="0"', 'errors="2"']),
        st.lists(inner, max_size=3),
    ),
    max_leaves=8,
)


@examples(100)
@given(ELEMENTS)
def test_a_failure_counts_wherever_it_stands(element):
    text, fails = element
    report, status = judged({"r.xml": f"<testsuite><testcase/>{text}</testsuite>".encode()})
    assert not report.problem
    assert status == "failed" or not fails


def jest_with(name, *results):
    return json.dumps({"testResults": [{"name": name, "status": "passed", "assertionResults": results}]}).encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.jsonl", b"\n" * 1_000_000),
        ("r.jest", b'{"testResults": [], "coverageMap": [%b[]]}' % (b"[]," * 300_000)),
        ("r.jest", jest_with("a" * 500_000, *[{"title": "t", "status": "passed"}] * 200)),
        (
            "r.xml",
            b'<!DOCTYPE t [<!ATTLIST testcase name CDATA "%b">]><testsuite>%b' % (b"a" * 500_000, b"<testcase/>" * 200),
        ),
    ],
    ids=["empty lines", "unread parts", "a long path", "a default attribute"],
)
def test_a_small_report_cannot_fill_memory(name, content):
    assert peak_of(lambda: gathered({name: content}))[1] < 5 * len(content)


@pytest.mark.parametrize("name", WRITERS)
def test_all_reports_share_one_cap_on_tests(name, monkeypatch):
    monkeypatch.setattr(readers, "MAX_CASES", 10)
    five = {"0.xml": junit(SOME[:1] * 5)}
    assert judged(five | {name: WRITERS[name](SOME[:1] * 5)})[1] == "passed"
    report, status = judged(five | {name: WRITERS[name](SOME[:1] * 60)})
    assert (len(report.cases), status) == (10, "error")
    assert "more tests" in report.problem


@st.composite
def go_runs(draw):
    """The events of packages that run side by side, and each test's outcome. None is for a test that never ended."""
    outcomes = st.sampled_from(["pass", "pass", "fail", "skip", None])
    tests = st.dictionaries(st.sampled_from(["TestA", "TestA/b", "TestC"]), outcomes, min_size=1)
    packages, streams = draw(st.dictionaries(st.sampled_from("pq"), tests, min_size=1)), []
    for package, ends in packages.items():
        events = []
        for test, end in ends.items():
            printed = draw(TEXT | st.sampled_from(["--- PASS: TestA\n", "PASS\n", '{"Action": "pass"}']))
            own = [{"Action": "run"}, {"Action": "output", "Output": printed}, *([{"Action": end}] if end else [])]
            events += [event | {"Package": package, "Test": test} for event in own]
        failed = {"fail", None} & set(ends.values())
        streams.append([*events, {"Action": "fail" if failed else "pass", "Package": package}])
    turns = draw(st.permutations([number for number, stream in enumerate(streams) for _ in stream]))
    lines = [json.dumps(streams[number].pop(0)) + "\n" for number in turns]
    noise = draw(st.lists(st.sampled_from(["go: warning\n", "[]\n", "7\n", "{}\n", "null\n", "{\n"]), max_size=2))
    return noise + lines, {f"{each}.{test}": end for each, ends in packages.items() for test, end in ends.items()}


@examples(80)
@given(go_runs())
def test_the_go_reporter_gives_true_outcomes_whatever_tests_print(run):
    lines, ends = run
    reporter = Reporter(written := io.StringIO(), "plain")
    with redirect_stdout(io.StringIO()):
        for line in lines:
            reporter.read(line)
    reporter.write(finished=True, whole=reporter.whole)
    report, _ = judged({"go.jsonl": written.getvalue().encode()})
    assert {case.name: re.sub("p?ed$", "", case.outcome) for case in report.cases} == {
        name: end or "fail" for name, end in ends.items()
    }
    assert report.whole == (None not in ends.values())
