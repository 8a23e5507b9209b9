"""From paired matches to the findings that a report shows."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..results import SEVERITIES, Finding
from ..text import one_line
from .comparison import Located
from .reports import Match
from .rule_files import Rule
from .rules import RuleSet

_CALL_LINES = 10


@dataclass
class Sorted:
    shown: list[Finding] = field(default_factory=list)
    # Left out for a `nosemgrep` that the base had.
    suppressed: list[Finding] = field(default_factory=list)
    # Shown in spite of a `nosemgrep` that it did not have.
    disregarded: list[Finding] = field(default_factory=list)


def sort_out(matches: Iterable[Located], rules: RuleSet) -> Sorted:
    result = Sorted()
    for each in matches:
        rule = rules.by_alias[each.match.rule]
        finding, asked = _finding(each, rule), _asks_suppression(each.match, rule)
        if asked and each.twin and _asks_suppression(each.twin.match, rule):
            result.suppressed.append(finding)
            continue
        result.shown.append(finding)
        if asked:
            result.disregarded.append(finding)
    result.shown = sorted(_without_echoes(result.shown), key=_worst_first)
    return result


def _finding(each: Located, rule: Rule) -> Finding:
    return Finding(
        one_line(each.path, 2048),
        each.match.line,
        rule.severity,
        rule.id,
        one_line(each.match.message.strip(), 2000),
        new=each.twin is None,
        end_line=each.match.end_line,
        cwe=rule.cwe,
        fix=rule.fix,
        translations=rule.translations,
    )


def _asks_suppression(match: Match, rule: Rule) -> bool:
    """semgrep puts the rule file's folders before an id, so comments written for it may have them too."""
    if match.nosem is None:
        return False
    return not match.nosem or any(
        f".{rule.id}".endswith(f".{name}") or name.endswith(f".{rule.id}") for name in match.nosem
    )


def _without_echoes(findings: list[Finding]) -> list[Finding]:
    """One flaw often trips a sure rule and a cautious one. An old finding never hides a new one."""
    starts = {(each.path, each.cwe, each.line, each.severity, each.new) for each in findings if each.cwe}

    def is_echo(each: Finding) -> bool:
        return any(
            (each.path, each.cwe, line, severity, new) in starts
            for severity in SEVERITIES[: SEVERITIES.index(each.severity)]
            for line in range(each.line, min(each.end_line or each.line, each.line + _CALL_LINES) + 1)
            for new in {True, each.new}
        )

    return [each for each in findings if not is_echo(each)]


def _worst_first(finding: Finding) -> tuple[object, ...]:
    return not finding.new, SEVERITIES.index(finding.severity), finding.path, finding.line, finding.rule
