"""Manifests, blob records and archives from a client: stored as sent or refused, and never outside their root."""

import gzip
import io
import os
import struct
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pygit2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from fumehood.server.snapshot_routes import Manifest
from fumehood_images.attendant.files import Writer, find
from fumehood_runner.database import Database
from fumehood_runner.errors import FumehoodError, InvalidInput
from fumehood_runner.settings import Limits
from fumehood_runner.snapshots.archive import add_archive
from fumehood_runner.snapshots.blobs import BlobStore
from fumehood_runner.snapshots.store import SnapshotStore
from fumehood_runner.snapshots.tree import LINK, apply, blob_of, difference, mode_of, tree_id
from support.fuzzing import TEXT, damaged, examples, misshapen, peak_of

CONTENTS = [b"", b"text", b"a", b"../outside", b"../outside/kept", b"../../outside"]
ENTRIES = st.builds(
    lambda mode, content: (
        f"{LINK if mode == LINK and content else mode.replace(LINK, '100644')} {pygit2.hash(content)}"
    ),
    st.sampled_from(["100644", "100755", LINK]),
    st.sampled_from(CONTENTS),
)
PLAIN_PARTS = st.sampled_from(["a", "b", "kept", "中 文"])
ODD_PARTS = TEXT | st.sampled_from([".git", ".GIT", "C:", "node_modules", "x" * 256])
PLAIN_PATHS = st.lists(PLAIN_PARTS, min_size=1, max_size=3).map("/".join)
PATHS = st.lists(st.one_of(PLAIN_PARTS, PLAIN_PARTS, ODD_PARTS), min_size=1, max_size=3).map("/".join)
# Few names, so that a path is often a file, a link and a folder in turn.
CROWDED_PATHS = st.sampled_from(["a", "a/kept", "a/b", "a/b/kept"])
CHANGES = st.one_of(
    st.dictionaries(paths, st.none() | ENTRIES, min_size=1, max_size=3) for paths in (CROWDED_PATHS, PATHS)
)
FILES = {"top/a.txt": b"first", "top/中/" + "long" * 30: str(list(range(300))).encode(), "top/empty": b""}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    database = Database(folder / "db")
    made = SnapshotStore(database, BlobStore(database, folder / "blobs"), Limits(snapshot_files=1000))
    for content in CONTENTS:
        made.blobs.add(content)
    return made


def assert_fit(snapshot):
    assert snapshot.id == tree_id(snapshot.tree)
    assert snapshot.size == sum(len(snapshot.blobs.read(blob_of(entry))) for entry in snapshot.tree.values())
    for path in snapshot.tree:
        assert not {"", ".", "..", ".git"} & set(path.lower().split("/")) and "\0" not in path
        assert not any(other.startswith(f"{path}/") for other in snapshot.tree)
        assert snapshot.resolve(path) in (None, *snapshot.tree)


@examples(100)
@given(st.lists(CHANGES, min_size=2, max_size=8))
def test_a_run_of_manifests_is_stored_exactly_and_written_inside_its_root(store, manifests):
    # Enough files that a change is stored as a change.
    parent = store.add(tree := {f"filler{number}": f"100644 {pygit2.hash(b'')}" for number in range(12)})
    with tempfile.TemporaryDirectory() as folder:
        root, outside, written = f"{folder}/root", Path(folder, "outside"), {}
        outside.mkdir()
        (outside / "kept").write_text("untouched")
        for changes in manifests:
            try:
                parent = store.add(changes, parent)
            except InvalidInput:
                continue
            tree = apply(tree, changes)
            assert store.get(parent).tree == tree
            assert_fit(store.get(parent))
            writer, delta, written = Writer(root), difference(written, tree), tree
            for path, entry in sorted(delta.items(), key=lambda change: bool(change[1])):
                if entry:
                    writer.write(path, int(mode_of(entry), 8), store.blobs.stream([blob_of(entry)]))
                else:
                    writer.remove(path)
            found = dict(find(root, ["*"], []))
            assert {path: size is None for path, size in found.items()} == {
                path: mode_of(entry) == LINK for path, entry in tree.items()
            }
            assert {path.name: path.read_text() for path in outside.iterdir()} == {"kept": "untouched"}
            assert sorted(os.listdir(folder)) == ["outside", "root"]


@examples(100)
@given(misshapen({"parent": None, "size": 4, "changes": {"a/b": f"100644 {pygit2.hash(b'text')}", "gone": None}}))
def test_a_manifest_of_any_shape_is_stored_or_refused(store, document):
    try:
        manifest = Manifest.model_validate(document)
        identity = store.add(manifest.changes, manifest.parent)
    except (ValidationError, FumehoodError) as error:
        assert str(error).encode()
    else:
        assert_fit(store.get(identity))


