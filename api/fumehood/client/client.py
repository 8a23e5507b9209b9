"""The public client."""

import os
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack
from urllib.parse import quote

import msgspec
import urllib3

from fumehood_runner.errors import InvalidInput
from fumehood_runner.home import find_home
from fumehood_runner.names import AGENT_VARIABLE, CONFIG_NAMES
from fumehood_runner.results import CheckKind, Diagnosis, Event, Job, KeptReply, Language, TestCase
from fumehood_runner.retention.removed import Removed

from .connection import LONG_POLL_SECONDS, Connection
from .connections import Connections
from .memory import FileRecords
from .options import Options, PathLike
from .requests import Requests, config_files, read_file
from .rounds import Rounds
from .tokens import Tokens

if TYPE_CHECKING:
    from .fixes import Fixes

_RESUME_SECONDS = 0.1


class Client:
    """Talks to the controller at `server`, or to a private one that it starts. Threads may share it."""

    def __init__(
        self,
        server: str | None = None,
        token: str | None = None,
        *,
        home: PathLike | None = None,
        on_wait: Callable[[str], None] = lambda reason: None,
        agent: bool = False,
    ) -> None:
        """With `agent`, it has an agent's rights: it can submit and read, and cannot approve."""
        self.home = Path(home).absolute() if home else find_home()
        server, token = server or os.environ.get("FUMEHOOD_SERVER"), token or os.environ.get("FUMEHOOD_TOKEN")
        self._connection = Connection(
            server, token, self.home, on_wait, agent=agent or bool(os.environ.get(AGENT_VARIABLE))
        )
        self._requests = Requests(self._connection, self.home)
        self.rounds = Rounds(self._connection, self._requests, self.home)
        self.connections = Connections(self._connection)
        self.tokens = Tokens(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    @cached_property
    def fixes(self) -> "Fixes":
        # Imported here, so that a check does not wait for it.
        from .fixes import Fixes

        return Fixes(self._connection, self._requests)

    @property
    def sent_bytes(self) -> int:
        """The size of all the request bodies sent so far."""
        return self._connection.sent_bytes

    def check(self, path: PathLike = ".", **options: Unpack[Options]) -> Job:
        """Run every check that applies, and wait for the verdict."""
        return self._finish(self.submit(path, **options))

    def test(self, path: PathLike = ".", **options: Unpack[Options]) -> Job:
        return self._finish(self.submit(path, ["test"], **options))

    def scan(self, path: PathLike = ".", **options: Unpack[Options]) -> Job:
        return self._finish(self.submit(path, ["scan"], **options))

    def review(self, path: PathLike = ".", **options: Unpack[Options]) -> Job:
        return self._finish(self.submit(path, ["review"], **options))

    def apidiff(self, path: PathLike = ".", **options: Unpack[Options]) -> Job:
        return self._finish(self.submit(path, ["apidiff"], **options))

    def run(self, command: Sequence[str] | str, root: PathLike = ".", /, **options: Unpack[Options]) -> Job:
        """A command given as one string runs in a shell."""
        options["command"] = ["sh", "-c", command] if isinstance(command, str) else command
        return self._finish(self.submit(root, ["run"], **options))

    def submit(
        self, path: PathLike = ".", checks: Sequence[CheckKind] | None = None, **options: Unpack[Options]
    ) -> Job:
        """Start a job and return at once."""

        def post(request: dict[str, Any]) -> Job:
            headers = {"idempotency-key": options.get("idempotency_key") or secrets.token_hex(16)}
            return self._connection.call(Job, "POST", "/jobs", request, headers=headers)

        return self._requests.send(Path(path), checks, options, post)

    def snapshot(self, path: PathLike = ".") -> str:
        """Upload a folder as it is now. Give `snapshot:` and the id that this returns as a later job's base."""

        def confirm(request: dict[str, Any]) -> str:
            self._connection.json("POST", "/snapshots", {"parent": request["head"], "changes": {}})
            return str(request["head"])

        return self._requests.send(Path(path), ["run"], {}, confirm)

    def link(self, page: str = "", *, sign_in: bool = False, embed_in: str | None = None) -> str:
        """The address of a page, such as jobs/ID. With `sign_in`, it gives this client's rights to whoever opens it."""
        if not sign_in:
            return f"{self._connection.address}/#/{quote(page)}"
        reply = self._connection.call(dict[str, str], "POST", "/links", {"page": page, "embed_in": embed_in})
        return self._connection.address + reply["path"]

    def job(self, job_id: str, wait: float = 0) -> Job:
        """Returns as soon as the job has ended, or after `wait` seconds."""
        return self._connection.call(Job, "GET", _place(job_id), query={"wait": wait})

    def wait(self, job_id: str) -> Job:
        while not (job := self.job(job_id, LONG_POLL_SECONDS)).done:
            pass
        return job

    def jobs(self, limit: int = 20, before: str | None = None) -> list[Job]:
        """The newest first."""
        return self._connection.call(list[Job], "GET", "/jobs", query={"limit": limit, "before": before})

    def cancel(self, job_id: str) -> Job:
        return self._connection.call(Job, "POST", _place(job_id, "/cancel"))

    def events(self, job_id: str, offset: int = 0, *, follow: bool = True) -> Iterator[Event]:
        """The job's log from `offset` on. A dropped connection resumes where it was."""
        decoder = msgspec.json.Decoder(Event)
        while True:
            query = {"offset": offset, "follow": follow}
            response = self._connection.request("GET", _place(job_id, "/events"), query=query, stream=True)
            with suppress(urllib3.exceptions.HTTPError), response:
                for line in _lines(response):
                    if (event := decoder.decode(line)).type == "end":
                        response.drain_conn()
                        return
                    offset = event.offset
                    yield event
                if not follow:
                    return
            time.sleep(_RESUME_SECONDS)

    def tests(self, job_id: str) -> list[TestCase]:
        """Every test's result. The job itself lists failures only."""
        return self._connection.call(list[TestCase], "GET", _place(job_id, "/tests"))

    def replies(self, job_id: str) -> list[KeptReply]:
        """What each side of an API diff answered, redacted."""
        return self._connection.call(list[KeptReply], "GET", _place(job_id, "/replies"))

    def artifact(self, job_id: str, name: str) -> bytes:
        return self._connection.json("GET", _place(job_id, f"/artifacts/{quote(name)}"))

    def report(self, job_id: str, format: str = "text", language: Language = "en") -> str:
        query = {"format": format, "lang": language}
        return self._connection.json("GET", _place(job_id, "/report"), query=query).decode()

    def save(self, path: PathLike, content: bytes) -> None:
        """Write a report or an artifact. Until it is edited, it is no part of any later change."""
        file = Path(path)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            # The change may have put a link where the report goes. Links such as /dev/stdout are the system's.
            if file.is_symlink() and file.parent.resolve() not in (Path("/dev"), Path("/dev/fd").resolve()):
                file.unlink()
            file.write_bytes(content)
        except OSError as error:
            raise InvalidInput(f"{path} cannot be written ({error.strerror}). Name another file.") from None
        FileRecords(self.home / "reports").add(file, content)

    def trust(self, path: PathLike = ".") -> Path:
        """Vouch for the project's configuration as it is now, even where it differs from the base's."""
        if not (found := config_files(Path(path))):
            raise InvalidInput(f"{path} has no {CONFIG_NAMES[0]}. Write one with `fumehood init`.")
        for file in found:
            FileRecords(self.home / "trusted").add(file, read_file(file))
        return found[0]

    def doctor(self) -> list[Diagnosis]:
        return self._connection.call(list[Diagnosis], "POST", "/doctor", self._requests.model())

    def gc(self, days: float | None = None) -> Removed:
        """Remove what is older than `days`, or than the controller's keep settings allow."""
        return self._connection.call(Removed, "POST", "/gc", query={"days": days})

    def models(self) -> list[str]:
        """The models that the provider offers."""
        return self._connection.call(list[str], "POST", "/models", self._requests.model())

    def _finish(self, job: Job) -> Job:
        try:
            return self.wait(job.id)
        except KeyboardInterrupt:
            self.cancel(job.id)
            raise


def _place(job_id: str, rest: str = "") -> str:
    return f"/jobs/{quote(job_id, '')}{rest}"


def _lines(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    """Whole lines only: the last piece of a dropped connection is not an event."""
    rest = b""
    for piece in response.stream(1 << 16):
        *lines, rest = (rest + piece).split(b"\n")
        yield from filter(None, lines)
