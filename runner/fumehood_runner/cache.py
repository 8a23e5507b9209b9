"""Stores what depends on content alone. An entry that is missing or unreadable is simply made again."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Generic, TypeVar

import msgspec

from .database import Database
from .uses import as_list

Value = TypeVar("Value")


def key_of(*inputs: object) -> str:
    return hashlib.sha256(msgspec.json.encode(inputs, order="deterministic")).hexdigest()


class Cache(Generic[Value]):
    def __init__(self, database: Database, kind: str, shape: type[Value]) -> None:
        self._database = database
        self._kind = kind
        self._decoder = msgspec.json.Decoder(shape)

    def get(self, key: str) -> Value | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Iterable[str]) -> dict[str, Value]:
        return self._select("AND key IN (SELECT value FROM json_each(?))", as_list(keys))

    def all(self) -> dict[str, Value]:
        return self._select("")

    def put(self, key: str, value: Value) -> None:
        self.put_many({key: value})

    def put_many(self, values: Mapping[str, Value]) -> None:
        rows = [(self._kind, key, msgspec.json.encode(value)) for key, value in values.items()]
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR REPLACE INTO cache VALUES (?, ?, ?)", rows)

    def remove(self, key: str) -> None:
        self._database.rows("DELETE FROM cache WHERE kind = ? AND key = ?", self._kind, key)

    def _select(self, condition: str, *parameters: object) -> dict[str, Value]:
        query = f"SELECT key, value FROM cache WHERE kind = ? {condition}"
        found = {}
        for key, value in self._database.rows(query, self._kind, *parameters):
            with suppress(msgspec.DecodeError):
                found[key] = self._decoder.decode(value)
        return found
