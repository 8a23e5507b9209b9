import os
from contextlib import nullcontext
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from support.cluster import Cluster, new_folder
from support.hood import Hood
from support.listener import Listener
from support.model import ScriptedModel
from support.projects import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
# It would mix in constants from whichever modules a worker has loaded, so that no seed gave the same examples twice.
pytest.MonkeyPatch().setattr(providers, "_get_local_constants", providers.Constants)

# No test may use a server, a model or a key that the person running it has set up.
for name in list(os.environ):
    if name.startswith(("FUMEHOOD_", "REVIEW_", "ANTHROPIC_", "AGICTO_", "CLAUDE", "GITHUB_TOKEN")):
        del os.environ[name]


_CLUSTER = pytest.StashKey()


def pytest_configure(config):
    """A run has one cluster, which the first test to need it starts. Workers inherit where it is."""
    if not hasattr(config, "workerinput"):
        os.environ["TEST_CLUSTER"] = f"{os.getpid()} {new_folder()}"
    owner, folder = os.environ["TEST_CLUSTER"].split(maxsplit=1)
    config.stash[_CLUSTER] = Cluster(Path(folder), int(owner))


def pytest_unconfigure(config):
    if not hasattr(config, "workerinput"):
        config.stash[_CLUSTER].close()


@pytest.fixture(scope="session")
def shared_hoods(tmp_path_factory):
    """Gives the one controller for a cluster, or None for Docker, and some limits."""
    made = {}

    def get(cluster, **limits):
        if (key := (cluster, *limits.items())) not in made:
            made[key] = Hood(tmp_path_factory.mktemp("home"), cluster, limits=limits)
        return made[key]

    yield get
    for each in made.values():
        # Another worker's test may be restarting the cluster.
        with each.cluster.turn() if each.cluster else nullcontext():
            each.close()


@pytest.fixture
def cluster(request):
    """None, unless the test is marked with something from support/marks.py."""
    if (engine := getattr(request, "param", "docker")) == "docker":
        yield None
        return
    with request.config.stash[_CLUSTER].start().turn(alone=engine == "kubernetes alone") as started:
        yield started


@pytest.fixture(scope="session")
def hood(shared_hoods):
    """A controller with default settings, shared by many tests."""
    return shared_hoods(None, primed="2GiB")


@pytest.fixture
def usual(shared_hoods, cluster):
    """As `hood`, on the engine that the test is marked for."""
    return shared_hoods(cluster, primed="2GiB")


@pytest.fixture
def new_hood(tmp_path, cluster):
    """Makes controllers with settings of their own."""
    made = []

    def make(**settings):
        made.append(Hood(tmp_path / f"home{len(made)}", cluster, **settings))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def new_project(tmp_path):
    numbers = count()
    return lambda: Project(tmp_path / f"project{next(numbers)}")


@pytest.fixture
def listen():
    made = []

    def make(pages=None, tls=None):
        made.append(Listener(pages, tls))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def script_model(monkeypatch):
    """Starts a scripted model, and sets the variables that choose it."""
    made = []

    def make(*turns, **options):
        made.append(ScriptedModel(*turns, **options))
        for name, value in made[-1].variables.items():
            monkeypatch.setenv(name, value)
        return made[-1]

    yield make
    for each in made:
        each.close()
