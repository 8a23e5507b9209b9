"""What a backend answers after the change, beside what it answered before."""

import re
from collections.abc import Iterator

import msgspec

from ..apidiff.endpoints import judge_endpoints
from ..apidiff.importers import configured_endpoints
from ..apidiff.redaction import Redactor
from ..apidiff.sides import Sides
from ..config import ROUTES, Config, Endpoint
from ..errors import InvalidInput
from ..notes import NoteText, some_of
from ..reports.api import api_summary
from ..reports.parts import Words
from ..results import Check, EndpointResult, KeptReply, Note
from ..rounds.acceptances import Acceptances
from ..snapshots.store import Snapshot, SnapshotStore
from ..source_diff import bounded_diff
from ..task import Checker, Task

REPLIES_ARTIFACT = "fumehood/replies.json"
_SOURCE_DIFF_CHARACTERS = 60_000
# Two runs put a short list that is sorted by a random id in the same order half of the time.
_RUNS_FOR_ORDER = 6
_KEPT_BODY_CHARACTERS = 64_000
_WHOLE_BODY = {("$", "items"), ("body", "items"), ("body", "value")}
_OTHER_HOST = re.compile(r"(?:\w+:)?//(?!(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$))", re.IGNORECASE)
_NO_BASE = NoteText(
    "api_not_compared",
    "The backend was called, but there is no base to compare its replies with. "
    "Pass --base, or record the folder as it is now with `fumehood round start`.",
    "已调用后端，但没有可供比较的基线。请传入 --base，或用 `fumehood round start` 记录目录的当前状态。",
    warns=True,
)
_ROUND_BASE = NoteText(
    "api_round_base",
    "The API was compared with the baseline of round {round}, in which this source was reviewed.",
    "API 与轮次 {round} 的基线比较；当前源码已在该轮次中验收。",
)
_BASE_BROKE = NoteText(
    "api_base_failed", "The base could not be compared in full: {error}", "基线未能完整比较：{error}", warns=True
)
_NO_ENDPOINTS = NoteText(
    "api_no_endpoints",
    "No endpoint was called. List some under apidiff.endpoints, or import them.",
    "未调用任何端点。请在 apidiff.endpoints 中列出或导入端点。",
    warns=True,
)
_NO_DOCUMENT = NoteText(
    "api_no_document",
    "The {side} gave no usable OpenAPI document at {path}. {error}",
    "{side} 未在 {path} 提供可用的 OpenAPI 文档。{error}",
    warns=True,
)
_UNANSWERED = NoteText(
    "api_unanswered",
    "Not compared, for lack of a whole reply from both sides: {names}",
    "因未能从两侧都得到完整响应而未比较：{names}",
    warns=True,
)
_UNSTEADY = NoteText(
    "api_unsteady",
    "The base's status varied from run to run, so little was compared: {names}",
    "基线的状态码在多次运行间不一致，因此比较有限：{names}",
    warns=True,
)
_ALL_NOISE = NoteText(
    "api_body_masked",
    "The whole body varies from run to run, so it was not compared. If that is right, set `ignore: body` on: {names}",
    "整个响应体在多次运行间都不同，因此未比较。如属预期，请为以下端点设置 `ignore: body`：{names}",
    warns=True,
)
_ALL_REFUSED = NoteText(
    "api_all_errors",
    "Every endpoint answered with an error, before and after. Check the paths and the login.",
    "所有端点在变更前后都返回错误。请检查路径和登录。",
    warns=True,
)
_SOME_REFUSED = NoteText(
    "api_errors", "These answered with an error, before and after: {names}", "以下端点在变更前后都返回错误：{names}"
)
_ELSEWHERE = NoteText(
    "api_redirect",
    "These redirect to another host, and no redirect is followed: {names}",
    "以下端点重定向到其他主机；重定向一律不跟随：{names}",
)


def check_api_diff(config: Config, head: Snapshot, base: Snapshot | None) -> list[Endpoint]:
    """The configured endpoints. Raises InvalidInput if the API diff cannot run."""
    if not config.apidiff.start:
        raise InvalidInput(
            "The API diff does not know how to start the backend. Set apidiff.start and apidiff.endpoints in "
            ".fumehood.yaml, and run `fumehood trust` if the base lacks them."
        )
    return configured_endpoints(config.apidiff, head, base)


