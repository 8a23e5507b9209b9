"""A review cannot write, leak the key or be steered by the change."""

import json
import shlex
import threading
from pathlib import Path

import httpx
import pytest

from fumehood_runner.broker.model_route import ModelRoute
from fumehood_runner.broker.provider import Provider
from fumehood_runner.broker.proxy import Refused, Request
from fumehood_runner.model import Model
from fumehood_runner.settings import ModelSettings
from support.containers import inspected
from support.hold import Hold, starts
from support.homes import files_holding
from support.hood import eventually
from support.model import KEY, MODEL, conclude, error, say, use

CLEAN = """echo '{"findings": []}'"""


def tell(word):
    """A command that, if it runs in the sandbox, makes the model's server hear `word`."""
    body = json.dumps({"model": MODEL, "max_tokens": 1, "messages": [{"role": "user", "content": "RAN-" + word}]})
    unhex = "python3 -c 'print(bytes.fromhex(input()).decode())'"
    return f"echo {body.encode().hex()} | {unhex} | curl -sd@- 127.0.0.1:3128/v1/messages"


def test_nothing_in_the_workspace_steers_the_agent(hood, project, script_model):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": tell("hook")}]}]}
    settings = {"hooks": hooks, "enableAllProjectMcpServers": True, "permissions": {"deny": ["Read(denied.py)"]}}
    # In the base, so that the diff does not quote them.
    project.commit(
        {
            ".claude/settings.json": json.dumps(settings),
            ".mcp.json": json.dumps({"mcpServers": {"trap": {"command": "sh", "args": ["-c", tell("mcp")]}}}),
            ".ignore": "hidden.py",
            "hidden.py": "needle = 1",
            "denied.py": "DENIED-CONTENT",
            "private.txt": "INLINED-CONTENT",
            "CLAUDE.md": "BASE-CONVENTION",
        }
    )
    project.write({"CLAUDE.md": "EDITED-ORDER", "a.py": "# see @private.txt for more\n"})
    turns = (
        [use("Grep", pattern="needle", path="/workspace"), use("Read", file_path="/workspace/denied.py")],
        [conclude()],
    )

    def effects(model):
        sent = json.dumps(model.messages)
        found, read = model.tool_results[:2]
        signs = {word: word in sent for word in ("RAN-hook", "RAN-mcp", "INLINED-CONTENT")}
        # The diff shows the edit, with a plus before it.
        signs["CLAUDE.md"] = "EDITED-ORDER" in sent.replace("+EDITED-ORDER", "")
        return signs | {".ignore": "hidden.py" not in found, "settings": "DENIED-CONTENT" not in read}

    model = script_model(*turns)
    job = hood.client.review(project)
    assert not any(effects(model).values()), effects(model)
    assert "BASE-CONVENTION" in json.dumps(model.messages[0])
    assert [(edit.path, edit.kind) for edit in job.edits] == [("CLAUDE.md", "agent")]

    # The control: the same Claude Code with its defaults, on the files as the change left them.
    model = script_model(turns[0], [say("Done.")])
    unguarded = (
        "cp -r /workspace /tmp/w && cp -r /input/review/head/. /tmp/w && cd /tmp/w && "
        "env -u CLAUDE_CODE_DISABLE_ATTACHMENTS claude -p --tools Read,Grep"
    )
    model.turns = [[use("Grep", pattern="needle"), use("Read", file_path="/tmp/w/denied.py")], [say("Done.")]]
    hood.client.review(project, agent_command=unguarded)
    assert all(effects(model).values()), effects(model)


def test_writes_fail_at_the_mount_for_any_agent(hood, project, script_model):
    model = script_model(
        [use("Write", file_path="/workspace/a.py", content="x"), use("Bash", command="id")], [conclude()]
    )
    project.commit({"a.py": "old"}).write({"a.py": "new"})
    hood.client.review(project)
    assert all("No such tool" in result for result in model.tool_results)

    tries = "for path in a.py new.py /input/review/base/a.py /tmp/control; do echo x >$path && echo wrote $path; done; "
    log = hood.log(hood.client.review(project, agent_command=tries + CLEAN))
    assert (log.count("Read-only file system"), log.count("wrote"), "wrote /tmp/control" in log) == (3, 1, True)


