"""One pod, from the request for it to its removal."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TypeVar

from ...errors import EngineError, SandboxLost
from ...settings import Kubernetes
from ...text import one_line
from ...threads import in_background, in_parallel
from ..base import Channel, Waiting
from .api import Api, Object, Refused
from .isolation import ATTENDANT, additions, join_command

Result = TypeVar("Result")

_POLL_SECONDS = 0.2
_QUOTA_SECONDS = 1
# The kubelet tells of a container's end a little after it.
_STATUS_SECONDS = 10
_USUAL_WAITS = ("PodInitializing", "ContainerCreating")


class Unfit(EngineError):
    """The cluster runs pods, but not as a sandbox must be."""


def await_result(work: Future[Result], waiting: Waiting, seconds: float = float("inf")) -> Result:
    deadline = time.monotonic() + seconds
    while not wait([work], _POLL_SECONDS).done:
        waiting(False)
        if time.monotonic() > deadline:
            raise SandboxLost("A sandbox's pod did not answer. Run `fumehood doctor`, then try again.")
    return work.result()


class KubernetesPod:
    attendant: Channel
    node: str
    addresses: list[str]

    def __init__(
        self, api: Api, name: str, settings: Kubernetes, timeout: float, on_removed: Callable[[], None]
    ) -> None:
        self._api = api
        self._settings = settings
        self._timeout = timeout
        self._on_removed = on_removed
        self._channels: list[Channel] = []
        self._containers: list[Channel] = []
        self._removed = False
        self.name = name

    def start(self, spec: Object, labels: Mapping[str, str], waiting: Waiting) -> None:
        """Returns once all its containers run."""
        deadline = time.monotonic() + self._settings.start_timeout
        admitted = self._create(
            {"metadata": {"name": self.name, "labels": dict(labels)}, "spec": spec}, waiting, deadline
        )
        if added := additions(spec, admitted["spec"]):
            raise Unfit(
                f"The cluster adds {', '.join(added)} to each sandbox. Exempt the namespace {self._api.namespace} "
                "from the admission webhook that does so."
            )
        pod = self._wait_until_running(waiting, deadline)
        self.node, self.addresses = pod["spec"]["nodeName"], [each["ip"] for each in pod["status"]["podIPs"]]

    def execute(self, command: Sequence[str], waiting: Waiting) -> Channel:
        """Run one of Fumehood's own programs beside the attendant."""
        return await_result(in_background(self._execute, command), waiting, self._timeout)

    def join(self, containers: Sequence[str], waiting: Waiting) -> None:
        """Let the programs of the attendant's container and of these begin."""
        joining = in_background(in_parallel, self._join, [ATTENDANT, *containers])
        self.attendant, *self._containers = await_result(joining, waiting, self._timeout)

    def label(self, labels: Mapping[str, str]) -> None:
        self._api.label_pod(self.name, labels)

    def container(self, number: int) -> Channel:
        return self._containers[number]

    def ran_out_of_memory(self) -> bool:
        deadline = time.monotonic() + _STATUS_SECONDS
        with suppress(EngineError):
            while time.monotonic() < deadline:
                for pod in self._api.states(self.name):
                    if not pod or _disruption(pod):
                        return False
                    if ends := _in_state(pod, "terminated", "containerStatuses"):
                        return any(each.get("reason") == "OOMKilled" for each in ends)
        return False

    def remove(self) -> None:
        """What cannot be removed now is left to the next sweep."""
        self._removed = True
        for channel in list(self._channels):
            channel.close()
        with suppress(EngineError):
            self._api.delete_pod(self.name)
        self._on_removed()

    def _create(self, pod: Object, waiting: Waiting, deadline: float) -> Object:
        while True:
            try:
                return self._api.create_pod(pod)
            except Refused as error:
                if not error.is_over_quota or time.monotonic() > deadline:
                    raise
            waiting(True)
            time.sleep(_QUOTA_SECONDS)

    def _wait_until_running(self, waiting: Waiting, deadline: float) -> Object:
        troubled_since = None
        while True:
            for pod in self._api.states(self.name):
                if not pod or (end := _disruption(pod) or _failure(pod)):
                    raise _lost(end if pod else "it was deleted")
                running = _in_state(pod, "running", "containerStatuses")
                if len(running) == len(pod["spec"]["containers"]) and pod["status"].get("podIPs"):
                    return pod
                unplaced = _condition(pod, "PodScheduled", "False")
                waiting(bool(unplaced))
                if time.monotonic() > deadline:
                    advice = "Make room, or raise kubernetes.start_timeout in settings.yaml."
                    raise EngineError(_not_started(_delay(pod, unplaced), advice))
                # The kubelet tries again, which mends a registry's hiccup and never a wrong secret.
                if trouble := _trouble(pod):
                    troubled_since = troubled_since or time.monotonic()
                    if time.monotonic() > troubled_since + self._timeout:
                        advice = "Check that the nodes can pull from kubernetes.registry with kubernetes.pull_secret."
                        raise EngineError(_not_started(trouble, advice))

    def _execute(self, command: Sequence[str]) -> Channel:
        self._channels.append(channel := self._api.execute(self.name, ATTENDANT, command))
        if self._removed:
            channel.close()
        return channel

    def _join(self, container: str) -> Channel:
        channel = self._execute(join_command(container))
        with suppress(EOFError):
            if channel.receive() == (1, b"\n"):
                return channel
        raise _lost(f"its container {container} ended")


def _not_started(cause: str, advice: str) -> str:
    return f"A sandbox's pod did not start: {one_line(cause, 600).rstrip('.')}. {advice}"


def _lost(cause: str) -> SandboxLost:
    return SandboxLost(_not_started(cause, "Run `fumehood doctor`, then try again."))


def _in_state(pod: Object, state: str, *kinds: str) -> list[Object]:
    statuses = (each for kind in kinds for each in pod["status"].get(kind, ()))
    return [each["state"][state] for each in statuses if state in each["state"]]


def _condition(pod: Object, kind: str, status: str) -> str:
    found = (each for each in pod["status"].get("conditions", ()) if (each["type"], each["status"]) == (kind, status))
    return next(map(_why, found), "")


def _why(state: Object) -> str:
    return ": ".join(filter(None, (state.get("reason"), state.get("message"))))


def _disruption(pod: Object) -> str:
    """Why the cluster has ended the pod, if it has."""
    deleted = "it was deleted" if pod["metadata"].get("deletionTimestamp") else ""
    return _why(pod["status"]) or _condition(pod, "DisruptionTarget", "True") or deleted


def _failure(pod: Object) -> str:
    prepared = [each for each in _in_state(pod, "terminated", "initContainerStatuses") if each["exitCode"]]
    ends = prepared + _in_state(pod, "terminated", "containerStatuses")
    return f"a container ended with code {ends[0]['exitCode']} ({_why(ends[0])})" if ends else ""


def _delay(pod: Object, unplaced: str) -> str:
    if pod["spec"].get("nodeName"):
        return _trouble(pod) or "its node was too slow"
    return f"no node took it ({unplaced or 'the scheduler has not said why'})"


def _trouble(pod: Object) -> str:
    waits = _in_state(pod, "waiting", "initContainerStatuses", "containerStatuses")
    return next((_why(each) for each in waits if each.get("reason") not in _USUAL_WAITS), "")
