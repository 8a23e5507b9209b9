"""One headless run of Claude Code: its command line, and the events that it prints."""

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from ..broker.broker import ADDRESS
from ..engines.base import INPUT, WORKSPACE
from ..text import one_line

PROMPT_FILE = f"{INPUT}/prompt"
READING = ("Read", "Grep", "Glob")
WRITING = (*READING, "Edit", "Write", "Bash")
_OPTIONS = [
    *("--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
    # These keep a workspace's hooks, MCP servers, settings and CLAUDE.md from taking effect.
    *("--restricted", "--safe-mode", "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--permission-mode", "dontAsk", "--add-dir", f"{INPUT}/review"),
]


def agent_variables(model: str) -> dict[str, str]:
    """For Claude Code and for anything built on Anthropic's SDKs."""
    sizes = ("MODEL", "DEFAULT_HAIKU_MODEL", "DEFAULT_SONNET_MODEL", "DEFAULT_OPUS_MODEL")
    return {f"ANTHROPIC_{name}": model for name in sizes} | {
        "ANTHROPIC_BASE_URL": ADDRESS,
        "ANTHROPIC_API_KEY": "the-broker-adds-the-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # Otherwise @path in the diff would pull that file into the prompt.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        # The broker does the retrying.
        "CLAUDE_CODE_MAX_RETRIES": "1",
        "REVIEW_MODEL": model,
        "REVIEW_CWD": WORKSPACE,
    }


class Agent(Protocol):
    """One run."""

    script: str
    # Written below /input.
    files: dict[str, str]

    def hear(self, stream: int, text: str) -> None: ...

    def answer(self) -> object:
        """The JSON value that it gave, which nothing has checked yet."""

    def last_words(self) -> str:
        """What it said in place of an answer."""


class ClaudeCode:
    def __init__(
        self,
        system: str,
        prompt: str,
        schema: Mapping[str, Any],
        log: Callable[[int, str], None],
        tools: Sequence[str] = READING,
        program: str = "claude",
    ) -> None:
        words = [program, *_OPTIONS, "--tools", ",".join(tools), "--json-schema", json.dumps(schema)]
        if acting := [tool for tool in tools if tool not in READING]:
            # A coder keeps Claude Code's own system prompt, which is about coding.
            words += ["--allowed-tools", ",".join(acting), "--append-system-prompt-file", f"{INPUT}/system"]
        else:
            words += ["--system-prompt-file", f"{INPUT}/system"]
        self.script = f'cd {WORKSPACE} && exec {shlex.join(words)} --model "$ANTHROPIC_MODEL" <{PROMPT_FILE}'
        self.files = {"system": system, "prompt": prompt, "review/.keep": ""}
        self._log = log
        self._unfinished: list[str] = []
        self._result: dict[str, Any] = {}
        self._said = ""

    def hear(self, stream: int, text: str) -> None:
        if stream != 1:
            self._say(text.strip())
            return
        *ends, rest = text.split("\n")
        for end in ends:
            with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
                self._read(json.loads("".join([*self._unfinished, end])))
            self._unfinished = []
        self._unfinished.append(rest)

    def answer(self) -> object:
        return None if self._result.get("is_error", True) else self._result.get("structured_output")

    def last_words(self) -> str:
        return self._said

    def _read(self, event: dict[str, Any]) -> None:
        if event["type"] == "result":
            self._result = event
            # Among these is why an answer broke the schema.
            self._say(" ".join(event.get("errors") or ()))
        for block in event["message"]["content"] if event["type"] == "assistant" else ():
            if block["type"] == "text":
                self._say(block["text"])
            elif block["type"] == "tool_use" and block["name"] != "StructuredOutput":
                subjects = (str(block["input"].get(name, "")) for name in ("pattern", "file_path", "path", "command"))
                self._log(1, one_line(" ".join([block["name"], *filter(None, subjects)])) + "\n")

    def _say(self, text: str) -> None:
        if text:
            self._said = one_line(text, 1000)
            self._log(1, self._said + "\n")
