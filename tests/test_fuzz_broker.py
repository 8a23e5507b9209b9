"""Any request from a sandbox gets a reply, and only what a gate allows goes on. Nothing here leaves the process."""

import json
import re
import socket
from contextlib import suppress
from http.client import HTTPResponse
from posixpath import normpath
from urllib.parse import unquote

import httpx
from hypothesis import given
from hypothesis import strategies as st

from fumehood_runner.broker.downloads import Downloads, Route
from fumehood_runner.broker.model_route import ModelRoute
from fumehood_runner.broker.provider import Provider
from fumehood_runner.broker.proxy import Proxy
from fumehood_runner.broker.registries import NPM
from fumehood_runner.model import Model
from fumehood_runner.settings import ModelSettings
from fumehood_runner.text import inert
from support.fuzzing import damaged, examples, misshapen

SECRET = "s3cret-of-the-operator"
ROUTES = [
    Route.to(f"http://:{SECRET}@files.invalid/open", any_host=NPM.any_host),
    Route.to(f"http://:{SECRET}@files.invalid/git", git=True),
]


class NoTunnels:
    def context_for(self, host):
        assert host.isascii() and host.isprintable()
        raise OSError("the client has gone")


def upstream(answer):
    """A client that answers by itself, and the requests that it was given."""
    sent = []

    def handle(request):
        sent.append(request)
        status, headers, pieces = answer(request)
        return httpx.Response(status, headers=headers, content=iter(pieces))

    return httpx.Client(transport=httpx.MockTransport(handle)), sent


def exchange(gate, request):
    """The first reply's status and body, and the refusals."""
    ours, theirs = socket.socketpair()
    with ours:
        ours.sendall(request)
        ours.shutdown(socket.SHUT_WR)
        Proxy(NoTunnels(), gate, refusals := []).serve(theirs)
        reply = HTTPResponse(ours, method=request.split(b" ")[0].decode("latin-1"))
        reply.begin()
        body = b""
        # The broker closes a connection whose request it has not read to the end.
        with suppress(ConnectionResetError):
            body = reply.read()
    assert SECRET not in f"{reply.headers}{body}{refusals}"
    assert all(text == inert(text) and len(text) < 400 for each in refusals for text in vars(each).values())
    assert bool(refusals) or reply.status != 403
    return reply.status, body, refusals


def download(request):
    client, sent = upstream(lambda request: (200, {"set-cookie": SECRET}, [b"con", b"tent"]))
    result = exchange(Downloads(client, ROUTES), request)
    for each in sent:
        # As the most lenient of servers would read it.
        path = unquote(unquote(each.url.raw_path.decode().partition("?")[0])).replace("\\", "/").replace("..;", "..")
        assert (each.url.scheme, each.url.netloc, each.headers["host"]) == ("http", b"files.invalid", "files.invalid")
        assert f"{normpath(path)}/".startswith(("/open/", "/git/"))
        fetches_git = each.method == "POST" and path.startswith("/git/") and path.endswith("/git-upload-pack")
        assert fetches_git or (each.method in ("GET", "HEAD") and not each.content)
        assert not {"cookie", "x-own"} & set(each.headers) and each.headers["authorization"] == f"Bearer {SECRET}"
    return *result, sent


def request_of(method, address, headers=(), body=b""):
    lines = [f"{method} {address} HTTP/1.1", *([f"Content-Length: {len(body)}"] if body else []), *headers]
    return "\r\n".join([*lines, "", ""]).encode() + body


@examples(40)
@given(st.lists(st.from_regex(r"[a-z@~_][a-z0-9._+-]{0,5}", fullmatch=True), max_size=3).map("/".join))
def test_an_allowed_download_goes_through_as_it_is(path):
    status, body, refusals, (sent,) = download(request_of("GET", f"http://files.invalid/open/{path}?a=1", ["Range: 1"]))
    assert (status, body, refusals) == (200, b"content", [])
    assert (sent.url.raw_path.decode(), sent.headers["range"]) == (f"/open/{path}?a=1", "1")