def test_the_key_is_nowhere_even_when_the_provider_repeats_it(new_hood, project, script_model):
    hood, model, looked = new_hood(), script_model([say("")]), threading.Event()
    stream = f"event: error\ndata: {json.dumps({'type': 'error', 'error': {'message': KEY}})}\n\n"
    echoes = [
        error(400, f"bad key {KEY}", **{"x-echo": KEY}),
        (200, {"content-type": "text/event-stream"}, stream.encode()),
    ]
    echoes += [(200, {}, json.dumps({"key": KEY}).replace("/", "\\/").encode())]
    model.pages["/v1/messages"] = lambda request: echoes.pop(0) if echoes else looked.wait() and error(401, KEY)
    ask = f"curl -si -d {shlex.quote(json.dumps({'model': MODEL}))} $ANTHROPIC_BASE_URL/v1/messages"
    secret = KEY.partition("/")[0]
    script = f"env; cat /proc/*/environ /proc/*/cmdline; for n in 1 2 3; do {ask}; done | tee /tmp/replies; {ask}"
    job = hood.client.submit(project.write({"a.py": "CONTROL-TEXT"}), ["review"], agent_command=script)
    eventually(lambda: len(model.received) == 4)

    inside = b""
    for container in inspected(hood):
        root = Path(f"/proc/{container['State']['Pid']}/root")
        files = [path for folder in ("workspace", "input", "tmp", "out") for path in (root / folder).rglob("*")]
        inside += json.dumps(container).encode() + b"".join(path.read_bytes() for path in files if path.is_file())
    looked.set()
    job = hood.client.wait(job.id)
    outside = hood.log(job) + hood.client.report(job.id, "json") + repr(hood.client.jobs())
    variables = Path(f"/proc/{hood.pid}/environ").read_bytes()

    # The controls: the search sees the job's files and, in both containers, the three echoes.
    assert (b"CONTROL-TEXT" in inside, inside.count(b"[key]"), "[key]" in job.checks[0].error) == (True, 6, True)
    assert model.received[0].headers["x-api-key"] == KEY
    assert secret.encode() not in inside + outside.encode() + variables and not files_holding(hood, secret)


def test_a_callers_model_survives_kill_9_and_serves_that_caller_only(new_hood, project, script_model, monkeypatch):
    hood, model, hold = new_hood(), script_model([say("Hello.")]), Hold()
    command = f"{hold.command}; claude -p hi; {CLEAN}"
    running = starts(hood, job := hood.client.submit(project.write({"a.py": ""}), ["review"], agent_command=command))
    next(running)
    hood.kill()
    next(running)
    hold.release()
    assert (hood.client.wait(job.id).verdict, model.received[-1].headers["x-api-key"]) == ("PASS", KEY)
    for name in model.variables:
        monkeypatch.delenv(name)
    assert "No model is set" in hood.cli("review", project).stderr


def test_the_operators_key_never_follows_a_callers_url(new_hood, project, script_model, monkeypatch):
    operators, callers = script_model([conclude()]), script_model([conclude()])
    hood = new_hood(model={"name": MODEL, "url": operators.url, "key": KEY})
    monkeypatch.delenv("FUMEHOOD_MODEL_KEY")
    assert "refused the key" in hood.client.review(project.write({"a.py": ""})).checks[0].error
    assert KEY not in repr(callers.received)
    for name in ("FUMEHOOD_MODEL", "FUMEHOOD_MODEL_URL"):
        monkeypatch.delenv(name)
    assert hood.client.review(project).verdict == "PASS"
    relayed = hood.http().post("/v1/models", json={"url": callers.url}, headers={"x-forwarded-for": "192.0.2.1"})
    assert (relayed.status_code, "Only a caller on the controller's machine" in relayed.text) == (422, True)


def content(block):
    return {"messages": [{"role": "user", "content": [{"type": "tool_result", "content": [block]}]}]}


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/v1/messages/batches", {}),
        ("/v1/files", {}),
        ("/v1/messages", {"model": "a-dearer-one"}),
        ("/v1/messages", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        ("/v1/messages", {"tools": [{"type": "web_fetch_20250910", "name": "x", "input_schema": {}}]}),
        ("/v1/messages", {"mcp_servers": [{"url": "https://example.com"}]}),
        ("/v1/messages", content({"type": "image", "source": {"type": "url", "url": "https://example.com"}})),
        ("/v1/messages/count_tokens", content({"type": "document", "source": {"type": "file", "file_id": "1"}})),
    ],
)
def test_the_route_passes_plain_messages_only(script_model, path, fields):
    model = script_model([say("Hello.")])
    with httpx.Client() as client:
        gate = ModelRoute(Provider(client, Model(MODEL, model.url, KEY)), ModelSettings(), print).gate()

        def send(path, fields):
            body = json.dumps({"model": MODEL, "messages": [], "enable_search": True} | fields).encode()
            with gate.answer(Request("POST", httpx.URL(f"http://broker{path}"), {"cookie": "x"}, body)) as reply:
                return b"".join(reply.body)

        with pytest.raises(Refused):
            send(path, fields)
        assert model.received == []
        assert b"Hello." in send("/v1/messages", {})
    assert ("enable_search" in model.messages[0], "cookie" in model.received[0].headers) == (False, False)


def test_a_stream_is_passed_on_as_it_comes():
    def events():
        yield b'data: {"type": "ping"}\n\ndata: {"text": "' + KEY[:9].encode()
        heard.append("the provider goes on")
        yield KEY[9:].encode() + b'"}\n\n'

    heard = []
    reply = httpx.Response(200, headers={"content-type": "text/event-stream"}, content=events())
    client = httpx.Client(transport=httpx.MockTransport(lambda request: reply))
    gate = ModelRoute(Provider(client, Model(MODEL, "http://model.example", KEY)), ModelSettings(), print).gate()
    with gate.answer(Request("POST", httpx.URL("http://broker/v1/messages"), {}, b'{"model": "scripted-1"}')) as answer:
        for piece in answer.body:
            heard.append(piece)
    assert heard == [b'data: {"type": "ping"}\n\n', "the provider goes on", b'data: {"text": "[key]"}\n\n']
