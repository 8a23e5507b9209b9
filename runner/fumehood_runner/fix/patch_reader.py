"""Reads a patch as git or `diff -u` writes it.

libgit2's reader refuses patches that git takes: a plain unified diff, and an empty file or a new mode under a name
with a space.
"""

import base64
import codecs
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from ..errors import InvalidInput, TooLarge
from ..snapshots.tree import EXECUTABLE, FILE, LINK, check_path
from ..text import one_line

# Each line takes about a hundred bytes of memory.
MAX_LINES = 2_000_000
_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_HEADER = re.compile(
    rb"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) "
)
_QUOTED = re.compile(rb'"((?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*)"')
_BINARY = re.compile(rb"(literal|delta) (\d{1,12})\n")
_MAKE_IT = "Make the patch with `git diff --binary`."
_NOWHERE = b"/dev/null"
# The date that `diff -N` gives a missing file, in any time zone.
_NEVER = (b"1970-01-01 ", b"1969-12-31 ")


@dataclass(frozen=True)
class Hunk:
    heading: str
    # Of the first old line, counted from 0.
    start: int
    # Each is a space, a plus or a minus, then the line with its ending.
    lines: list[bytes]


@dataclass(frozen=True)
class Binary:
    is_delta: bool
    size: int
    deflated: bytes


@dataclass
class FilePatch:
    # None for a file that is made, and for one that is removed.
    source: str | None
    target: str | None
    is_copy: bool = False
    mode: str | None = None
    # The start of the id of the content that it was made from.
    source_blob: str = ""
    hunks: list[Hunk] = field(default_factory=list)
    binary: Binary | None = None


def split_lines(content: bytes) -> list[bytes]:
    """With their endings. A lone carriage return ends no line."""
    check_lines(content)
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def check_lines(content: bytes) -> None:
    if content.count(b"\n") > MAX_LINES:
        raise TooLarge(f"A patch, and a file that it edits, may have {MAX_LINES:,} lines. Leave generated files out.")


def read_patch(patch: bytes) -> list[FilePatch]:
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # What `git diff >file` writes in Windows PowerShell.
        patch = patch.decode("utf-16", errors="replace").encode()
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if patch.count(b"\r\n") == patch.count(b"\n"):
        patch = patch.replace(b"\r\n", b"\n")
    files = list(_Reader(split_lines(patch if patch.endswith(b"\n") else patch + b"\n")).files())
    if not files:
        raise InvalidInput(f"It changes no file. {_MAKE_IT}")
    return files


def inflate(binary: Binary, before: bytes, most: int) -> bytes:
    """Raises ValueError if the data is damaged, or stands for over `most` bytes."""
    if binary.size > most:
        raise ValueError("too large")
    try:
        data = zlib.decompressobj().decompress(binary.deflated, binary.size + 1)
        if len(data) != binary.size:
            raise ValueError("wrong size")
        return _apply_delta(iter(data), before, most) if binary.is_delta else data
    except (zlib.error, StopIteration) as error:
        raise ValueError("damaged") from error


