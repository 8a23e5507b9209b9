"""Runs from an issue to a pull request, as `Client.fixes`."""

import base64
import secrets
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack
from urllib.parse import quote

from fumehood_runner.errors import Conflict, InvalidInput, TooLarge
from fumehood_runner.fix.model import (
    TASK_PACKAGE,
    ChangedFile,
    CoderMode,
    LedgerEntry,
    Publish,
    Question,
    ReviewMode,
    Run,
    RunArtifact,
    StageId,
    TraceEvent,
    branch_name,
    commit_message,
    in_force,
)
from fumehood_runner.results import Language
from fumehood_runner.text import as_text

from .branches import make_branch, origin_of
from .connection import LONG_POLL_SECONDS, Connection, Reply
from .merging import reversed_change
from .options import Options, PathLike
from .requests import Requests, read_file, workspace_of
from .working_tree import write_change

_MAX_DOCUMENT = 100_000
# In base64, they must fit in a request.
_MAX_PATCH_BYTES = 1_500_000


class FixOptions(TypedDict, total=False):
    git: str | None
    """A repository for the controller to clone, in place of a folder."""
    ref: str | None
    project: str | None
    """A stored project."""
    review: ReviewMode | None
    coder: CoderMode | None
    publish: Publish | None
    max_attempts: int | None
    max_tokens: int | None
    config: PathLike | None
    """A configuration file that the caller vouches for."""
    env: Mapping[str, str]
    include: Sequence[str]
    language: Language
    idempotency_key: str


def is_link(issue: str) -> bool:
    return issue.strip().lower().startswith(("http://", "https://"))


def issue_fields(issue: str) -> dict[str, str]:
    return {"issue": issue.strip()} if is_link(issue) and len(issue.split()) == 1 else {"document": issue}


def _read_document(path: Path) -> str:
    if path.is_file() and path.stat().st_size > _MAX_DOCUMENT * 4:
        raise _too_long(path)
    return as_document(read_file(path), path)


def as_document(content: bytes, path: object) -> str:
    text = as_text(content)
    # Undecodable bytes would reach the model as noise.
    is_binary = b"\0" in content and not content.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if is_binary or text.count("\ufffd") * 20 > len(text):
        raise InvalidInput(
            f"{path} is not text in UTF-8 or UTF-16. Save the issue as Markdown or plain text, in UTF-8."
        )
    if not text.strip():
        raise InvalidInput(f"{path} is empty. Describe the issue in it.")
    if len(text) > _MAX_DOCUMENT:
        raise _too_long(path)
    return text


def _too_long(path: object) -> TooLarge:
    return TooLarge(f"{path} has over {_MAX_DOCUMENT:,} characters. Shorten it to what the fix needs.")


