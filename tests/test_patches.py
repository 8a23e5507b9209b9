"""Patches are checked against git, in both directions."""

import base64
import subprocess
import zlib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fumehood_runner.database import Database
from fumehood_runner.errors import InvalidInput, TooLarge
from fumehood_runner.fix.patches import PatchRefused, apply_patches, make_patch
from fumehood_runner.settings import Limits
from fumehood_runner.snapshots.blobs import BlobStore
from fumehood_runner.snapshots.store import SnapshotStore
from support.changes import FILE, LINK, read_tree, tree_pairs, write_tree
from support.projects import Project

NUMBERS = "".join(f"{number}\n" for number in range(1, 31))
PLAIN = "--- a/n\n+++ b/n\n@@ -5,3 +5,3 @@\n 5\n-6\n+six\n 7\n"
NEW = "diff --git a/{0} b/{0}\nnew file mode 100644\n--- /dev/null\n+++ b/{0}\n@@ -0,0 +1 @@\n+x\n"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    database = Database((home := tmp_path_factory.mktemp("store")) / "db")
    return SnapshotStore(database, BlobStore(database, home / "blobs"), Limits())


def stored(store, files):
    files = {path: (FILE, file.encode()) if isinstance(file, str) else file for path, file in files.items()}
    return store.get(store.add({path: f"{mode} {store.blobs.add(data)}" for path, (mode, data) in files.items()}))


def patched(store, files, *patches):
    named = {f"{n}.diff": each.encode() if isinstance(each, str) else each for n, each in enumerate(patches, 1)}
    result = apply_patches(store, stored(store, files), named)
    return {path: result.read(path).decode() for path in result.tree}


@given(tree_pairs())
@example(({"b": (LINK, b"a")}, {"moved": (LINK, b"a"), "b/a": (FILE, b"")}))
def test_git_applies_what_is_made_and_so_does_fumehood(store, tmp_path_factory, pair):
    base, head = (stored(store, each) for each in pair)
    if not (patch := make_patch(base, head)):
        assert pair[0] == pair[1]
        return
    folder = write_tree(tmp_path_factory.mktemp("tree"), pair[0])
    done = subprocess.run(["git", "apply"], cwd=folder, input=patch, capture_output=True)
    assert (done.returncode, read_tree(folder)) == (0, pair[1]), done.stderr
    assert apply_patches(store, base, {"own": patch}).id == head.id


@settings(max_examples=60)
@given(tree_pairs(), st.sampled_from(["-M", "-C", "-U0", "-U1", "--no-renames", "--no-prefix"]))
def test_what_git_makes_is_applied(store, tmp_path_factory, pair, option):
    repository, trees = Project(tmp_path_factory.mktemp("git")), []
    repository.git("init")
    for files in pair:
        repository.git("--work-tree", write_tree(tmp_path_factory.mktemp("tree"), files), "add", "--all")
        trees.append(repository.git("write-tree"))
    repository.git("diff", "--binary", option, "--output=patch", *trees)
    if patch := (repository / "patch").read_bytes():
        assert apply_patches(store, stored(store, pair[0]), {"git's": patch}).id == stored(store, pair[1]).id


@given(tree_pairs(), st.data())
def test_a_damaged_patch_applies_or_is_refused_in_words(store, pair, data):
    base = stored(store, pair[0])
    patch = make_patch(base, stored(store, pair[1]))
    cut = data.draw(st.integers(0, len(patch)))
    damaged = patch[:cut] + data.draw(st.binary(max_size=3)) + patch[cut + data.draw(st.integers(0, 60)) :]
    try:
        assert apply_patches(store, base, {"damaged": damaged}).size >= 0
    except InvalidInput as error:
        assert "damaged does not apply" in str(error) or "both a file and a folder" in str(error)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.rstrip().encode(),
        PLAIN.replace("-5,3 +5,3", "-19,3 +19,3").encode(),
        PLAIN.replace("a/n", "n.orig\t2026-01-01 10:00:00").replace("b/n", "n\t2026-01-02 10:00:00").encode(),
        f"Subject: [PATCH] Six\n\n---\n n | 2 +-\n\ndiff --git a/n b/n\n{PLAIN}-- \n2.39.5\n\n".encode(),
        f"Here it is:\n\n```diff\n{PLAIN}```\n".encode(),
    ],
)
def test_a_patch_works_however_it_was_saved_and_the_file_keeps_its_line_ends(store, saved, ending):
    before, after = (each.replace("\n", ending) for each in (NUMBERS, NUMBERS.replace("\n6\n", "\nsix\n")))
    assert patched(store, {"n": before}, saved) == {"n": after}


