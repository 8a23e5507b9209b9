"""The SQLite file and its schema. Append a migration for every change; never edit a released one."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .errors import FumehoodError

MIGRATIONS = [
    """
    CREATE TABLE controller (id TEXT NOT NULL);
    INSERT INTO controller VALUES (lower(hex(randomblob(6))));
    CREATE TABLE blobs (id TEXT PRIMARY KEY, size INTEGER NOT NULL, content BLOB);
    CREATE TABLE snapshots (
        id TEXT PRIMARY KEY, origin TEXT REFERENCES snapshots, size INTEGER NOT NULL, changes BLOB NOT NULL
    );
    CREATE TABLE jobs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, state TEXT NOT NULL, idempotency_key TEXT UNIQUE,
        attempts INTEGER NOT NULL DEFAULT 0, cancel_requested INTEGER NOT NULL DEFAULT 0,
        request BLOB NOT NULL, result BLOB NOT NULL
    );
    CREATE INDEX jobs_by_state ON jobs (state, number);
    CREATE TABLE cache (kind TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (kind, key));
    """,
    """
    ALTER TABLE controller ADD COLUMN salt TEXT;
    UPDATE controller SET salt = lower(hex(randomblob(16)));
    CREATE TABLE tokens (name TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, scopes TEXT NOT NULL, created TEXT NOT NULL);
    CREATE TABLE rounds (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, workspace TEXT, record BLOB NOT NULL, source TEXT NOT NULL
    );
    CREATE INDEX rounds_by_workspace ON rounds (workspace);
    CREATE TABLE acceptances (
        round TEXT NOT NULL, base TEXT NOT NULL, head TEXT NOT NULL, digest TEXT NOT NULL, decision BLOB NOT NULL
    );
    CREATE INDEX acceptances_by_head ON acceptances (head);
    """,
    "CREATE TABLE uses (kind TEXT, key TEXT, time REAL NOT NULL, PRIMARY KEY (kind, key)) WITHOUT ROWID",
    """
    CREATE TABLE fixes (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, state TEXT NOT NULL,
        idempotency_key TEXT UNIQUE, record BLOB NOT NULL
    );
    CREATE INDEX fixes_by_state ON fixes (state);
    CREATE TABLE fix_projects (name TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE fix_lines (run TEXT, file TEXT, number INTEGER, line BLOB NOT NULL, PRIMARY KEY (run, file, number));
    CREATE TRIGGER fix_lines_stay BEFORE UPDATE ON fix_lines BEGIN SELECT raise(ABORT, 'append-only'); END;
    CREATE TRIGGER fix_lines_go_with_their_run BEFORE DELETE ON fix_lines
        WHEN old.run IN (SELECT id FROM fixes) BEGIN SELECT raise(ABORT, 'append-only'); END
    """,
]


class Database:
    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
        self._lock = threading.RLock()
        # A home folder that the user made is open to others. SQLite's other files take this one's mode.
        path.touch(0o600)
        with suppress(PermissionError):
            path.chmod(0o600)
        self._connection = sqlite3.connect(path, check_same_thread=False)
        # In this mode a commit survives the death of the process, without waiting for the disk.
        self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        version = self.value("PRAGMA user_version")
        if version > len(migrations):
            raise FumehoodError(
                f"{path} has format {version}, from a newer Fumehood; this one reads up to "
                f"{len(migrations)}. Upgrade Fumehood, or set FUMEHOOD_HOME to another folder."
            )
        for number, script in enumerate(migrations[version:], version + 1):
            with self.transaction() as connection:
                connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")

    @property
    def salt(self) -> str:
        """Keys the digests that stand for redacted credentials. It is never shown."""
        return str(self.value("SELECT salt FROM controller"))

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection:
            yield self._connection

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self.transaction() as connection:
            return connection.execute(query, parameters).fetchall()

    def value(self, query: str, *parameters: object) -> Any:
        rows = self.rows(query, *parameters)
        return rows[0][0] if rows else None
