"""The home folder's disk: new work is refused before it is full, and a write that finds it full is told as that."""

import errno
import shutil
import sqlite3
from pathlib import Path

from .errors import NoRoom
from .settings import Limits
from .text import size_text

_ADVICE = "Free some space there, or run `fumehood gc --days 0`. Nothing stored was harmed."
FULL = f"The controller's disk is full. {_ADVICE}"


def require_room(home: Path, limits: Limits, more: int = 0) -> None:
    """The rest is kept for the jobs that have been accepted."""
    if (free := shutil.disk_usage(home).free) - more < limits.free_disk:
        raise NoRoom(
            f"The controller's disk has {size_text(free)} free, and this would leave less than "
            f"{size_text(limits.free_disk)} (limits.free_disk). {_ADVICE}"
        )


def found_it_full(error: BaseException) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
