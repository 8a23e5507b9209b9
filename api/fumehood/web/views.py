"""What the page shows beside the plain results. The wording is the reports', so it is written once."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Response

from fumehood_runner.controller import Controller
from fumehood_runner.fix.model import TITLES, StageId
from fumehood_runner.reports.api import difference_entries, endpoint_entry
from fumehood_runner.reports.outline import Bounds, outline
from fumehood_runner.reports.parts import Entry, Outline, Tone, Words
from fumehood_runner.reports.rounds import state_text
from fumehood_runner.results import Language
from fumehood_runner.rounds.model import Round

from ..server.common import json_response

_BOUNDS = Bounds(entries=500, per_section=200, per_old_section=20, detailed=50)
_LINES_AROUND = 4


@dataclass
class Excerpt:
    first_line: int
    lines: list[str]


@dataclass
class EndpointView:
    heading: Entry
    differences: list[Entry]


@dataclass
class RoundView:
    round: Round
    state: str
    tone: Tone
    # In the order of the round's results.
    endpoints: list[EndpointView]


def view_routes(controller: Controller) -> APIRouter:
    router = APIRouter(tags=["page"])

    @router.get("/jobs/{job_id}/outline", response_model=Outline)
    def get_outline(job_id: str, lang: Language = "en") -> Response:
        """The report as data."""
        return json_response(outline(controller.jobs.get(job_id), lang, _BOUNDS))

    @router.get("/jobs/{job_id}/source")
    def get_source(job_id: str, path: str, line: Annotated[int, Query(ge=1)] = 1) -> Excerpt:
        """The lines around one line of a file in the job's snapshot, with credentials redacted."""
        first = max(1, line - _LINES_AROUND)
        return Excerpt(first, controller.source_lines(job_id, path, first, line + _LINES_AROUND))

    @router.get("/rounds/{round_id}/view", response_model=RoundView)
    def get_round_view(round_id: str, lang: Language = "en") -> Response:
        """The round, with the reports' wording for each endpoint."""
        current, say = controller.rounds.get(round_id), Words(lang)
        endpoints = [EndpointView(endpoint_entry(each, say), difference_entries(each, say)) for each in current.results]
        return json_response(RoundView(current, *state_text(current.state, say), endpoints))

    @router.get("/fix-stages")
    async def get_stage_titles(lang: Language = "en") -> dict[StageId, str]:
        return {stage: Words(lang)(*title) for stage, title in TITLES.items()}

    return router
