"""Text to show: untrusted text made safe, and counts, sizes and times."""

import re
from datetime import UTC, datetime
from json import detect_encoding

# Colour and title sequences go whole. Any other control character, and the marks that reorder text,
# become visible.
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,512}(?:\x07|\x1b\\)|\([A-Z0-9])")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
# An escaped backslash and a whole pair are matched so that they are passed over.
_JSON_ESCAPE = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][\da-f]{2}", re.IGNORECASE)


def as_text(content: bytes) -> str:
    """A file as its user saved it: Windows PowerShell writes UTF-16, and Notepad may add a mark."""
    return content.decode(detect_encoding(content), "replace")


def inert(text: str) -> str:
    text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub("\ufffd", text)


def one_line(text: str, limit: int = 500) -> str:
    return shorten(inert(text).replace("\n", " "), limit, " … ")


def shorten(text: str, limit: int, gap: str = "\n[…]\n") -> str:
    """Keep the start and the end of long text."""
    return text if len(text) <= limit else text[: limit // 3] + gap + text[limit // 3 - limit :]


def without_lone_surrogates(json: bytes) -> bytes:
    """JSON can spell half of a pair, which no text can be saved with."""
    return _JSON_ESCAPE.sub(lambda found: found[1] or rb"\ufffd", json) if _SURROGATE.search(json) else json


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def now_text(precision: str = "milliseconds") -> str:
    return datetime.now(UTC).isoformat(timespec=precision)


def size_text(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.4g} {unit}"
    return f"{size} bytes"
