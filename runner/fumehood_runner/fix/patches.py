"""Turns two snapshots into a patch that `git apply` takes, and applies patches to a snapshot."""

import io
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate

import pygit2

from ..errors import InvalidInput, TooLarge
from ..snapshots.blobs import BlobStore
from ..snapshots.store import Snapshot, SnapshotStore
from ..snapshots.tree import FILE, LINK, Changes, blob_of, mode_of
from ..source_diff import changed_files, patch_body
from ..text import one_line, size_text
from .patch_reader import MAX_LINES, FilePatch, Hunk, check_lines, inflate, read_patch, split_lines

MAX_BYTES = 128 << 20
_CONTEXT_LINES = 3
_NO_BLOB = "0" * 40
# git cannot split a title in which a folder's name ends in a space, unless it is quoted.
_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f"\\\x7f]| (?=/)')


class PatchRefused(InvalidInput):
    pass


def make_patch(base: Snapshot, head: Snapshot) -> bytes:
    """Empty if nothing changed. It holds each file's own bytes, so it need not be UTF-8."""
    pairs = list(changed_files(base.tree, head.tree))
    entries = [(base.tree.get(source), head.tree.get(path)) for source, path in pairs]
    blobs = [blob_of(entry) for old, new in entries if old != new for entry in (old, new) if entry]
    sizes = head.blobs.sizes(blobs)
    if sum(sizes[blob] for blob in blobs) > MAX_BYTES:
        raise TooLarge(f"The changed files hold over {size_text(MAX_BYTES)}. Leave build output and data out.")
    pieces: list[bytes] = []
    for (source, path), (old, new) in zip(pairs, entries, strict=True):
        links = [mode_of(entry) == LINK for entry in (old, new) if entry]
        # git does not see that a renamed link has gone, and would refuse a folder in its place.
        if source != path and not any(links):
            pieces += _title(source, path), b"similarity index 100%\n"
            pieces.append(b"rename from %b\nrename to %b\n" % (_quoted(source), _quoted(path)))
        elif source != path or len(set(links)) > 1:
            pieces += *_file_patch(head.blobs, source, old, None), *_file_patch(head.blobs, path, None, new)
        else:
            pieces += _file_patch(head.blobs, path, old, new)
    check_lines(patch := b"".join(pieces))
    return patch


def apply_patches(store: SnapshotStore, base: Snapshot, patches: Mapping[str, bytes]) -> Snapshot:
    """Apply each named patch to the result of those before it. If one is refused, no snapshot is made."""
    draft = _Draft(base)
    for name, patch in patches.items():
        try:
            draft.apply(read_patch(patch))
        except InvalidInput as error:
            raise PatchRefused(f"{one_line(name, 200)} does not apply, so nothing was changed. {error}") from None
    contents = [file[1] for file in draft.files.values() if file]
    store.blobs.add_all((io.BytesIO(content), len(content)) for content in contents)
    changes: Changes = {path: file and f"{file[0]} {pygit2.hash(file[1])}" for path, file in draft.files.items()}
    return store.get(store.add(changes, base.id))


def _file_patch(blobs: BlobStore, path: str, old: str | None, new: str | None) -> Iterator[bytes]:
    yield _title(path, path)
    if not (old and new):
        yield f"{'new' if new else 'deleted'} file mode {mode_of(new or old or '')}\n".encode()
    elif mode_of(old) != mode_of(new):
        yield f"old mode {mode_of(old)}\nnew mode {mode_of(new)}\n".encode()
    ids = [blob_of(entry) if entry else _NO_BLOB for entry in (old, new)]
    if ids[0] == ids[1]:
        return
    same_mode = f" {mode_of(old)}" if old and new and mode_of(old) == mode_of(new) else ""
    yield f"index {ids[0]}..{ids[1]}{same_mode}\n".encode()
    before, after = (b"" if blob == _NO_BLOB else blobs.read(blob) for blob in ids)
    binary = any(b"\0" in side or side.count(b"\n") > MAX_LINES for side in (before, after))
    if (body := patch_body(before, after, _CONTEXT_LINES, binary=binary)) and not binary:
        for mark, side, entry in ((b"---", "a", old), (b"+++", "b", new)):
            name = _quoted(f"{side}/{path}") if entry else b"/dev/null"
            yield b"%b %b%b\n" % (mark, name, b"\t" if b" " in name else b"")
    yield body


def _title(source: str, target: str) -> bytes:
    return b"diff --git %b %b\n" % (_quoted(f"a/{source}"), _quoted(f"b/{target}"))


def _quoted(path: str) -> bytes:
    escaped, count = _NEEDS_QUOTES.subn(lambda match: b"\\%03o" % ord(match[0]), path.encode())
    return b'"%b"' % escaped if count else escaped