def on_disk(content):
    """As a large upload is: a file refuses some seeks that memory allows."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file


def records(contents):
    return b"".join(struct.pack(">Q", len(each)) + each for each in contents)


@examples(60)
@given(st.lists(st.binary(max_size=20), max_size=4), st.data())
def test_blob_records_round_trip_and_damaged_ones_leave_no_file(store, contents, data):
    assert store.blobs.add_records(io.BytesIO(records(contents))) == len(contents)
    assert [store.blobs.read(str(pygit2.hash(each))) for each in contents] == contents
    with on_disk(data.draw(damaged(records(contents)))) as upload:
        try:
            store.blobs.add_records(upload)
        except InvalidInput as error:
            assert "middle of a file" in str(error)
    assert not list(store.blobs._folder.glob("tmp*"))


def tar_of(files, format=tarfile.PAX_FORMAT, **fields):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=format, errors="surrogatepass") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            for field, value in fields.items():
                setattr(member, field, value)
            archive.addfile(member, io.BytesIO(content))
        end = archive.offset + 2 * tarfile.BLOCKSIZE
    return packed.getvalue()[:end]


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


PACKERS = {
    "pax": tar_of,
    "gnu": lambda files: tar_of(files, tarfile.GNU_FORMAT),
    "tar.gz": lambda files: gzip.compress(tar_of(files), mtime=0),
    "zip": zip_of,
    "stored zip": lambda files: zip_of(files, zipfile.ZIP_STORED),
}
KINDS = st.sampled_from(list(PACKERS))


def unpacked(store, archive, strip=False):
    """The files, or the refusal."""
    with on_disk(archive) as upload:
        try:
            snapshot = store.get(add_archive(store, upload, strip=strip))
        except FumehoodError as error:
            assert error.http_status in (413, 422) and len(str(error).encode()) < 3000
            return error
    assert_fit(snapshot)
    assert LINK not in map(mode_of, snapshot.tree.values())
    return {path: snapshot.read(path) for path in snapshot.tree}


@examples(60)
@given(KINDS, st.dictionaries(PLAIN_PATHS.map("{}.txt".format), st.binary(max_size=600), min_size=1, max_size=4))
def test_an_archive_round_trips(store, kind, files):
    assert unpacked(store, PACKERS[kind](files)) == files
    assert unpacked(store, PACKERS[kind]({f"top/{name}": each for name, each in files.items()}), strip=True) == files


def test_a_tar_file_is_not_taken_for_a_zip_by_its_first_name(store):
    assert unpacked(store, tar_of({"PKG-INFO": b"x"})) == {"PKG-INFO": b"x"}


@examples(100)
@given(KINDS, st.lists(PATHS.filter(lambda name: "\ud83d" not in name), min_size=1, max_size=3), st.booleans())
def test_no_name_in_an_archive_leads_out(store, kind, names, strip):
    result = unpacked(store, PACKERS[kind](dict.fromkeys(names, b"x")), strip)
    if any(".." in name.partition("\0")[0].split("/") or name.startswith("/") for name in names):
        assert isinstance(result, InvalidInput)


def with_true_checksums(content):
    """Or tarfile would stop at the first damaged header, and read no further into it."""
    blocks = [content[start : start + 512] for start in range(0, len(content), 512)]
    return b"".join(
        b"%b%06o\0 %b" % (block[:148], sum(block[:148] + block[156:]) + 256, block[156:])
        if block[257:262] == b"ustar"
        else block
        for block in blocks
    )


@examples(800)
@given(KINDS.flatmap(lambda kind: st.tuples(st.just(kind), damaged(PACKERS[kind](FILES), [b"\x0c\0", b"\x0e\0"]))))
def test_a_damaged_archive_is_refused_or_has_its_true_contents(store, case):
    kind, content = case
    result = unpacked(store, content)
    # A plain tar file has no checksum for its contents.
    if kind in ("pax", "gnu"):
        unpacked(store, with_true_checksums(content))
    elif isinstance(result, dict):
        assert sorted(result.values()) == sorted(FILES.values())


@examples(60)
@given(KINDS, st.floats(0, 1))
def test_a_cut_archive_never_loses_a_file_in_silence(store, kind, share):
    content = PACKERS[kind](FILES)
    result = unpacked(store, content[: int(len(content) * share)])
    assert isinstance(result, InvalidInput) or result == FILES


NUMBERS = st.sampled_from(["-512", "-1", "0", "1", "512", str(1 << 70), "x", "", "1,2"])
SPARSE = [f"GNU.sparse.{name}" for name in ("map", "size", "realsize", "major", "minor", "offset", "numbytes")]


@examples(100)
@given(
    st.dictionaries(st.sampled_from(["size", "path", "linkpath", "mtime", "hdrcharset", *SPARSE]), NUMBERS, max_size=3),
    st.sampled_from([bytes([each]) for each in b"0000123456LKSxg?"]),
)
def test_a_tar_header_may_declare_anything(store, pax_headers, kind):
    unpacked(store, tar_of({"a": b"1\n2\n3\n", "b": b"second"}, pax_headers=pax_headers, type=kind))


def long_headers(count, *, chained):
    header = tar_of({"name": b"a" * (1 << 20)}, type=tarfile.GNUTYPE_LONGNAME)[: -2 * tarfile.BLOCKSIZE]
    folder = tarfile.TarInfo("folder/")
    folder.type = tarfile.DIRTYPE
    return gzip.compress(header if chained else header + folder.tobuf()) * count + PACKERS["tar.gz"](FILES)


@pytest.mark.parametrize(
    "make",
    [
        lambda: long_headers(40, chained=True),
        lambda: long_headers(40, chained=False),
        lambda: zip_of({"a": bytes(24 << 20)}, zipfile.ZIP_BZIP2).replace(struct.pack("<I", 24 << 20), b"\x09\0\0\0"),
    ],
    ids=["headers on headers", "long folder names", "bzip2 that understates its size"],
)
def test_a_small_archive_cannot_fill_memory(store, make):
    archive = make()
    result, peak = peak_of(lambda: unpacked(store, archive))
    assert isinstance(result, FumehoodError) and peak < 16 << 20
