"""API-diff rounds, as `Client.rounds`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import msgspec

from fumehood_runner.errors import Forbidden
from fumehood_runner.home import write_private
from fumehood_runner.results import Language
from fumehood_runner.rounds.model import Round

from .connection import LONG_POLL_SECONDS, Connection
from .options import Options, PathLike
from .requests import Requests, read_file, workspace_of

Endpoints = Sequence[Mapping[str, Any]]


class _Folder(msgspec.Struct):
    root: str
    include: Sequence[str] = ()


class Rounds:
    """The controller cannot see a folder, so the client that started a round looks at it before each step."""

    def __init__(self, connection: Connection, requests: Requests, home: Path) -> None:
        self._connection = connection
        self._requests = requests
        self._folders = home / "client" / "rounds"

    def start(
        self,
        path: PathLike,
        title: str,
        goal: str = "",
        *,
        endpoints: Endpoints | None = None,
        imports: Sequence[PathLike] = (),
        start: str | None = None,
        options: Options | None = None,
    ) -> Round:
        """Returns at once, with the first run under way. `imports` are OpenAPI, HAR or curl files."""
        options = options or {}
        fields: dict[str, Any] = {"title": title, "goal": goal, "start": start}
        if imports or endpoints is not None:
            fields |= {"endpoints": [*(endpoints or ()), *imported(imports)]}

        def post(job: dict[str, Any]) -> Round:
            return self._connection.call(Round, "POST", "/rounds", fields | {"job": job})

        started = self._requests.send(Path(path), ["apidiff"], options, post)
        folder = _Folder(str(Path(path).resolve()), options.get("include", ()))
        write_private(self._folders / quote(started.id, ""), msgspec.json.encode(folder))
        return started

    def newest(self, limit: int = 20, path: PathLike | None = None) -> list[Round]:
        """With `path`, only that folder's."""
        query = {"limit": limit, "workspace": workspace_of(Path(path)) if path else None}
        return self._connection.call(list[Round], "GET", "/rounds", query=query)

    def get(self, round_id: str, path: PathLike | None = None) -> Round:
        """`path` is the project's folder, for a round that was started elsewhere."""
        # A token that only reads gets the round as the controller last saw it.
        with suppress(Forbidden):
            if seen := self._look(round_id, path):
                return seen
        return self._connection.call(Round, "GET", _place(round_id))

    def wait(self, round_id: str) -> Round:
        query = {"wait": LONG_POLL_SECONDS}
        while (current := self._connection.call(Round, "GET", _place(round_id), query=query)).state == "running":
            pass
        return current

    def rerun(self, round_id: str, path: PathLike | None = None) -> Round:
        """Returns at once. With no folder at hand, it uses the newest snapshot that the controller has."""
        fresh = self._with_head(round_id, path, lambda head: self._at(round_id, "/rerun", {"head": head}))
        return fresh or self._at(round_id, "/rerun", {})

    def edit(
        self,
        round_id: str,
        revision: int,
        *,
        title: str | None = None,
        goal: str | None = None,
        endpoints: Endpoints | None = None,
        start: str | None = None,
    ) -> Round:
        edit = {"revision": revision, "title": title, "goal": goal, "endpoints": endpoints, "start": start}
        return self._connection.call(Round, "PATCH", _place(round_id), edit)

    def decide(
        self,
        round_id: str,
        revision: int,
        endpoints: Sequence[str],
        outcome: Literal["accepted", "needs_work"],
        feedback: str = "",
    ) -> Round:
        """Raises Conflict if the round is stale, or is no longer at the `revision` that the caller saw."""
        self._look(round_id)
        deciding = {"revision": revision, "endpoints": endpoints, "outcome": outcome, "feedback": feedback}
        return self._at(round_id, "/decisions", deciding)

    def complete(self, round_id: str, revision: int) -> Round:
        self._look(round_id)
        return self._at(round_id, "/complete", {"revision": revision})

    def delete(self, round_id: str) -> None:
        self._connection.json("DELETE", _place(round_id))

    def request_text(self, round_id: str, language: Language = "en") -> str:
        """Markdown for the agent: the goal, the endpoints and the feedback."""
        return self._text(round_id, "/request", lang=language)

    def report(self, round_id: str, format: str = "markdown", language: Language = "en") -> str:
        return self._text(round_id, "/report", format=format, lang=language)

    def _look(self, round_id: str, path: PathLike | None = None) -> Round | None:
        return self._with_head(round_id, path, lambda head: self._at(round_id, "/source", {"head": head}))

    def _with_head(self, round_id: str, path: PathLike | None, post: Callable[[str], Round]) -> Round | None:
        folder, record = _Folder(""), self._folders / quote(round_id, "")
        if record.is_file():
            folder = msgspec.json.decode(record.read_bytes(), type=_Folder)
        if not path and not (folder.root and Path(folder.root).is_dir()):
            return None
        options = Options(include=folder.include)
        return self._requests.send(Path(path or folder.root), ["apidiff"], options, lambda job: post(job["head"]))

    def _text(self, round_id: str, rest: str, **query: object) -> str:
        self.get(round_id)
        return self._connection.json("GET", _place(round_id, rest), query=query).decode()

    def _at(self, round_id: str, rest: str, body: object) -> Round:
        return self._connection.call(Round, "POST", _place(round_id, rest), body)


def _place(round_id: str, rest: str = "") -> str:
    return f"/rounds/{quote(round_id, '')}{rest}"


def imported(files: Sequence[PathLike]) -> list[dict[str, Any]]:
    """Read here, because a recording is mostly replies, and too large to send."""
    if not files:
        return []
    # Imported here, because pydantic and yaml are slow to load.
    from fumehood_runner.apidiff.importers import import_endpoints, joined

    found = joined(each for file in files for each in import_endpoints(read_file(Path(file)), str(file)))
    return [endpoint.model_dump(mode="json", exclude_defaults=True) for endpoint in found]
