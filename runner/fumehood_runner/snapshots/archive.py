"""Turns an uploaded tar.gz or zip into a snapshot. Nothing is unpacked under its own name."""

import gzip
import io
import math
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from ..errors import InvalidInput, TooLarge
from ..text import one_line
from .store import SnapshotStore
from .tree import EXECUTABLE, FILE, LOCAL_FOLDERS, check_path

_MAX_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 32 << 20
# For one entry of a tar file, and for the whole listing of a zip file.
_MAX_HEADER_BYTES = 2 << 20
_MAX_LISTING_BYTES = 64 << 20
_ORDINARY_HEADER_BYTES = 4096
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    RuntimeError,
    gzip.BadGzipFile,
)


@dataclass
class _Member:
    name: str
    size: int
    mode: int
    open: Callable[[], Any]
    header_size: int = 0


class _Rationed:
    """tarfile and zipfile read headers into memory whole, at whatever size the archive declares."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self._stream = stream
        self._left = math.inf

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def at_most(self, size: int) -> Iterator[None]:
        self._left = size
        yield
        self._left = math.inf

    def read(self, size: int | None = None) -> bytes:
        """zipfile gives no size when it is near the end."""
        self._left -= size or 0
        if self._left < 0 or (size or 0) < 0:
            raise ValueError("its headers are too long")
        return self._stream.read(-1 if size is None else size)


def add_archive(store: SnapshotStore, upload: IO[bytes], *, strip: bool) -> str:
    """With `strip`, a single folder that holds everything becomes the root."""
    size = upload.seek(0, io.SEEK_END)
    allowance = max(_ALWAYS_ALLOWED_BYTES, size * _MAX_EXPANSION)
    upload.seek(0)
    magic = upload.read(4)
    upload.seek(0)
    kept: list[tuple[str, str]] = []
    place = "its start"

    def contents() -> Iterator[tuple[IO[bytes], int]]:
        nonlocal place
        total = 0
        members = _zip_members(upload, size) if magic in _ZIP_STARTS else _tar_members(upload, magic[:2] == b"\x1f\x8b")
        for count, member in enumerate(members, 1):
            place = f"the entry {member.name[:200]!r}"
            total += member.size + max(0, member.header_size - _ORDINARY_HEADER_BYTES)
            store.check_limits(count, total, f"With {place}, the archive")
            if total > allowance:
                raise TooLarge(
                    f"With {place}, the archive unpacks to over {_MAX_EXPANSION} times its own size. "
                    "Leave that file out, or send a tar that is not compressed."
                )
            if path := _path_to_keep(member):
                kept.append((path, EXECUTABLE if member.mode & 0o100 else FILE))
                with member.open() as content:
                    yield content, member.size

    try:
        blobs = store.blobs.add_all(contents())
    except _DAMAGE as error:
        raise InvalidInput(
            f"The archive is damaged at {place} ({one_line(str(error), 200)}). Send a whole tar.gz, tar or zip file."
        ) from None
    if not kept:
        raise InvalidInput("The archive holds no files. Pack the project's folder and send it again.")
    top = kept[0][0].partition("/")[0] + "/"
    cut = len(top) if strip and all(path.startswith(top) for path, _ in kept) else 0
    return store.add({path[cut:]: f"{mode} {blob}" for (path, mode), blob in zip(kept, blobs, strict=True)})


def _path_to_keep(member: _Member) -> str | None:
    parts = [part for part in member.name.split("/") if part not in ("", ".")]
    if ".." in parts or re.match(r"/|[A-Za-z]:", member.name):
        raise InvalidInput(
            f"The entry {member.name[:200]!r} points outside the archive. Pack the project with relative names."
        )
    if stat.S_ISDIR(member.mode) or LOCAL_FOLDERS.intersection(parts) or {".git", "__MACOSX"} & set(parts):
        return None
    if not stat.S_ISREG(member.mode):
        raise InvalidInput(
            f"The entry {member.name[:200]!r} is a link or a special file. Leave it out, or send the "
            "project with the fumehood command, which keeps links."
        )
    check_path(path := "/".join(parts))
    return path


def _zip_members(upload: IO[bytes], size: int) -> Iterator[_Member]:
    stream: Any = _Rationed(upload)
    with stream.at_most(_MAX_LISTING_BYTES):
        archive = zipfile.ZipFile(stream)
    for info in archive.infolist():
        # zipfile unpacks the other methods with no limit on what one read gives.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidInput(
                f"The entry {info.filename[:200]!r} is not compressed with deflate. Send a plain zip, or a tar.gz."
            )
        if not 0 <= info.header_offset < size:
            raise ValueError("an entry lies outside it")
        # Windows PowerShell writes backslashes, and no Windows tool writes a mode.
        name, mode = info.filename.replace("\\", "/"), info.external_attr >> 16
        kind = stat.S_IFDIR if name.endswith("/") else stat.S_IFMT(mode) or stat.S_IFREG
        yield _Member(name, info.file_size, kind | stat.S_IMODE(mode), partial(archive.open, info))


def _tar_members(upload: IO[bytes], compressed: bool) -> Iterator[_Member]:
    stream: Any = _Rationed(gzip.GzipFile(fileobj=upload, mode="rb") if compressed else upload)
    with stream.at_most(_MAX_HEADER_BYTES):
        archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")
    start = 0
    while True:
        with stream.at_most(_MAX_HEADER_BYTES):
            if not (info := archive.next()):
                break
        if info.size < 0:
            raise ValueError(f"a header declares {info.size} bytes")
        regular = info.isreg() and not info.issparse()
        kind = stat.S_IFDIR if info.isdir() else stat.S_IFREG if regular else stat.S_IFLNK
        content = partial(archive.extractfile, info)
        yield _Member(info.name, info.size, kind | info.mode & 0o777, content, info.offset_data - start)
        # tarfile would keep every header, and copy a global one into each that follows.
        start, archive.members, archive.pax_headers = archive.offset, [], {}  # type: ignore[attr-defined]
    # tarfile takes a damaged header for the end of the archive, which would lose the files after it.
    stream.seek(archive.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise ValueError("it does not end as a tar file should")
    # gzip's checksum comes last.
    with stream.at_most(_MAX_HEADER_BYTES):
        stream.read(_MAX_HEADER_BYTES)
