"""What a test runner said, whatever its format."""

from dataclasses import dataclass, field

from ..results import TestCase

# For one run. A reader stops once it has more than it was given room for.
MAX_CASES = 500_000


@dataclass
class Report:
    cases: list[TestCase] = field(default_factory=list)
    # False if tests may be missing, as after a collection error or a stop at the first failure.
    whole: bool = True
    # Why the report cannot be relied on. The cases before that point are still there.
    problem: str | None = None