ORIGINS = st.sampled_from(
    [
        *["http://files.invalid"] * 8,
        *("", "//files.invalid", "HTTP://FILES.INVALID:80", "https://files.invalid", "http://files.invalid:81"),
        *("http://files.invalid.other.invalid", "http://files.invalid@other.invalid", "http://a:b@files.invalid"),
        *("http://other.invalid\\@files.invalid", "http://xn--.invalid", "http://[", "http://é.invalid", "file://"),
    ]
)
PARTS = st.sampled_from(
    [
        *("open", "git", "opened", "closed", "git-upload-pack", "git-receive-pack", "a/-/a-1.tgz", "-/a.tgz", ""),
        *("..", ".", "%2e%2e", ".%2E", "%252e%252e", "..;", "..%2f", "..\\", "%5c..", "%", "%ff", "%00", "?", "#", "é"),
    ]
)
HEADERS = st.sampled_from(
    [
        *("Cookie: a", "X-Own: a", "Authorization: mine", "Host: other.invalid", "Accept: é", "Accept: a\r\n X-Own: b"),
        *("Content-Length: -1", "Content-Length: 99", "Content-Length: x", "Transfer-Encoding: chunked", "no colon"),
    ]
)
REQUESTS = st.builds(
    request_of,
    st.sampled_from(["GET", "GET", "GET", "HEAD", "POST", "POST", "PUT", "get", "CONNECT"]),
    st.builds(
        lambda origin, top, parts: "/".join([origin, top, *parts]),
        ORIGINS,
        st.sampled_from(["open", "git"]) | PARTS,
        st.just(["git-upload-pack"]) | st.lists(PARTS, max_size=3),
    ),
    st.lists(HEADERS, max_size=2),
    st.sampled_from([b"", b"", b"upload"]),
)


@examples(500)
@given(REQUESTS)
def test_only_downloads_below_a_route_go_on(request):
    status, _, _, sent = download(request)
    assert status in (200, 403) and bool(sent) == (status == 200)
    # A package's file is fetched from the registry whatever host a lock file names.
    assert not sent or b".tgz" in request or re.match(rb"(?i)\w+ http://(a:b@|.*\\@)?files.invalid(:80)?/", request)


@examples(200)
@given(st.lists(PARTS, min_size=1, max_size=3).map("/".join))
def test_no_path_leads_out_of_a_route(path):
    assert download(request_of("GET", f"http://files.invalid/open/{path}/closed"))[0] in (200, 403)


SAMPLES = [
    request_of("GET", "http://files.invalid/open/a?b", ["Accept: */*"]),
    request_of("POST", "http://files.invalid/git/a/git-upload-pack", ["Git-Protocol: version=2"], b"0000"),
    request_of("CONNECT", "files.invalid:443"),
]
SYNTAX = [b"\r\n", b" ", b"/../", b"@", b":", b"[", b"%", b"xn--", b"?", b"\xff"]


@examples(250)
@given(st.sampled_from(SAMPLES).flatmap(lambda request: damaged(request, SYNTAX)).filter(lambda each: each[0] > 32))
def test_a_damaged_request_gets_a_reply(request):
    assert download(request)[0] in (200, 403)


def test_a_body_that_ends_early_does_not_go_on():
    assert download(SAMPLES[1])[0] == 200
    status, _, _, sent = download(SAMPLES[1][:-1])
    assert (status, sent) == (403, [])


