"""The programs that can review: Claude Code, or the user's own command."""

from collections.abc import Callable

from ..agent.claude import PROMPT_FILE, ClaudeCode
from ..broker.registries import NPM
from ..engines.base import INPUT
from ..images.layers import Layer, toolchain
from ..text import one_line
from .answers import Answer, answer_in

REVIEW_IMAGE = Layer("review", "the image with Claude Code", toolchain(["nodejs=24"]), (NPM,))
# Linux refuses a longer variable.
_MAX_VARIABLE_BYTES = 128_000


def claude_reviewer(system: str, prompt: str, log: Callable[[int, str], None]) -> ClaudeCode:
    return ClaudeCode(system, prompt, Answer.model_json_schema() | {"required": ["summary", "findings"]}, log)


class CustomAgent:
    """Gets the prompt on its input and in $REVIEW_PROMPT, and prints the findings object."""

    def __init__(self, command: str, system: str, prompt: str, log: Callable[[int, str], None]) -> None:
        whole = f"{system}\n\n{prompt}"
        short = whole if len(whole.encode()) < _MAX_VARIABLE_BYTES else f"Do what the file {PROMPT_FILE} says."
        given = f'REVIEW_PROMPT="$(cat {INPUT}/short)" REVIEW_PROMPT_FILE={PROMPT_FILE}'
        self.script = f"export {given}\nexec <{PROMPT_FILE}\n{command}"
        self.files = {"prompt": whole, "short": short}
        self._log = log
        self._printed: list[str] = []
        self._said = ""

    def hear(self, stream: int, text: str) -> None:
        self._log(stream, text)
        self._said = (self._said + text)[-1000:]
        if stream == 1:
            self._printed.append(text)

    def answer(self) -> Answer | None:
        # An agent that repeats its prompt must not pass off an object in the change as its own answer.
        return answer_in("".join(self._printed).rpartition("</change-")[2])

    def last_words(self) -> str:
        return one_line(self._said, 1000).strip()