class _Draft:
    """A snapshot with changes that are not stored yet."""

    def __init__(self, base: Snapshot) -> None:
        self._base = base
        self._room = MAX_BYTES
        # A mode and content, or None for a removed file.
        self.files: dict[str, tuple[str, bytes] | None] = {}

    def apply(self, patch: list[FilePatch]) -> None:
        # The source of a rename or a copy is the file as it was before any part of the patch.
        moved = {each.source for each in patch if each.source and each.target and each.source != each.target}
        originals = {path: self._read(path) for path in moved}
        for each in patch:
            try:
                self._apply(each, originals.get(each.source or "") if each.source != each.target else None)
            except InvalidInput as error:
                raise InvalidInput(
                    f"{one_line(each.source or each.target or '', 200)}: {error} Make the patch again, with "
                    "`git diff --binary`, against the files that it is for."
                ) from None

    def _apply(self, patch: FilePatch, original: tuple[str, bytes] | None) -> None:
        old = original or (self._read(patch.source) if patch.source else (FILE, b""))
        if old is None:
            raise InvalidInput("there is no such file.")
        if patch.target and patch.target != patch.source and self._read(patch.target):
            raise InvalidInput(f"{one_line(patch.target, 200)} exists already.")
        content = self._spend(self._patched(patch, old[1]))
        mode = patch.mode or old[0]
        if not patch.target and content and (patch.hunks or patch.binary or not patch.source_blob):
            raise InvalidInput("the patch removes it, and it holds more than the patch shows.")
        if not patch.target and content:
            _check_source(patch, content)
        if patch.target and mode == LINK and (not content or b"\0" in content or len(content) > 4095):
            raise InvalidInput("it is a link with no usable target.")
        if patch.source and not patch.is_copy:
            self.files[patch.source] = None
        if patch.target:
            self.files[patch.target] = mode, content

    def _patched(self, patch: FilePatch, content: bytes) -> bytes:
        if not patch.binary:
            return _apply_hunks(patch.hunks, content)
        if patch.source:
            _check_source(patch, content)
        try:
            return inflate(patch.binary, content, self._room)
        except ValueError:
            raise InvalidInput(f"its binary data is damaged, or is over {size_text(MAX_BYTES)}.") from None

    def _read(self, path: str) -> tuple[str, bytes] | None:
        if path in self.files or not (entry := self._base.tree.get(path)):
            return self.files.get(path)
        return mode_of(entry), self._spend(self._base.blobs.read(blob_of(entry)))

    def _spend(self, content: bytes) -> bytes:
        self._room -= len(content)
        if self._room < 0:
            raise TooLarge(f"The patched files hold over {size_text(MAX_BYTES)}. Leave build output and data out.")
        return content


def _check_source(patch: FilePatch, content: bytes) -> None:
    if not str(pygit2.hash(content)).startswith(patch.source_blob):
        raise InvalidInput("it is not the file that the patch was made from.")


def _apply_hunks(hunks: list[Hunk], content: bytes) -> bytes:
    if not hunks:
        return content
    lines, result = split_lines(content), list[bytes]()
    finder, done, drift = _Finder(lines), 0, 0
    for number, hunk in enumerate(hunks, 1):
        old = [line[1:] for line in hunk.lines if line[:1] != b"+"]
        if (at := finder.find(hunk, old, done, hunk.start + drift)) is None:
            raise InvalidInput(f"hunk {number} ({hunk.heading}) does not match the file.")
        result += lines[done:at]
        # A patch that was saved with other line ends than the file's gives its new lines the file's.
        differs = next((line for line, given in zip(lines[at : at + len(old)], old, strict=True) if line != given), b"")
        ending = b"\r\n" if differs.endswith(b"\r\n") else b"\n"
        done, drift = at, at - hunk.start
        for line in hunk.lines:
            if line[:1] == b"+":
                result.append(_with_lf(line[1:]).replace(b"\n", ending) if differs else line[1:])
            else:
                result += lines[done : done + (line[:1] == b" ")]
                done += 1
    return b"".join(result + lines[done:])


class _Finder:
    """Finds a hunk's place as git does: the match nearest to its line number, with all of its context."""

    def __init__(self, lines: list[bytes]) -> None:
        plain = [_with_lf(line) for line in lines]
        # With a line end in front, a match can only start where a line does.
        self._text = b"\n" + b"".join(plain)
        self._starts = list(accumulate(map(len, plain), initial=0))

    def find(self, hunk: Hunk, old: list[bytes], first: int, expected: int) -> int | None:
        wanted = b"\n" + b"".join(map(_with_lf, old))
        last = len(self._starts) - 1 - len(old)
        has_context = any(line[:1] == b" " for line in hunk.lines)
        if (has_context and hunk.lines[-1][:1] != b" ") or not wanted.endswith(b"\n"):
            first = max(first, last)
        if (has_context and hunk.start == 0 and hunk.lines[0][:1] != b" ") or not old:
            first, last = max(first, expected), min(last, expected)
        if first > last:
            return None
        expected, reach = min(max(expected, first), last), 0
        while True:
            low, middle, high = (
                self._starts[line] for line in (max(first, expected - reach), expected, min(last, expected + reach))
            )
            offsets = (
                self._text.find(wanted, middle, high + len(wanted)),
                self._text.rfind(wanted, low, middle + len(wanted)),
            )
            if found := [bisect_left(self._starts, offset) for offset in offsets if offset >= 0]:
                return min(found, key=lambda line: abs(line - expected))
            if reach > last - first:
                return None
            reach = reach * 4 + 1


def _with_lf(line: bytes) -> bytes:
    """Converting a patch of a CRLF file to CRLF can double its returns."""
    return line[:-1].rstrip(b"\r") + b"\n" if line.endswith(b"\r\n") else line
