"""From the checks' results to one verdict. The worst result decides."""

from collections.abc import Iterable

from .config import Policy, Threshold
from .results import SEVERITIES, Check, Finding, Job, Status, Verdict

_ORDER: tuple[Verdict, ...] = ("PASS", "WARN", "FAIL")
_LEVELS = (*reversed(SEVERITIES), "NEVER")


def judge(job: Job, policy: Policy) -> Verdict:
    verdicts = [_judge_check(check, policy) for check in job.checks]
    if not verdicts or any(edit.warns for edit in job.edits) or any(note.warns for note in job.notes):
        verdicts.append("WARN")
    return max(verdicts, key=_ORDER.index)


def status_of(findings: Iterable[Finding], fails_at: Threshold, warns_at: Threshold) -> Status:
    """Old findings never gate."""
    worst = max((_LEVELS.index(finding.severity) for finding in findings if finding.new), default=-1)
    return "failed" if worst >= _LEVELS.index(fails_at) else "warned" if worst >= _LEVELS.index(warns_at) else "passed"


def _judge_check(check: Check, policy: Policy) -> Verdict:
    if check.status == "failed":
        return "WARN" if check.kind == "test" and _is_tolerated(check, policy) else "FAIL"
    if check.status == "error":
        return "FAIL" if policy.fail_on_checker_error or check.kind == "run" else "WARN"
    return "PASS" if check.status == "passed" and not any(note.warns for note in check.notes) else "WARN"


def _is_tolerated(check: Check, policy: Policy) -> bool:
    if policy.fail_on_checker_error and any(suite.status == "error" for suite in check.suites):
        return False
    if not policy.fail_on_test_failure:
        return True
    failed = [suite for suite in check.suites if suite.status == "failed"]
    return not policy.fail_on_existing_failure and bool(failed) and all(suite.new is False for suite in failed)
