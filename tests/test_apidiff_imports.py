"""Endpoints as they are typed and imported, and the requests that they become."""

import json
from decimal import Decimal

import pytest
import yaml

from fumehood_runner.apidiff.importers import import_endpoints, routes_in
from fumehood_runner.apidiff.requests import Uncaptured, build
from fumehood_runner.config import Config, Endpoint
from fumehood_runner.errors import InvalidInput
from fumehood_runner.yaml_model import load_model

OPENAPI = """
openapi: 3.1.0
servers: [{url: "https://{host}/v2", variables: {host: {default: example.com}}}]
paths:
  /pets/{petId}:
    parameters: [{name: petId, in: path, required: true, schema: {type: integer, minimum: 7}}]
    delete: {}
    get:
      parameters:
        - {name: since, in: query, required: true, example: 2020-01-02}
        - {name: optional, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/Tenant"
  /pets:
    post:
      requestBody: {content: {application/xml: {}, application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
components:
  parameters:
    Tenant: {name: X-Tenant, in: header, required: true, schema: {enum: [red, blue]}}
  schemas:
    Pet:
      allOf: [{properties: {id: {type: integer, readOnly: true}, name: {type: string, minLength: 9}}}]
      properties:
        parent: {$ref: "#/components/schemas/Pet"}
        born: {anyOf: [{type: "null"}, {type: string, format: date}]}
        weights: {type: array, items: {type: number, exclusiveMinimum: 4}}
"""


def requests(text, captured=None):
    return [build(each, {}, captured or {}) for each in import_endpoints(text, "file")]


def config(text):
    return load_model(Config, f"apidiff:\n  endpoints:\n{text}", "file").apidiff


@pytest.mark.parametrize(
    "saved",
    [
        OPENAPI,
        "\ufeff" + OPENAPI.replace("\n", "\r\n"),
        json.dumps(yaml.safe_load(OPENAPI), default=str).encode("utf-16"),
    ],
)
def test_openapi_operations_are_filled_in_and_ordered(saved):
    add, read, delete = requests(saved, {"id_pets": 42})
    assert (add.method, add.target) == ("POST", "/v2/pets")
    assert json.loads(add.body) == {"name": "examplexx", "born": "2024-01-02", "weights": [5]}
    assert (read.target, read.headers) == ("/v2/pets/42?since=2020-01-02", {"x-tenant": "red"})
    assert (delete.method, requests(saved, {"id_pets": None})[2].target) == ("DELETE", "/v2/pets/7")


def test_swagger_and_schemas_that_never_end():
    schemas = {f"s{n}": {"properties": {k: {"$ref": f"#/definitions/s{n + 1}"} for k in "abcdef"}} for n in range(50)}
    body = {"name": "body", "in": "body", "schema": {"$ref": "#/definitions/s0"}}
    field = {"name": "user", "in": "formData", "type": "string", "required": True}
    paths = {"/a": {"put": {"parameters": [body]}, "post": {"parameters": [field]}}}
    text = json.dumps({"swagger": "2.0", "basePath": "/api", "paths": paths, "definitions": schemas})
    form, put = requests(text)
    assert (form.target, form.body, put.body[:10]) == ("/api/a", b"user=example", b'{"a":{"a":')
    assert len(put.body) < 50_000
    assert (routes_in(text), routes_in("<html>")) == (["POST /a", "PUT /a"], None)


def test_a_har_file_gives_its_api_calls_with_tokens_and_ids_linked():
    def entry(method, url, reply="{}", media="application/json", **request):
        content = {"mimeType": media, "text": reply}
        return {"request": {"method": method, "url": url, **request}, "response": {"content": content}}

    sent = {"Authorization": "Bearer live-token", "Cookie": "sid=live", ":path": "/", "sec-ch-ua": "x"}
    entries = [
        entry("GET", "https://shop.example/app.js", media="text/javascript"),
        entry("POST", "https://stats.example/hit"),
        entry(
            "POST",
            "https://shop.example/login",
            '{"token": "live-token", "user": {"id": "0123456789abcdef01"}}',
            postData={"mimeType": "application/json", "text": '{"user": "a"}'},
        ),
        *[
            entry(
                "GET",
                "https://shop.example/users/0123456789abcdef01?a=1",
                headers=[{"name": k, "value": v} for k, v in sent.items()],
            )
        ]
        * 2,
    ]
    text = json.dumps({"log": {"entries": entries}})
    login, *reads = import_endpoints(text, "file")
    assert login.capture == {"reply1_token": ("$.token",), "reply1_user_id": ("$.user.id",)}
    assert reads[1].name == f"{reads[0].name} (2)"
    read = requests(text, {"reply1_token": "new", "reply1_user_id": "9"})[1]
    assert (read.target, read.headers) == ("/users/9?a=1", {"authorization": "Bearer new"})


