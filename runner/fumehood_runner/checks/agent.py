"""One piece of an agent's work for a stage of `fumehood fix`: a typed answer and, from a coder, a change."""

import json
from dataclasses import replace

from ..agent.changes import Watch
from ..agent.claude import WRITING, Agent, ClaudeCode
from ..agent.session import Ending, conventions, converse, fill_for_reading
from ..broker.model_route import ModelRoute
from ..broker.provider import Provider
from ..ecosystems.discovery import projects_at
from ..ecosystems.project import Setup
from ..ecosystems.runtime import prepare
from ..environments import Recipe
from ..errors import EngineError, FumehoodError, InvalidInput
from ..jobs.request import AgentRequest
from ..limits_text import ending_text
from ..model import NO_MODEL
from ..notes import NoteText, some_of
from ..results import Check, Note
from ..review.agents import REVIEW_IMAGE
from ..sandbox.sandbox import Command
from ..snapshots.tree import upwards
from ..task import Checker, Task, unfinished_check
from ..testing.suites import find_targets

ANSWER_ARTIFACT = "fumehood/answer.json"
CHANGES_ARTIFACT = "fumehood/changes.json"
_CLAUDE_FOLDER = "/env/claude"
_MAX_ANSWER = 1 << 20
_LEFT_OUT = NoteText(
    "coder_left_out",
    "Left out of the patch, as they are ignored, built, or links that lead outside ({count}): {names}",
    "以下 {count} 项被忽略、属于构建产物或是指向外部的链接，未纳入补丁：{names}",
)


def _run(task: Task) -> Check:
    if not (asked := task.request.agent) or not task.model or not (name := asked.model or task.model.name):
        raise InvalidInput(NO_MODEL)
    provider = Provider(task.services.broker.client, replace(task.model, name=name))
    route = ModelRoute(provider, task.services.settings.model, task.progress.output, asked.max_tokens)
    try:
        check = _code(task, asked, route) if asked.writes else _read(task, asked, route)
    except FumehoodError as error:
        if isinstance(error, EngineError) and not route.usage.requests:
            # Starting again costs nothing yet.
            raise
        check = unfinished_check("agent", error)
    # Whatever went wrong, the tokens were spent.
    return replace(check, usage=route.usage)


def _read(task: Task, asked: AgentRequest, route: ModelRoute) -> Check:
    agent = ClaudeCode(asked.system, _prompt(task, asked), asked.answer_schema, task.progress.output)
    with task.sandbox(task.image(REVIEW_IMAGE), read_only=True) as sandbox:
        fill_for_reading(task, sandbox)
        sandbox.put(_materials(asked))
        task.progress.step(f"{asked.title}, with {route.usage.model}")
        ending = converse(task, sandbox, route, agent, Command(agent.script, task.timeout(asked.timeout)))
    return _conclude(task, asked, agent, ending, [])


def _code(task: Task, asked: AgentRequest, route: ModelRoute) -> Check:
    folder = _folder_of(task, asked.paths)
    runtime = prepare(task, task.head, folder, projects_at(task.head, folder))
    # The program needs only glibc, so a copy in a volume serves every project's image.
    script = f'cp -L "$(command -v claude)" {_CLAUDE_FOLDER}/claude'
    claude = task.install(Recipe("Claude Code", _CLAUDE_FOLDER, task.image(REVIEW_IMAGE), script, ()))
    agent = ClaudeCode(
        asked.system, _prompt(task, asked), asked.answer_schema, task.progress.output, WRITING, f"{claude.path}/claude"
    )
    with replace(runtime, setup=runtime.setup + Setup((claude,))).open(task, task.head) as started:
        started.sandbox.put(_materials(asked))
        watch, notes = Watch(started.sandbox, task.head, task.base or task.head), started.notes
        task.progress.step(f"{asked.title}, with {route.usage.model}")
        command = started.command(agent.script, task.timeout(asked.timeout))
        if (ending := converse(task, started.sandbox, route, agent, command)).answer is not None:
            harvest = watch.harvest()
            task.artifacts.add(CHANGES_ARTIFACT, json.dumps(harvest.changes).encode())
            if harvest.left_out:
                notes.append(_LEFT_OUT(count=len(harvest.left_out), names=some_of(harvest.left_out)))
    return _conclude(task, asked, agent, ending, notes)


def _folder_of(task: Task, paths: tuple[str, ...]) -> str:
    """The tested project that most of the paths are in. One sandbox can hold the dependencies of one folder."""
    folders = [target.folder for target in find_targets(task, task.head)] or ["."]
    owners = [next((each for each in upwards(path) if each in folders), None) for path in paths]
    return max(folders, key=owners.count)


def _prompt(task: Task, asked: AgentRequest) -> str:
    return "\n\n".join([asked.prompt, *conventions(task, task.base or task.head)]) + "\n"


def _materials(asked: AgentRequest) -> dict[str, str]:
    return {f"review/run/{name}": text for name, text in asked.files.items()}


def _conclude(task: Task, asked: AgentRequest, agent: Agent, ending: Ending, notes: list[Note]) -> Check:
    if ending.answer is not None and len(answer := json.dumps(ending.answer)) <= _MAX_ANSWER:
        task.artifacts.add(ANSWER_ARTIFACT, answer.encode())
        return Check("agent", "passed", asked.title, exit_code=0, notes=notes)
    if ending.ended == "timeout":
        error = f"The agent ran out of time after {task.timeout(asked.timeout):g} seconds. Raise the stage's timeout."
    elif ending.ended != "exited":
        error = ending.problem or f"The agent was stopped. {ending_text(ending.ended)}"
    else:
        error = (
            f"The model gave no answer that fits the stage's schema ({agent.last_words() or 'it said nothing'}). "
            "Try again, or use a model that can call tools."
        )
    return Check("agent", "error", f"{asked.title}: did not finish", ending.ended, ending.exit_code, error=error)


AGENT = Checker(_run, lambda task: False)
