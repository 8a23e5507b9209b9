"""The gate for agents: the Messages endpoints of one model, within one job's budget."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx

from ..cancellation import Cancellation
from ..errors import ModelFailed
from ..results import Usage
from ..settings import ModelSettings
from .model_requests import vetted
from .provider import Provider
from .proxy import Refused, Reply, Request

RUN_TOKENS_SPENT = "The run's tokens are spent. Raise its limit with `fumehood fix resume RUN --max-tokens N`."
_MESSAGES = "/v1/messages"
_COUNT = "/v1/messages/count_tokens"
_PASSED_HEADERS = ("anthropic-version", "anthropic-beta", "user-agent")
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# For a provider that reports no use, and for a request that has not been answered yet.
_BYTES_PER_TOKEN = 4
_MAX_REPLY_BYTES = 32 << 20


@dataclass
class _Call:
    guessed_input: int
    # What the budget holds back for this call while it lasts.
    reserved: int
    input_tokens: int = 0
    output_tokens: int = 0
    received_bytes: int = 0
    finished: bool = False
    error: str = ""


class ModelRoute:
    max_body = 32 << 20

    def __init__(
        self, provider: Provider, budget: ModelSettings, log: Callable[[int, str], None], run_tokens: int | None = None
    ) -> None:
        """`run_tokens` is what is left to the fix run that this job is a part of."""
        self._log = log
        self._provider = provider
        self._budget = budget
        self._max_tokens = min(budget.max_tokens, run_tokens or budget.max_tokens)
        self._lock = threading.Lock()
        self._reserved = 0
        self.usage = Usage(provider.model.name)
        # A failure that no further request can mend. It requests `stop`.
        self.failure: str | None = None
        self.stop = Cancellation()

    def gate(self) -> "AgentGate":
        """One for each agent. They share the budget."""
        return AgentGate(self)

    @contextmanager
    def forward(self, request: Request, gate: "AgentGate") -> Iterator[Reply]:
        message = vetted(request.body, self._provider.model.name)
        call = None
        try:
            call = self._begin(message, len(request.body), counts_only=request.url.path == _COUNT)
            headers = {name: request.headers[name] for name in _PASSED_HEADERS if name in request.headers}
            response = self._provider.send("POST", request.url.path, json.dumps(message).encode(), headers)
            if response.status_code == 400:
                # Claude Code asks again without a feature that the provider names as unknown.
                said = self._provider.complaint(response)
                gate.problem, call.guessed_input = self._provider.explain(400, said), 0
                yield _error_reply(said)
            else:
                kind = response.headers.get("content-type", "application/json")
                with closing(response):
                    yield Reply(200, {"content-type": kind.partition(";")[0]}, self._relay(response, call, gate))
        except ModelFailed as error:
            # Many providers lack this endpoint, and agents manage without it.
            if request.url.path != _COUNT or call is None:
                self.failure = self.failure or str(error)
                self.stop.request()
            if call:
                call.guessed_input = 0
            yield _error_reply(str(error))
        finally:
            if call:
                self._end(call)

    def _begin(self, message: dict[str, Any], size: int, *, counts_only: bool) -> _Call:
        with self._lock:
            usage, guess = self.usage, 0 if counts_only else size // _BYTES_PER_TOKEN
            left = self._max_tokens - usage.input_tokens - usage.output_tokens - self._reserved - guess
            if self.failure:
                raise ModelFailed(self.failure)
            if usage.requests >= self._budget.max_requests:
                raise _spent(f"{self._budget.max_requests} requests", "max_requests")
            if left < 1 and self._max_tokens < self._budget.max_tokens:
                raise ModelFailed(RUN_TOKENS_SPENT)
            if left < 1:
                raise _spent(f"{self._budget.max_tokens:,} tokens", "max_tokens")
            asked = message.get("max_tokens")
            if not counts_only:
                message["max_tokens"] = min(asked if isinstance(asked, int) and asked > 0 else 4096, left)
            call = _Call(guess, 0 if counts_only else guess + message["max_tokens"])
            usage.requests += 1
            self._reserved += call.reserved
            return call

    def _end(self, call: _Call) -> None:
        with self._lock:
            self._reserved -= call.reserved
            if call.reserved:
                guessed_output = min(call.received_bytes // _BYTES_PER_TOKEN, call.reserved - call.guessed_input)
                self.usage.input_tokens += call.input_tokens or call.guessed_input
                self.usage.output_tokens += (call.finished and call.output_tokens) or guessed_output
                self._log(1, f"[tokens so far: {self.usage.input_tokens:,} in, {self.usage.output_tokens:,} out]\n")

    def _relay(self, response: httpx.Response, call: _Call, gate: "AgentGate") -> Iterator[bytes]:
        """Whole lines only, so that a key cannot slip through in two pieces."""
        streams, held = "event-stream" in response.headers.get("content-type", ""), bytearray()
        with suppress(httpx.HTTPError):
            for piece in response.iter_bytes():
                held += piece
                if (received := call.received_bytes + len(piece)) > _MAX_REPLY_BYTES:
                    break
                call.received_bytes = received
                if streams and b"\n" in piece:
                    lines, _, held = held.rpartition(b"\n")
                    for line in lines.splitlines():
                        if line.startswith(b"data:"):
                            self._note(bytes(line[5:]), call, gate)
                    yield self._provider.redact(bytes(lines)) + b"\n"
        self._note(bytes(held.removeprefix(b"data:")), call, gate)
        if call.reserved and not call.finished:
            gate.problem = (
                f"The model's answer broke off or is not a Messages answer{call.error and f' ({call.error})'}. "
                "Check the URL and the provider's status, then try again."
            )
        if not streams or call.finished:
            yield self._provider.redact(bytes(held))

    def _note(self, data: bytes, call: _Call, gate: "AgentGate") -> None:
        with suppress(ValueError, AttributeError, TypeError, RecursionError, OverflowError):
            event = json.loads(data)
            if event.get("type") in ("message", "message_stop"):
                call.finished, gate.problem = True, None
            elif "error" in event:
                call.error = self._provider.error_text(data)
            use = event.get("message", event).get("usage") or {}
            call.input_tokens = max(call.input_tokens, sum(int(use.get(name) or 0) for name in _INPUT_COUNTS))
            call.output_tokens = max(call.output_tokens, int(use.get("output_tokens") or 0))


class AgentGate:
    max_body = ModelRoute.max_body

    def __init__(self, route: ModelRoute) -> None:
        self._route = route
        # Why this agent's last message failed, until a later one succeeds.
        self.problem: str | None = None

    @contextmanager
    def answer(self, request: Request) -> Iterator[Reply]:
        here = request.url.host == "broker"
        if here and request.method == "HEAD":
            # Claude Code opens its connection early in this way.
            yield Reply(200, {"content-length": "0"})
        elif here and request.method == "POST" and request.url.path in (_MESSAGES, _COUNT):
            with self._route.forward(request, self) as reply:
                yield reply
        else:
            raise Refused("an agent may reach the model's Messages endpoints only")


def _spent(budget: str, setting: str) -> ModelFailed:
    return ModelFailed(
        f"The job's budget of {budget} is spent. Send a smaller change, or raise model.{setting} in settings.yaml."
    )


def _error_reply(text: str) -> Reply:
    body = json.dumps({"type": "error", "error": {"type": "invalid_request_error", "message": text}}).encode()
    headers = {"content-type": "application/json", "content-length": str(len(body)), "x-should-retry": "false"}
    return Reply(400, headers, [body])
