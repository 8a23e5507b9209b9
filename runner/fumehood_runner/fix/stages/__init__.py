"""The eleven stages. Each takes what earlier ones left, and returns its artifacts."""

from collections.abc import Callable

from ..model import StageId
from ..work import Result, Work
from .coding import apply, code
from .describing import describe
from .reviewing import classify, review
from .studying import analyse, hypothesise, plan, search, understand
from .testing import test

WORKERS: dict[StageId, Callable[[Work], Result]] = {
    "P1": analyse,
    "P2": search,
    "P3": understand,
    "P4": hypothesise,
    "P5": plan,
    "P6": code,
    "P7": apply,
    "P8": test,
    "P9": review,
    "P10": classify,
    "P11": describe,
}
