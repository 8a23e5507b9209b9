"""Endpoints from what a project already has: an OpenAPI document, a HAR file or curl commands."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from typing import Any, Literal

import yaml
from pydantic import ValidationError

from ...config import MAX_ENDPOINTS, ROUTES, ApiDiffConfig, Endpoint
from ...errors import InvalidInput
from ...snapshots.store import Snapshot
from ...text import as_text, one_line, size_text
from ...yaml_loader import Loader
from ..redaction import MARK, Redactor
from .curl import read_curl
from .har import read_har
from .openapi import read_openapi, read_routes

Source = Literal["openapi", "har", "curl"]
_MAX_BYTES = 32 << 20
_MAX_YAML_BYTES = 4 << 20
# What a reader raises when a document has another shape than its format gives it.
_MISSHAPEN = (TypeError, AttributeError, LookupError, ArithmeticError, RecursionError)
_READERS: dict[Source, tuple[str, Callable[[str], Iterator[dict[str, Any]]]]] = {
    "openapi": ("an OpenAPI document", lambda text: read_openapi(_document(text))),
    "har": ("a HAR file", lambda text: read_har(json.loads(text))),
    "curl": ("curl commands", read_curl),
}


def import_endpoints(content: bytes | str, name: str, source: Source | None = None) -> list[Endpoint]:
    """Without `source`, the content says which it is."""
    if len(content) > _MAX_BYTES:
        raise InvalidInput(f"{name} is over {size_text(_MAX_BYTES)}. Export fewer requests.")
    text = content if isinstance(content, str) else as_text(content)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    what, read = _READERS[source := source or _recognise(text)]
    try:
        found = [Endpoint.model_validate(fields) for fields in islice(read(text), MAX_ENDPOINTS + 1)]
    except ValidationError as error:
        reason = f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
    except (ValueError, yaml.YAMLError) as error:
        reason = str(error)
    except _MISSHAPEN:
        reason = "a part of it has the wrong shape"
    else:
        if 0 < len(found) <= MAX_ENDPOINTS:
            return joined(found if source == "openapi" else map(_named_safely, found))
        reason = f"it has over {MAX_ENDPOINTS} requests" if found else "it has no requests"
    raise InvalidInput(f"{name} cannot be imported as {what}: {one_line(reason)}. Mend it, or type the endpoints.")


def routes_in(text: str) -> list[str] | None:
    """None if this is no OpenAPI document."""
    try:
        return read_routes(_document(text))
    except (ValueError, yaml.YAMLError, *_MISSHAPEN):
        return None


def configured_endpoints(config: ApiDiffConfig, head: Snapshot, base: Snapshot | None) -> list[Endpoint]:
    """Those that are typed, then those in files. The base's copy counts, so that a change cannot drop an endpoint."""
    files: list[tuple[Source, str]] = [("curl", path) for path in config.curl]
    files += [("har", path) for path in config.har]
    if config.openapi and not config.imports_served:
        files.append(("openapi", config.openapi))
    endpoints = list(config.endpoints)
    for source, path in files:
        if (content := (base if base and path in base else head).read(path)) is None:
            raise InvalidInput(f"apidiff.{source} names {path}, which the project lacks. Add it, or mend the name.")
        imported = import_endpoints(content, path, source)
        endpoints = (
            completed(endpoints, config.wanted(imported)) if source == "openapi" else joined([*endpoints, *imported])
        )
    if len(endpoints) > MAX_ENDPOINTS:
        raise InvalidInput(f"The API diff has {len(endpoints)} endpoints, and the limit is {MAX_ENDPOINTS}. Use fewer.")
    return endpoints


def completed(endpoints: list[Endpoint], generated: Iterable[Endpoint]) -> list[Endpoint]:
    """An endpoint takes the place of a generated one of the same name."""
    names = {endpoint.name for endpoint in endpoints}
    return [*endpoints, *(endpoint for endpoint in generated if endpoint.name not in names)]


def joined(endpoints: Iterable[Endpoint]) -> list[Endpoint]:
    """A name that is taken gets a number."""
    named: dict[str, Endpoint] = {}
    for endpoint in endpoints:
        names = (endpoint.name if number == 1 else f"{endpoint.name[:190]} ({number})" for number in count(1))
        name = next(name for name in names if name not in named and name != ROUTES)
        named[name] = endpoint.model_copy(update={"name": name})
    return list(named.values())


def _named_safely(endpoint: Endpoint) -> Endpoint:
    """A recorded request is named after its path, which can hold a credential, and names are shown as they are."""
    return endpoint.model_copy(update={"name": MARK.sub("…", Redactor("").text(endpoint.name))})


def _recognise(text: str) -> Source:
    if re.match(r'\s*\{\s*"log"\s*:', text):
        return "har"
    is_document = re.match(r"\s*\{", text) or re.search(r"""(?m)^["']?(?:openapi|swagger)["']? *:""", text)
    return "openapi" if is_document else "curl"


def _document(text: str) -> Any:
    if text.lstrip().startswith("{"):
        return json.loads(text)
    if len(text) > _MAX_YAML_BYTES:
        raise ValueError(f"YAML may be {size_text(_MAX_YAML_BYTES)} at most, so convert it to JSON")
    return yaml.load(text, Loader)
