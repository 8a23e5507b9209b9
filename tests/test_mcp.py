"""The official MCP client, on both transports."""

import re
from contextlib import asynccontextmanager

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from fumehood.identity import read_address
from support.fixes import ISSUE, SHOP, FixingModel, patch_of, write_fix
from support.model import KEY, MODEL

TESTS = {"test_a.py": "def test_a(): pass\n"}


@asynccontextmanager
async def connected(transport, hood, project):
    """Yields a function that calls a tool, and one that names the project as it is now."""
    if transport == "stdio":
        program, *arguments = hood.command("mcp", "--root", project)
        server = StdioServerParameters(command=program, args=arguments, env=hood.environment())
        source = lambda: "."  # noqa: E731
    else:
        secret = hood.client.tokens.create("mcp" + project.root.parent.name[-20:], ["read", "submit"]).secret
        http = httpx2.AsyncClient(headers={"authorization": f"Bearer {secret}"}, timeout=120)
        server = streamable_http_client(f"{read_address(hood.home)}/mcp", http_client=http)
        source = lambda: hood.client.snapshot(project)  # noqa: E731
    async with Client(server) as client:

        async def call(name, /, **arguments):
            result = await client.call_tool(name, arguments)
            text = result.content[0].text
            if "Call job_result" in text and arguments.get("wait") != 0:
                return await call("job_result", job_id=text.split()[1])
            if "Call fix_status to wait" in text:
                return await call("fix_status", run_id=text.split()[2][:-1])
            return ("ERROR " if result.is_error else "") + text

        call.tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        yield call, source


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_an_agent_checks_polls_reads_and_cancels(hood, project, tmp_path, transport):
    async def session():
        async with connected(transport, hood, project.commit(TESTS)) as (call, source):
            assert {"quality_gate", "run_tests", "code_scan", "code_review", "api_diff", "sandbox_run"} < set(
                call.tools
            )
            assert call.tools["run_tests"].input_schema["required"] == ["source"]
            base = source() if transport == "http" else None
            project.write({"test_a.py": "def test_a(): assert 1 == 2\n"})
            answer = await call("run_tests", source=source(), base=base)
            assert all(text in answer for text in ("FAIL", "test_a", "assert 1 == 2"))

            answer = await call("sandbox_run", source=source(), command="seq 300000; exit 3")
            assert ("exited with code 3" in answer, answer.endswith("300000\n"), len(answer) < 13_000) == (True,) * 3
            log = await call("job_log", job_id=answer.split()[1], before=6)
            assert re.fullmatch(r"Characters 0 to 6 of \d{7}:\n1\n2\n3\n", log)

            answer = await call("sandbox_run", source=source(), command="echo ready; sleep 600", wait=0)
            assert ("no verdict yet" in answer, "PASS" in answer) == (True, False)
            hood.wait_for_output(hood.client.job(answer.split()[1]), "ready")
            assert (await call("cancel_job", job_id=answer.split()[1])).endswith("is cancelled.")

            refused = await call("sandbox_run", source=str(tmp_path), command="ls")
            assert refused.startswith("ERROR")
            assert ("is outside" if transport == "stdio" else "takes no paths") in refused
            assert "No model is set" in await call("code_review", source=source())

    anyio.run(session)


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_an_agent_starts_a_run_and_hands_the_change_back_but_passes_no_gate(
    new_hood, new_project, script_model, transport
):
    model, project = FixingModel(script_model), new_project().commit(SHOP)
    hood = new_hood(model={"name": MODEL, "url": model.server.url, "key": KEY})

    async def session():
        async with connected(transport, hood, project) as (call, source):
            assert not [name for name in call.tools if re.search("approve|reject|publish", name)]
            brief = await call("fix_start", issue=ISSUE + "很长。" * 6000, source=source(), coder="session")
            run = hood.client.fixes.newest()[0]
            assert brief.startswith(f"# Run {run.id}: waiting, P5") and "Only a person" in brief
            assert run.gate.digest not in brief
            assert "Mend it" in await call("fix_artifact", run_id=run.id, name="05-task-graph.json")
            start = await call("fix_artifact", run_id=run.id, name="00-issue.md")
            assert (start.endswith("offset=15000.]"), len(start.encode()) < 50_000) == (True, True)
            assert (await call("fix_artifact", run_id=run.id, name="00-issue.md", offset=15000)).endswith("很长。\n")
            assert (await call("fix_task", run_id=run.id)).startswith("ERROR")

            hood.client.fixes.approve(run.id, run.gate.digest)
            assert "Call fix_task" in await call("fix_status", run_id=run.id)
            assert (await call("fix_task", run_id=run.id)).startswith(f"# Task package for run {run.id}")
            patch = patch_of(new_project()).decode()
            assert "hunk 1" in await call("fix_hand_back", run_id=run.id, patch=patch.replace("= sum", "= max"))
            assert "waiting, P6" in await call("fix_hand_back", run_id=run.id, patch=patch)
            first = hood.client.fixes.get(run.id)
            hood.client.fixes.wait(hood.client.fixes.reject(run.id, first.gate.digest, "Again.").id)
            write_fix(project)
            assert "waiting, P6" in await call("fix_hand_back", run_id=run.id, source=source())
            assert hood.client.fixes.get(run.id).head == first.head
            assert not any("owner handed" in event.text for event in hood.client.fixes.trace(run.id))

            # What people have set to be pushed takes no source from an agent.
            hood.client.fixes.save_project({"name": "pushed", "publish": "branch"})
            assert "scope 'approve'" in await call("fix_start", issue=ISSUE, source=source(), project="pushed")

    anyio.run(session)


def test_the_endpoint_needs_a_token_that_may_submit(hood):
    reader = hood.client.tokens.create("mcp-reader", ["read"]).secret
    with hood.http() as http:
        statuses = [
            http.post("/mcp", json={}, headers={"authorization": f"Bearer {each}"}).status_code
            for each in ("x", reader)
        ]
    assert statuses == [401, 403]
