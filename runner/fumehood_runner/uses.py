"""When each stored thing was last used. Retention removes nothing that was used after its cutoff."""

import time
from collections.abc import Iterable

import msgspec

from .database import Database

# A use this close to the last is not written, so that most cost no write.
_STEP_SECONDS = 30


class Uses:
    def __init__(self, database: Database, kind: str) -> None:
        self._database = database
        self._kind = kind

    def note(self, keys: Iterable[str]) -> None:
        self._write(keys, f"UPDATE SET time = excluded.time WHERE time < excluded.time - {_STEP_SECONDS}")

    def count_from_now(self, keys: Iterable[str]) -> None:
        """For those that have no recorded use."""
        self._write(keys, "NOTHING")

    def last(self, keys: Iterable[str]) -> dict[str, float]:
        """`keys` are all that exist, and any other is forgotten."""
        self.count_from_now(existing := set(keys))
        times = self.recorded()
        self.forget(times.keys() - existing)
        return {key: times[key] for key in existing}

    def recorded(self) -> dict[str, float]:
        return dict(self._database.rows("SELECT key, time FROM uses WHERE kind = ?", self._kind))

    def forget(self, keys: Iterable[str]) -> None:
        query = "DELETE FROM uses WHERE kind = ? AND key IN (SELECT value FROM json_each(?))"
        self._database.rows(query, self._kind, as_list(keys))

    def _write(self, keys: Iterable[str], on_conflict: str) -> None:
        query = f"INSERT INTO uses SELECT ?, value, ? FROM json_each(?) WHERE true ON CONFLICT DO {on_conflict}"
        self._database.rows(query, self._kind, time.time(), as_list(keys))


def as_list(keys: Iterable[str]) -> str:
    """For json_each, as SQLite takes only so many parameters."""
    return msgspec.json.encode(list(keys)).decode()
