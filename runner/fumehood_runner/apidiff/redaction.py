"""Takes credentials out of text. Each becomes a keyed digest, so that a changed one still shows as changed."""

import hmac
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from ..config import PLACEHOLDER

MARK = re.compile(r"\[redacted:[0-9a-f]{8}\]")
_WORDS = (
    r"(?:password|passwd|passphrase|pwd|secret|token|jwt|authorization|cookie|credentials?|signature"
    r"|(?:api|access|secret|private|auth)[-_]?key|session(?:[-_]?id)?)"
)
_NAME = re.compile(rf"{_WORDS}(?:[-_]?hash)?\Z|\A(?:x-)?auth\Z", re.IGNORECASE)
# Each has the credential as its last group, and leaves valid JSON valid.
_IN_TEXT = re.compile(
    rf"""{_WORDS}(?:[-_]?hash)?(?:"\s*:\s*"((?:[^"\\\n]|\\.)++)(?=")|'?\s*[:=]\s*'([^'"\\\n]++)(?=')"""
    rf"""|'?[ \t]*+(?::=?|=)[ \t]*+"([^"\\\s,:\]}}][^"\\\n]*+)(?=")|=([^\s&"'\\;,<>()]++))"""
    r"|bearer ([\w.~+/=-]{8,}+)|authorization: basic ([\w+/=]++)"
    r"""|://[^\s/:@"\\]{1,100}+:([^\s/@"\\]{1,200}+)(?=@)|(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+)""",
    re.IGNORECASE,
)
# Every match starts with one of these. Looking for them first is much faster than one search.
_STARTS = "pass pwd secret token jwt auth cookie credential signature api access private session bearer :// eyj"
_SCHEME = re.compile(r"(?:(?:bearer|basic|token|digest) +)?", re.IGNORECASE)
# What can be looked for in any text without hitting ordinary words or breaking JSON.
_DISTINCT = re.compile(r'(?=.*[^\d.eE+-])[^\s"\\,\[\]{}]{8,}')
_MAX_KNOWN = 200


def is_secret_name(name: str) -> bool:
    return bool(_NAME.search(name))


class Redactor:
    """Remembers the credentials that it meets by name, and takes them out wherever else they stand."""

    def __init__(self, key: str) -> None:
        self._key = key.encode()
        self._known: dict[str, str] = {}
        # Each mark that was made, with what it stands for.
        self.originals: dict[str, str] = {}

    def secret(self, value: str) -> str:
        if not value or MARK.search(value) or PLACEHOLDER.search(value):
            return value
        mark = f"[redacted:{hmac.new(self._key, value.encode(errors='replace'), 'sha256').hexdigest()[:8]}]"
        self.originals[mark] = value
        if len(self._known) < _MAX_KNOWN and _DISTINCT.fullmatch(value) and not _NAME.fullmatch(value):
            self._known |= {value: mark, quote(value, "", errors="replace"): mark}
        return mark

    def text(self, text: str) -> str:
        # One byte for each character, so that places in it are places in the text.
        lowered = text.encode("ascii", "replace").lower()
        starts = sorted(found.start() for word in _STARTS.encode().split() for found in re.finditer(word, lowered))
        pieces, done = [], 0
        for start in starts:
            if start >= done and (found := _IN_TEXT.match(text, start)) and (group := found.lastindex):
                pieces += [text[done : found.start(group)], self.secret(found[group])]
                done = found.end()
        return self.known("".join([*pieces, text[done:]]))

    def known(self, text: str) -> str:
        for value in sorted(self._known, key=len, reverse=True):
            text = text.replace(value, self._known[value])
        return text

    def header(self, name: str, value: str) -> str:
        if name.lower() == "cookie":
            return ";".join(map(self._cookie, value.split(";")))
        if name.lower() == "set-cookie":
            cookie, separator, attributes = value.partition(";")
            return self._cookie(cookie) + separator + attributes
        if is_secret_name(name) and (scheme := _SCHEME.match(value)):
            return scheme[0] + self.secret(value[scheme.end() :])
        return self.text(value)

    def value(self, value: Any, name: str = "") -> Any:
        """For a value that has been parsed, such as a request's body."""
        if isinstance(value, Mapping):
            return {key: self.value(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self.value(each, name) for each in value]
        if isinstance(value, str):
            return self.secret(value) if is_secret_name(name) else self.text(value)
        return value

    def _cookie(self, pair: str) -> str:
        name, equals, value = pair.partition("=")
        return name + equals + self.secret(value) if equals else self.secret(pair)
