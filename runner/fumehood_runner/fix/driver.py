"""Takes a run as far as it can go without a person. A run that waits has no thread and no sandbox."""

import logging
import sqlite3
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from ..cancellation import Cancellation
from ..errors import FumehoodError, NotFound
from ..git_source import project_name
from ..text import one_line
from . import flow
from .forges import Draft, open_draft, read_issue
from .model import DESCRIPTION, ISSUE, Publication, branch_name, commit_message
from .publish import Push, push_change
from .source import fetch_source
from .stages import WORKERS
from .work import Stop, Superseded, Work

if TYPE_CHECKING:
    from ..controller import Controller

_PAUSE_SECONDS = 5


def drive(controller: "Controller", run_id: str, turn: int, cancellation: Cancellation) -> None:
    with suppress(Superseded, NotFound):
        while (record := controller.fixes.store.get(run_id)).turn == turn and record.run.state == "running":
            work = Work(controller, record, cancellation)
            try:
                {"fetch": _fetch, "work": _work, "retry": _retry, "publish": _publish}[record.phase](work)
            except Superseded:
                raise
            except Exception as error:
                # The next controller takes over what this one's end has cut short.
                if controller.stopped:
                    return
                _stop(work, error)


def _stop(work: Work, error: Exception) -> None:
    problem = str(error)
    if not isinstance(error, FumehoodError):
        logging.error("Run %s failed", work.run.id, exc_info=error)
        problem = f"Fumehood itself failed ({error!r}). controller.log has the details; please report it."
    try:
        with work.editing() as edit:
            edit.record.afresh = isinstance(error, Stop) and not error.job
            edit.record.discarded += [error.job] if isinstance(error, Stop) and error.job else []
            flow.stop(edit, problem)
    except sqlite3.OperationalError:
        # On a full disk not even the stop can be saved. The run is still running, so the step is tried again.
        time.sleep(_PAUSE_SECONDS)


def _fetch(work: Work) -> None:
    controller, connections = work.controller, work.controller.connections
    if not work.record.issue:
        issue = read_issue(connections, f"{work.run.issue}")
        with work.editing() as edit:
            (edit.record.issue,) = work.store.keep(work.run.id, {ISSUE: issue.markdown.encode()})
            edit.run.issue, edit.run.title = issue.url, one_line(issue.title, 200)
            if not edit.run.base and not edit.run.repository:
                edit.run.repository = issue.repository
                edit.run.project = edit.record.stored_project or one_line(project_name(issue.repository))
            edit.trace("git", f"Read {issue.url}")
    if not work.run.base:
        url, ref = f"{work.run.repository}", work.record.ref
        got = fetch_source(url, ref, connections, controller.services(), controller.snapshots, work.progress)
        with work.editing() as edit:
            edit.run.base, edit.run.commit = got.head, got.commit
            edit.record.target = got.branch or got.default_branch
            edit.trace("git", f"Fetched {got.commit} from {url}")
    with work.editing() as edit:
        flow.begin(edit, "P1")


def _work(work: Work) -> None:
    result = WORKERS[work.run.stage](work)
    with work.editing() as edit:
        flow.finish(edit, result, work.store.keep(work.run.id, result.files))


def _retry(work: Work) -> None:
    with work.editing() as edit:
        flow.retry(edit)


def _publish(work: Work) -> None:
    controller, run, record = work.controller, work.run, work.record
    url, branch = f"{run.repository}", branch_name(run)
    if not run.publication:
        push = Push(url, f"{run.commit}", branch, commit_message(run), record.folder)
        commit = push_change(push, work.base, work.head, controller.connections, controller.services(), work.progress)
        with work.editing() as edit:
            edit.run.publication = Publication(branch, commit)
            edit.trace("git", f"Pushed {commit} to the branch {branch} of {url}")
    link = None
    if run.publish == "pull-request":
        if not record.target:
            raise Stop(f"{branch} is pushed, and {url} names no branch to merge it into. Open the request yourself.")
        draft = Draft(branch, record.target, run.title, work.content(DESCRIPTION).decode())
        link = open_draft(controller.connections, url, draft).url
    with work.editing() as edit:
        if link and edit.run.publication:
            edit.run.publication.url = link
            edit.trace("git", f"Opened the draft {link}")
        flow.complete(edit)
