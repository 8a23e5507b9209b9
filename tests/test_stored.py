"""What an engine keeps between jobs, and how it is given up."""

from contextlib import closing

from fumehood_runner.cache import key_of
from fumehood_runner.database import Database
from fumehood_runner.engines.archives import pack
from fumehood_runner.engines.base import PodSpec
from fumehood_runner.engines.discovery import connect
from fumehood_runner.environments import Recipe
from fumehood_runner.images.layers import BASE
from fumehood_runner.progress import Progress
from fumehood_runner.services import Services
from fumehood_runner.settings import Settings
from fumehood_runner.snapshots.blobs import BlobStore
from support.engines import SpareEngine
from support.hood import eventually
from support.marks import on_both_engines, on_kubernetes

QUIET = Progress(lambda event: None)


def services_in(hood):
    settings, database = Settings.model_validate(hood.settings), Database(hood.home / "fumehood.db")
    engine = connect(settings, database.value("SELECT id FROM controller"))
    return Services(engine, settings, database, BlobStore(database, hood.home / "blobs"))


@on_both_engines
def test_an_environment_goes_once_it_is_forgotten_or_replaced_and_no_job_holds_it(new_hood):
    services = services_in(hood := new_hood())
    environments, has = services.environments, services.engine.has_volume
    recipe = Recipe("a file", "/env", services.images.get(BASE, QUIET), "head -c 99999 /dev/zero >/env/file", ())

    def is_swept(volume):
        services.sweep()
        return not has(volume)

    first = environments.get(recipe, QUIET)
    [(key, (listed, size))] = environments.stored().items()
    assert (listed, 99999 <= size < 200000) == (first, True)

    second = environments.get(recipe, QUIET, renewed=set())
    assert environments.forget(key)
    old, new = first.volume, second.volume
    assert (environments.stored(), is_swept(old), is_swept(new)) == ({}, False, False)
    del first, second
    eventually(lambda: is_swept(old) and is_swept(new))

    released = b'{"volume":"fumehood-old","path":"/env"}'
    services.database.rows("INSERT INTO cache VALUES ('environments', 'old', ?)", released)
    assert [(each.volume, size) for each, size in environments.stored().values()] == [("fumehood-old", 0)]
    eventually(lambda: not hood.volumes())
    services.sandboxes.close(15)


def test_only_fumehoods_own_images_are_listed_and_none_in_use_is_removed(hood, new_hood, project):
    hood.client.run(["true"], project)
    with closing(SpareEngine()) as spare:
        engine = connect(Settings(engine=spare.address), "test")
        base = engine.own_images()[0]
        pod = engine.start(PodSpec(base.id))
        for step in ("LABEL a=1", "LABEL a=2"):
            context = pack({"Dockerfile": (0o644, f"FROM {base.id}\n{step}".encode())})
            assert engine.build("fumehood.invalid/test:1", context, {}, pod, print)
        # A user's, with a name and without.
        for repository in ("theirs", None):
            spare.api.commit(spare.api.create_container(base.id, "true"), repository)

        built = [each for each in engine.own_images() if "/base:" not in each.name]
        assert sorted(each.name == each.id for each in built) == [False, True]
        assert all(base.id in each.parents and each.size >= base.size > 0 for each in built)
        user = spare.api.create_container(built[0].id, "true")
        assert [engine.remove_image(each.name) for each in built] == [False, True]
        spare.api.remove_container(user)
        assert engine.remove_image(built[0].name)
        assert all("/base:" in each.name for each in engine.own_images())
        pod.remove()

        # Environments are keyed by an image's id, so it stays when another controller's build takes over the name.
        images = services_in(new_hood(engine=spare.address)).images
        first, container = images.get(BASE, QUIET), spare.api.create_container(base.id, "true")
        for each in engine.own_images():
            spare.api.commit(container, *each.name.split(":"))
        assert images.find(BASE) != images.get(BASE, QUIET) == first


@on_kubernetes
def test_an_image_leaves_the_registry_with_the_builder(cluster, new_hood):
    services = services_in(new_hood())
    engine, base = services.engine, services.images.get(BASE, QUIET)
    engine.adopt(name := f"fumehood.invalid/custom:{cluster.folder.name}", base, base)
    engine.start(PodSpec(base, image := engine.find_image(name))).remove()
    tag = f"image-{key_of(image)[:32]}"
    assert (tag in cluster.tags(), engine.remove_image(name)) == (True, True)
    assert (tag in cluster.tags(), engine.find_image(image)) == (False, None)
    services.sandboxes.close(15)
