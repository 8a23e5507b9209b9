"""Loads a YAML file that a person wrote into a model, with errors that name the line."""

import difflib
import re
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from .errors import InvalidInput
from .text import size_text
from .yaml_loader import REPEATS_TOO_MUCH, Loader

MAX_BYTES = 256 << 10
_MAX_DEPTH = 32
_MAX_NODES = 100_000
_SLIPS = {
    r" *\t": "is indented with a tab: use spaces",
    r" *(?:[\w-]+:)?[\xa0\u3000]": "has a no-break or full-width space: use a plain one",
    r" *[\w-]+：": "has a full-width colon: use ': '",
    r"```": "is a Markdown fence: remove it",
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_DECIMAL = re.compile(r"-?[0-9]*\.[0-9]+(?:[eE][-+][0-9]+)?")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


Model = TypeVar("Model", bound=BaseModel)


class _Decimal(float):
    """A number that keeps its spelling, so that a version such as 3.10 is not 3.1 where text is wanted."""

    text = ""

    def __str__(self) -> str:
        return self.text


class _Loader(Loader):
    """YAML 1.1 reads no as false, 0755 as 493 and 1:30 as 90. Here they stay text, for the model to read."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        kind = node.tag.removeprefix("tag:yaml.org,2002:")
        if not isinstance(node, yaml.ScalarNode) or kind not in ("bool", "int", "float", "value"):
            return super().construct_object(node, deep)
        if node.value in ("true", "false"):
            return node.value == "true"
        if _INTEGER.fullmatch(node.value):
            return int(node.value)
        if _DECIMAL.fullmatch(node.value):
            number = _Decimal(node.value)
            number.text = node.value
            return number
        return node.value


def load_model(model: type[Model], content: bytes | str, name: str, spell: Callable[[str], str] = str) -> Model:
    """`spell` maps each key as written to the model's spelling."""
    if len(content) > MAX_BYTES:
        raise InvalidInput(f"{name} is over {size_text(MAX_BYTES)}. Shorten it.")
    try:
        loader = _Loader(content)
        root = loader.get_single_node()
        if root:
            _tidy(root, spell)
        return model.model_validate((loader.construct_document(root) if root else None) or {})
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidInput(f"{name}{line}: {error.problem}. {_advice(error.problem_mark)}") from None
    except ValidationError as error:
        problems = (f"{name}, {_explain(model, root, problem)}" for problem in error.errors()[:10])
        raise InvalidInput("\n".join(problems)) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = str(error).splitlines()[0]
        raise InvalidInput(f"{name} is not readable YAML ({reason}). Save it as UTF-8 text.") from None


def _advice(mark: yaml.Mark | None) -> str:
    """The parser often stops a line after the slip, and some slips cannot be seen."""
    if mark and mark.buffer:
        lines = mark.buffer.splitlines()
        for number in range(min(mark.line, len(lines) - 1), max(-1, mark.line - 2), -1):
            if slip := next((advice for pattern, advice in _SLIPS.items() if re.match(pattern, lines[number])), None):
                return f"Line {number + 1} {slip}."
    return "Mend the YAML there."


def _tidy(root: yaml.Node, spell: Callable[[str], str]) -> None:
    """Refuse what would explode or silently override, and treat a key with no value as absent."""
    pending, visited = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        visited += 1
        if depth > _MAX_DEPTH or visited > _MAX_NODES:
            raise yaml.MarkedYAMLError(problem=REPEATS_TOO_MUCH, problem_mark=node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, _ in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=key.start_mark)
                key.value = spell(key.value)
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
            node.value = [pair for pair in node.value if pair[1].value or not pair[1].tag.endswith(":null")]
            pending += [(value, depth + 1) for _, value in node.value]


def _explain(model: type[BaseModel], root: yaml.Node | None, problem: ErrorDetails) -> str:
    line, path = _locate(root, problem["loc"])
    if problem["type"] != "extra_forbidden":
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "model_type":
            message = "expected keys with values, like 'key: value'"
        elif problem["type"] == "missing":
            message = f"'{problem['loc'][-1]}' is required"
        return f"line {line}: {path or 'the file'}: {message}."
    known = _known_keys(model, problem["loc"][:-1])
    close = difflib.get_close_matches(str(problem["loc"][-1]).lower(), known, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"Known keys there: {', '.join(known)}."
    return f"line {line}: unknown key '{path}'. {hint}"


def _locate(node: yaml.Node | None, location: tuple[int | str, ...]) -> tuple[int, str]:
    line, path = 1, []
    for part in location:
        if isinstance(node, yaml.MappingNode):
            found = [(key, value) for key, value in node.value if key.value == str(part)]
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            found = [(item, item) for item in node.value[part : part + 1]]
        else:
            found = []
        if found:
            line, node = found[0][0].start_mark.line + 1, found[0][1]
            path.append(str(part))
    return line, ".".join(path)


def _known_keys(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    for part in location:
        if field := model.model_fields.get(str(part)):
            model = _model_in(field.annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
