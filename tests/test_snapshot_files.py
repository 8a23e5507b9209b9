"""The Files rows of the hard cases, and how little a second upload sends."""

import io
import os
import shutil
import tarfile
import time
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood import Client
from fumehood_runner.errors import InvalidInput, TooLarge
from fumehood_runner.snapshots.folder import Folder
from fumehood_runner.snapshots.tree import apply, difference
from support.homes import files_holding


def test_links_stay_links_and_are_not_followed_on_the_host(hood, project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "key").write_text("host-secret")
    project.write({"real/file": "inside"})
    links = {"to-folder": "real", "absolute": outside / "key", "out": "../outside", "nowhere": "missing"}
    for name, target in links.items():
        os.symlink(target, project / name)
    os.mkfifo(project / "pipe")
    job = hood.client.run("ls; readlink to-folder absolute out nowhere; cat to-folder/file absolute out/key", project)
    output = hood.log(job, "stdout").split()
    assert output == [*sorted([*links, "real"]), *map(str, links.values()), "inside"]
    # The control: on the host those links do lead to the secret.
    assert (project / "out/key").read_text() == "host-secret"


def test_ignored_files_stay_home_unless_included(hood, project):
    project.commit({".gitignore": ".env\nbuild/\n", "a": "1"})
    project.write({".env": "KEY=home-only", "build/tracked": "x", "build/deep/data": "x", "build/junk": "x"})
    project.git("add", "--force", "build/tracked")
    listing = "find . -name .git -prune -o -type f -print | sort"
    assert hood.client.run(listing, project).checks[0].output.split() == ["./.gitignore", "./a", "./build/tracked"]
    assert not files_holding(hood, "home-only")
    included = hood.client.run(listing, project, include=[".env", "build/deep"]).checks[0].output.split()
    assert included == ["./.env", "./.gitignore", "./a", "./build/deep/data", "./build/tracked"]


def test_installed_folders_are_not_uploaded_without_git(hood, project):
    project.write({"a": "1", "node_modules/x/i.js": "", ".venv/bin/python": "", "env/pyvenv.cfg": "", "env/lib/x": ""})
    assert hood.client.run(["ls", "-A"], project).checks[0].output == ".git\na\n"


def test_one_edit_among_8000_files_uploads_under_20_kb(hood, project):
    project.commit({f"package{n % 80}/module{n}.txt": f"file {n}\n" * 20 for n in range(8000)})
    hood.client.run(["true"], project)
    project.write({"package7/module7.txt": "edited\n"})
    client = Client(home=hood.home)
    job = client.run("cat package7/module7.txt; git ls-files | wc -l", project)
    assert job.checks[0].output.split() == ["edited", "8000"]
    assert 0 < client.sent_bytes < 20_000


