"""Runs an agent in a sandbox, and says how that ended."""

from dataclasses import dataclass, replace

from ..broker.model_route import ModelRoute
from ..engines.base import INPUT
from ..errors import Cancelled
from ..names import steers_agents
from ..results import Ended
from ..sandbox.sandbox import Command, Sandbox
from ..snapshots.store import Snapshot
from ..task import Task
from ..text import shorten
from .claude import Agent, agent_variables

BASE_FOLDER = f"{INPUT}/review/base"
SET_ASIDE_FOLDER = f"{INPUT}/review/head"
_MAX_CONVENTIONS = 20_000
# An agent's search tools obey these.
_IGNORE_FILES = (".gitignore", ".rgignore", ".ignore")


@dataclass(frozen=True)
class Ending:
    ended: Ended
    exit_code: int | None = None
    answer: object = None
    # For `model_failed`.
    problem: str = ""


def fill_for_reading(task: Task, sandbox: Sandbox) -> None:
    head, base = task.head.tree, task.base.tree if task.base else {}
    aside = {path: entry for path, entry in head.items() if _would_be_obeyed(path)}
    sandbox.load({path: entry for path, entry in head.items() if path not in aside})
    sandbox.put_tree("review/head", aside)
    sandbox.put_tree("review/base", {path: entry for path, entry in base.items() if head.get(path) != entry})


def conventions(task: Task, base: Snapshot) -> list[str]:
    """Sections for a prompt."""
    found = {path: shorten(base.text(path), _MAX_CONVENTIONS) for path in task.config.review.conventions}
    return [f"The project's conventions, from {path}:\n\n{text}" for path, text in found.items() if text]


def converse(task: Task, sandbox: Sandbox, route: ModelRoute, agent: Agent, command: Command) -> Ending:
    """`command` runs the agent's script. After `model_failed` the sandbox may be of no further use."""
    gate, variables = route.gate(), {**command.variables, **agent_variables(route.usage.model)}
    try:
        with route.stop.calling(sandbox.interrupt):
            sandbox.put(agent.files)
            task.services.broker.open(sandbox, gate, task.progress.refusals)
            outcome = sandbox.run(replace(command, variables=variables), agent.hear)
            route.stop.check()
    except Cancelled:
        task.progress.cancellation.check()
        return Ending("model_failed", problem=route.failure or "")
    if outcome.ended != "exited":
        return Ending(outcome.ended)
    if gate.problem:
        return Ending("model_failed", outcome.exit_code, problem=gate.problem)
    return Ending("exited", outcome.exit_code, agent.answer() if outcome.ok else None)


def _would_be_obeyed(path: str) -> bool:
    return steers_agents(path) or path.rpartition("/")[2].lower() in _IGNORE_FILES
