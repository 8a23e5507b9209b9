"""Applying a change to the user's checkout, taking it out again, and putting it on a branch."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.client.branches import Origin, make_branch, origin_of, web_address
from fumehood.client.merging import reversed_change
from fumehood.client.working_tree import write_change
from fumehood_runner.errors import Conflict, InvalidInput
from fumehood_runner.fix.model import ChangedFile, FileVersion
from support.changes import EXECUTABLE, FILE, LINK, read_tree, tree_pairs, write_tree

LINES = "".join(f"line {number}\n" for number in range(20))
FIXED = LINES.replace("line 3\n", "fixed\n")


def change_of(before, after):
    def version(file):
        return FileVersion(FILE, file.encode()) if isinstance(file, str) else file and FileVersion(*file)

    return [ChangedFile(path, version(before.get(path)), version(after.get(path))) for path in sorted(before | after)]


FIX = change_of({"a": LINES, "old/gone": "x\n"}, {"a": FIXED, "new/test": "t\n"})


@given(tree_pairs())
def test_a_change_goes_in_and_comes_out_again(tmp_path_factory, pair):
    root, change = write_tree(tmp_path_factory.mktemp("tree"), pair[0]), change_of(*pair)
    assert write_change(root, change) == [each.path for each in change if each.before != each.after]
    assert (read_tree(root), write_change(root, change)) == (pair[1], [])
    write_change(root, reversed_change(change))
    assert read_tree(root) == pair[0]
    assert all(any(folder.iterdir()) for folder in root.rglob("*") if folder.is_dir() and not folder.is_symlink())


@given(st.sets(st.integers(0, 19), min_size=1, max_size=3), st.sets(st.integers(0, 19), max_size=3), st.booleans())
def test_a_rollback_keeps_the_users_edits_or_changes_nothing(tmp_path_factory, agents, users, crlf):
    def text(by_agent, by_user, ending="\n"):
        who = dict.fromkeys(by_agent, "agent") | dict.fromkeys(by_user, "user")
        return "".join(f"{who.get(number, 'line')} {number}{ending}" for number in range(20))

    ending, change = "\r\n" if crlf else "\n", change_of({"f": text((), ())}, {"f": text(agents, ()), "added": "x"})
    root = write_tree(tmp_path_factory.mktemp("tree"), {"f": (FILE, text((), (), ending).encode())})
    write_change(root, change)
    assert (root / "f").read_bytes().decode() == text(agents, (), ending)
    (root / "f").write_bytes(text(agents, users, ending).encode())
    edited = read_tree(root)
    # As in git, edits to neighbouring lines conflict.
    if any(abs(mine - theirs) <= 1 for mine in agents for theirs in users):
        with pytest.raises(Conflict, match="f has other edits"):
            write_change(root, reversed_change(change))
        assert read_tree(root) == edited
    else:
        write_change(root, reversed_change(change))
        assert read_tree(root) == {"f": (FILE, text((), users, ending).encode())}


@pytest.mark.parametrize(
    ("users", "cause"),
    [
        ({"old/gone": "edited\n"}, "old/gone has other edits"),
        ({"a": None}, "a has other edits"),
        ({"new/test": "mine\n"}, "new/test has other edits"),
        ({"new": "a file"}, "new is a link or a file"),
        ({"new/test/mine": "x"}, "new/test is a folder with other files"),
    ],
)
def test_a_conflict_changes_nothing(project, users, cause):
    before = read_tree(project.write({"a": LINES, "old/gone": "x\n"}).write(users).root)
    with pytest.raises(Conflict, match=cause):
        write_change(project.root, FIX)
    assert read_tree(project.root) == before


def test_a_write_that_fails_takes_back_those_before_it(project, monkeypatch):
    def full_disk(source, target, replace=os.replace):
        if target.name == "test":
            raise OSError(28, "No space left on device", str(target))
        replace(source, target)

    before = read_tree(project.write({"a": LINES, "old/gone": "x\n"}).root)
    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(InvalidInput, match=r"Nothing was changed.*No space left"):
        write_change(project.root, FIX)
    assert (read_tree(project.root), (project / "new").exists()) == (before, False)


@pytest.mark.parametrize(
    "path",
    [
        *("../outside/x", "{outside}/x", "link/x", ".git/hooks/x", ".GiT/x", "d/.git/x", "GIT~1/x", ".git. /x"),
        *(".git::$INDEX_ALLOCATION/x", "d\\.git\\x", ".g\u200cit/x", "store/hooks/x"),
    ],
)
def test_nothing_is_written_outside_or_into_gits_folder(project, tmp_path, path):
    (outside := tmp_path / "outside").mkdir()
    project.git("init", "--separate-git-dir=store")
    (project / "link").symlink_to(outside)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises((InvalidInput, Conflict)):
        write_change(project.root, change_of({}, {"first": "x", path.format(outside=outside): "x"}))
    assert sorted(tmp_path.rglob("*")) == before
    assert write_change(project.root, change_of({}, {".github/x": "x"})) == [".github/x"]


def test_a_link_is_never_followed(project, tmp_path):
    secret = write_tree(tmp_path / "outside", {"file": (FILE, b"mine")})
    with pytest.raises(Conflict):
        write_change(project.root, change_of({}, {"l": (LINK, bytes(secret)), "l/file": "theirs"}))
    (project / "l").symlink_to(secret / "file")
    with pytest.raises(Conflict):
        write_change(project.root, change_of({"l": "mine"}, {"l": "theirs"}))
    write_change(project.root, change_of({"l": (LINK, bytes(secret / "file"))}, {"l": "theirs"}))
    assert (read_tree(secret), read_tree(project.root)) == ({"file": (FILE, b"mine")}, {"l": (FILE, b"theirs")})


def test_a_crlf_checkout_stays_as_git_would_have_it_and_keeps_permissions(project):
    project.commit({"a": LINES, "old/gone": "x\n", ".gitattributes": "*.sh eol=lf\n"})
    project.git("config", "core.autocrlf", "true")
    project.write({"a": None, "old/gone": None}).git("checkout", ".")
    (project / "a").chmod(0o600)
    before, change = read_tree(project.root), [*FIX, *change_of({}, {"run.sh": (EXECUTABLE, b"true\n")})]
    write_change(project.root, change)
    files = read_tree(project.root)
    assert (files["a"][1].decode(), files["new/test"][1]) == (FIXED.replace("\n", "\r\n"), b"t\r\n")
    assert (files["run.sh"], (project / "a").stat().st_mode & 0o777) == ((EXECUTABLE, b"true\n"), 0o600)
    write_change(project.root, reversed_change(change))
    assert read_tree(project.root) == before


def test_a_branch_holds_the_change_alone_and_no_hook_or_filter_runs(project, tmp_path):
    project.commit({"app/a": LINES, "app/old/gone": "x\n", "other": "o\n", ".gitattributes": "* filter=f merge=f\n"})
    project.write({"app/a": LINES + "uncommitted\n"})
    status, marker = project.git("status", "--porcelain"), f"touch {tmp_path}/ran"
    hooks = {f".git/hooks/{name}": (EXECUTABLE, marker.encode()) for name in ("post-commit", "reference-transaction")}
    write_tree(project.root, hooks)
    for key in ("filter.f.clean", "filter.f.smudge", "merge.f.driver"):
        project.git("config", key, f"{marker}; cat")
    change = change_of({"a": LINES + "uncommitted\n", "old/gone": "x\n"}, {"a": FIXED + "uncommitted\n", "n/t": "t\n"})

    commit = make_branch(project / "app", "fix/one", change, "Fix it")
    assert make_branch(project / "app", "fix/one", change, "Fix it") == commit
    write_change(project / "app", change)
    write_change(project / "app", reversed_change(change))
    assert not (tmp_path / "ran").exists()
    assert project.git("diff", "--name-only", "--no-renames", "main", "fix/one") == "app/a\napp/n/t\napp/old/gone"
    assert project.git("show", "fix/one:app/a") == FIXED.strip()
    assert (project.git("status", "--porcelain"), project.git("branch", "--show-current")) == (status, "main")
    project.git("hash-object", "other")
    assert (tmp_path / "ran").exists()

    for name, cause in [("main", "other work"), ("fix", "cannot be made"), ("a..b", "cannot be made")]:
        with pytest.raises((Conflict, InvalidInput), match=cause):
            make_branch(project / "app", name, change, "Fix it")


def test_the_origin_of_a_checkout(project):
    assert origin_of(project.root) is None
    project.commit({"app/a": "1"}).git("remote", "add", "origin", "https://me:s3cret@git.example.com/acme/shop.git")
    commit = project.git("rev-parse", "HEAD")
    assert origin_of(project / "app") == Origin(commit, "https://git.example.com/acme/shop.git", "main", "app/")
    over_ssh = ["git@git.example.com:acme/shop.git", "ssh://git@git.example.com:2222/acme/shop.git"]
    assert set(map(web_address, over_ssh)) == {"https://git.example.com/acme/shop.git"}
    assert set(map(web_address, ["/srv/shop.git", "C:\\shop", "../shop", ""])) == {None}
