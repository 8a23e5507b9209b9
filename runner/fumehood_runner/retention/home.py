"""Removes old jobs, snapshots, cached results and file contents from the home folder.

Work goes on meanwhile. It notes each use before it relies on a snapshot or a blob, and a removal looks at the last use
in the same transaction.
"""

import re
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..database import Database
from ..snapshots.store import SnapshotStore
from ..uses import Uses, as_list

_BLOB_ID = re.compile(rb'[ "]([0-9a-f]{40})"')
_CLIENT_STATE = re.compile(r"[0-9a-f]{32}(\.index)?")
# The first has a bound of its own, and the second stands in for a registry that is down.
_LASTING_CACHES = "('environments', 'rule-packs')"
_FOLDERS = ("blobs", "logs", "artifacts")
_BATCH = 5000


class Store:
    def __init__(self, home: Path, database: Database, snapshots: SnapshotStore) -> None:
        self._home = home
        self._database = database
        self._snapshots = snapshots

    def size(self) -> int:
        pages, free, page_size = (
            self._database.value(f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size")
        )
        size: int = (pages - free) * page_size
        for path in (path for folder in _FOLDERS for path in (self._home / folder).rglob("*")):
            with suppress(FileNotFoundError):
                size += path.stat().st_size
        return size

    def ended_jobs(self) -> dict[str, float]:
        """With the time that each ended."""
        rows = self._database.rows("SELECT id FROM jobs WHERE state NOT IN ('queued', 'running')")
        return Uses(self._database, "job").last(job_id for (job_id,) in rows)

    def remove_jobs(self, ids: set[str]) -> None:
        """Also removes the files of jobs that a killed controller had half removed."""
        files = [path for folder in ("logs", "artifacts") for path in (self._home / folder).glob("*")]
        self._database.rows("DELETE FROM jobs WHERE id IN (SELECT value FROM json_each(?))", as_list(ids))
        Uses(self._database, "job").forget(ids)
        kept = {job_id for (job_id,) in self._database.rows("SELECT id FROM jobs")}
        for path in files:
            if re.fullmatch(r"[0-9a-f]{12}", path.stem) and path.stem not in kept:
                _erase(path)

    def remove_snapshots(self, cutoff: float, needed: set[str]) -> int:
        uses = Uses(self._database, "snapshot")
        stored = (identity for (identity,) in self._database.rows("SELECT id FROM snapshots"))
        uses.count_from_now(stored)
        of_jobs = self._read("SELECT json_extract(request, '$.head'), json_extract(request, '$.base') FROM jobs")
        kept = as_list(needed | {identity for row in of_jobs for identity in row if identity})
        query = """
            DELETE FROM snapshots WHERE id IN (SELECT key FROM uses WHERE kind = 'snapshot' AND time < ?)
            AND id NOT IN (SELECT value FROM json_each(?))
            AND id NOT IN (SELECT origin FROM snapshots WHERE origin IS NOT NULL)
        """
        with self._database.transaction() as connection:
            # The second time, for those that only the first's were stored as changes from.
            removed = sum(connection.execute(query, (cutoff, kept)).rowcount for _ in range(2))
            connection.execute("DELETE FROM uses WHERE kind = 'snapshot' AND key NOT IN (SELECT id FROM snapshots)")
            if removed:
                self._snapshots.forget_loaded()
        return removed

    def remove_cached(self, cutoff: float) -> int:
        """By age and not by use, as an entry is simply made again."""
        name, old = "kind || ' ' || key", "SELECT key FROM uses WHERE kind = 'cache' AND time < ?"
        entries = f"FROM cache WHERE kind NOT IN {_LASTING_CACHES}"
        self._database.rows(f"INSERT OR IGNORE INTO uses SELECT 'cache', {name}, ? {entries}", time.time())
        # A job may have read one of these a moment ago.
        named = self._read(f"SELECT value {entries} AND {name} IN ({old})", cutoff)
        Uses(self._database, "blob").note({blob.decode() for (value,) in named for blob in _BLOB_ID.findall(value)})
        with self._database.transaction() as connection:
            removed = connection.execute(f"DELETE {entries} AND {name} IN ({old})", (cutoff,)).rowcount
            connection.execute("DELETE FROM uses WHERE kind = 'cache' AND time < ?", (cutoff,))
        return removed

    def remove_contents(self, cutoff: float) -> None:
        """Removes the blobs that no snapshot or cached result names."""
        values = (zlib.decompress(packed) for (packed,) in self._read("SELECT changes FROM snapshots"))
        # Numbers take half the memory of ids, and two that agree only keep a blob longer.
        named = {int(blob[:15], 16) for value in values for blob in _BLOB_ID.findall(value)}
        named |= {
            int(blob[:15], 16) for (value,) in self._read("SELECT value FROM cache") for blob in _BLOB_ID.findall(value)
        }
        files = [path.name for path in (self._home / "blobs").iterdir() if re.fullmatch(r"[0-9a-f]{40}", path.name)]
        stored = (blob for each in (self._read("SELECT id FROM blobs"), zip(files)) for (blob,) in each)
        unnamed = [blob for blob in stored if int(blob[:15], 16) not in named]
        for start in range(0, len(unnamed), _BATCH):
            self._snapshots.blobs.remove_unused(unnamed[start : start + _BATCH], cutoff)
        self._database.rows("DELETE FROM uses WHERE kind = 'blob' AND time < ?", cutoff)

    def remove_scraps(self, cutoff: float) -> None:
        """Half-written files, and what the client remembers of folders that it no longer sends."""
        states = [path for path in (self._home / "client").glob("*") if _CLIENT_STATE.fullmatch(path.name)]
        for path in (*self._home.glob("tmp" + "[0-9a-f]" * 16), *states):
            with suppress(OSError):
                if path.stat().st_mtime < cutoff:
                    path.unlink()

    def shrink(self) -> None:
        """Gives the database's free pages back to the disk. All else waits meanwhile."""
        if self._database.value("PRAGMA freelist_count") * 4 > self._database.value("PRAGMA page_count"):
            # It needs room for a copy, and the pages are used again anyway.
            with suppress(sqlite3.OperationalError):
                self._database.rows("VACUUM")
        self._database.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def _read(self, query: str, *parameters: object) -> Iterator[Any]:
        """Row by row on a connection of its own, so that it holds up nothing."""
        with closing(sqlite3.connect(self._home / "fumehood.db")) as connection:
            yield from connection.execute(query, parameters)


def _erase(path: Path) -> None:
    # Windows refuses while a file is being read, and the next collection tries again.
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
