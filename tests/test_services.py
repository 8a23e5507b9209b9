"""Services beside a job, with real PostgreSQL."""

import yaml

from support.containers import inspected, users_image
from support.hood import eventually

POSTGRES = {
    "packages": "postgresql",
    "port": 5432,
    "command": "initdb --no-sync --username app data && exec postgres -D data -k /tmp",
}


def configured(**services):
    return {".fumehood.yaml": yaml.dump({"services": services})}


def test_tests_get_a_fresh_postgresql_each_time(hood, project):
    test = """
        import pg8000.native
        def test_fresh():
            database = pg8000.native.Connection("app", database="postgres")
            database.run("CREATE TABLE only_once AS SELECT 7")
            assert database.run("SELECT * FROM only_once") == [[7]]
    """
    project.write(configured(db=POSTGRES) | {"requirements.txt": "pg8000", "test_db.py": test})
    for _ in range(2):
        (check,) = hood.client.test(project).checks
        assert (check.status, check.summary) == ("passed", "1 passed"), check.output


def test_an_images_own_command_runs_under_the_same_limits(new_hood, project):
    serve = "(id -u; ls /workspace; echo $WORD) >/srv/data/who 2>/dev/null; python3 -m http.server 81 -d /srv/data"
    with users_image("service", f'CMD ["sh", "-c", "{serve}"]') as image:
        hood = new_hood()
        web = {"image": image, "port": 81, "env": {"WORD": "given"}, "writable": ["/srv/data"]}
        job = hood.client.submit(
            project.write(configured(web=web)), command=["sh", "-c", "curl -s localhost:81/who; sleep 600"]
        )
        hood.wait_for_output(job, "given")
        hosts = [each["HostConfig"] for each in inspected(hood, 3)]
        assert [(host["ReadonlyRootfs"], host["CapDrop"], host["Memory"] > 0) for host in hosts] == [
            (True, ["ALL"], True)
        ] * 3
        hood.client.cancel(job.id)
        assert hood.log(job, "stdout") == "1000\ngiven\n"
        eventually(lambda: not hood.containers() and not hood.volumes())

        hood.configure(images={"allow": []})
        assert "images.allow" in hood.cli("run", "--root", project, "true").stderr


def test_a_service_that_does_not_start_is_named_with_its_output(hood, project):
    crashes = POSTGRES | {"command": "postgres -D missing"}
    (check,) = hood.client.run(["true"], project.write(configured(db=crashes))).checks
    assert (check.ended, "service db did not start. It exited with code" in check.error) == ("setup_failed", True)
    assert "missing" in check.output
    silent = POSTGRES | {"command": "sleep 600", "timeout": 0.2}
    (check,) = hood.client.run(["true"], project.write(configured(db=silent))).checks
    assert "Nothing listened on port 5432" in check.error
