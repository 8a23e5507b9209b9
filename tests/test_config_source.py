"""Which configuration a job runs under, and what it makes the CLI do."""

import json

import pytest

from fumehood import Client
from fumehood.cli.results import check_report_file, deliver, format_of
from fumehood_runner.errors import InvalidInput

# Quick, because it needs no toolchain and no scan.
FAILING = "test: {command: 'echo the tests ran; exit 1'}\nscan: {enabled: false}\n"
SWITCHED_OFF = "test: {enabled: false}\nscan: {enabled: false}\n"
NO_TESTS = {"notes.txt": "Nothing to test."}


def kinds(job):
    return [check.kind for check in job.checks]


def test_a_change_cannot_switch_its_tests_off_but_its_caller_can(hood, project, tmp_path):
    project.commit({".fumehood.yaml": FAILING}).write({".fumehood.yaml": SWITCHED_OFF})
    job = hood.client.check(project)
    assert (job.verdict, job.checks[0].output) == ("FAIL", "the tests ran\n")
    assert [(edit.path, edit.kind, edit.warns) for edit in job.edits] == [(".fumehood.yaml", "gate", True)]
    assert [note.code for note in job.notes] == ["config_untrusted"]

    (tmp_path / "mine.yaml").write_text(SWITCHED_OFF)
    job = hood.client.check(project, config=tmp_path / "mine.yaml")
    assert (job.verdict, kinds(job), [note.code for note in job.notes]) == ("WARN", [], ["tests_off"])

    assert hood.cli("trust", project).returncode == 0
    job = hood.client.check(project)
    assert (kinds(job), [edit.warns for edit in job.edits]) == ([], [False])
    assert [note.code for note in job.notes] == ["tests_off"]

    project.write({".fumehood.yaml": SWITCHED_OFF + "# Edited since.\n"})
    assert hood.client.check(project).verdict == "FAIL"


def test_our_file_outranks_dsh_qualitys_even_if_the_change_deletes_it(hood, project):
    project.commit({".dsh-quality.yaml": "policy: {failOnTestFailure: false}"})
    hood.client.trust(project)
    project.commit({".fumehood.yaml": FAILING})
    assert hood.client.test(project).verdict == "FAIL"
    assert hood.client.test(project.write({".fumehood.yaml": None})).verdict == "FAIL"


def test_dsh_qualitys_file_comes_from_the_base_or_the_caller(hood, project, tmp_path):
    def saved_at(**options):
        return hood.client.test(project, **options).reporting.markdown_path

    project.commit(NO_TESTS | {".dsh-quality.yaml": "version: 1"})
    project.write({".dsh-quality.yaml": "report: {markdownPath: changed.md}"})
    assert saved_at() == "quality-report.md"
    (tmp_path / "ci.yaml").write_text("checkers: {test: {timeout: 5}}\nreport: {markdownPath: ci.md}")
    assert saved_at(config=tmp_path / "ci.yaml") == "ci.md"
    hood.client.trust(project)
    assert saved_at() == "changed.md"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (".fumehood.yaml", "test:\n  comand: x\n", ".fumehood.yaml, line 2: unknown key 'test.comand'"),
        (".dsh-quality.yaml", "version: 1\nreport: a: b\n", ".dsh-quality.yaml, line 2: "),
    ],
)
def test_a_broken_file_names_its_line_and_starts_no_job(hood, project, name, text, message):
    done = hood.cli("check", project.write({name: text}))
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_init_takes_effect_at_once_carries_settings_over_and_never_overwrites(hood, project):
    project.commit(NO_TESTS).write({".dsh-quality.yaml": "report: {markdownPath: carried.md}"})
    assert hood.cli("init", project).returncode == 0
    assert hood.client.test(project.write({".dsh-quality.yaml": None})).reporting.markdown_path == "carried.md"
    again = hood.cli("init", project.write({".fumehood.yaml": "# Mine."}))
    assert (again.returncode, (project / ".fumehood.yaml").read_text()) == (2, "# Mine.")
    assert "exists already" in again.stderr


def test_the_configured_report_is_saved_and_is_no_part_of_the_next_change(hood, project, capsys):
    settings = "test: {command: seq 1000}\noutput: {max_stdout_chars: 90}\n"
    project.commit({".fumehood.yaml": settings + "report: {console: false, markdown_path: out/gate.md}"})
    deliver(hood.client, hood.client.test(project), str(project), "en")
    assert capsys.readouterr() == ("", "")
    assert (project / "out/gate.md").read_text().startswith("# Quality Gate: PASS")
    deliver(hood.client, hood.client.test(project), str(project), "en", as_json=True)
    second = json.loads(capsys.readouterr().out)
    assert second["base"] is None
    assert second["id"] in (project / "out/gate.md").read_text()
    assert len(output := second["checks"][0]["output"]) == 90
    assert output.endswith("999\n1000\n")


def test_the_configured_report_harms_no_file(hood, project, tmp_path, capsys):
    job = hood.client.test(project.write({"README.md": "Mine.", "old.md": "# DSH Quality Report\n"}))
    (outside := tmp_path / "outside").mkdir()
    (project / "linked").symlink_to(outside)
    (project / "link.md").symlink_to(outside / "a.md")
    # A controller may be another machine's, so the client takes no path on trust.
    for path in ("README.md", "linked/a.md", "link.md", "../outside/a.md", str(outside / "a.md"), "README.md/a.md"):
        job.reporting.markdown_path = path
        deliver(hood.client, job, str(project), "en")
        printed = capsys.readouterr()
        assert "The report was not saved" in printed.err
        assert printed.out.endswith("Quality Gate: WARN\n")
    assert ((project / "README.md").read_text(), list(outside.iterdir())) == ("Mine.", [])
    job.reporting.markdown_path = "old.md"
    deliver(hood.client, job, str(project), "en")
    assert (project / "old.md").read_text().startswith("# Quality Gate: WARN")


def test_the_report_files_suffix_names_its_format(hood, project, tmp_path):
    names = {"a.MD": "markdown", "report": "markdown", "a.x": "markdown", "a.xml": "junit", "a.sarif.json": "sarif"}
    assert {name: format_of(name) for name in names} == names
    job = hood.client.test(project.write(NO_TESTS | {".dsh-quality.yaml": ""}))
    deliver(hood.client, job, str(project), "en", report_file=str(tmp_path / "new/a.sarif"))
    assert json.loads((tmp_path / "new/a.sarif").read_text())["version"] == "2.1.0"
    assert not (project / "quality-report.md").exists()
    for unfit in (project / ".", project / "notes.txt/a.md"):
        with pytest.raises(InvalidInput, match="Name a"):
            check_report_file(str(unfit))


def test_a_report_replaces_a_link_in_the_project_and_follows_one_to_an_open_stream(project, tmp_path):
    client = Client(home=tmp_path / "home")
    (project / "report.md").symlink_to(project.write({"mine": "kept"}) / "mine")
    client.save(project / "report.md", b"report")
    assert [(project / name).read_text() for name in ("mine", "report.md")] == ["kept", "report"]
    # As /dev/stdout is when the output goes to a file.
    with (tmp_path / "output").open("wb") as output:
        client.save(f"/dev/fd/{output.fileno()}", b"report")
    assert (tmp_path / "output").read_text() == "report"
