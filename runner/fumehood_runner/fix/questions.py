"""Questions to the model about a run. Each is a job of its own, outside the run's limit on tokens."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import ValidationError

from ..checks.agent import ANSWER_ARTIFACT
from ..errors import TooLarge
from ..jobs.request import AgentRequest
from ..text import now_text
from .answers import Reply
from .model import Question
from .prompts import ASSISTANT, write_prompt
from .requests import Asking
from .work import as_json, job_request, readable

if TYPE_CHECKING:
    from ..controller import Controller

_MAX_QUESTIONS = 200
_REMEMBERED = 5
_MAX_FILES = 60


class Questions:
    def __init__(self, controller: "Controller") -> None:
        self._controller = controller

    def listed(self, run_id: str) -> list[Question]:
        return [self.answered(each) for each in self._controller.fixes.store.get(run_id).questions]

    def ask(self, run_id: str, asked: Asking, by: str) -> Question:
        controller, fixes = self._controller, self._controller.fixes
        record = fixes.store.get(run_id)
        if len(record.questions) >= _MAX_QUESTIONS:
            raise TooLarge(f"Run {run_id} has had {_MAX_QUESTIONS} questions, which is the most. Read its artifacts.")
        run, names = record.run, [each.name for each in fixes.outputs.artifacts(run_id)][:_MAX_FILES]
        files = {name: readable(fixes.outputs.artifact(run_id, name)) for name in names}
        earlier = [self.answered(each) for each in record.questions[-_REMEMBERED:]]
        material = {"the run": as_json(run).decode(), "earlier questions": as_json(earlier).decode()}
        prompt = write_prompt(
            "Question", ASSISTANT, [f"The question:\n\n{asked.question}"], material, files, run.language
        )
        agent = AgentRequest(
            title="Answering a question",
            system=ASSISTANT.role,
            prompt=prompt,
            answer_schema=Reply.model_json_schema(),
            files=files,
            timeout=ASSISTANT.timeout,
        )
        head, key = run.head or run.base or controller.snapshots.add({}), controller.keys.get(run_id)
        # The key that a run was started with goes when the run ends.
        model = {"model": asked.model} if asked.model or (record.has_key and not key) else {}
        job = controller.submit(
            job_request(record, key, head=head, base=run.base, checks=["agent"], agent=agent, **model)
        )
        with fixes.store.changing(run_id) as edit:
            edit.record.questions.append(question := Question(job.id, asked.question, by, now_text()))
            edit.trace("model", f"{by} asked: {asked.question}", job.id)
        return question

    def answered(self, question: Question) -> Question:
        if not (job := self._controller.jobs.get(question.id)).done:
            return question
        if not job.checks or job.checks[0].error:
            return replace(question, problem=job.checks[0].error if job.checks else job.notes[-1].message)
        try:
            reply = Reply.model_validate_json(self._controller.artifact(job.id, ANSWER_ARTIFACT).read_bytes())
        except ValidationError:
            return replace(question, problem="The model's answer was not text. Ask again.")
        return replace(question, answer=reply.answer)
