"""Named tokens, as `Client.tokens`."""

from collections.abc import Sequence
from urllib.parse import quote

from fumehood_runner.tokens import AGENT_SCOPES, NewToken, Scope, Token

from .connection import Connection


class Tokens:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create(self, name: str, scopes: Sequence[Scope] = AGENT_SCOPES) -> NewToken:
        return self._connection.call(NewToken, "POST", "/tokens", {"name": name, "scopes": scopes})

    def listed(self) -> list[Token]:
        return self._connection.call(list[Token], "GET", "/tokens")

    def revoke(self, name: str) -> None:
        self._connection.json("DELETE", f"/tokens/{quote(name, '')}")