class _Reader:
    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines
        self._at = 0

    def files(self) -> Iterator[FilePatch]:
        while line := self._peek():
            if line.startswith(b"diff --git ") or self._at_names():
                yield self._file()
            elif line.startswith((b"@@ -", b"diff --cc ", b"Binary files ")):
                raise self._error("belongs to no file, or to one whose change is not given")
            else:
                # A commit message, or the prose around a diff.
                self._at += 1

    def _file(self) -> FilePatch:
        start = self._at
        title = self._take().removeprefix(b"diff --git ") if not self._at_names() else b""
        headers: dict[str, bytes] = {}
        while match := _HEADER.match(self._peek()):
            headers[match[1].decode()] = self._take()[match.end() :]
        if not (file := self._described(title, headers)):
            raise self._error("starts a header that does not say which file it is for", start - self._at)
        if self._peek().rstrip() == b"GIT binary patch":
            file.binary = self._binary()
        while self._peek().startswith(b"@@"):
            file.hunks.append(self._hunk())
        if not (file.hunks or file.binary or file.mode or file.source != file.target):
            raise self._error(f"should be a --- and a +++ line, or a hunk, for {one_line(file.source or '', 200)}")
        return file

    def _described(self, title: bytes, headers: dict[str, bytes]) -> FilePatch | None:
        sides = [self._take()[4:].partition(b"\t") for _ in range(2)] if self._at_names() else []
        names = [name for name, _, _ in sides]
        absent = [name == _NOWHERE or stamp.startswith(_NEVER) for name, _, stamp in sides] or [False, False]
        verb = "copy" if "copy from" in headers else "rename"
        if f"{verb} from" in headers and f"{verb} to" in headers:
            old, new = _path(headers[f"{verb} from"]), _path(headers[f"{verb} to"])
        else:
            # Without a rename, the title holds one name twice.
            halves = [title[: len(title) // 2], title[len(title) // 2 + 1 :]]
            first, second = map(_unquoted, halves if halves[0] == halves[1] and title else names or halves)
            is_titled = first == second or _differ_in_prefix(first, second)
            if {first, second} <= {b"", _NOWHERE} or not (names or is_titled):
                return None
            old = new = _one_path(first, second)
        made, removed = "new file mode" in headers or absent[0], "deleted file mode" in headers or absent[1]
        mode = headers.get("new mode", headers.get("new file mode", b"")).decode(errors="replace").strip()
        if mode not in ("", FILE, EXECUTABLE, LINK) or headers.get("index", b"").endswith(b" 160000"):
            raise InvalidInput(f"{one_line(new, 200)} is a submodule, or has no mode that git knows. Leave it out.")
        blob = headers.get("index", b"").partition(b"..")[0].decode(errors="replace")
        return FilePatch(None if made else old, None if removed else new, verb == "copy", mode or None, blob)

    def _hunk(self) -> Hunk:
        if not (match := _HUNK.match(self._peek())):
            raise self._error("is not a hunk's heading, such as @@ -1,4 +1,5 @@")
        self._at += 1
        old, new = (int(count or 1) for count in match.groups()[1:])
        hunk = Hunk(match[0].decode(), max(int(match[1]) - bool(old), 0), [])
        while old > 0 or new > 0:
            # Editors strip the space from an empty line of context.
            line = b" " + self._peek() if self._peek() in (b"\n", b"\r\n") else self._peek()
            old, new = old - (line[:1] != b"+"), new - (line[:1] != b"-")
            if line[:1] not in (b" ", b"+", b"-") or min(old, new) < 0:
                raise self._error(f"does not fit the counts in {hunk.heading}")
            self._at += 1
            if self._peek().startswith(b"\\ "):
                line, self._at = line[:-1], self._at + 1
            hunk.lines.append(line)
        # git would pass over such a line, and lose part of the change. Two dashes start a mail's signature.
        if self._peek()[:1] in (b"+", b"-", b" ") and self._peek().strip() not in (b"", b"--") and not self._at_names():
            raise self._error(f"is past the counts in {hunk.heading}")
        return hunk

    def _binary(self) -> Binary:
        self._at += 1
        if not (match := _BINARY.fullmatch(self._take() + b"\n")):
            raise self._error("should start a binary file's data", -1)
        pieces = []
        while line := self._take():
            # A letter gives the length: A to Z for 1 to 26 bytes, and a to z for 27 to 52.
            length = line[0] - (ord("A") - 1 if line[:1].isupper() else ord("a") - 27)
            try:
                pieces.append(base64.b85decode(line[1:])[:length])
            except ValueError:
                raise self._error("is damaged binary data", -1) from None
        return Binary(match[1] == b"delta", int(match[2]), b"".join(pieces))

    def _at_names(self) -> bool:
        return self._peek().startswith(b"--- ") and self._peek(1).startswith(b"+++ ")

    def _peek(self, ahead: int = 0) -> bytes:
        return self._lines[self._at + ahead] if self._at + ahead < len(self._lines) else b""

    def _take(self) -> bytes:
        self._at += 1
        return self._peek(-1).rstrip(b"\r\n")

    def _error(self, problem: str, ahead: int = 0) -> InvalidInput:
        shown = one_line(self._peek(ahead).decode(errors="replace").rstrip(), 100) or "its end"
        return InvalidInput(f"Line {self._at + ahead + 1} ({shown}) {problem}. {_MAKE_IT}")


def _one_path(first: bytes, second: bytes) -> str:
    """Drops the first folder, such as git's a/ and b/, unless both sides share it."""
    name = first if second == _NOWHERE else second
    if _NOWHERE in (first, second):
        has_prefix = name.startswith((b"a/", b"b/", b"c/", b"i/", b"w/"))
    else:
        has_prefix = _differ_in_prefix(first, second)
    return _checked(name.partition(b"/")[2] if has_prefix else name)


def _differ_in_prefix(first: bytes, second: bytes) -> bool:
    return first != second and b"/" in second and first.partition(b"/")[2] == second.partition(b"/")[2]


def _path(name: bytes) -> str:
    return _checked(_unquoted(name))


def _unquoted(name: bytes) -> bytes:
    match = _QUOTED.fullmatch(name)
    return match[1].decode("unicode_escape").encode("latin-1") if match else name


def _checked(name: bytes) -> str:
    check_path(path := name.decode(errors="surrogateescape").removeprefix("./"))
    return path


def _apply_delta(delta: Iterator[int], before: bytes, most: int) -> bytes:
    """The format is in gitformat-pack(5)."""
    source_size, size = _size(delta), _size(delta)
    if source_size != len(before) or size > most:
        raise ValueError("wrong size")
    result = bytearray()
    for command in delta:
        if command & 0x80:
            fields = bytes([next(delta) if command >> bit & 1 else 0 for bit in range(7)])
            offset, length = int.from_bytes(fields[:4], "little"), int.from_bytes(fields[4:], "little")
            result += before[offset : offset + (length or 0x10000)]
        else:
            result += bytes(islice(delta, command))
        if len(result) > size or not command:
            break
    if len(result) != size:
        raise ValueError("wrong size")
    return bytes(result)


def _size(delta: Iterator[int]) -> int:
    size = 0
    for shift in range(0, 63, 7):
        size |= ((byte := next(delta)) & 0x7F) << shift
        if byte < 0x80:
            break
    return size
