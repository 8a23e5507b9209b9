"""Connections to git hosts, as `Client.connections`."""

from urllib.parse import quote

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
        return self._connection.call(ConnectionInfo, "PUT", _path(name), body)

    def listed(self) -> list[ConnectionInfo]:
        return self._connection.call(list[ConnectionInfo], "GET", "/connections")

    def test(self, name: str, repository: str | None = None) -> ConnectionTest:
        return self._connection.call(ConnectionTest, "POST", f"{_path(name)}/test", {"repository": repository})

    def remove(self, name: str) -> None:
        self._connection.json("DELETE", _path(name))


def _path(name: str) -> str:
    return f"/connections/{quote(name, '')}"
