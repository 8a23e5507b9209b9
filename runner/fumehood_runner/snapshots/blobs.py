"""File contents by id. Ids come from libgit2, whose SHA-1 refuses content built to collide."""

import io
import os
import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pygit2

from ..database import Database
from ..errors import InvalidInput
from ..home import make_private_folder
from ..uses import Uses, as_list

# Small contents go in the database, where thousands cost one write. Larger ones are files, and are streamed.
_INLINE_BYTES = 256 << 10
_BATCH_BYTES = 4 << 20
_CHUNK = 1 << 20
_SIZE = struct.Struct(">Q")


class BlobStore:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = make_private_folder(folder)
        self.uses = Uses(database, "blob")
        for unfinished in folder.glob("tmp*"):
            unfinished.unlink()

    def add(self, content: bytes) -> str:
        return self.add_all([(io.BytesIO(content), len(content))])[0]

    def add_all(self, sources: Iterable[tuple[IO[bytes], int]]) -> list[str]:
        """Store the next `size` bytes of each source."""
        ids: list[str] = []
        batch: list[tuple[str, int, bytes | None]] = []
        batch_bytes = 0
        for source, size in sources:
            content = _read(source, size) if size <= _INLINE_BYTES else None
            ids.append(self._add_file(source, size) if content is None else str(pygit2.hash(content)))
            batch.append((ids[-1], size, content))
            batch_bytes += size + 256
            if batch_bytes > _BATCH_BYTES:
                self._insert(batch)
                batch, batch_bytes = [], 0
        self._insert(batch)
        return ids

    def add_records(self, upload: IO[bytes]) -> int:
        """Store an upload made of records: eight bytes of size, then the content."""

        def records() -> Iterator[tuple[IO[bytes], int]]:
            while first := upload.read(1):
                yield upload, _SIZE.unpack(first + _read(upload, _SIZE.size - 1))[0]

        return len(self.add_all(records()))

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """The size of each blob that is stored."""
        return dict(self._select("id, size", list(ids)))

    def read(self, blob: str) -> bytes:
        return b"".join(self.stream([blob]))

    def stream(self, ids: Iterable[str]) -> Iterator[bytes]:
        """The contents of the blobs, one after another, in pieces."""
        remaining = iter(ids)
        while batch := list(islice(remaining, 64)):
            contents = dict(self._select("id, content", batch))
            for blob in batch:
                if (content := contents[blob]) is not None:
                    yield content
                    continue
                with open(self._folder / blob, "rb") as file:
                    while piece := file.read(_CHUNK):
                        yield piece

    def remove_unused(self, ids: list[str], cutoff: float) -> None:
        """Remove those that have not been used since `cutoff`."""
        query = "SELECT value FROM json_each(?) EXCEPT SELECT key FROM uses WHERE kind = 'blob' AND time >= ?"
        # The outer transaction only keeps a new use waiting until the files have gone too.
        with self._database.transaction():
            unused = [blob for (blob,) in self._database.rows(query, as_list(ids), cutoff)]
            self._database.rows("DELETE FROM blobs WHERE id IN (SELECT value FROM json_each(?))", as_list(unused))
            for blob in unused:
                with suppress(OSError):
                    (self._folder / blob).unlink()

    def _select(self, columns: str, ids: list[str]) -> list[Any]:
        query = f"SELECT {columns} FROM blobs WHERE id IN (SELECT value FROM json_each(?))"
        return self._database.rows(query, as_list(ids))

    def _insert(self, rows: list[tuple[str, int, bytes | None]]) -> None:
        self.uses.note(blob for blob, _, _ in rows)
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", rows)

    def _add_file(self, source: IO[bytes], size: int) -> str:
        descriptor, temporary = tempfile.mkstemp(dir=self._folder)
        try:
            with open(descriptor, "wb") as file:
                for offset in range(0, size, _CHUNK):
                    file.write(_read(source, min(_CHUNK, size - offset)))
                file.flush()
                os.fsync(descriptor)
            blob = str(pygit2.hashfile(temporary))
            self.uses.note([blob])
            if not (self._folder / blob).exists():
                os.replace(temporary, self._folder / blob)
            return blob
        finally:
            Path(temporary).unlink(missing_ok=True)


def _read(source: IO[bytes], size: int) -> bytes:
    if len(content := source.read(size)) < size:
        raise InvalidInput("The upload ends in the middle of a file. Send it again.")
    return content
