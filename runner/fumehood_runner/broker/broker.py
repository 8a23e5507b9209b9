"""Connects a sandbox to the registries that it may download from."""

import ssl
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import certifi
import httpx

from fumehood_images.attendant.wire import BROKER_PORT

from ..cache import Cache, key_of
from ..database import Database
from ..engines.base import Engine
from ..errors import InvalidInput
from ..results import Refusal
from ..sandbox.sandbox import Sandbox
from ..settings import Network
from .authority import Authority
from .downloads import Downloads, Route
from .mirrors import operator_mirrors
from .proxy import Gate, Proxy
from .proxy_transport import ProxyTransport
from .registries import Registry

ADDRESS = f"http://127.0.0.1:{BROKER_PORT}"
_PROXY_VARIABLES = (
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
)
_TRUST_VARIABLES = (
    *("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"),
)


@dataclass(frozen=True)
class Access:
    """What one install or build may reach."""

    routes: Sequence[Route]
    registry_variables: dict[str, str]

    def variables(self, certificate_path: str) -> dict[str, str]:
        trust = dict.fromkeys(_TRUST_VARIABLES, certificate_path)
        return dict.fromkeys(_PROXY_VARIABLES, ADDRESS) | trust | self.registry_variables


class Broker:
    def __init__(self, engine: Engine, database: Database, network: Network) -> None:
        self._engine = engine
        self._network = network
        self._defaults = Cache(database, "registries", str)
        self.mirrors = operator_mirrors() | network.mirrors
        self.authority = Authority()

    @cached_property
    def client(self) -> httpx.Client:
        return upstream_client(self._network)

    def for_build(self, image: str, registries: Iterable[Registry]) -> Access:
        """For Fumehood's own images, which hold nothing from a workspace."""
        routes: list[Route] = []
        variables: dict[str, str] = {}
        for registry in registries:
            found = registry.routes(self._probe(image, registry), self.mirrors.get(registry.name))
            routes += found
            variables |= dict.fromkeys(registry.variables, str(found[0].prefix).rstrip("/"))
            if registry.name == "pip" and found[0].prefix.scheme == "http":
                variables["PIP_TRUSTED_HOST"] = found[0].prefix.host
        return Access(routes, variables)

    def for_install(self, image: str, registries: Iterable[Registry]) -> Access:
        access = self.for_build(image, [each for each in registries if each.name in self._network.registries])
        extra = [Route.to(address, git=True) for address in self._network.allow]
        return Access([*access.routes, *extra], access.registry_variables)

    def install_inputs(self, registries: Iterable[Registry]) -> object:
        """What of the settings can change an install's result."""
        names = [each.name for each in registries if each.name in self._network.registries]
        addresses = [*filter(None, map(self.mirrors.get, names)), *self._network.allow]
        return names, [str(Route.to(address).target) for address in addresses]

    def open_downloads(self, sandbox: Sandbox, access: Access, refusals: list[Refusal]) -> Downloads:
        self.open(sandbox, downloads := Downloads(self.client, access.routes), refusals)
        return downloads

    def open(self, sandbox: Sandbox, gate: Gate, refusals: list[Refusal]) -> None:
        sandbox.listen(Proxy(self.authority, gate, refusals).serve)

    def _probe(self, image: str, registry: Registry) -> str:
        if not (printed := self._defaults.get(key := key_of(image, registry.probe))):
            self._defaults.put(key, printed := self._engine.capture(image, registry.probe))
        return printed


def upstream_client(network: Network) -> httpx.Client:
    """Trusts the system's authorities and the extra ones, and goes through the operator's proxy."""
    trust = ssl.create_default_context()
    for path in (certifi.where(), *map(str, network.extra_cas)):
        try:
            trust.load_verify_locations(path)
        except ssl.SSLError:
            raise InvalidInput(f"{path} holds no certificate. Give network.extra_cas PEM files.") from None
    return httpx.Client(transport=ProxyTransport(trust, network.proxy), timeout=httpx.Timeout(180, connect=20))