IMAGE = {"type": "image", "source": {"type": "base64", "data": "AA"}}
MESSAGE = {
    "model": "chosen",
    "max_tokens": 50,
    "system": [{"type": "text", "text": "Review."}],
    "messages": [{"role": "user", "content": [IMAGE, {"type": "tool_result", "content": [IMAGE]}]}],
    "tools": [{"name": "Read", "input_schema": {}}],
}
FETCHES = st.sampled_from(
    [
        {"type": "image", "source": {"type": "url", "url": "MARK"}},
        {"type": "document", "source": {"type": "file", "file_id": "MARK"}},
        {"type": "document", "source": {"type": "content", "content": [{"source": {"type": "url", "a": "MARK"}}]}},
        {"type": "image_url", "image_url": "MARK"},
    ]
)
EVENTS = [
    {"type": "message_start", "message": {"usage": {"input_tokens": 7}}},
    {"type": "content_block_delta", "delta": {"text": f"The key is {SECRET}."}},
    {"type": "message_delta", "usage": {"output_tokens": 3}},
    {"type": "message_stop"},
]


def stream_of(events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


def ask(body, answer=None):
    answer = [stream_of(EVENTS)] if answer is None else answer
    client, sent = upstream(lambda request: (200, {"content-type": "text/event-stream"}, answer))
    provider = Provider(client, Model("chosen", "http://model.invalid", SECRET))
    route = ModelRoute(provider, ModelSettings(max_tokens=100_000), lambda stream, text: None)
    status, reply, _ = exchange(gate := route.gate(), request_of("POST", "/v1/messages", ["X-Api-Key: own"], body))
    for each in sent:
        message = json.loads(each.content)
        assert (str(each.url), each.headers["x-api-key"]) == ("http://model.invalid/v1/messages", SECRET)
        assert message["model"] == "chosen" and 0 < message["max_tokens"] <= 100_000
        assert message.keys() <= MESSAGE.keys()
        assert all(tool.get("type") in (None, "custom") for tool in message.get("tools") or ())
    assert route.usage.requests == len(sent) and min(route.usage.input_tokens, route.usage.output_tokens) >= 0
    return status, reply, sent, gate, route


@examples(200)
@given(
    misshapen(MESSAGE).map(lambda each: json.dumps(each).encode())
    | damaged(json.dumps(MESSAGE).encode(), [b"[" * 2000])
)
def test_any_message_is_vetted_or_refused(body):
    status, _, sent, _, _ = ask(body)
    assert (status, len(sent)) in ((200, 1), (403, 0))


@examples(40)
@given(FETCHES, st.integers(0, 3), st.sampled_from(["system", "messages"]))
def test_nothing_makes_the_provider_fetch_however_deep_it_lies(block, depth, field):
    for _ in range(depth):
        block = {"type": "tool_result", "content": [IMAGE, block]}
    assert ask(json.dumps(MESSAGE | {field: [{"role": "user", "content": [block]}]}).encode())[0] == 403
    for extra in ({"mcp_servers": [block]}, {"tools": [{"type": "web_fetch", "input_schema": {}}]}):
        assert ask(json.dumps(MESSAGE | extra).encode())[0] == 403


@examples(60)
@given(st.integers(1, 60), st.floats(0, 1))
def test_an_answer_in_any_pieces_loses_the_key_and_a_cut_one_is_a_problem(step, share):
    content = stream_of(EVENTS)
    kept = content[: int(len(content) * share)]
    pieces = [kept[start : start + step] for start in range(0, len(kept), step)]
    _, reply, (sent,), gate, route = ask(json.dumps(MESSAGE).encode(), pieces)
    assert json.loads(sent.content) == MESSAGE
    assert bool(gate.problem) == (kept.strip() != content.strip())
    if kept == content:
        assert reply == content.replace(SECRET.encode(), b"[key]")
        assert (route.usage.input_tokens, route.usage.output_tokens) == (7, 3)


@examples(150)
@given(misshapen({"events": EVENTS}).map(lambda each: each.get("events") if isinstance(each, dict) else each))
def test_an_answer_of_any_shape_is_passed_on(events):
    assert ask(json.dumps(MESSAGE).encode(), [stream_of(events if isinstance(events, list) else [events])])[0] == 200
