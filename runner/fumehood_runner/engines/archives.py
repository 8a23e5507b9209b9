"""Files as an engine takes them."""

import io
import tarfile
from collections.abc import Mapping


def pack(files: Mapping[str, tuple[int, bytes]]) -> bytes:
    """A tar archive of files, each with its mode and content."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for path, (mode, content) in files.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.mode, member.size = mode, len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()
