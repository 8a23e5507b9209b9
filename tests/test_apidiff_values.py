"""The differ, the noise and the redaction, with no engine."""

import copy
import json
import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_runner.apidiff.comparison import MAX_DIFFERENCES, compare
from fumehood_runner.apidiff.json_diff import diff
from fumehood_runner.apidiff.redaction import MARK, Redactor
from fumehood_runner.apidiff.replies import Reply
from fumehood_runner.apidiff.values import covers, encode, parse, parse_path, path_text
from fumehood_runner.results import EndpointResult

# Few distinct leaves, so that generated values often share parts.
LEAVES = st.sampled_from([None, True, False, 0, 1, 2**64, 2**64 + 1, Decimal("1.0"), Decimal("0.1"), "", "1", "a"])
KEYS = st.sampled_from(["id", "a", "b", "odd key"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=6) | st.dictionaries(KEYS, inner), max_leaves=25)
ROWS = st.lists(st.dictionaries(KEYS, LEAVES, min_size=2), max_size=12)
UUIDS = [f"{number:08x}-aaaa-4bbb-8ccc-dddddddddddd" for number in range(20)]


def equal(left, right):
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def apply(value, changes):
    """Level by level: removals from the back, then additions from the front, then the rest."""

    def order(change):
        index = change.path[-1] if change.path and isinstance(change.path[-1], int) else 0
        return len(change.path), *{"removed": (0, -index), "added": (1, index)}.get(change.kind, (2, 0))

    # Through text, so that no two parts are one object.
    root = [parse(encode(value))]
    for change in sorted((each for each in changes if each.kind != "array-resized"), key=order):
        *steps, last = 0, *change.path
        parent = root
        for step in steps:
            parent = parent[step]
        if change.kind != "added":
            assert equal(parent[last], change.old)
        if change.kind == "removed":
            del parent[last]
        elif change.kind == "added" and isinstance(parent, list):
            parent.insert(last, change.new)
        else:
            parent[last] = change.new
    return root[0]


@given(st.tuples(VALUES, VALUES) | st.tuples(ROWS, ROWS) | st.tuples(st.lists(LEAVES), st.lists(LEAVES)))
def test_the_diff_is_empty_exactly_for_equal_values_and_turns_the_old_into_the_new(pair):
    old, new = pair
    changes = list(diff(old, new))
    assert (not changes) == equal(old, new)
    assert equal(apply(old, changes), new)
    assert not list(diff(old, copy.deepcopy(old)))


@given(VALUES, st.randoms(use_true_random=False))
def test_one_edit_anywhere_is_found(value, generator):
    old, new = [value], parse(encode([value]))
    parent, step = new, 0
    while isinstance(child := parent[step], dict | list) and child:
        parent, step = child, generator.choice(list(child) if isinstance(child, dict) else range(len(child)))
    parent[step] = generator.choice([True, 1, Decimal("1.00"), 0, False, 2**64])
    changes = list(diff(old, new))
    assert (not changes) == equal(old, new)
    assert equal(apply(old, changes), new)


@given(st.lists(VALUES, max_size=8), VALUES, st.integers(0, 8))
def test_one_inserted_item_is_one_difference(items, item, place):
    longer = [*items[:place], item, *items[place:]]
    assert [change.kind for change in diff(items, longer)] == ["added"]
    assert [change.kind for change in diff(longer, items)] == ["removed"]


@given(st.lists(st.text() | st.integers(0, 10**6), max_size=4))
def test_a_shown_path_can_be_pasted_into_a_rule(steps):
    assert parse_path(path_text(("$", *steps))) == ("$", *steps)


def test_long_arrays_stay_aligned():
    generator = random.Random(1)
    old = [generator.randrange(50) for _ in range(20_000)]
    new = old.copy()
    for place in range(19_000, 0, -1000):
        new.insert(place, generator.randrange(50))
    assert [change.kind for change in diff(old, new)] == ["array-resized", *["added"] * 19]
    shuffled = generator.sample(old, len(old))
    assert apply(old, diff(old, shuffled)) == shuffled


def reply(body, *headers, status=200):
    content = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
    return Reply(status, list(headers)).with_content(content)