class Fixes:
    """A method that sets a run going returns at once. `wait` and `follow` stay until it needs a person, or ends."""

    def __init__(self, connection: Connection, requests: Requests) -> None:
        self._connection = connection
        self._requests = requests

    def start(self, issue: str | Path, path: PathLike | None = None, **options: Unpack[FixOptions]) -> Run:
        """`issue` is a link, a document's Path, or the text. With no source, it is the project's or the issue's own."""
        issue = _read_document(issue) if isinstance(issue, Path) else issue
        fields: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        headers = {"idempotency-key": fields.pop("idempotency_key", None) or secrets.token_hex(16)}
        sent, ref = Options(include=fields.pop("include", ())), fields.pop("ref", None)
        if "git" in fields:
            fields["git"] = {"url": fields["git"], "ref": ref or "HEAD"}
        elif ref:
            raise InvalidInput("A ref goes with a git URL. Give both, or check the ref out in the folder.")
        if "config" in fields:
            fields["config"] = as_text(read_file(Path(fields["config"])))
        fields |= issue_fields(issue)
        fields["model"] = self._requests.model()

        def post(job: dict[str, Any]) -> Run:
            origin = path and origin_of(Path(path))
            source = job and {"source": job["head"], "source_name": job["project"], "version": job.get("version")}
            body = fields | source | {"origin": origin if origin and origin.url else None}
            return self._connection.call(Run, "POST", "/fixes", body, headers=headers)

        return self._requests.send(Path(path), ["run"], sent, post) if path else post({})

    def get(self, run_id: str, wait: float = 0) -> Run:
        return self._get(Run, run_id, "", wait=wait)

    def newest(self, limit: int = 20, project: str | None = None, before: str | None = None) -> list[Run]:
        query = {"limit": limit, "project": project, "before": before}
        return self._connection.call(list[Run], "GET", "/fixes", query=query)

    def wait(self, run_id: str) -> Run:
        while (run := self.get(run_id, LONG_POLL_SECONDS)).state == "running":
            pass
        return run

    def follow(self, run_id: str, after: int = 0) -> Iterator[TraceEvent]:
        """The trace from `after` on, for as long as the run is running."""
        run = self.get(run_id)
        while True:
            for event in self.trace(run_id, after):
                after = event.number
                yield event
            if run.state != "running":
                return
            run = self._get(Run, run_id, "", wait=LONG_POLL_SECONDS, after=run.revision)

    def approve(self, run_id: str, digest: str, comment: str = "") -> Run:
        """`digest` is that of the gate that was shown. Raises Conflict if the run waits with anything else."""
        return self._post(Run, run_id, "/approve", {"digest": digest, "comment": comment})

    def reject(self, run_id: str, digest: str, comment: str, stage: StageId | None = None) -> Run:
        return self._post(Run, run_id, "/reject", {"digest": digest, "comment": comment, "stage": stage})

    def resume(
        self,
        run_id: str,
        stage: StageId | None = None,
        *,
        max_attempts: int | None = None,
        max_tokens: int | None = None,
        config: PathLike | None = None,
    ) -> Run:
        """With `stage`, from there. This caller's model, if it has one, replaces the run's."""
        fields = {"stage": stage, "max_attempts": max_attempts, "max_tokens": max_tokens}
        text = as_text(read_file(Path(config))) if config else None
        return self._post(Run, run_id, "/resume", fields | {"config": text, "model": self._requests.model()})

    def cancel(self, run_id: str) -> Run:
        return self._post(Run, run_id, "/cancel", None)

    def delete(self, run_id: str) -> None:
        self._connection.json("DELETE", _place(run_id, ""))

    def task_package(self, run_id: str) -> str:
        """Markdown for whoever writes the code of a run that is `handed_off`."""
        if (run := self.get(run_id)).state != "handed_off":
            raise Conflict(f"Run {run_id} is {run.state} at {run.stage}, and has nothing to hand off now.")
        return self.artifact(run_id, TASK_PACKAGE).decode()

    def hand_back(self, run_id: str, patches: Sequence[bytes], summary: str = "") -> Run:
        if sum(map(len, patches)) > _MAX_PATCH_BYTES:
            raise TooLarge("The patches are over 1.5 MB. Apply them to the folder, and hand that back instead.")
        encoded = [base64.b64encode(patch).decode() for patch in patches]
        return self._post(Run, run_id, "/hand-back", {"patches": encoded, "base64": True, "summary": summary})

    def hand_back_folder(self, run_id: str, path: PathLike, summary: str = "", include: Sequence[str] = ()) -> Run:
        """The change is all in which the folder differs from the run's source."""

        def post(job: dict[str, Any]) -> Run:
            return self._post(Run, run_id, "/hand-back", {"head": job["head"], "summary": summary})

        return self._requests.send(Path(path), ["run"], {"include": include}, post)

    def publish(self, run_id: str, *, pull_request: bool = True) -> Run:
        return self._post(Run, run_id, "/publish", {"pull_request": pull_request})

    def artifacts(self, run_id: str) -> list[RunArtifact]:
        return self._get(list[RunArtifact], run_id, "/artifacts")

    def artifact(self, run_id: str, name: str, sha256: str | None = None) -> bytes:
        return self._connection.json("GET", _place(run_id, f"/artifacts/{quote(name)}"), query={"sha256": sha256})

    def trace(self, run_id: str, after: int = 0) -> list[TraceEvent]:
        return self._get(list[TraceEvent], run_id, "/trace", after=after)

    def ledger(self, run_id: str) -> list[LedgerEntry]:
        return self._get(list[LedgerEntry], run_id, "/ledger")

    def patch(self, run_id: str) -> bytes:
        return self._connection.json("GET", _place(run_id, "/patch"))

    def apply(self, run_id: str, path: PathLike = ".", *, unfinished: bool = False) -> list[str]:
        """Merge the change into a folder, wholly or not at all. Returns the paths that were written."""
        run, workspace = self._finished(run_id, unfinished), workspace_of(Path(path))
        if any(entry.after != run.head for entry in in_force(self.ledger(run_id), workspace)):
            raise Conflict(f"An earlier change of run {run_id} is in this folder. Run `fumehood fix rollback` first.")
        written = write_change(Path(path), change := self._change(run_id, run.head))
        try:
            self._note(run_id, workspace, applied=run.head, files=written)
        except BaseException:
            # What the ledger does not have could never be rolled back.
            _undo(path, change, written)
            raise
        return written

    def rollback(self, run_id: str, path: PathLike = ".") -> list[str]:
        """Take out what `apply` wrote, and keep later edits. Raises Conflict, and changes nothing, if they clash."""
        if not (entries := in_force(self.ledger(run_id), workspace := workspace_of(Path(path)))):
            raise Conflict(
                f"Run {run_id} has no change in force in {Path(path).resolve()}. Name the folder that has it."
            )
        files = [file for entry in entries for file in entry.files]
        written = _undo(path, self._change(run_id, entries[-1].after), files)
        for entry in reversed(entries):
            self._note(run_id, workspace, rolled_back=entry.number)
        return written

    def branch(self, run_id: str, path: PathLike = ".", name: str | None = None, *, unfinished: bool = False) -> str:
        """Commit the change on a new branch from HEAD, and return its name. The working files stay as they are."""
        run = self._finished(run_id, unfinished)
        make_branch(Path(path), name := name or branch_name(run), self._change(run_id, run.head), commit_message(run))
        return name

    def ask(self, run_id: str, question: str) -> Question:
        """Waits for the answer."""
        asked = self._post(Question, run_id, "/questions", {"question": question, "model": self._requests.model()})
        while asked.answer is None and asked.problem is None:
            self._connection.json("GET", f"/jobs/{asked.id}", query={"wait": LONG_POLL_SECONDS})
            asked = next(each for each in self.questions(run_id) if each.id == asked.id)
        return asked

    def questions(self, run_id: str) -> list[Question]:
        return self._get(list[Question], run_id, "/questions")

    def projects(self) -> list[dict[str, Any]]:
        return self._connection.call(list[dict[str, Any]], "GET", "/fix-projects")

    def project(self, name: str) -> dict[str, Any]:
        return self._connection.call(dict[str, Any], "GET", f"/fix-projects/{quote(name, '')}")

    def save_project(self, project: Mapping[str, Any]) -> dict[str, Any]:
        return self._connection.call(dict[str, Any], "PUT", f"/fix-projects/{quote(project['name'], '')}", project)

    def delete_project(self, name: str) -> None:
        self._connection.json("DELETE", f"/fix-projects/{quote(name, '')}")

    def settings(self) -> dict[str, Any]:
        """The stored `settings`, and each stage's `defaults`."""
        return self._connection.call(dict[str, Any], "GET", "/settings/fix")

    def save_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return self._connection.call(dict[str, Any], "PUT", "/settings/fix", settings)

    def _finished(self, run_id: str, unfinished: bool) -> Run:
        run = self.get(run_id)
        if run.at("P11").state not in ("passed", "failed") and not unfinished:
            raise Conflict(
                f"Run {run_id} is {run.state.replace('_', ' ')} at {run.stage}, so its change has not passed every "
                "stage. Finish the run, or pass --unfinished."
            )
        return run

    def _change(self, run_id: str, head: str | None) -> list[ChangedFile]:
        return self._get(list[ChangedFile], run_id, "/change", head=head)

    def _note(self, run_id: str, workspace: str, **what: object) -> list[LedgerEntry]:
        return self._post(list[LedgerEntry], run_id, "/ledger", {"workspace": workspace, **what})

    def _get(self, kind: type[Reply], run_id: str, rest: str, **query: object) -> Reply:
        return self._connection.call(kind, "GET", _place(run_id, rest), query=query)

    def _post(self, kind: type[Reply], run_id: str, rest: str, body: object) -> Reply:
        return self._connection.call(kind, "POST", _place(run_id, rest), body)


def _undo(path: PathLike, change: list[ChangedFile], files: list[str]) -> list[str]:
    chosen = set(files)
    return write_change(Path(path), reversed_change(each for each in change if each.path in chosen))


def _place(run_id: str, rest: str) -> str:
    return f"/fixes/{quote(run_id, '')}{rest}"
