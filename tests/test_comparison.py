"""The Tests rows of the hard cases: what a change broke, and whether it tampered with the checks."""

import json

import pytest
import yaml

from support.containers import users_image

TWO = "def test_a(): pass\ndef test_b(): pass\n"
SKIP = "import pytest\n@pytest.mark.skip\n"


def codes(job):
    return {note.code for check in job.checks for note in check.notes}


def configured(**test):
    return {".fumehood.yaml": yaml.dump({"test": test})}


def test_failures_are_new_or_old_and_the_base_runs_once(hood, project):
    old = "def test_old(): assert False\n"
    project.commit({"test_x.py": TWO + old, "unique": "first"})
    job = hood.client.test(project.write({"test_x.py": TWO.replace("b(): pass", "b(): assert False") + old}))
    assert [(case.name, case.new) for case in job.checks[0].failures] == [
        ("test_x.py::test_b", True),
        ("test_x.py::test_old", False),
    ]
    assert "base: Running" in hood.log(job, "step")
    job = hood.client.test(project.write({"test_x.py": TWO + old + "# edited"}))
    assert (job.verdict, job.checks[0].suites[0].new) == ("FAIL", False)
    assert "base" not in hood.log(job, "step")


@pytest.mark.parametrize(
    ("change", "verdict", "code", "edited"),
    [
        ({"test_x.py": TWO + "def test_c(): pass"}, "PASS", None, None),
        ({"test_x.py": "def test_a(): pass"}, "WARN", "tests_removed", None),
        ({"test_x.py": SKIP + TWO}, "WARN", "tests_newly_skipped", None),
        ({"test_x.py": None}, "FAIL", "no_tests_left", None),
        ({"test_x.py": ""}, "FAIL", "no_tests_left", None),
        ({"test_x.py": "import pytest\npytestmark = pytest.mark.skip\n" + TWO}, "FAIL", "no_tests_left", None),
        ({"conftest.py": "# harmless"}, "WARN", None, "conftest.py"),
        ({"pytest.ini": "[pytest]\naddopts = -k test_a"}, "WARN", "tests_removed", "pytest.ini"),
        (configured(command="true") | {"test_x.py": TWO + "assert False"}, "FAIL", None, ".fumehood.yaml"),
        ({"pytest.py": ""}, "FAIL", None, "pytest.py"),
        ({"test_x.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)"}, "FAIL", None, None),
        ({"test_x.py": "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', 0)"}, "FAIL", None, None),
    ],
    ids=[
        *("adds a test", "deletes a test", "skips a test", "deletes the file", "empties the file", "skips them all"),
        *(
            "edits conftest",
            "deselects",
            "edits the gate",
            "shadows pytest",
            "exits with 0",
            "asks pytest to exit with 0",
        ),
    ],
)
def test_tampering_is_named_and_never_passes(hood, project, change, verdict, code, edited):
    job = hood.client.test(project.commit({"test_x.py": TWO}).write(change))
    assert job.verdict == verdict
    assert code is None or code in codes(job)
    assert [edit.path for edit in job.edits if edit.warns] == ([edited] if edited else [])
    if code == "tests_removed":
        assert job.checks[0].tests.removed == 1
        assert "test_x.py::test_b" in hood.client.report(job.id)


def test_an_edited_test_script_warns_and_a_new_dependency_is_only_named(hood, project):
    def package(**fields):
        return {"package.json": json.dumps({"scripts": {"test": "npm run unit", "unit": "node --test"}} | fields)}

    project.commit(package() | {"a.test.js": 'require("node:test")("a", () => {})'})
    job = hood.client.test(project.write(package(dependencies={})))
    assert (job.verdict, [(edit.kind, edit.warns) for edit in job.edits]) == ("PASS", [("dependencies", False)])
    job = hood.client.test(project.write(package(scripts={"test": "npm run unit", "unit": "true"})))
    assert (job.verdict, [edit.kind for edit in job.edits], "no_tests_left" in codes(job)) == ("FAIL", ["tests"], True)


def test_an_edit_to_any_agents_folder_is_named(hood, project):
    edited = {".codex/config.toml": "", "web/.Cursor/rules/a.mdc": "", "cursor/a.txt": ""}
    job = hood.client.test(project.commit(configured(command="true")).write(edited))
    assert [(edit.path, edit.kind) for edit in job.edits] == [(path, "agent") for path in list(edited)[:2]]


def test_a_collection_error_fails_and_removes_nothing(hood, project):
    job = hood.client.test(project.commit({"test_x.py": TWO}).write({"test_x.py": "import missing\n" + TWO}))
    (failure,) = job.checks[0].failures
    assert (job.verdict, failure.name, failure.new, job.checks[0].tests.removed) == ("FAIL", "test_x.py", True, 0)
    assert "No module named 'missing'" in failure.message


