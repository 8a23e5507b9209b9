"""P1 to P5: from the issue to a plan. These agents can only read."""

from ...notes import some_of
from ..answers import Analysis, Candidates, Hypotheses, Plan, Understanding
from ..work import OUTPUTS, Result, Work, as_json


def analyse(work: Work) -> Result:
    analysis = work.ask(Analysis).answer
    return Result(analysis.goal, {OUTPUTS["P1"]: as_json(analysis)})


def search(work: Work) -> Result:
    found = work.ask(Candidates).answer
    return Result(some_of([each.path for each in found.files]), {OUTPUTS["P2"]: as_json(found)})


def understand(work: Work) -> Result:
    text = work.ask(Understanding).answer.markdown.strip()
    return Result(text.partition("\n")[0].lstrip("# "), {OUTPUTS["P3"]: f"{text}\n".encode()})


def hypothesise(work: Work) -> Result:
    causes = work.ask(Hypotheses).answer
    return Result(causes.hypotheses[0].claim, {OUTPUTS["P4"]: as_json(causes)})


def plan(work: Work) -> Result:
    graph = work.ask(Plan).answer
    return Result("; ".join(task.title for task in graph.in_order()), {OUTPUTS["P5"]: as_json(graph)})