def _run(task: Task) -> Check:
    acceptances, base, notes = Acceptances(task.services.database), task.base, []
    if not base and not task.request.round and (reviewed := acceptances.baseline_of(task.head.id)):
        base = SnapshotStore(task.services.database, task.head.blobs, task.services.settings.limits).get(reviewed.base)
        notes.append(_ROUND_BASE(round=reviewed.round))
    sides = Sides(task, base, check_api_diff(task.config, task.head, base))
    results = _compare(sides)
    # A round's own runs are shown with that round's decisions.
    accepted = acceptances.of(base.id, task.head.id) if base and not task.request.round else {}
    for result in results:
        result.decision = accepted.get(result.digest)
    head = sides.head
    check = Check("apidiff", "passed", "", head.ended, head.exit_code, error=head.error or None, endpoints=results)
    check.notes = [*notes, *head.notes, *(_notes(sides, results) if head.started else ())]
    if head.error or any(result.failed for result in results):
        check.status, check.output = "failed", head.log
    elif any(note.warns for note in check.notes) or any(each.changed and not each.accepted for each in results):
        check.status = "warned" if base else "skipped"
        check.output = next((each.log for each in sides.bases if each.error), "")
    if base and any(result.changed for result in results):
        check.source_diff = bounded_diff(base, task.head, _SOURCE_DIFF_CHARACTERS, Redactor(sides.salt).text)
    check.summary = api_summary(check, Words("en"))
    task.artifacts.add(REPLIES_ARTIFACT, msgspec.json.encode(list(_kept_replies(sides))))
    return check


def _compare(sides: Sides) -> list[EndpointResult]:
    sides.run_first()
    if not sides.head.started:
        return []
    if sides.from_cache and sides.are_confirmed(results := judge_endpoints(sides)):
        return results
    while sides.bases and sides.bases[0].started:
        sides.run_base()
        if len(sides.bases) >= sides.task.config.apidiff.base_runs:
            results = judge_endpoints(sides)
            if len(sides.bases) >= _RUNS_FOR_ORDER or not any(map(_has_moved_items, results)):
                sides.confirm(results)
                return results
    return judge_endpoints(sides)


def _has_moved_items(result: EndpointResult) -> bool:
    items = [each for each in result.differences if re.search(r"\[\d+\]$", each.path)]
    added, removed = (
        {each.path.rpartition("[")[0] for each in items if each.kind == kind} for kind in ("added", "removed")
    )
    return bool(added & removed)


def _notes(sides: Sides, results: list[EndpointResult]) -> Iterator[Note]:
    called = [result for result in results if result.name != ROUTES]
    bases = [each for each in sides.bases if each.started]
    if not sides.base:
        yield _NO_BASE()
    yield from (_BASE_BROKE(error=error) for error in {each.error for each in sides.bases} if error)
    if not results:
        yield _NO_ENDPOINTS()
    for side, recording in (("head", sides.head), *(("base", each) for each in bases[:1])):
        if (path := sides.task.config.apidiff.served_at) and (not recording.routes or recording.import_error):
            yield _NO_DOCUMENT(side=side, path=path, error=recording.import_error)
    if names := [each.name for each in called if (each.old_problem or each.new_problem) and not each.failed]:
        yield _UNANSWERED(names=some_of(names))
    statuses = {
        each.name: {base.replies[each.name].status for base in bases if each.name in base.replies} for each in called
    }
    if names := [name for name, seen in statuses.items() if len(seen) > 1]:
        yield _UNSTEADY(names=some_of(names))
    if names := [each.name for each in called if _WHOLE_BODY & {(mask.path, mask.reason) for mask in each.masked}]:
        yield _ALL_NOISE(names=some_of(names))
    if names := [each.name for each in called if min(each.old_status or 0, each.new_status or 0) >= 400]:
        yield _ALL_REFUSED() if len(names) == len(called) else _SOME_REFUSED(names=some_of(names))
    redirects = {
        name: reply.header("location") for name, reply in sides.head.replies.items() if (reply.status or 0) // 100 == 3
    }
    if names := [name for name, address in redirects.items() if _OTHER_HOST.match(address or "")]:
        yield _ELSEWHERE(names=some_of(names))


def _kept_replies(sides: Sides) -> Iterator[KeptReply]:
    for recording in (*sides.bases[:1], sides.head):
        for name, reply in recording.replies.items():
            body = reply.body[:_KEPT_BODY_CHARACTERS]
            yield KeptReply(
                name,
                "head" if recording is sides.head else "base",
                reply.status,
                reply.headers,
                body,
                body != reply.body,
            )


APIDIFF = Checker(_run, lambda task: task.config.apidiff.enabled and bool(task.config.apidiff.start))
