"""Every call to Kubernetes. Objects are plain dictionaries, as the API gives them."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import yaml
from kubernetes import client, config
from kubernetes.client.exceptions import ApiException
from kubernetes.stream.ws_client import create_websocket
from urllib3.exceptions import HTTPError
from websocket import WebSocketBadStatusException, WebSocketException

from ...errors import EngineError
from ...settings import Kubernetes
from ...text import one_line
from .stream import PROTOCOL, Stream

Object = dict[str, Any]

_CONNECTIONS = 64
_ADVICE = {
    HTTPStatus.UNAUTHORIZED: "Renew the credential in the kubeconfig.",
    HTTPStatus.FORBIDDEN: "Apply deploy/sandboxes.yaml and deploy/access.yaml, and check the kubernetes settings.",
}


class Refused(EngineError):
    def __init__(self, action: str, status: int, body: str | bytes | None) -> None:
        reason = body.decode(errors="replace") if isinstance(body, bytes) else body or f"status {status}"
        with suppress(ValueError, KeyError, TypeError):
            reason = json.loads(reason)["message"]
        advice = next((text for known, text in _ADVICE.items() if known == status), "Run `fumehood doctor`.")
        if "RuntimeClass" in reason:
            advice = "Set runtime in settings.yaml to one of `kubectl get runtimeclasses`."
        super().__init__(f"Kubernetes could not {action}: {one_line(reason, 600).rstrip('.')}. {advice}")
        self.status = status
        self.is_over_quota = "exceeded quota" in reason


class Api:
    def __init__(self, settings: Kubernetes, timeout: float) -> None:
        self.namespace = settings.namespace
        self._timeout = timeout
        self._configuration = _configuration(settings)
        self.address: str = self._configuration.host
        connection = client.ApiClient(self._configuration)
        self._core: Any = client.CoreV1Api(connection)
        self._networking: Any = client.NetworkingV1Api(connection)
        self._version: Any = client.VersionApi(connection)

    def version(self) -> str:
        return str(self._call("describe itself", self._version.get_code)["gitVersion"])

    def network_policies(self) -> list[Object]:
        listed = self._call("list network policies", self._networking.list_namespaced_network_policy, self.namespace)
        return list(listed["items"])

    def create_pod(self, pod: Object, *, dry_run: bool = False) -> Object:
        options = {"dry_run": "All"} if dry_run else {}
        return self._call("start a sandbox", self._core.create_namespaced_pod, self.namespace, pod, **options)

    def pods(self, labels: Mapping[str, str]) -> list[Object]:
        wanted = ",".join(map("=".join, labels.items()))
        listed = self._call("list pods", self._core.list_namespaced_pod, self.namespace, label_selector=wanted)
        return list(listed["items"])

    def states(self, name: str) -> Iterator[Object | None]:
        """A pod as it is now, and after each change in the next second. None if it has gone."""
        try:
            yield self._call("find a pod", self._core.read_namespaced_pod, name, self.namespace)
        except Refused as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            yield None
        # Version 0 is whatever the server's cache has, which spares it a read of its store.
        options = {"watch": True, "field_selector": f"metadata.name={name}", "resource_version": "0"}
        options["timeout_seconds"] = 1
        with self._answer("watch a pod", self._core.list_namespaced_pod, self.namespace, **options) as lines:
            for event in map(json.loads, lines):
                if event["type"] != "ERROR":
                    yield None if event["type"] == "DELETED" else event["object"]

    def label_pod(self, name: str, labels: Mapping[str, str]) -> None:
        patch, kind = {"metadata": {"labels": dict(labels)}}, "application/merge-patch+json"
        self._call("label a pod", self._core.patch_namespaced_pod, name, self.namespace, patch, _content_type=kind)

    def delete_pod(self, name: str) -> None:
        try:
            self._call("delete a pod", self._core.delete_namespaced_pod, name, self.namespace, grace_period_seconds=0)
        except Refused as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise

    def execute(self, name: str, container: str, command: Sequence[str]) -> Stream:
        """The library's own stream() patches the shared client while it connects, so threads cannot use it."""
        query = {"container": container, "command": command, **dict.fromkeys(("stdin", "stdout", "stderr"), "true")}
        path = f"/api/v1/namespaces/{self.namespace}/pods/{name}/exec?{urlencode(query, doseq=True)}"
        with self._translated("connect to a sandbox"):
            headers = {each["key"]: each["value"] for each in self._configuration.auth_settings().values()}
            address = self.address.replace("http", "ws", 1) + path
            socket = create_websocket(self._configuration, address, headers | {"sec-websocket-protocol": PROTOCOL})
        return Stream(socket, self._timeout)

    def _call(self, action: str, method: Callable[..., Any], *arguments: object, **options: object) -> Object:
        with self._answer(action, method, *arguments, **options) as response:
            return dict(json.loads(response.data))

    @contextmanager
    def _answer(self, action: str, method: Callable[..., Any], *arguments: object, **options: object) -> Iterator[Any]:
        with self._translated(action):
            # Unparsed: the library's models cost more than the call.
            response = method(*arguments, **options, _preload_content=False, _request_timeout=self._timeout)
            try:
                if response.status >= HTTPStatus.BAD_REQUEST:
                    raise Refused(action, response.status, response.data)
                yield response
            finally:
                response.close()
                response.release_conn()

    @contextmanager
    def _translated(self, action: str) -> Iterator[None]:
        try:
            yield
        except WebSocketBadStatusException as error:
            raise Refused(action, error.status_code, error.resp_body) from error
        except ApiException as error:
            raise Refused(action, error.status or 0, error.body or error.reason) from error
        except (HTTPError, WebSocketException, OSError, ValueError, config.ConfigException) as error:
            cause = one_line(str(getattr(error, "reason", None) or error), 300)
            raise EngineError(
                f"Kubernetes did not answer at {self.address} when asked to {action} ({cause}). "
                "Check that it is running, then run `fumehood doctor`."
            ) from error


def _configuration(settings: Kubernetes) -> Any:
    found: Any = client.Configuration()
    usual = config.KUBE_CONFIG_DEFAULT_LOCATION
    try:
        if settings.kubeconfig or usual != "~/.kube/config" or Path(usual).expanduser().exists():
            config.load_kube_config(str(settings.kubeconfig or usual), settings.context, found, persist_config=False)
        else:
            config.load_incluster_config(found)
    except (config.ConfigException, yaml.YAMLError, OSError, ValueError, TypeError, AttributeError) as error:
        # A YAML error quotes the file, which may hold a token.
        cause = "it is not YAML" if isinstance(error, yaml.YAMLError) else one_line(str(error), 300).rstrip(".")
        raise EngineError(
            f"There is no kubeconfig that can be used ({cause}). Check kubernetes.kubeconfig and kubernetes.context "
            "in settings.yaml, or run the controller inside the cluster."
        ) from None
    found.connection_pool_maxsize = _CONNECTIONS
    found.retries = 1
    return found