def compared(*sides, ignore=()):
    """The last is the head."""
    *bases, head = (side if isinstance(side, Reply) else reply(side) for side in sides)
    compare(result := EndpointResult("name", "GET", "/"), bases, head, ignore)
    return result


def places(*sides, **options):
    return [(each.path, each.kind) for each in compared(*sides, **options).differences]


def test_numbers_are_exact():
    old = '{"big": 123456789012345678901234567890, "fine": 0.10000000000000000001, "price": 9.99, "same": 1.0}'
    new = '{"big": 123456789012345678901234567891, "fine": 0.1, "price": 10.29, "same": 1}'
    assert [(each.path, each.old, each.new, each.delta) for each in compared(old, new).differences] == [
        ("$.big", 123456789012345678901234567890, 123456789012345678901234567891, "+1"),
        ("$.fine", "0.10000000000000000001", 0.1, "-1E-20"),
        ("$.price", 9.99, 10.29, "+0.30"),
    ]
    assert compared("[1e999999999]", "[1e-999999999]").differences[0].delta is None


def test_every_part_of_a_reply_is_compared():
    old = reply({"odd key": [1], "n": 1, "gone": None}, ("x-a", "1"), ("content-length", "5"), ("date", "then"))
    new = reply({"odd key": [1, 2, 3], "n": True}, ("x-b", "1"), ("content-length", "9"), ("date", "now"), status=201)
    assert places(old, new) == [
        ("status", "status-changed"),
        ("header.x-a", "removed"),
        ("header.x-b", "added"),
        ('$["odd key"]', "array-resized"),
        ('$["odd key"][1]', "added"),
        ('$["odd key"][2]', "added"),
        ("$.n", "type-changed"),
        ("$.gone", "removed"),
    ]
    assert places(b"\x89PNG\0a", b"\x89PNG\0b") == [("body", "binary-changed")]
    assert places(b"\x89PNG\0a", b"\x89PNG\0a") == []
    assert compared("a\nb\n", "a\nc\r\n").differences[0].patch == "@@ -1,2 +1,2 @@\n a\n-b\n+c␍\n"
    assert places({"a": 1}, "<h1>Oops</h1>") == [("body", "text-changed")]
    assert places("[" * 500 + "1" + "]" * 500, "[" * 500 + "2" + "]" * 500) == [("body", "text-changed")]
    gbk = ("content-type", "text/plain; charset=GBK")
    assert "+价格" in compared(reply(b"a", gbk), reply("价格".encode("gbk"), gbk)).differences[0].patch


def test_items_are_paired_by_their_fields_and_a_cap_is_stated():
    old = [{"id": number, "kind": "a", "price": number} for number in range(300)]
    new = [{"id": -1}, *(item | {"price": -5} for item in old)]
    result = compared(old, new)
    assert [each.path for each in result.differences[:3]] == ["$[0]", "$[1].price", "$[2].price"]
    assert (len(result.differences), result.capped) == (MAX_DIFFERENCES, True)
    assert not compared(old, old[1:]).capped


def test_a_masked_field_still_reports_its_type_and_its_removal():
    bases = {"id": UUIDS[0], "at": 1, "price": 5}, {"id": UUIDS[1], "at": 2, "price": 5}
    result = compared(*bases, {"id": UUIDS[2], "at": 3, "price": 5})
    assert (result.changed, [mask.path for mask in result.masked]) == (False, ["$.id", "$.at"])
    assert places(*bases, {"at": "3", "price": 6}) == [
        ("$.id", "removed"),
        ("$.at", "type-changed"),
        ("$.price", "value-changed"),
    ]
    assert places(*bases, {"id": "7", "at": 3, "price": 5}) == [("$.id", "value-changed")]


def test_a_mask_covers_one_item_and_follows_it_when_it_moves():
    def rows(now, price=5):
        return [{"name": "time", "value": now}, {"name": "price", "value": price}]

    assert places(rows(1), rows(2), rows(3, 6)) == [("$[1].value", "value-changed")]
    assert places(rows(1), rows(2), [{"name": "new", "value": 0}, *rows(3)]) == [("$[0]", "added")]


