"""Packs a folder that a job has filled as a layer of an image."""

import os
import zlib
from collections.abc import Callable
from typing import IO, cast

from .wire import CHUNK

_GZIP = 31


class _Packed:
    def __init__(self, send: Callable[[bytes], None]) -> None:
        # Imported here, as is tarfile: few sandboxes need them, and all would start more slowly.
        import hashlib

        self._send = send
        self._compressor = zlib.compressobj(1, wbits=_GZIP)
        self._digest = hashlib.sha256()

    def write(self, data: bytes) -> None:
        self._digest.update(data)
        self._send(self._compressor.compress(data))

    def end(self) -> str:
        self._send(self._compressor.flush())
        return f"sha256:{self._digest.hexdigest()}"


def send_layer(folder: str, name: str, max_bytes: int, send: Callable[[bytes], None]) -> str:
    """Sends `folder`, as `name`, in a compressed tar archive. Returns the digest of the archive before compression."""
    import tarfile

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        nonlocal max_bytes
        if os.path.basename(member.name).startswith(".wh."):
            raise ValueError(f"/{member.name} cannot be stored: in an image, .wh. marks a deleted file. Rename it.")
        # A sparse file takes no room until it is packed.
        if (max_bytes := max_bytes - member.size) < 0:
            raise ValueError("The dependencies are too large to store. Raise limits.environment in settings.yaml.")
        member.mode, member.mtime = member.mode & 0o777, int(member.mtime)
        return None if member.isdev() else member

    packed = _Packed(send)
    with tarfile.open(fileobj=cast(IO[bytes], packed), mode="w|", bufsize=CHUNK // 16) as archive:
        archive.add(folder, name, filter=plain)
    return packed.end()