def test_what_diff_makes_of_two_folders_is_applied(store, tmp_path):
    sides = {"old": {"n": NUMBERS, "d/gone": "x\n"}, "new": {"n": NUMBERS + "31\n", "d/made": "y\n"}}
    for name, files in sides.items():
        Project(tmp_path / name).write(files)
    patch = subprocess.run(["diff", "-ruN", *sides], cwd=tmp_path, capture_output=True).stdout
    assert patched(store, sides["old"], patch) == sides["new"]


def test_a_hunk_that_moved_goes_to_the_nearest_match(store):
    text = "5\n6\n7\n" + "x\n" * 20 + "5\n6\n7\n"
    assert patched(store, {"n": text}, PLAIN.replace("-5,", "-18,"))["n"].endswith("x\n5\nsix\n7\n")
    assert patched(store, {"n": text}, PLAIN)["n"].startswith("5\nsix\n7\nx")


def test_a_batch_applies_in_order_or_not_at_all(store):
    second = PLAIN.replace("-6\n+six", "-six\n+VI")
    assert "\nVI\n" in patched(store, {"n": NUMBERS}, PLAIN, second)["n"]
    count = store._database.value("SELECT count(*) FROM snapshots")
    with pytest.raises(PatchRefused, match=r"3\.diff does not apply.* n: hunk 2 \(@@ -20,2 \+20,2 @@\) does not match"):
        patched(store, {"n": NUMBERS}, NEW.format("new"), PLAIN, second + "@@ -20,2 +20,2 @@\n-no\n+yes\n 21\n")
    assert store._database.value("SELECT count(*) FROM snapshots") == count


def test_a_file_of_very_many_lines_travels_as_binary(store):
    base, head = (stored(store, {"n": NUMBERS + "\n" * count}) for count in (2_100_000, 2_100_001))
    assert apply_patches(store, base, {"own": make_patch(base, head)}).id == head.id
    with pytest.raises(TooLarge, match="2,000,000 lines"):
        apply_patches(store, base, {"text": PLAIN.encode()})


def binary(kind, size, data):
    packed = zlib.compress(data)
    line = chr(ord("A") + len(packed) - 1) + base64.b85encode(packed, pad=True).decode()
    return f"diff --git a/z b/z\nnew file mode 100644\nGIT binary patch\n{kind} {size}\n{line}\n\n"


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        *((NEW.format(path), "is not allowed") for path in ("../x", "a/../../x", ".git/config", "d/.GIT/x", "/x")),
        ("diff --git a/n b/x\nrename from n\nrename to ../x\n", "is not allowed"),
        ('diff --git "a/\\056git/x" "b/\\056git/x"\nnew file mode 100644\n', "is not allowed"),
        *(
            (header, "Line 1 .* does not say which file")
            for header in (
                "diff --git a/x\nnew file mode 100644\n",
                "diff --git a/x b/yy\nrename from x\n",
                "--- \n+++ \n@@ -1 +1 @@\n-a\n+b\n",
            )
        ),
        ("I changed nothing.", "changes no file"),
        (NEW.format("n"), "n exists already"),
        (NEW.format("n/below"), "both a file and a folder"),
        (NEW.format("s").replace("100644", "160000"), "submodule"),
        (PLAIN.replace("/n", "/missing"), "missing: there is no such file"),
        (PLAIN + "+more\n", r"Line 8 \(\+more\) is past the counts"),
        (PLAIN.removesuffix(" 7\n"), "does not fit the counts"),
        (PLAIN.replace("@@ -5,3 +5,3 @@", "@@"), "is not a hunk's heading"),
        ("--- a/n\n+++ b/n\n@@ -5,2 +5,3 @@\n 5\n 6\n+last\n", "hunk 1"),
        ("--- a/n\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n", "holds more than the patch shows"),
        ("diff --git a/n b/n\nindex 1234567..89abcde 100644\nBinary files a/n and b/n differ\n", "--binary"),
        (binary("literal", 1 << 39, b"x"), "is over 128 MiB"),
        (binary("literal", 3, b"x" * 300), "damaged"),
        (binary("delta", 7, b"\0\xff\xff\xff\xff\xff\x7f"), "is over 128 MiB"),
    ],
)
def test_a_bad_patch_is_refused_with_the_cause(store, patch, cause):
    with pytest.raises(InvalidInput, match=cause):
        patched(store, {"n": NUMBERS}, patch)
