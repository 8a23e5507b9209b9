"""What `fumehood gc` and the keep settings remove, and what they leave."""

import io
import os
import random
import threading
import time
from contextlib import closing

import pytest

from fumehood_runner.controller import Controller
from fumehood_runner.errors import NotFound
from fumehood_runner.retention import collector
from fumehood_runner.settings import Settings
from support.engines import SpareEngine
from support.homes import sql
from support.hood import eventually

DAY = 86400
BACKEND = {".fumehood.yaml": "apidiff: {start: python3 -m http.server $PORT, endpoints: [{path: /data}]}"}


def age(hood, days):
    """Makes every use so far that much older. Other tests' images are on the same engine, so images are left out."""
    hood.client.gc(36500)
    sql(hood, "UPDATE uses SET time = time - ? WHERE kind NOT IN ('collection', 'image', 'seen-image')", days * DAY)


def holds(hood, content):
    in_files = any(path.read_bytes() == content for path in (hood.home / "blobs").iterdir())
    return in_files or bool(sql(hood, "SELECT 1 FROM blobs WHERE content = ?", content))


def test_old_things_go_and_what_a_job_or_round_needs_stays(new_hood, new_project):
    hood, large = new_hood(), os.urandom(1 << 20)
    gone, reused, reviewed, waiting = (new_project() for _ in range(4))
    old = hood.client.run("echo x >/out/file", gone.write({"small": b"only here", "large": large}))
    hood.client.run(["true"], reused.write({"a": b"used again"}))
    started = hood.client.rounds.start(reviewed.write(BACKEND | {"data": b"baseline"}), "A round")
    hood.client.wait(started.job.id)
    running = hood.client.submit(waiting.write({"a": b"in use"}), command=["sleep", "600"])
    (hood.home / "logs/notes.txt").write_text("the user's")
    age(hood, 31)
    recent = hood.client.run(["cat", "a"], reused)

    assert hood.json("gc")["jobs"] == 2
    assert {job.id for job in hood.client.jobs()} == {started.job.id, running.id, recent.id}
    with pytest.raises(NotFound, match="fumehood jobs"):
        hood.client.job(old.id)
    assert not [*hood.home.glob(f"*/{old.id}*")]
    contents = [b"only here", large, b"used again", b"baseline", b"in use"]
    assert [holds(hood, content) for content in contents] == [False, False, True, True, True]
    assert (hood.home / "logs/notes.txt").exists()

    # The client believes that the controller still has this folder.
    assert hood.client.run(["cat", "small"], gone).checks[0].output == "only here"
    reviewed.write({"data": b"changed"})
    assert hood.client.wait(hood.client.rounds.rerun(started.id).job.id).checks[0].endpoints[0].changed
    # Only the round's first run is both old and no longer needed.
    assert "Removed 1 job," in hood.cli("gc", "--days", "0").stdout


@pytest.mark.parametrize("keep", [{"jobs": 2}, {"store": "7.5MB"}], ids=["count", "size"])
def test_the_oldest_jobs_go_by_themselves_until_the_rest_fit(new_hood, project, keep):
    hood, jobs = new_hood(keep=keep), []
    for _ in range(4):
        jobs.append(hood.client.run(["true"], project.write({"data": os.urandom(2 << 20)})).id)
        sql(
            hood,
            "UPDATE uses SET time = time - (? - time) - 3600 WHERE kind IN ('job', 'snapshot', 'blob')",
            time.time(),
        )
    assert len(hood.client.jobs()) == 4
    hood.cli("stop")
    sql(hood, "UPDATE uses SET time = 0 WHERE kind = 'collection'")
    eventually(lambda: [job.id for job in hood.client.jobs()] == [jobs[3], jobs[2]])


def test_what_the_released_format_stored_counts_from_the_upgrade(new_hood, project):
    hood = new_hood()
    job = hood.client.run(["true"], project.write({"a": "1"}))
    sql(hood, "DELETE FROM uses")
    sql(hood, "UPDATE jobs SET result = CAST(replace(result, ?, '2001-01-01') AS BLOB)", job.created[:10])
    removed = hood.client.gc()
    assert (removed.jobs, removed.snapshots, hood.client.job(job.id).created[:4]) == (0, 0, "2001")


def test_unused_environments_and_images_go_and_a_users_stay(new_hood, new_project):
    with closing(SpareEngine()) as spare:
        hood = new_hood(engine=spare.address, network={"registries": []})
        base = spare.api.images()[0]["RepoTags"][0]
        spare.api.tag(base, "theirs")
        spare.api.create_volume("theirs")
        kept = new_project().write({".fumehood.yaml": "test: {setup: touch kept}"})
        dropped = new_project().write({".fumehood.yaml": "test: {image: theirs, setup: touch dropped}"})
        for each in (kept, dropped):
            assert hood.client.run(["true"], each).verdict == "PASS"
        eventually(lambda: not spare.api.containers(all=True))
        age(hood, 31)
        sql(hood, "UPDATE uses SET time = time - ? WHERE kind = 'image'", 31 * DAY)
        hood.client.run(["true"], kept)

        removed = hood.client.gc()
        assert (removed.environments, removed.images) == (1, 1)
        names = {name for image in spare.api.images() for name in image["RepoTags"]}
        assert names >= {base, "theirs:latest"} and not any("custom" in name for name in names)
        eventually(lambda: len(spare.api.volumes()["Volumes"]) == 2)
        assert "Installing" not in hood.log(hood.client.run(["ls", "kept"], kept), "step")
        assert hood.client.run(["ls", "dropped"], dropped).verdict == "PASS"


def test_a_snapshot_that_is_made_during_a_collection_is_whole(tmp_path):
    """Each round uses old contents again, just as they are being removed."""
    controller = Controller(tmp_path, Settings(engine="unix:///nowhere"))
    store, chance = controller.snapshots, random.Random(0)
    contents = [bytes([number]) * size for number in range(6) for size in (10, 300_000)]
    for _ in range(40):
        controller._database.rows("UPDATE uses SET time = time - ?", 2 * collector.RECENT_SECONDS)
        (collecting := threading.Thread(target=controller.collector.collect, args=(0,))).start()
        time.sleep(chance.random() * 0.004)
        chosen = chance.sample(contents, 5)
        blobs = store.blobs.add_all((io.BytesIO(content), len(content)) for content in chosen)
        identity = store.add({str(number): f"100644 {blob}" for number, blob in enumerate(blobs)})
        collecting.join()
        assert [store.get(identity).read(str(number)) for number in range(5)] == chosen
    # The control: the others did go.
    assert controller._database.value("SELECT count(*) FROM blobs") < len(contents)
