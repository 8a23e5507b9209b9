"""Connections to git hosts, as `Client.connections`."""

from urllib.parse import quote

import msgspec

from fumehood_runner.fix.hosts import ConnectionInfo, ConnectionTest, HostKind

from .connection import Connection


class Connections:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(
        self,
        name: str,
        kind: HostKind,
        token: str | None = None,
        *,
        url: str | None = None,
        api_url: str | None = None,
        username: str | None = None,
    ) -> ConnectionInfo:
        """Replaces the whole of one with that name."""
        body = {"kind": kind, "token": token, "url": url, "api_url": api_url, "username": username}
        return msgspec.json.decode(self._connection.json("PUT", _path(name), body), type=ConnectionInfo)

    def listed(self) -> list[ConnectionInfo]:
        return msgspec.json.decode(self._connection.json("GET", "/connections"), type=list[ConnectionInfo])

    def test(self, name: str, repository: str | None = None) -> ConnectionTest:
        reply = self._connection.json("POST", f"{_path(name)}/test", {"repository": repository})
        return msgspec.json.decode(reply, type=ConnectionTest)

    def remove(self, name: str) -> None:
        self._connection.json("DELETE", _path(name))


def _path(name: str) -> str:
    return f"/connections/{quote(name, '')}"
