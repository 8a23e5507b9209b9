"""Routes for the connections to git hosts. No reply holds a token."""

from typing import Annotated

from fastapi import APIRouter, Path

from fumehood_runner.fix.connections import NAME_PATTERN, Address, Connection, Connections
from fumehood_runner.fix.forges import try_connection
from fumehood_runner.fix.hosts import ConnectionInfo, ConnectionTest
from fumehood_runner.yaml_model import Section

Name = Annotated[str, Path(pattern=NAME_PATTERN)]


class ConnectionTrial(Section):
    repository: Address | None = None
    """One to try git with. Without it, the API is asked whose the token is."""


def connection_routes(connections: Connections) -> APIRouter:
    router = APIRouter(tags=["connections"])

    @router.get("/connections")
    def list_connections() -> list[ConnectionInfo]:
        return connections.listed()

    @router.put("/connections/{name}")
    def put_connection(name: Name, connection: Connection) -> ConnectionInfo:
        """Add a connection, or replace the whole of one."""
        return connections.put(name, connection)

    @router.delete("/connections/{name}", status_code=204)
    def remove_connection(name: Name) -> None:
        connections.remove(name)

    @router.post("/connections/{name}/test")
    def test_connection(name: Name, trial: ConnectionTrial) -> ConnectionTest:
        return try_connection(connections, name, trial.repository)

    return router
