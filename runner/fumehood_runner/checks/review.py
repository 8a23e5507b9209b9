"""A review of the change by an agent, in parts if it is large."""

import re
import threading
import time
from dataclasses import dataclass

from ..agent.claude import Agent
from ..agent.session import conventions, converse, fill_for_reading
from ..broker.model_route import ModelRoute
from ..broker.provider import Provider
from ..errors import InvalidInput
from ..limits_text import ending_text
from ..model import NO_MODEL
from ..notes import NoteText, some_of
from ..policy import status_of
from ..results import Check, Ended, Note
from ..review.agents import REVIEW_IMAGE, CustomAgent, claude_reviewer
from ..review.answers import Answer, as_answer, clean, place_findings
from ..review.parts import Plan, plan_parts
from ..review.prompts import SYSTEM_PROMPT, write_prompt
from ..sandbox.pool import Priming
from ..sandbox.sandbox import Command
from ..source_diff import file_diffs
from ..task import Checker, Task
from ..text import counted
from ..threads import in_parallel

_PARTS_AT_ONCE = 3
_MEDIA = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|ico|woff2?|[ot]tf|mp[34]|wav|pdf)\Z", re.IGNORECASE)
_NO_CHANGE = NoteText(
    "review_no_change",
    "There is no change to review. `fumehood review` reviews the whole project in that case.",
    "没有可评审的变更。此时 `fumehood review` 会评审整个项目。",
)
_MEDIA_LEFT = NoteText("review_media", "Not reviewed, as they are media: {names}", "以下媒体文件未评审：{names}")
_UNREADABLE = NoteText(
    "review_unreadable",
    "Not reviewed, as they are binary or over 4 MiB ({count}): {names}",
    "以下 {count} 个文件是二进制文件或超过 4 MiB，未评审：{names}",
    warns=True,
)
_LEFT_OVER = NoteText(
    "review_left_over",
    "Not reviewed in full, as the change needs more than model.max_parts ({count}): {names}",
    "变更超出 model.max_parts，以下 {count} 个文件未完整评审：{names}",
    warns=True,
)
_UNFINISHED = NoteText(
    "review_unfinished",
    "Not reviewed, as the review did not finish ({count}): {names}",
    "评审未完成，以下 {count} 个文件未评审：{names}",
    warns=True,
)


@dataclass
class _Result:
    answer: Answer | None = None
    error: str = ""
    ended: Ended = "exited"
    exit_code: int | None = None


class _Review:
    def __init__(self, task: Task, route: ModelRoute, plan: Plan) -> None:
        self._task = task
        self._route = route
        self._plan = plan
        self._image = task.image(REVIEW_IMAGE)
        self._deadline = time.monotonic() + task.timeout(task.config.review.timeout)
        self._turns = threading.Semaphore(_PARTS_AT_ONCE)

    def review(self, number: int) -> _Result:
        with self._turns:
            if not self._route.failure and time.monotonic() < self._deadline:
                return self._run_agent(number)
        failure = self._route.failure
        return _Result(error=failure, ended="model_failed") if failure else _stopped("timeout")

    def _run_agent(self, number: int) -> _Result:
        task, agent = self._task, self._agent(number)
        with task.sandbox(self._image, read_only=True, priming=Priming("review")) as sandbox:
            fill_for_reading(task, sandbox)
            total, model = len(self._plan.parts), self._route.usage.model
            task.progress.step(f"Reviewing with {model}" + (f", part {number} of {total}" if total > 1 else ""))
            command = Command(agent.script, self._deadline - time.monotonic())
            ending = converse(task, sandbox, self._route, agent, command)
        if ending.ended == "model_failed":
            return _Result(None, ending.problem, ending.ended, ending.exit_code)
        if ending.ended != "exited":
            return _stopped(ending.ended)
        if answer := as_answer(ending.answer):
            return _Result(answer, exit_code=0)
        code = ending.exit_code
        what = f"exited with code {code} and no findings object" if code else "gave no findings object"
        error = (
            f"The reviewer {what}. Try again, or use a model that can call tools. Its last words: {agent.last_words()}"
        )
        return _Result(None, error, exit_code=code)

    def _agent(self, number: int) -> Agent:
        task, parts = self._task, self._plan.parts
        asked, default = task.request.review, task.services.settings.review
        system = (asked.system_prompt or default.system_prompt or SYSTEM_PROMPT).replace("{cwd}", "/workspace")
        rules = conventions(task, task.base) if task.base else []
        instructions = [default.instruction, task.config.review.instruction, asked.instruction]
        prompt = write_prompt(parts[number - 1], number, len(parts), instructions, rules, task.request.language)
        command = asked.command or default.command
        log = task.progress.output
        return CustomAgent(command, system, prompt, log) if command else claude_reviewer(system, prompt, log)


def _run(task: Task) -> Check:
    if not task.model or not task.model.name:
        raise InvalidInput(NO_MODEL)
    if not task.base and not task.request.checks:
        # A whole project costs much more than a change, so it is reviewed only when asked for by name.
        return Check("review", "skipped", "no change to review", "not_started", notes=[_NO_CHANGE()])
    settings = task.services.settings.model
    plan = plan_parts(
        file_diffs(task.head.blobs, task.base.tree if task.base else {}, task.head.tree), settings.max_parts
    )
    if not plan.parts:
        return Check("review", "skipped", "nothing to review", "not_started", notes=_left_out(plan, []))
    route = ModelRoute(Provider(task.services.broker.client, task.model), settings, task.progress.output)
    results = in_parallel(_Review(task, route, plan).review, range(1, len(plan.parts) + 1))
    return _conclude(task, route, plan, results)


def _conclude(task: Task, route: ModelRoute, plan: Plan, results: list[_Result]) -> Check:
    answers = [result.answer for result in results if result.answer]
    findings, notes = place_findings([each for answer in answers for each in answer.findings], task.head, task.base)
    missed = [path for part, result in zip(plan.parts, results, strict=True) if result.error for path in part.paths]
    notes += _left_out(plan, list(dict.fromkeys(missed)))
    status = status_of(findings, task.config.policy.review_fails_at, task.config.policy.review_warns_at)
    worst = next((result for result in results if result.error), results[0])
    if worst.error and status != "failed":
        status = "error"
    elif status == "passed" and any(note.warns for note in notes):
        status = "warned"
    found = counted(len(findings), "finding")
    return Check(
        "review",
        status,
        found if not worst.error else f"{found}, did not finish" if answers else "did not finish",
        worst.ended,
        worst.exit_code,
        error=worst.error or None,
        notes=notes,
        findings=findings,
        overview="\n\n".join(filter(None, (clean(answer.summary) for answer in answers))),
        usage=route.usage,
    )


def _left_out(plan: Plan, unfinished: list[str]) -> list[Note]:
    media = [path for path in plan.unreadable if _MEDIA.search(path)]
    others = [path for path in plan.unreadable if not _MEDIA.search(path)]
    lists = {_MEDIA_LEFT: media, _UNREADABLE: others, _LEFT_OVER: plan.left_over, _UNFINISHED: unfinished}
    return [note(count=len(paths), names=some_of(paths, 30)) for note, paths in lists.items() if paths]


def _stopped(ended: Ended) -> _Result:
    advice = "It ran out of time. Raise --timeout or review.timeout." if ended == "timeout" else ending_text(ended)
    return _Result(error=f"The review was stopped. {advice}", ended=ended)


def _applies(task: Task) -> bool:
    return task.config.review.enabled and not task.request.no_review and bool(task.model and task.model.name)


REVIEW = Checker(_run, _applies)
