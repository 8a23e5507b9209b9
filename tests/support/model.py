"""A scripted server for the Messages API. It stands in for the model only: the agent that calls it is real."""

import json

from .listener import Listener

MODEL = "scripted-1"
KEY = "sk-test-0123456789/abcdef"


def use(tool, **arguments):
    return {"type": "tool_use", "name": tool, "input": arguments}


def say(text):
    return {"type": "text", "text": text}


def finding(file, line, severity="WARNING", reason="It is wrong.", fix="Mend it."):
    return {"severity": severity, "file": file, "line": line, "reason": reason, "fix": fix}


def conclude(*findings, summary="Looked at it."):
    return use("StructuredOutput", summary=summary, findings=list(findings))


def error(status, message, **headers):
    body = json.dumps({"type": "error", "error": {"type": "error", "message": message}}).encode()
    return status, {"content-type": "application/json", **headers}, body


class ScriptedModel(Listener):
    """Answers each conversation's turns in order, and then repeats the last. A turn is a list of blocks."""

    def __init__(self, *turns, header="x-api-key"):
        self.turns = turns
        self._header = header
        listing = json.dumps({"data": [{"id": MODEL}, {"id": "another-2"}]}).encode()
        models = lambda request: self._refusal(request) or (200, {}, listing)  # noqa: E731
        super().__init__({"/v1/messages": self.answer, "/v1/models": models})

    @property
    def variables(self):
        return {"FUMEHOOD_MODEL": MODEL, "FUMEHOOD_MODEL_URL": self.url, "FUMEHOOD_MODEL_KEY": KEY}

    @property
    def messages(self):
        return [json.loads(request.body) for request in self.received if request.method == "POST"]

    @property
    def tool_results(self):
        """What the agent's tools returned, as text, in the order of the calls."""
        contents = [message["content"] for message in self.messages[-1]["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        results = sorted(
            (each for each in blocks if each["type"] == "tool_result"), key=lambda each: each["tool_use_id"]
        )
        return [str(each["content"]) for each in results]

    def answer(self, request):
        if refusal := self._refusal(request):
            return refusal
        asked = json.loads(request.body)
        if asked["model"] != MODEL:
            return error(404, f"model: {asked['model']}")
        number = sum(message["role"] == "assistant" for message in asked["messages"])
        turns = self.turns_for(asked)
        turn = turns[min(number, len(turns) - 1)]
        blocks = [block | {"id": f"toolu_{number:02}{index:02}"} for index, block in enumerate(turn)]
        stop = "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn"
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": MODEL}
        message |= {"content": blocks, "stop_reason": stop, "usage": {"input_tokens": 1000, "output_tokens": 50}}
        if not asked.get("stream"):
            return 200, {"content-type": "application/json"}, json.dumps(message).encode()
        events = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in _events(message))
        return 200, {"content-type": "text/event-stream"}, events.encode()

    def turns_for(self, asked):
        return self.turns

    def _refusal(self, request):
        given = request.headers.get(self._header, "").removeprefix("Bearer ")
        # As some providers do, it repeats what it was sent.
        return None if given == KEY else error(401, f"invalid key in {request.headers}")


def _events(message):
    opening = {"content": [], "stop_reason": None, "usage": {"input_tokens": 1000, "output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": {"output_tokens": 50}}
    yield {"type": "message_stop"}
