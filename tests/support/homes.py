"""What a controller has stored in its home folder."""

import re
import sqlite3
from contextlib import closing, suppress


def sql(hood, query, *parameters):
    with closing(sqlite3.connect(hood.home / "fumehood.db", timeout=60)) as database, database:
        return database.execute(query, parameters).fetchall()


def files_holding(hood, pattern):
    """Their names. The controller goes on making and removing files meanwhile."""
    names = []
    for path in hood.home.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            if re.search(pattern.encode(), path.read_bytes()):
                names.append(path.name)
    return names