def test_an_edit_that_keeps_size_and_time_is_seen(project, tmp_path):
    project.write({"a": "one"})
    # Old enough to be remembered.
    time.sleep(2.1)
    first, before = Folder(project.root, tmp_path), os.stat(project / "a")
    assert "a" in first.seen
    project.write({"a": "two"})
    os.utime(project / "a", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Folder(project.root, tmp_path, seen=first.seen).tree != first.tree


def test_a_controller_that_lost_its_store_is_sent_everything_again(new_hood, project):
    hood = new_hood()
    hood.client.run(["true"], project.write({"a": "again", "big": os.urandom(3 << 20)}))
    hood.cli("stop")
    for path in hood.home.glob("fumehood.db*"):
        path.unlink()
    shutil.rmtree(hood.home / "blobs")
    assert hood.client.run("cat a; wc -c <big", project).checks[0].output == f"again{3 << 20}\n"


def test_too_large_a_project_is_refused_before_it_is_sent(new_hood, project):
    hood = new_hood(limits={"snapshot": "1MiB", "snapshot_files": 3})
    with pytest.raises(TooLarge, match=r"limit of 1 MiB \(limits.snapshot\)"):
        hood.client.run(["true"], project.write({"big": bytes(2 << 20)}))
    assert hood.client.sent_bytes < 1000
    with pytest.raises(TooLarge, match="3 files"):
        hood.client.run(["true"], project.write({"big": None, **dict.fromkeys("abcd", "")}))
    reply = hood.http().post("/v1/snapshots/archive", content=iter([bytes(1 << 20)] * 2))
    assert (reply.status_code, "limits.snapshot" in reply.json()["detail"]) == (413, True)


def test_a_name_that_is_not_utf8_is_named(hood, project):
    with open(os.fsencode(project.root) + b"/caf\xe9", "w"), pytest.raises(InvalidInput, match=r"caf.*Rename"):
        hood.client.run(["true"], project)


def tar_of(*members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content, fields in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            for field, value in fields.items():
                setattr(member, field, value)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zip_of(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def understated_zip():
    packed = zip_of({"liar": bytes(1 << 20)})
    return packed.replace((1 << 20).to_bytes(4, "little"), (10).to_bytes(4, "little"))


@pytest.mark.parametrize(
    "archive",
    [
        tar_of(("top/run.sh", b"#!/bin/sh\ncat sub/a", {"mode": 0o755}), ("top/sub/a", b"hello", {})),
        zip_of({"run.sh": "cat sub/a", "sub\\a": "hello", ".git/config": "x", "node_modules/x": "x"}),
    ],
    ids=["tar.gz", "zip"],
)
def test_an_archive_alone_runs_a_job(hood, archive):
    http = hood.http()
    head = http.post("/v1/snapshots/archive", content=archive).json()["id"]
    job = http.post("/v1/jobs?wait=300", json={"head": head, "command": ["sh", "-c", "ls; sh run.sh"]}).json()
    assert (job["verdict"], job["checks"][0]["output"]) == ("PASS", "run.sh\nsub\nhello")


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: tar_of(("a/../../up", b"", {})), "a/../../up"),
        (lambda: tar_of(("/etc/absolute", b"", {})), "/etc/absolute"),
        (lambda: tar_of(("soft", b"", {"type": tarfile.SYMTYPE, "linkname": "/etc"})), "soft"),
        (lambda: tar_of(("hard", b"", {"type": tarfile.LNKTYPE, "linkname": "/etc/passwd"})), "hard"),
        (lambda: tar_of(("both", b"", {}), ("both/below", b"", {})), "both"),
        (lambda: tar_of(("cut", os.urandom(9000), {}))[:5000], "cut"),
        (lambda: zip_of({"..\\windows": ""}), "../windows"),
        (lambda: zip_of({"C:\\drive": ""}), "C:/drive"),
        (lambda: zip_of({"bomb": bytes(64 << 20)}), "bomb"),
        (understated_zip, "liar"),
        (lambda: b"not an archive", "damaged"),
    ],
)
def test_a_bad_archive_is_refused_by_name(hood, make, named):
    reply = hood.http().post("/v1/snapshots/archive", content=make())
    assert reply.status_code in (413, 422)
    assert named in reply.json()["detail"]


@pytest.mark.parametrize("path", ["../up", "/root", "a//b", ".git/hooks/pre-commit", "a/.GIT/config", "nul\0"])
def test_a_manifest_cannot_name_a_path_outside_its_tree(hood, path):
    reply = hood.http().post("/v1/snapshots", json={"changes": {path: "100644 " + "0" * 40}})
    assert (reply.status_code, "not allowed" in reply.json()["detail"]) == (422, True)


def test_out_keeps_regular_files_only_and_reports_the_cut(hood, project):
    script = """
        cd /out; mkdir a many; echo kept >a/report.txt; ln -s /etc/passwd a/link; ln -s /etc a/folder; mkfifo a/pipe
        truncate -s 1T a/sparse; echo odd >"$(printf 'a/\\033[2J\\377')"
        cd many; seq 100000 | xargs touch
    """
    job = hood.client.run(script, project)
    names = [artifact.name for artifact in job.artifacts]
    assert len(names) == 1000
    (note,) = job.checks[0].notes
    assert note.message.startswith("99006 entries in /out were not kept")

    job = hood.client.run(script.replace("100000", "1"), project)
    assert [artifact.name for artifact in job.artifacts] == ["a/report.txt", "a/\ufffd", "many/1"]
    assert hood.client.artifact(job.id, "a/report.txt") == b"kept\n"
    assert job.checks[0].notes[0].message.endswith("a/folder, a/link, a/pipe, a/sparse")


trees = st.dictionaries(st.sampled_from("abcdef"), st.sampled_from(["100644 x", "100755 x", "100644 y"]))


@given(trees, trees)
def test_a_difference_turns_one_tree_into_the_other(old, new):
    assert apply(old, difference(old, new)) == new
