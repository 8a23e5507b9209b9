"""The git hosts that the controller may reach, and the credential for each."""

import json
import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import httpx
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, TypeAdapter, model_validator

from ..broker.broker import upstream_client
from ..broker.downloads import Route, basic, public
from ..errors import InvalidInput, NotFound, TooLarge
from ..home import when_free, write_private
from ..settings import Network, PlainAddress
from ..text import one_line
from ..yaml_model import Section
from .hosts import ConnectionInfo, HostKind

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$"
_MAX_CONNECTIONS = 200
_PUBLIC: dict[HostKind, str] = {"github": "https://github.com/", "gitlab": "https://gitlab.com/"}
# Both take any user name with a token. These are the ones that their manuals use.
_GIT_USERS = {"github": "x-access-token", "gitlab": "oauth2"}
_ADD_ONE = "Add a connection with `fumehood connection add`"


def _usable(address: str) -> str:
    try:
        return str(public(address))
    except (httpx.InvalidURL, ValueError):
        raise ValueError("expected an address such as https://git.example.com") from None


def _fit_for_a_header(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[ -~]{1,4000}", text := token.get_secret_value().removeprefix("\ufeff").strip()):
        raise ValueError("a token is one line, with no letters outside ASCII; copy it again")
    return SecretStr(text)


Address = Annotated[PlainAddress, Field(max_length=1000), AfterValidator(_usable)]


class Connection(Section):
    kind: Annotated[HostKind, BeforeValidator(lambda kind: str(kind).lower())]
    url: Address | None = None
    """It serves the repositories and issues below this address. By default, github.com or gitlab.com."""
    api_url: Address | None = None
    """By default, where GitHub or GitLab keeps its API on that host."""
    username: str | None = Field(default=None, pattern=r"^[^:\x00-\x1f]+$", max_length=200)
    """For git. On CodeArts it is the one shown with the HTTPS password: TENANT/USER."""
    token: Annotated[SecretStr, AfterValidator(_fit_for_a_header)] | None = None
    """A token or password. It is never shown again."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.kind not in _PUBLIC and (not self.url or self.api_url):
            raise ValueError(f"a {self.kind} connection needs a url, and has no api_url")
        if self.kind == "codearts" and not (self.username and self.token):
            raise ValueError("CodeArts needs a username, and its HTTPS password as the token")
        return self


@dataclass(frozen=True)
class Host:
    """One way to reach the repositories below an address."""

    kind: HostKind
    route: Route
    api: httpx.URL | None
    # Where the credential is kept, for messages. Empty if there is none.
    keeper: str
    token: str = field(default="", repr=False)

    def advice(self, right: str) -> str:
        """What to do when the host refuses."""
        if not self.route.authorization:
            return f"No token was sent. {_ADD_ONE}, with a token that may {right}."
        return f"Check that the token in {self.keeper} has not expired, and that it may {right}."

    def scrub(self, text: str) -> str:
        """A host's error may repeat the request."""
        for secret in filter(None, (self.token, (self.route.authorization or "").partition(" ")[2])):
            text = text.replace(secret, "[token]")
        return text


_STORED = TypeAdapter(dict[str, Connection])


class Connections:
    def __init__(self, file: Path, network: Network) -> None:
        self._file = file
        self._network = network
        self._writing = threading.Lock()

    @cached_property
    def client(self) -> httpx.Client:
        return upstream_client(self._network)

    def listed(self) -> list[ConnectionInfo]:
        return [_info(name, connection) for name, connection in sorted(self._load().items())]

    def put(self, name: str, connection: Connection) -> ConnectionInfo:
        """Replaces the whole of one with that name, so that a stored token cannot be aimed at another host."""
        with self._writing:
            if len(stored := self._load() | {name: connection}) > _MAX_CONNECTIONS:
                raise TooLarge(f"There are {_MAX_CONNECTIONS} connections already. Remove one.")
            self._save(stored)
        return _info(name, connection)

    def remove(self, name: str) -> None:
        with self._writing:
            self.named(name)
            self._save({other: each for other, each in self._load().items() if other != name})

    def named(self, name: str) -> Host:
        if not (connection := self._load().get(name)):
            raise NotFound(f"There is no connection named {name[:64]!r}. `fumehood connection list` lists them.")
        return _host(connection, f"the connection {name!r}")

    def for_git(self, address: str) -> Host:
        listed = (Route.to(each, git=True) for each in self._network.git)
        operators = [Host("git", route, None, "network.git") for route in listed]
        if not (host := choose(address, self._stored()) or choose(address, operators) or choose(address, _public())):
            raise InvalidInput(f"This controller does not reach {shown(address)}. {_ADD_ONE} for its host.")
        return host

    def for_api(self, address: str) -> Host:
        if not (host := choose(address, [each for each in self._stored() if each.api]) or choose(address, _public())):
            raise InvalidInput(
                f"This controller knows no GitHub or GitLab at {shown(address)}, and only they have issues and pull "
                f"requests that it can use. {_ADD_ONE}, or give the issue as a file and open the request yourself."
            )
        return host

    def _stored(self) -> list[Host]:
        return [_host(each, f"the connection {name!r}") for name, each in sorted(self._load().items())]

    def _load(self) -> dict[str, Connection]:
        try:
            return _STORED.validate_json(when_free(self._file.read_bytes)) if self._file.exists() else {}
        except ValueError:
            # pydantic's own message would quote the file.
            raise InvalidInput(f"{self._file} is damaged. Remove it, and add the connections again.") from None

    def _save(self, stored: dict[str, Connection]) -> None:
        write_private(self._file, json.dumps(_STORED.dump_python(stored), default=SecretStr.get_secret_value).encode())


def choose(address: str, hosts: list[Host]) -> Host | None:
    """The host with the longest address that `address` is below. Forges ignore the letter case of a path."""
    with suppress(httpx.InvalidURL, ValueError):
        asked = public(address)
        for host in sorted(hosts, key=lambda each: -len(each.route.prefix.raw_path)):
            prefix = host.route.prefix
            spellings = str(asked), str(asked).removesuffix(".git/") + "/"
            if host.kind in _PUBLIC and any(each.lower().startswith(str(prefix).lower()) for each in spellings):
                prefix = public(str(asked)[: len(str(prefix)) - 1])
            if str(prefix) == spellings[1]:
                prefix = asked
            if (route := replace(host.route, prefix=prefix, target=prefix)).covers(str(asked)):
                return replace(host, route=route)
    return None


def shown(address: str) -> str:
    return one_line(re.sub(r"(?<=//)[^/]*@|\?.*", "", address[:2000]), 300)


def _public() -> list[Host]:
    try:
        github = Connection.model_validate({"kind": "github", "token": os.environ.get("GITHUB_TOKEN") or None})
    except ValueError:
        raise InvalidInput("GITHUB_TOKEN is not a token. Set it again, and restart the controller.") from None
    return [_host(github, "GITHUB_TOKEN"), _host(Connection(kind="gitlab"), "")]


def _host(connection: Connection, keeper: str) -> Host:
    url = httpx.URL(connection.url or _PUBLIC[connection.kind])
    token = connection.token.get_secret_value() if connection.token else ""
    user = connection.username or _GIT_USERS.get(connection.kind)
    authorization = (basic(user, token) if user else f"Bearer {token}") if token else None
    return Host(connection.kind, Route(url, url, authorization, git=True), _api(connection, url), keeper, token)


def _api(connection: Connection, url: httpx.URL) -> httpx.URL | None:
    if connection.api_url or connection.kind not in _PUBLIC:
        return httpx.URL(connection.api_url) if connection.api_url else None
    if connection.kind == "gitlab":
        return url.copy_with(path="/api/v4/")
    if url.host == "github.com" or url.host.endswith(".ghe.com"):
        return url.copy_with(host=f"api.{url.host}", path="/")
    return url.copy_with(path="/api/v3/")


def _info(name: str, connection: Connection) -> ConnectionInfo:
    host = _host(connection, "")
    api = str(host.api) if host.api else None
    return ConnectionInfo(name, host.kind, str(host.route.prefix), api, connection.username)
