"""Reads a project's manifests. They come from the change, so any shape is possible."""

import json
import re
import tomllib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import yaml

from ..errors import SetupFailed
from ..snapshots.store import Snapshot
from ..text import one_line, size_text, without_lone_surrogates
from ..yaml_loader import Loader

Table = dict[str, Any]
# PyYAML is slow, and only settings are read with it: never a lock file.
_MAX_YAML_CHARACTERS = 1 << 20
# tomllib keeps every prefix of a dotted key, so its memory grows with the square of a key's length.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}""")


def read_toml(snapshot: Snapshot, path: str | None) -> Table:
    return _read(snapshot, path, _toml)


def read_json(snapshot: Snapshot, path: str | None) -> Table:
    return _read(snapshot, path, _json)


def read_yaml(snapshot: Snapshot, path: str | None) -> Table:
    return _read(snapshot, path, _yaml)


def _json(text: str) -> object:
    return json.loads(without_lone_surrogates(text.encode()))


def _toml(text: str) -> object:
    if _LONG_KEY.search(text):
        raise ValueError("a dotted key has too many parts")
    return tomllib.loads(text)


def _yaml(text: str) -> object:
    if len(text) > _MAX_YAML_CHARACTERS:
        raise ValueError(f"it is over {size_text(_MAX_YAML_CHARACTERS)}")
    return yaml.load(text, Loader)


def _read(snapshot: Snapshot, path: str | None, parse: Callable[[str], object]) -> Table:
    try:
        return _parsed(snapshot.text(path) if path else "", parse)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise SetupFailed(f"{path} cannot be read: {one_line(str(error), 200)}. Mend the file.") from None


# Lock files are slow to parse and seldom change. Callers must not alter the result.
@lru_cache(maxsize=32)
def _parsed(text: str, parse: Callable[[str], object]) -> Table:
    return table(parse(text)) if text.strip() else {}


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *keys: str) -> Table:
    return found if isinstance(found := at(value, *keys), dict) else {}


def items(value: object, *keys: str) -> list[Any]:
    return found if isinstance(found := at(value, *keys), list) else []


def strings(value: object, *keys: str) -> list[str]:
    return [item for item in items(value, *keys) if isinstance(item, str)]


def string(value: object, *keys: str) -> str:
    return found if isinstance(found := at(value, *keys), str) else ""
