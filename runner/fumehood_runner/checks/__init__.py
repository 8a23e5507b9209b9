"""The checks. To add one, write its module and list it here."""

from ..results import CheckKind
from ..task import Checker
from .agent import AGENT
from .apidiff import APIDIFF
from .review import REVIEW
from .run import RUN
from .scan import SCAN
from .tests import TESTS

CHECKS: dict[CheckKind, Checker] = {
    "test": TESTS,
    "scan": SCAN,
    "review": REVIEW,
    "apidiff": APIDIFF,
    "run": RUN,
    "agent": AGENT,
}
