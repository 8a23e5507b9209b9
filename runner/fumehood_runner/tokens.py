"""Named tokens, each with its scopes. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from .errors import Conflict, NotFound
from .home import write_private
from .text import now_text

# The CLI loads this module for its names, and has no use for SQLite.
if TYPE_CHECKING:
    from .database import Database

# Read results; start and cancel jobs and rounds; decide on rounds and edit them; manage the controller.
Scope = Literal["read", "submit", "approve", "admin"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
AGENT_SCOPES: tuple[Scope, ...] = ("read", "submit")


@dataclass(frozen=True)
class Token:
    name: str
    scopes: tuple[Scope, ...]
    created: str = ""


@dataclass(frozen=True)
class NewToken(Token):
    # Shown this once.
    secret: str = ""


# Whoever has the token in the controller's home folder.
OWNER = Token("owner", SCOPES)
_LOCAL_AGENT = "local-agent"


class Tokens:
    def __init__(self, database: "Database") -> None:
        self._database = database

    def create(self, name: str, scopes: Iterable[Scope]) -> NewToken:
        wanted, created = set(scopes), now_text("seconds")
        token = NewToken(name, tuple(filter(wanted.__contains__, SCOPES)), created, f"fh_{secrets.token_urlsafe(32)}")
        row = name, _hash(token.secret.encode()), " ".join(token.scopes), created
        query = "INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?) RETURNING name"
        if name.lower() == OWNER.name or not self._database.rows(query, *row):
            raise Conflict(f"There is a token named {name!r} already. Choose another name, or revoke it.")
        return token

    def keep_local_agent(self, file: Path) -> None:
        """See that `file` holds a working token for the agents on this machine."""
        if not file.exists() or not self.find(file.read_bytes().strip()):
            with suppress(NotFound):
                self.revoke(_LOCAL_AGENT)
            write_private(file, self.create(_LOCAL_AGENT, AGENT_SCOPES).secret.encode() + b"\n")

    def listed(self) -> list[Token]:
        return self._select("ORDER BY name")

    def find(self, secret: bytes) -> Token | None:
        return next(iter(self._select("WHERE hash = ?", _hash(secret))), None)

    def revoke(self, name: str) -> None:
        if not self._database.rows("DELETE FROM tokens WHERE name = ? RETURNING name", name):
            raise NotFound(f"There is no token named {name[:64]!r}. `fumehood token list` lists them.")

    def _select(self, clause: str, *parameters: object) -> list[Token]:
        rows = self._database.rows(f"SELECT name, scopes, created FROM tokens {clause}", *parameters)
        return [Token(name, tuple(scopes.split()), created) for name, scopes, created in rows]


def _hash(secret: bytes) -> str:
    """A secret has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret).hexdigest()
