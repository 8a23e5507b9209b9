"""The JUnit XML reader, with no engine."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_runner.testing.junit import is_junit, read_junit
from support.fuzzing import peak_of

MIXED = """<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="shop" tests="3">
  <testcase classname="Cart" name="adds" time="1,234.5" file="cart.py" line="7"/>
  <testcase classname="Cart" name="合计"><failure message="expected 3">at Cart.total</failure></testcase>
  <testcase classname="Cart" name="later"><skipped/></testcase>
</testsuite>"""


def outcomes(content):
    report = read_junit(content.encode() if isinstance(content, str) else content)
    assert report.whole and not report.problem
    return {case.name: case.outcome for case in report.cases}


def one_case(inside):
    (case,) = read_junit(f'<testsuite><testcase name="t">{inside}</testcase></testsuite>'.encode()).cases
    return case


@pytest.mark.parametrize(
    "content",
    [
        MIXED.encode(),
        b"\xef\xbb\xbf\r\n" + MIXED.replace("\n", "\r\n").encode(),
        MIXED.replace("UTF-8", "UTF-16").encode("utf-16"),
        MIXED.replace("UTF-8", "GBK").encode("gbk"),
        MIXED.replace("UTF-8", "no-such-encoding").encode(),
        MIXED.replace("UTF-8", "UTF-16").encode(),
        MIXED.replace("<testsuite ", f"<!-- {'licence ' * 2000} --><testsuite ").encode(),
    ],
    ids=["plain", "BOM and CRLF", "UTF-16", "GBK", "unknown encoding", "wrong encoding", "long comment"],
)
def test_a_report_reads_the_same_however_it_was_saved(content):
    assert is_junit(content)
    assert outcomes(content) == {"Cart.adds": "passed", "Cart.合计": "failed", "Cart.later": "skipped"}
    adds, total, _ = read_junit(content).cases
    assert (adds.seconds, adds.path, adds.line) == (1234.5, "cart.py", 7)
    assert total.message == "expected 3\nat Cart.total"


def test_other_xml_is_not_taken_for_a_report():
    assert not is_junit(b"<project><testsuite/></project>")
    assert not is_junit(b'<phpunit><testsuites><testsuite name="unit"/></testsuites></phpunit>')
    assert not is_junit(b"")
    assert read_junit(b"<html><body>502</body></html>").problem


@pytest.mark.parametrize("escape_character", ["\x1b", "&#27;", "&#x1B;", "&#0;", "&#xFFFF;", "&#55357;", "&#xD83D;"])
def test_characters_that_xml_forbids_do_not_lose_the_report(escape_character):
    case = one_case(f'<failure message="{escape_character}[31mred">{escape_character}[0m</failure>')
    assert (case.outcome, case.message) == ("failed", "\ufffd[31mred\n\ufffd[0m")


def test_nested_suites_count_each_test_once():
    assert (
        outcomes("""<testsuites tests="9"><testsuite name="a" tests="2"><testsuite name="b">
        <testcase name="deep"><error/></testcase></testsuite><testcase name="shallow"/></testsuite></testsuites>""")
        == {
            "a.b.deep": "failed",
            "a.shallow": "passed",
        }
    )


def test_each_failure_outside_a_test_counts():
    assert outcomes("""<testsuites><testsuite name="a"><error message="set-up"/></testsuite>
        <testsuite name="b"><testcase name="t"/><failure>tear-down</failure></testsuite></testsuites>""") == {
        "a.(suite)": "failed",
        "b.t": "passed",
        "b.(suite)": "failed",
    }


def test_a_failure_after_a_nested_test_belongs_to_the_outer_one():
    content = '<testsuite><testcase name="outer"><testcase name="inner"/><failure/></testcase></testsuite>'
    assert outcomes(content) == {"outer": "failed", "inner": "passed"}


def test_a_failure_that_only_an_attribute_records_is_not_a_pass():
    assert outcomes('<testsuite><testcase name="t" status="failed"/></testsuite>') == {"t": "failed"}
    counted = '<testsuites><testsuite name="s" tests="1" errors="1"><testcase name="t"/></testsuite></testsuites>'
    assert outcomes(counted) == {"s.t": "passed", "s.(suite)": "failed"}


def test_surefire_reruns_count_once_with_their_last_outcome():
    flaky = '<flakyFailure message="once"><stackTrace>x</stackTrace></flakyFailure><flakyError/>'
    assert outcomes(f'<testsuite failures="1"><testcase name="t">{flaky}</testcase></testsuite>') == {"t": "passed"}
    case = one_case('<failure message="first"/><rerunFailure message="again"><stackTrace>x</stackTrace></rerunFailure>')
    assert (case.outcome, case.message.strip()) == ("failed", "first")


def test_a_message_that_the_trace_repeats_is_shown_once():
    assert one_case('<failure message="no">Error: no\n at T</failure>').message == "Error: no\n at T"


def test_11_mb_of_cdata_gives_true_counts_and_a_short_message():
    noise = "<![CDATA[" + "<failure/> &amp; line\n" * 500_000 + "]]>"
    content = f"""<testsuite><testcase name="loud"><system-out>{noise}</system-out></testcase>
        <testcase name="bad"><failure>{noise}</failure></testcase></testsuite>""".encode()
    (loud, bad), peak = peak_of(lambda: read_junit(content).cases)
    assert (loud.outcome, bad.outcome) == ("passed", "failed")
    assert 0 < len(bad.message) < 20_000
    assert peak < 5 * len(content)


def test_entities_are_refused_and_no_file_is_read(tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    for declaration in ('<!ENTITY e "aaaa">', f'<!ENTITY e SYSTEM "{secret.as_uri()}">'):
        content = f'<!DOCTYPE t [{declaration}]><testsuite><testcase name="&e;"/></testsuite>'.encode()
        report = read_junit(content)
        assert is_junit(content) and not report.whole and not report.cases
        assert "entities" in report.problem
    assert one_case("<failure>&lt;a&gt; &amp; &#x4e2d;</failure>").message == "<a> & 中"


def test_a_report_cut_anywhere_is_a_problem_and_invents_no_pass():
    content = MIXED.encode()
    for end in range(len(content)):
        report = read_junit(content[:end])
        assert report.problem and not report.whole
        assert [case.name for case in report.cases if case.outcome == "passed"] in ([], ["Cart.adds"])


def test_endless_nesting_is_refused():
    assert "too deeply" in read_junit(b"<testsuite>" * 100_000).problem


@given(st.lists(st.tuples(st.integers(0, len(MIXED)), st.integers(0, 20), st.binary(max_size=8)), max_size=5))
def test_a_damaged_report_is_read_or_refused(damage):
    content = bytearray(MIXED.encode())
    for start, length, replacement in damage:
        content[start : start + length] = replacement
    report = read_junit(bytes(content))
    assert report.whole == (report.problem is None)
    assert len(report.cases) <= 4
