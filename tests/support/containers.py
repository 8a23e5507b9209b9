"""Images and containers on the Docker engine that all tests share."""

from contextlib import contextmanager

from .hood import engine, eventually


def base_image():
    return engine().images(filters={"reference": "fumehood.invalid/base"})[0]["RepoTags"][0]


def inspected(hood, count=2):
    """The containers of its one running job, once those of earlier sandboxes have gone."""
    containers = eventually(lambda: len(listed := hood.containers()) == count and listed)
    return [engine().inspect_container(each["Id"]) for each in containers]


@contextmanager
def users_image(name, *changes):
    """Debian, with nothing of Fumehood's in it, changed by these Dockerfile lines."""
    seed = engine().images(filters={"reference": "fumehood.invalid/seed"})[0]["Id"]
    container = engine().create_container(seed, ["true"], network_disabled=True)
    engine().commit(container, repository := f"fumehood.invalid/users-{name}", "1", changes=list(changes))
    engine().remove_container(container)
    try:
        yield f"{repository}:1"
    finally:
        engine().remove_image(f"{repository}:1", force=True)