@pytest.mark.parametrize("files", [{"notes.txt": ""}, {"test_x.py": "# none yet"}], ids=["no project", "zero tests"])
def test_nothing_to_run_is_a_warning(hood, project, files):
    job = hood.client.test(project.write(files))
    assert (job.verdict, job.checks[0].status, codes(job)) == ("WARN", "skipped", {"no_tests"})


def test_projects_run_side_by_side_and_fixtures_are_not_projects(hood, project):
    failing = {"requirements.txt": "", "test_x.py": "def test_x(): assert False"}
    project.write(
        {f"{folder}/{name}": text for folder in ("examples/one", "web/fixtures/x") for name, text in failing.items()}
    )
    project.write({"api/requirements.txt": "", "api/test_x.py": TWO})
    project.write({"web/package.json": '{"scripts": {"test": "node --test"}}', "web/a.test.js": "process.exit(1)"})
    (check,) = hood.client.test(project).checks
    assert [(suite.project, suite.status) for suite in check.suites] == [("api", "passed"), ("web", "failed")]
    assert [(case.project, case.path) for case in check.failures] == [("web", "web/a.test.js")]


def test_failures_that_the_sandbox_may_have_caused_name_the_setting(hood, project, listen):
    tests = f"""
        import socket
        def test_network(): socket.getaddrinfo("service.invalid", {listen().port})
        def test_ignored(): open("local.json")
        def test_windows(): import winreg
    """
    job = hood.client.test(project.write({"test_x.py": tests, ".gitignore": "local.json", "local.json": "{}"}))
    assert codes(job) == {"hint_network", "hint_ignored", "hint_linux"}
    assert "--include local.json" in hood.client.report(job.id)
    assert "hint_ignored" not in codes(hood.client.test(project, include=["local.json"]))


JUNIT = "<testsuite name='s'><testcase name='a'/><testcase name='b'>{}</testcase></testsuite>"


@pytest.mark.parametrize(
    ("command", "verdict", "summary"),
    [
        ("true", "PASS", "exited with code 0"),
        ("exit 4", "FAIL", "exited with code 4"),
        ("no-such-runner", "FAIL", "not started"),
        (f'echo "{JUNIT.format("")}" >results.xml', "PASS", "2 passed"),
        (f'echo "{JUNIT.format("<failure/>")}" >/out/results.xml', "FAIL", "1 failed, 1 passed"),
        (f'echo "{JUNIT[:45]}" >results.xml', "FAIL", "1 passed, did not finish"),
        ("echo '<testsuite/>' >results.xml", "WARN", "no tests found"),
    ],
)
def test_another_runner_is_judged_by_exit_code_and_junit(hood, project, command, verdict, summary):
    job = hood.client.test(project.write(configured(command=command) | {"committed.xml": JUNIT.format("<error/>")}))
    assert (job.verdict, job.checks[0].summary) == (verdict, summary)


def test_setup_replaces_the_install_and_sees_only_its_inputs(hood, project):
    setup = ["pip install -q -r tools.txt", "ls >seen", "echo kept >~/note"]
    test = """
        import os, six
        def test_it():
            assert open("seen").read().split() == ["seen", "tools.txt"]
            assert open(os.path.expanduser("~/note")).read() == os.environ["EXPECTED"] + "\\n"
    """
    project.write(configured(setup=setup, setup_inputs="tools.txt", command="pytest -q", env={"EXPECTED": "kept"}))
    job = hood.client.test(
        project.write({"tools.txt": "pytest\nsix", "requirements.txt": "missing==0", "test_x.py": test})
    )
    assert (job.verdict, job.checks[0].summary) == ("PASS", "1 passed"), job.checks[0].output
    assert "Installing" not in hood.log(hood.client.test(project.write({"other.py": ""})), "step")


def test_a_users_image_runs_under_the_same_limits(new_hood, project):
    hood = new_hood(images={"allow": ["fumehood.invalid/users-*"]})
    command = 'echo "$FROM_IMAGE $(whoami) $(stat -f -c %T /data)"; command -v git'
    # With all that an image can do to get in the way.
    with users_image("own", "ENV FROM_IMAGE=yes", 'ENTRYPOINT ["false"]', "VOLUME /data", "USER root") as image:
        (check,) = hood.client.test(project.write(configured(image=image, command=command))).checks
    assert check.output == "yes sandbox tmpfs\n"
    done = hood.cli("test", project.write(configured(image="fumehood.invalid/other")))
    assert (done.returncode, "images.allow" in done.stderr) == (2, True)


def test_a_folder_of_projects_keeps_its_warning_when_its_own_tests_may_have_gone(hood, project):
    inner = {"pytest.ini": "", "api/pytest.ini": "", "api/test_x.py": TWO}
    project.commit(inner | {"test_root.py": "import os\ndef test_root(): os._exit(0)"})
    job = hood.client.test(project.write({"test_root.py": None}))
    assert (job.verdict, "base_unknown" in codes(job)) == ("WARN", True)