def test_the_words_around_noise_still_count():
    def page(number, heading="Orders"):
        return f"<h1>{heading}</h1> took {number}ms\n<p>{UUIDS[number]} 2030-01-0{number}T10:00:00Z</p>\n"

    assert places(page(1), page(2), page(3)) == []
    (changed,) = compared(page(1), page(2), page(3, "Sales")).differences
    assert [line[:11] for line in changed.patch.splitlines() if line[0] in "+-"] == ["-<h1>Orders", "+<h1>Sales<"]
    assert places({"quote": "The cat"}, {"quote": "The dog"}, {"quote": "A bird sings"}) == []


def test_order_keys_and_items_that_vary_are_masked_and_no_more():
    bases = ["a", "b", "c"], ["c", "a", "b"]
    assert [mask.reason for mask in compared(*bases, ["b", "c", "a"]).masked] == ["order"]
    assert places(*bases, ["b", "c", "a"]) == []
    assert places(*bases, ["b", "a"]) == [("$[2]", "removed")]
    assert places(bases[0], *bases) != []
    assert places({UUIDS[0]: 1}, {UUIDS[1]: 1}, {UUIDS[2]: 1, "total": 1}) == [("$.total", "added")]
    assert places({"a": [1, 2]}, {"a": [3]}, {"a": [4, 5, 6, 7]}) == []
    assert places({"a": [1, 2]}, {"a": [3]}, {"a": None}) == [("$.a", "type-changed")]


def test_ignore_rules_hide_what_they_name_and_are_listed():
    old, new = (reply({"rows": [{"rank": n, "deep": {"seen": n}}], "n": n}, ("x-pod", str(n))) for n in (1, 2))
    result = compared(old, new, ignore=["$.rows[*].rank", "$..seen", "Header.X-Pod", "$.unused"])
    assert [each.path for each in result.differences] == ["$.n"]
    assert {mask.path for mask in result.masked} == {"$.rows[*].rank", "$..seen", "Header.X-Pod"}
    assert places(old, new, ignore=["body"]) == [("header.x-pod", "value-changed")]
    assert not covers(parse_path("$.n"), ("$", "name"))
    for rule in ("items", "$items", "$.a[", "$.a..", ""):
        with pytest.raises(ValueError, match="expected a path"):
            parse_path(rule)


@pytest.mark.parametrize(
    "text",
    [
        '{"accessToken": "s3cret", "n": 1}',
        '{"user": {"PASSWORD": "s3cret \\" more"}}',
        "İİ GET /a?api_key=s3cret&b=1",
        "Authorization: Bearer s3cret-and-more",
        "postgres://app:s3cret@db/shop",
        "x eyJs3cretAAAA.bbbb.cccc",
        "+SECRET_KEY = 's3cret'",
        '+password = "s3cret"',
        '+  apiKey: "s3cret",',
        '+token := "s3cret"',
        '+SECRET   = "s3cret"',
    ],
)
def test_credentials_are_redacted_and_a_changed_one_still_differs(text):
    shown = Redactor("key").text(text)
    assert "s3cret" not in shown and len(MARK.findall(shown)) == 1
    assert shown == Redactor("key").text(text) != Redactor("key").text(text.replace("s3cret", "s4cret"))


@given(st.dictionaries(st.sampled_from(["token", "a token=", "b"]), st.text("token=\":, \\'}/@") | st.integers()))
def test_redacted_json_is_still_json(value):
    assert len(json.loads(Redactor("key").text(json.dumps(value)))) == len(value)


def test_a_cookie_keeps_its_attributes_and_loses_its_value_everywhere():
    def login(value, attributes="; HttpOnly"):
        return reply({"echo": value, "tokens": 5}, ("set-cookie", f"sid={value}{attributes}")).redacted(Redactor("key"))

    assert "first-value" not in repr(login("first-value")) and '"tokens": 5' in login("first-value").body
    bases = login("first-value"), login("second-value")
    assert places(*bases, login("third-value")) == []
    assert places(*bases, login("third-value", "")) == [("header.set-cookie.sid", "value-changed")]
