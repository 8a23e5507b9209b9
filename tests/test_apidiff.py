"""The API diff on real backends."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from fumehood_runner.errors import InvalidInput
from fumehood_runner.reports.formats import FORMATS
from support.backends import backend
from support.homes import files_holding, sql

EXAMPLES = Path(__file__).parent.parent / "examples"


def places(job):
    return {each.name: [one.path for one in each.differences] for each in job.checks[0].endpoints if each.changed}


@pytest.mark.parametrize(
    ("example", "expected", "values"),
    [
        (
            "api-fastapi",
            {
                "list": ["$.items[0].price"],
                "GET /items": ["$.items[0].price"],
                "GET /health": ["status"],
                "OpenAPI routes": ["GET /health"],
            },
            {"old": 1200, "new": 1250, "delta": "+50"},
        ),
        ("api-express", {"GET /notes": ["$.notes[1]"]}, {"kind": "added", "old": None}),
        ("api-java", {"GET /account": ["$.account.balance"]}, {"old": 2**53 + 1, "new": 2**53, "delta": "-1"}),
    ],
)
def test_each_example_shows_its_planted_change_and_nothing_else(hood, project, example, expected, values):
    shutil.copytree(EXAMPLES / example, project, dirs_exist_ok=True)
    project.commit().git("apply", "change.patch")
    job = hood.json("apidiff", project)
    (check,) = job["checks"]
    assert (job["verdict"], check["notes"]) == ("WARN", []), check
    changed = {each["name"]: each["differences"] for each in check["endpoints"] if each["changed"]}
    assert {name: [each["path"] for each in found] for name, found in changed.items()} == expected
    assert next(iter(changed.values()))[0].items() >= values.items()
    assert all(each["new_status"] < 300 for each in check["endpoints"])
    assert len(check["source_diff"]["files"]) == 1


CLOCKS = {
    "/now": "self.answer({'id': str(uuid.uuid4()), 'at': now.isoformat(), 'second': int(time.time()), "
    "'day': str(now.date()), 'rows': [{'id': uuid.uuid4().hex, 'n': n} for n in range(3)], 'price': 5}, "
    "X_Request_Id=uuid.uuid4().hex)",
    "/page": "self.answer(f'<p>Made {now:%c}</p>\\n<i>{uuid.uuid4()}</i>'.encode())",
}


def age_the_cache(hood, *, only_replies=False):
    """Makes the cached base say yesterday wherever it says today."""
    today = datetime.now(UTC).date()
    before = '\\"' if only_replies else '"'
    query = "UPDATE cache SET value = CAST(replace(value, ?1, ?2) AS BLOB) WHERE kind = ?3 AND instr(value, ?1)"
    assert sql(hood, f"{query} RETURNING key", f"{before}{today}", f"{before}{today - timedelta(1)}", "api-replies")


def test_an_unchanged_backend_gives_no_difference_twenty_times_also_with_an_old_base(hood, project):
    project.commit(backend(CLOCKS))
    base_runs = []
    for number in range(20):
        if number in (5, 10):
            age_the_cache(hood, only_replies=number == 5)
        job = hood.client.apidiff(project.write({"README": str(number)}), reinstall=number >= 17)
        assert (job.verdict, places(job)) == ("PASS", {}), job
        base_runs.append(hood.log(job, "step").count("base: Starting the backend"))
    assert (base_runs[0], base_runs[5], base_runs[10], base_runs[19], min(base_runs)) == (2, 1, 2, 2, 0)
    assert {"$.id", "$.at", "$.rows[*].id", "header.x-request-id"} <= {
        m.path for m in job.checks[0].endpoints[0].masked
    }

    # The control: an old base does not hide a change to the date either.
    age_the_cache(hood)
    changed = {"/now": CLOCKS["/now"].replace("str(now.date())", "'2001-01-01'").replace(": 5", ": 6")}
    job = hood.client.apidiff(project.write({"routes.json": json.dumps(CLOCKS | changed)}))
    assert places(job) == {"GET /now": ["$.day", "$.price"]}


def test_a_login_is_carried_forward_and_stored_nowhere(hood, project):
    routes = {
        "/login": "self.answer({'key': TOKEN}, Set_Cookie=f'sid={SESSION}; Secure; HttpOnly')",
        "/me": "self.answer({'known': [self.headers['authorization'] == 'Bearer ' + TOKEN, "
        "self.headers['cookie'] == 'sid=' + SESSION], 'echo': [TOKEN, SESSION], 'name': 'Ada'})",
        "/zip": "self.answer(gzip.compress(b'{\"a\": 1}'), Content_Encoding='gzip')",
    }
    endpoints = [
        {"path": "/login", "capture": {"token": "$.key"}},
        {"path": "/me?t={{token}}", "headers": {"Authorization": "Bearer {{token}}"}},
        {"path": "/zip"},
    ]
    project.commit(backend(routes, endpoints=endpoints))
    hostile = "<script>alert(1)</script>[a](http://a.invalid)"
    edited = json.dumps(routes).replace("Ada", hostile).replace("; HttpOnly", "").replace(": 1}", ": 2}")
    # The change drops its endpoints from the configuration, which counts for nothing.
    job = hood.client.check(project.write(backend({}) | {"routes.json": edited}))
    assert places(job) == {"GET /login": ["header.set-cookie.sid"], "GET /me": ["$.name"], "GET /zip": ["$.a"]}
    replies = {(each.side, each.endpoint): each for each in hood.client.replies(job.id)}
    assert json.loads(replies["head", "GET /me"].body)["known"] == [True, True]
    assert "GET /me?t=[redacted:" in hood.log(job)
    assert not files_holding(hood, "issued-[0-9a-f]{32}")
    for name in FORMATS:
        for language, kind in (("en", "value-changed"), ("zh", "value-changed" if name == "json" else "值变化")):
            report = hood.client.report(job.id, name, language)
            report = json.dumps(json.loads(report), ensure_ascii=False) if name == "sarif" else report
            assert "$.name" in report and kind in report, name
    assert "<script" not in hood.client.report(job.id, "html")
    assert "routes.json (modified)" in hood.client.report(job.id, "markdown")


def test_a_backend_that_misbehaves_fails_with_the_cause_and_its_log(hood, project):
    bad = {
        "/error": "self.answer({}, 500)",
        "/hang": "time.sleep(600)",
        "/trickle": "self.forever(b'x', 0.05)",
        "/away": "self.answer(b'', 302, Location='https://elsewhere.invalid/')",
        "/cut": "self.answer(b'short', Content_Length='100')",
        "/crash": "print('last words') or os._exit(7)",
        "/after": "self.answer({})",
    }
    project.commit(backend(dict.fromkeys(bad, "self.answer({})"), request_timeout=2, ignore=["status"]))
    job = hood.client.apidiff(project.write({"routes.json": json.dumps(bad)}))
    (check,) = job.checks
    assert {each.path: (each.new_status, each.new_problem, each.failed) for each in check.endpoints} == {
        "/error": (500, None, True),
        "/hang": (None, "timeout", True),
        "/trickle": (200, "endless", True),
        "/away": (302, None, False),
        "/cut": (200, "broken", True),
        "/crash": (None, "broken", True),
        "/after": (None, "not_running", True),
    }
    assert (job.verdict, check.exit_code, [note.code for note in check.notes]) == ("FAIL", 7, ["api_redirect"])
    report = hood.client.report(job.id)
    assert "ended during the replay" in report and "last words" in report and "200 → 500" in report


def test_a_head_that_does_not_start_fails_and_a_base_that_does_not_warns(hood, project):
    working = backend({"/": "self.answer({})"}, ready="/")
    # Only the start that must time out gets a short limit.
    hanging = backend({"/": ""}, start="echo about to; sleep 600", start_timeout=3)
    for base, ended, cause in (
        (hanging, "timeout", "within 3 s"),
        (working, "exited", "before it was ready. Its exit code was 3"),
    ):
        job = hood.client.apidiff(project.commit(base).write({"server.py": "print('about to'); raise SystemExit(3)"}))
        (check,) = job.checks
        assert (job.verdict, check.ended, cause in check.error, check.output) == ("FAIL", ended, True, "about to\n")
    job = hood.client.apidiff(project.commit({"server.py": "raise SystemExit('no luck')"}).write(working))
    assert (job.verdict, [note.code for note in job.checks[0].notes]) == ("WARN", ["api_base_failed"])
    assert "no luck" in hood.client.report(job.id)


def test_what_was_not_compared_is_never_a_pass(hood, project):
    with pytest.raises(InvalidInput, match=r"Set apidiff\.start"):
        hood.client.apidiff(project.write({"README": ""}))
    with pytest.raises(InvalidInput, match=r"apidiff\.har names gone\.har"):
        hood.client.apidiff(project.write(backend({}, har="gone.har")))
    routes = {"/old-error": "self.answer({}, 500)", "/flood": "self.forever(b'x' * 2**20, 0)"}
    routes["/noise"] = "self.answer(bytes(1) + os.urandom(9))"
    endpoints = [{"path": "/old-error", "capture": {"id": "$.id"}}, {"path": "/flood"}, {"path": "/{{id}}"}]
    endpoints += [{"path": "/noise"}, {"name": "known noise", "path": "/noise", "ignore": "body"}]
    project.commit(backend(routes, endpoints=endpoints, routes="/old-error", request_timeout=60))
    job = hood.client.apidiff(project.write({"README": "edited"}))
    assert [each.new_problem for each in job.checks[0].endpoints] == [None, "too_large", "uncaptured", None, None]
    notes = {note.code: note.message for note in job.checks[0].notes}
    assert (job.verdict, set(notes)) == ("WARN", {"api_no_document", "api_unanswered", "api_errors", "api_body_masked"})
    assert notes["api_body_masked"].endswith("on: GET /noise")


def test_moved_items_get_more_runs_and_a_served_document_can_be_narrowed(hood, project):
    document = {"openapi": "3.1.0", "paths": {"/list": {"get": {}}, "/events": {"get": {}}}}
    routes = {"/doc": f"self.answer({document})", "/list": "self.answer(['a', 'b'])"}
    project.commit(backend(routes, endpoints=[], openapi="/doc", exclude="GET /ev*"))
    del document["paths"]["/events"]
    routes = {"/doc": f"self.answer({document})", "/list": "self.answer(['b', 'a'])"}
    job = hood.client.apidiff(project.write({"routes.json": json.dumps(routes)}))
    assert places(job) == {"GET /list": ["$[0]", "$[1]"], "OpenAPI routes": ["GET /events"]}
    assert (job.checks[0].notes, hood.log(job, "step").count("base: Starting the backend")) == ([], 6)
