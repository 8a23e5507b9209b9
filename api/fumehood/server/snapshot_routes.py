"""Routes that take in a project's files."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, StringConstraints

from fumehood_runner.controller import Controller
from fumehood_runner.disk import require_room
from fumehood_runner.jobs.request import SnapshotId
from fumehood_runner.snapshots.archive import add_archive
from fumehood_runner.snapshots.tree import ENTRY_PATTERN
from fumehood_runner.yaml_model import Section

_IN_MEMORY_BYTES = 4 << 20
_BINARY_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"format": "binary"}}},
    }
}


class Manifest(Section):
    parent: SnapshotId | None = None
    """A stored snapshot that `changes` apply to."""
    changes: dict[str, Annotated[str, StringConstraints(pattern=ENTRY_PATTERN)] | None]
    """By path: git's mode and blob id, such as "100644 e69de29b…", or null to remove the path."""
    size: int = Field(default=0, ge=0)
    """The bytes in all the files, if known, so that too many are refused before any is sent."""


class Stored(BaseModel):
    id: str


class Received(BaseModel):
    count: int


def snapshot_routes(controller: Controller) -> APIRouter:
    router, store = APIRouter(tags=["snapshots"]), controller.snapshots

    @asynccontextmanager
    async def spooled(request: Request) -> AsyncIterator[IO[bytes]]:
        with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(controller.home)) as file:
            async for piece in request.stream():
                # Storing it takes as much again.
                require_room(controller.home, controller.settings.limits, file.tell())
                file.write(piece)
            file.seek(0)
            yield file

    @router.post("/snapshots", status_code=201, responses={409: {"description": "`missing` lists blobs to send."}})
    def create_snapshot(manifest: Manifest) -> Stored:
        """Store a tree of files whose contents have been sent to /v1/blobs."""
        store.check_limits(0, manifest.size)
        require_room(controller.home, controller.settings.limits)
        return Stored(id=store.add(manifest.changes, manifest.parent))

    @router.post("/blobs", status_code=201, openapi_extra=_BINARY_BODY)
    async def send_blobs(request: Request) -> Received:
        """Store file contents. The body is a run of records: eight bytes of size, big-endian, then the content."""
        async with spooled(request) as upload:
            return Received(count=await run_in_threadpool(store.blobs.add_records, upload))

    @router.post("/snapshots/archive", status_code=201, openapi_extra=_BINARY_BODY)
    async def upload_archive(
        request: Request,
        strip: Annotated[bool, Query(description="Make a single top folder the root.")] = True,
    ) -> Stored:
        """Store a tar.gz, tar or zip file as a snapshot."""
        async with spooled(request) as upload:
            return Stored(id=await run_in_threadpool(add_archive, store, upload, strip=strip))

    return router
