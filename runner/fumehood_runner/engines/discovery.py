"""Finds the cluster that the settings name, or Docker as its CLI does, or failing that, Fumehood's private one."""

import os
from typing import Any

import docker
from docker.constants import DEFAULT_NPIPE, DEFAULT_UNIX_SOCKET, IS_WINDOWS_PLATFORM
from docker.context import ContextAPI
from docker.errors import DockerException
from docker.utils import kwargs_from_env
from requests.adapters import HTTPAdapter

from ..errors import EngineError
from ..settings import Settings
from ..text import one_line
from . import private
from .base import Engine
from .docker_calls import translated
from .docker_engine import DockerEngine
from .podman import PodmanEngine

_CONNECTIONS = 64
_DEFAULT = DEFAULT_NPIPE if IS_WINDOWS_PLATFORM else DEFAULT_UNIX_SOCKET.replace("http+unix://", "unix://")


class _DirectClient(docker.APIClient):
    """Ignores the environment's proxy, and its REQUESTS_CA_BUNDLE, which would displace the engine's own authority."""

    def request(self, *arguments: Any, **options: Any) -> Any:
        # The constructor turns this on, and then makes the first request.
        self.trust_env = False
        return super().request(*arguments, **options)


class _Client(_DirectClient):
    """Creates each container over a new connection.

    A Docker that is stopping refuses those, but goes on serving its open ones after it has closed its record of
    volumes. A volume that it makes then has no labels, so no sweep could know it as Fumehood's.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        options["version"] = self.api_version
        self._unpooled: Any = _DirectClient(**options)
        self._unpooled.headers["Connection"] = "close"

    def create_container_from_config(self, *arguments: Any, **options: Any) -> Any:
        return self._unpooled.create_container_from_config(*arguments, **options)


def connect(settings: Settings, controller_id: str) -> Engine:
    if not settings.kubernetes:
        return _connect_docker(settings, controller_id)
    try:
        from .kubernetes.engine import KubernetesEngine
    except ModuleNotFoundError as error:
        raise EngineError(
            f"Kubernetes needs the package {error.name}. In Fumehood's folder, run `pip install '.[kubernetes]'`."
        ) from error
    try:
        # There, the runtime names a RuntimeClass.
        builder = _connect_docker(settings.model_copy(update={"runtime": None}), controller_id)
    except EngineError as error:
        raise EngineError(f"Kubernetes needs a Docker engine to build its images. {error}") from error
    return KubernetesEngine(builder, settings, settings.kubernetes, controller_id)


def _connect_docker(settings: Settings, controller_id: str) -> DockerEngine:
    api, address = find_docker(settings)
    with translated("describe itself"):
        is_podman = any("Podman" in each["Name"] for each in api.version().get("Components") or ())
    return (PodmanEngine if is_podman else DockerEngine)(api, address, settings, controller_id)


def find_docker(settings: Settings) -> tuple[docker.APIClient, str]:
    chosen = _chosen(settings)
    try:
        return _open(chosen or {"base_url": _DEFAULT}, settings)
    except EngineError as error:
        if chosen:
            step = "Give your user access to its socket" if "Permission denied" in str(error) else "Start it"
            raise EngineError(
                f"{error} {step}, or correct DOCKER_HOST, the docker context or engine in settings.yaml."
            ) from error
        if not private.is_installed():
            raise EngineError(f"{error} {private.advice(str(error))}") from error
    private.start()
    return _open({"base_url": private.address()}, settings)


def is_chosen(settings: Settings) -> bool:
    """Whether the user has named an engine, so that no other may stand in for it."""
    return _chosen(settings) is not None


def _chosen(settings: Settings) -> dict[str, Any] | None:
    try:
        if address := settings.engine or os.environ.get("DOCKER_HOST"):
            return {**kwargs_from_env(), "base_url": address}
        context = ContextAPI.kwargs_from_context()
    except (DockerException, ValueError) as error:
        raise EngineError(
            f"Docker's own settings are broken: {str(error).rstrip('.')}. "
            "Check DOCKER_CERT_PATH and `docker context ls`."
        ) from error
    address = context.get("base_url", _DEFAULT).replace("http+unix://", "unix://")
    return dict(context) if address != _DEFAULT else None


def _open(arguments: dict[str, Any], settings: Settings) -> tuple[docker.APIClient, str]:
    address = arguments["base_url"]
    options: dict[str, Any] = {
        "timeout": settings.engine_timeout,
        "use_ssh_client": address.startswith("ssh:"),
    }
    try:
        api = _Client(**(arguments | options), version="auto", max_pool_size=_CONNECTIONS)
    except (DockerException, OSError, ValueError) as error:
        raise EngineError(f"No container engine answers at {address} ({_root_cause(error)}).") from error
    # docker-py leaves max_pool_size out for TCP.
    for scheme in ("http://", "https://"):
        api.mount(scheme, HTTPAdapter(pool_maxsize=_CONNECTIONS))
    return api, address


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return one_line(getattr(error, "strerror", None) or str(error), 200)
