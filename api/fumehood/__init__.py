"""Fumehood checks a coding agent's change in throwaway containers."""

from fumehood_runner import __version__
from fumehood_runner.errors import FumehoodError
from fumehood_runner.results import Check, Difference, EndpointResult, Event, Finding, Job, TestCase
from fumehood_runner.rounds.model import Round

from .client.client import Client

__all__ = [
    "Check",
    "Client",
    "Difference",
    "EndpointResult",
    "Event",
    "Finding",
    "FumehoodError",
    "Job",
    "Round",
    "TestCase",
    "__version__",
]