@pytest.mark.parametrize(
    ("command", "method", "target", "body"),
    [
        ("$ curl -sSL localhost:3000/a?b=1#c | jq .", "GET", "/a?b=1", None),
        ("# note\r\ncurl -XPUT 'http://h/a b' \\\r\n -d a=1 --data-urlencode 'b=c d'", "PUT", "/a%20b", "a=1&b=c%20d"),
        ("curl -G $BASE/find -d q=1", "GET", "/find?q=1", None),
        (
            r"""curl 'https://h/a' --data-raw $'{"a":"it\'s 价\u683c"}' --compressed""",
            "POST",
            "/a",
            '{"a":"it\'s 价格"}',
        ),
        ('curl ^"https://h/a^" ^\n  --data-raw ^"^{^\\^"a^\\^":1^}^"', "POST", "/a", '{"a":1}'),
        ('```sh\ncurl.exe --url http://h `\n --json "{\\"a\\": 1}"\n```', "POST", "/", '{"a": 1}'),
    ],
)
def test_curl_commands_as_people_copy_them(command, method, target, body):
    (request,) = requests(command)
    assert (request.method, request.target, request.body) == (method, target, body and body.encode())


def test_curls_headers_and_forms():
    (request,) = requests("curl -u a:b -b sid=1 -H 'X-A: 1' -F name=value http://h/")
    assert request.headers.pop("content-type").startswith("multipart/form-data; boundary=")
    assert request.headers == {"authorization": "Basic YTpi", "cookie": "sid=1", "x-a": "1"}
    assert b'name="name"\r\n\r\nvalue\r\n' in request.body


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("curl -d @body.json http://h/", "names a file"),
        ("curl --frobnicate http://h/", "--frobnicate"),
        ("curl 'http://h/", "never closed"),
        ("curl -s", "0 addresses"),
        ("hello", "no requests"),
        ('{"log": {"entries": 5}}', "wrong shape"),
        ('{"paths": {}}', "no `openapi`"),
        ("curl http://h/\n" * 501, "over 500"),
        (f"openapi: 3\nall: &all {dict.fromkeys(range(1000), 1)}\ncopies: [{'{<<: *all},' * 600}]", "repeat"),
    ],
)
def test_what_cannot_be_imported_is_named(text, reason):
    with pytest.raises(InvalidInput, match=f"file cannot be imported.*{reason}"):
        import_endpoints(text, "file")


def test_a_credential_in_a_recorded_path_stays_out_of_the_name():
    paths = ["/verify/eyJs3cretAAAA.bbbb.cccc", "/verify/eyJs4cretAAAA.bbbb.cccc", "/a;jsessionid=s3cret"]
    endpoints = import_endpoints("".join(f"curl 'http://h{path}'\n" for path in paths), "file")
    assert [each.name for each in endpoints] == ["GET /verify/…", "GET /verify/… (2)", "GET /a;jsessionid=…"]
    assert [each.path for each in endpoints] == paths


def test_captured_values_stay_data():
    endpoint = Endpoint(path="/a/{{id}}", body={"n": "{{n}}", "text": "is {{id}}", "other": "{{kept}}"})
    request = build(
        endpoint, {"Authorization": "Bearer {{later}}", "X-N": "{{n}}"}, {"id": 'x/"?', "n": Decimal("1.10")}
    )
    assert (request.target, request.body) == ("/a/x%2F%22%3F", b'{"n":1.10,"text":"is x/\\"?","other":"{{kept}}"}')
    assert request.headers == {"x-n": "1.10", "content-type": "application/json"}
    assert build(Endpoint(path="{{at}}"), {}, {"at": "https://elsewhere.invalid/a?b=1"}).target == "/a?b=1"
    with pytest.raises(Uncaptured):
        build(endpoint, {}, {"id": None})


def test_typed_endpoints():
    (typed,) = config(
        "  - {method: post, path: 'http://localhost:3000/a?b=1', body: {price: 9.50, none: null}}"
    ).endpoints
    assert (typed.name, build(typed, {}, {}).body) == ("POST /a", b'{"price":9.5,"none":null}')
    for text, reason in {
        "  - {path: items}": "starts with /",
        "  - {path: /a}\n  - {path: /a}": "is taken",
        "  - {path: '/{{id}}'}": "no endpoint before it captures",
        '  - {path: /a, headers: {X: "a\\nb"}}': "one line",
        "  - {path: /a, ignore: id}": "expected a path",
        "  - {path: /a, capture: {id: '$[*]'}}": "one value",
        "  - {path: /a, metod: GET}": "Did you mean 'method'",
    }.items():
        with pytest.raises(InvalidInput, match=f"file, line [23].*{reason}"):
            config(text)
