"""Reads a file of semgrep rules. semgrep judges the patterns; this checks what Fumehood relies on."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import yaml

from ..errors import InvalidInput
from ..results import Severity
from ..text import one_line
from ..yaml_loader import Loader
from .languages import Languages

_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("CRITICAL", "HIGH", "ERROR"), "ERROR"),
    **dict.fromkeys(("MEDIUM", "WARNING"), "WARNING"),
    **dict.fromkeys(("LOW", "INFO", "INVENTORY", "EXPERIMENT"), "INFO"),
}


@dataclass(frozen=True)
class Rule:
    id: str
    # The file or pack that it came from.
    origin: str
    severity: Severity
    analyzers: frozenset[str]
    # The JSON that semgrep gets, less the id.
    body: bytes
    cwe: str | None
    fix: str | None
    translations: dict[str, dict[str, str]]


class _Loader(Loader):
    """As semgrep reads YAML: `on` and `no` are text, and a key may not be repeated."""

    def construct_yaml_bool(self, node: yaml.ScalarNode) -> Any:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        keys = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        if repeated := [key for key, count in keys.items() if count > 1]:
            raise yaml.MarkedYAMLError(problem=f"the key '{repeated[0]}' is given twice", problem_mark=node.start_mark)
        return node


_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_yaml_bool)


def entries_in(content: bytes, origin: str) -> list[Any]:
    """The rules in a YAML or JSON file, as written."""
    document = _parse(content, origin)
    if not isinstance(document, dict) or not isinstance(document.get("rules"), list):
        raise InvalidInput(f"{origin} holds no semgrep rules. It needs a list under the key 'rules'.")
    return list(document["rules"])


def _parse(content: bytes, origin: str) -> Any:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"))
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidInput(f"{origin}{line}: {error.problem}. Mend the YAML there.") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InvalidInput(f"{origin} is not readable YAML. Save it as UTF-8 text.") from None


def rule_of(entry: Any, origin: str, languages: Languages) -> Rule:
    if not isinstance(entry, dict) or not isinstance(entry.get("id"), str):
        raise InvalidInput(f"{origin}: a rule has no id. Give each rule an id, a message, a severity and languages.")
    name = one_line(entry["id"], 300)
    try:
        if not (severity := _SEVERITIES.get(str(entry.get("severity")).upper())):
            raise ValueError("needs a severity: ERROR, WARNING, INFO, CRITICAL, HIGH, MEDIUM or LOW")
        if not isinstance(entry.get("message"), str):
            raise ValueError("needs a message")
        if entry.get("mode", "search") not in ("search", "taint") or "r2c-internal-project-depends-on" in entry:
            raise ValueError("is not a search or taint rule, and no other kind can run here")
        analyzers = _analyzers(entry, languages)
        kept = {key: value for key, value in entry.items() if key not in ("id", "metadata", "fix", "fix-regex")}
        body = msgspec.json.encode(kept | {"severity": severity})
    except (ValueError, TypeError, RecursionError) as error:
        raise InvalidInput(f"{origin}: the rule {name} {error}. Mend or remove it.") from None
    metadata = _mapping(entry.get("metadata"))
    cwe = re.search(r"CWE-\d+", str(metadata.get("cwe")), re.IGNORECASE)
    chinese = {key: text for key in ("message", "fix") if (text := _text(_mapping(metadata.get("zh")).get(key)))}
    fix = _text(metadata.get("fix"))
    return Rule(
        name,
        origin,
        severity,
        analyzers,
        body,
        cwe[0].upper() if cwe else None,
        fix,
        {"zh": chinese} if chinese else {},
    )


def _analyzers(entry: dict[str, Any], languages: Languages) -> frozenset[str]:
    if not isinstance(named := entry.get("languages"), list) or not named:
        raise ValueError("needs a list of languages, such as [python]")
    if unknown := [str(each) for each in named if str(each).lower() not in languages.ids]:
        raise ValueError(f"names the language '{one_line(unknown[0], 50)}', which semgrep does not know")
    analyzers = {languages.ids[each.lower()] for each in named}
    if "generic" in analyzers and _mapping(entry.get("options")).get("generic_engine") == "aliengrep":
        return frozenset({"aliengrep"})
    # semgrep runs JavaScript rules on TypeScript too.
    return frozenset(analyzers | {"ts"} if "js" in analyzers else analyzers)


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return one_line(value.strip(), 2000) if isinstance(value, str) else None
