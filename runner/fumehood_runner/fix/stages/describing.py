"""P11: the description of the pull request, and the evaluation."""

from ...reports.markdown import draw
from ...reports.parts import Entry, Outline, Rank, Section, Words
from ...text import one_line
from ..answers import Description, Plan
from ..model import DESCRIPTION, EvaluationItem, Run
from ..store import Edit
from ..work import OUTPUTS, Result, Work, as_json
from .coding import CoderReport
from .evaluation import Evidence, evaluate
from .reviewing import ReviewReport, first_part
from .testing import OnBase, TestReport

_ON_BASE: dict[OnBase, tuple[str, str]] = {
    "failed": ("fails on the base", "在基线上失败"),
    "not_loaded": ("does not load on the base", "在基线上无法加载"),
    "passed": ("passes on the base too", "在基线上同样通过"),
    "skipped": ("is skipped on the base", "在基线上被跳过"),
    "unknown": ("has no result on the base", "在基线上没有结果"),
}
_ON_HEAD = {
    "passed": ("passes now", "现已通过"),
    "failed": ("fails now", "现在失败"),
    "skipped": ("is skipped", "被跳过"),
}


def describe(work: Work) -> Result:
    description = work.ask(Description, material=first_part(work)).answer
    tests, review = work.report_of("P8", TestReport), work.report_of("P9", ReviewReport)
    ledger, planned = work.store.ledger(work.run.id), work.answer_of("P5", Plan).files
    undone = work.report_of("P6", CoderReport).failed
    items = evaluate(
        evidence := Evidence(work.head.id, work.changed, planned, undone, ledger, tests, review, description)
    )
    missed = [item for item in items if not item.passed]

    def keep(edit: Edit) -> None:
        edit.run.title, edit.run.evaluation = description.title, items

    files = {
        DESCRIPTION: write_description(work.run, evidence, items).encode(),
        OUTPUTS["P11"]: as_json({"passed": not missed, "items": items}),
    }
    warning = " ".join(f"{item.name} did not pass: {item.reason}" for item in missed)
    summary = f"{len(items) - len(missed)} of {len(items)} items pass"
    return Result(summary, files, failed=bool(missed), warning=warning, change=keep)


def write_description(run: Run, evidence: Evidence, items: list[EvaluationItem]) -> str:
    """The reports' writer keeps the model's words from being markup, mentions or commands to the forge."""
    told, tests = evidence.description, evidence.tests
    say, what = Words(run.language), {change.path: change.what for change in told.changes}
    judged = [
        Entry(Rank.INFO, item.name, text=say.pair(_verdict(item, say), one_line(item.reason, 2000))) for item in items
    ]
    sections = [
        _prose(say("Background", "背景"), told.background),
        _prose(say("Root cause", "根因"), told.root_cause),
        Section(
            say("Changes", "修改点"), [Entry(Rank.INFO, subject=p, text=what.get(p, "")) for p in evidence.changed]
        ),
        Section(say("Evidence", "验证证据"), _evidence(tests, say)),
        _prose(say("Risks", "风险"), told.risks),
        Section(say("Evaluation", "评测"), judged),
    ]
    facts = [(say("Title", "标题"), told.title), (say("Quality gate", "质量门禁"), tests.verdict)]
    facts.append((say("Model's review", "模型评审"), evidence.review.verdict.replace("_", " ")))
    body = draw(Outline(say, "", "plain", facts, [], sections)).partition("\n\n")[2]
    return body + (f"\nCloses {run.issue}\n" if run.issue else "")


def _prose(title: str, text: str) -> Section:
    paragraphs = (" ".join(each.split()) for each in text.split("\n\n"))
    return Section(title, [Entry(Rank.INFO, text=each) for each in paragraphs if each])


def _verdict(item: EvaluationItem, say: Words) -> str:
    source = say("from evidence", "依据证据") if item.source == "evidence" else say("model-judged", "由模型判断")
    return say.listed(say("passed", "通过") if item.passed else say("NOT passed", "未通过"), source)


def _evidence(tests: TestReport, say: Words) -> list[Entry]:
    entries = [Entry(Rank.INFO, each.kind, text=say.pair(each.status, each.summary)) for each in tests.checks]
    entries += [
        Entry(Rank.INFO, subject=each.command, remark=say(f"exit code {each.exit_code}", f"退出码 {each.exit_code}"))
        for each in tests.suites
        if each.command
    ]
    entries += [
        Entry(Rank.INFO, subject=each.name, remark=say.listed(say(*_ON_BASE[each.base]), say(*_ON_HEAD[each.head])))
        for each in tests.witnesses
    ]
    entries += [Entry(Rank.INFO, say("API changed", "API 有变化"), subject=name) for name in tests.changed_endpoints]
    return entries + [Entry(Rank.WARNING, text=note.message) for note in tests.notes if note.warns]
