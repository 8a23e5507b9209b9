"""Generators for the property tests. FUZZ_TIMES=50 runs fifty times as many examples."""

import os
import tracemalloc
from copy import deepcopy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

# What parsers trip over: NUL, escapes, half of a pair, digits that are not ASCII, and more digits than int() takes.
ODD_TEXT = st.sampled_from(
    ["", " ", "\0", "\n", "\x1b[2J", "\ud83d", "\u202e", "٣", "9" * 5000, ".", "..", "../up", "/", "*", "{", "\\"]
)
TEXT = st.one_of(ODD_TEXT, st.text(max_size=12))
JUNK = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.just(10**400), st.floats(), TEXT),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)


def examples(count):
    return settings(
        max_examples=count * int(os.environ.get("FUZZ_TIMES", 1)),
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
    )


@st.composite
def damaged(draw, content, pieces=()):
    """`content` with a few stretches replaced, by noise or by `pieces` of its own syntax."""
    result, numbers = bytearray(content), draw(st.randoms(use_true_random=True))
    patches = st.binary(max_size=4) | st.sampled_from([b"\0\0\0\0", b"\xff\xff\xff\xff", b"9" * 5000, *pieces])
    for patch in draw(st.lists(patches, min_size=1, max_size=3)):
        # Hypothesis's own integers favour the start.
        start = numbers.randint(0, len(result))
        result[start : start + numbers.choice([0, 1, len(patch), len(patch), 20])] = patch
    return bytes(result)


@st.composite
def misshapen(draw, document, junk=JUNK):
    """A JSON-like `document` with a few of its parts dropped, renamed or replaced."""
    result, numbers = [deepcopy(document)], draw(st.randoms(use_true_random=True))
    for _ in range(numbers.randint(1, 3)):
        parent, key = numbers.choice(list(_places(result)))
        action = numbers.choice(["replace", "replace", "replace", "drop", "rename"])
        if action == "drop" and parent is not result:
            del parent[key]
        elif action == "rename" and isinstance(parent, dict):
            parent[draw(TEXT)] = parent.pop(key)
        else:
            parent[key] = draw(TEXT | junk if isinstance(parent[key], str) else junk)
    return result[0]


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def peak_of(work):
    """What `work` returns, and the most memory that it held."""
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
