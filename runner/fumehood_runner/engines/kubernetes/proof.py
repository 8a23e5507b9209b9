"""Shows that a pod is capped and sealed before it is given any of a project. Nodes differ, so each pod is tried."""

import json
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from fumehood_images import source
from fumehood_images.attendant.wire import SILENCE_SECONDS

from ...errors import EngineError, SandboxLost
from ...settings import MiB, Settings
from ...threads import in_background
from .. import layout
from ..base import INPUT, ROLE_LABEL, Channel, Waiting
from .api import Object
from .pod import KubernetesPod, Unfit, await_result

# These and the port are in deploy/sandboxes.yaml too.
LISTENER, UNPROVEN, SANDBOX = ({ROLE_LABEL: role} for role in ("listener", "unproven", "sandbox"))
_PORT = 7808
PROBE = ["python3", "-I", "-S", "-c", source("pod/probe.py"), str(SILENCE_SECONDS)]

_BEAT_SECONDS = 10
_CONTROL_SECONDS = 2.0
# A pod counts as sealed once it has failed to connect for this many times as long as it took to, within these bounds.
_PATIENCE = 5
_LEAST_SECONDS, _MOST_SECONDS = 0.5, 5.0


class Probe:
    """The controller's end of the stream to `probe.py`."""

    def __init__(self, channel: Channel, timeout: float) -> None:
        self._channel = channel
        self._timeout = timeout
        self._asking = threading.Lock()

    def ask(self, *call: object, waiting: Waiting = lambda crowded: None) -> Any:
        return await_result(in_background(self._exchange, call), waiting, self._timeout)

    def close(self) -> None:
        self._channel.close()

    def _exchange(self, call: object) -> Any:
        with self._asking, suppress(OSError, EOFError):
            self._channel.send(json.dumps(call).encode() + b"\n")
            line = b""
            while not line.endswith(b"\n"):
                stream, data = self._channel.receive()
                line += data if stream == 1 else b""
            return json.loads(line)
        raise SandboxLost("A pod ended while its seal was being proved. Run `fumehood doctor`, then try again.")


class Listener:
    """The only thing that a proof aims at: a pod that accepts connections and hangs up."""

    def __init__(self, pod: KubernetesPod, timeout: float) -> None:
        self.pod = pod
        self.probe = Probe(pod.attendant, timeout)
        self.probe.ask("listen", _PORT)
        in_background(self._keep_alive)

    def answers(self) -> bool:
        with suppress(EngineError):
            self.probe.ask("beat")
            return True
        return False

    def _keep_alive(self) -> None:
        while self.answers():
            time.sleep(_BEAT_SECONDS)
        self.pod.remove()


class Proof:
    def __init__(self, pod: KubernetesPod, settings: Settings, waiting: Waiting) -> None:
        self._pod = pod
        self._settings = settings
        self._waiting = waiting
        self._probe = Probe(pod.execute(PROBE, waiting), settings.engine_timeout)

    def close(self) -> None:
        self._probe.close()

    def of_caps(self) -> None:
        caps = self._probe.ask("caps", INPUT, self._settings.limits.processes, waiting=self._waiting)
        check_caps(caps, self._probe.ask("status", waiting=self._waiting), self._settings, self._pod.node)

    def of_seal(self, listener: Listener, seconds: float) -> None:
        """The same pod reaches the listener and then cannot, and only its label has changed in between."""
        deadline = time.monotonic() + seconds
        while (took := self._reach(listener, _CONTROL_SECONDS)) is None:
            if time.monotonic() > deadline:
                raise Unfit(
                    f"The seal cannot be proved: a pod on {self._pod.node} that is allowed to could not reach "
                    f"Fumehood's listener on {listener.pod.node}. Apply deploy/sandboxes.yaml, and check the network."
                )
        self._pod.label(SANDBOX)
        deadline = time.monotonic() + seconds
        while self._reach(listener, min(max(_LEAST_SECONDS, _PATIENCE * took), _MOST_SECONDS)) is not None:
            if time.monotonic() > deadline:
                raise Unfit(
                    f"The cluster does not seal its pods: after {seconds:g} seconds, a sandbox on {self._pod.node} "
                    "could still reach Fumehood's listener. Use a network plugin that enforces NetworkPolicy, or "
                    "raise kubernetes.seal_timeout if it is only slow."
                )
        # Silence from a listener that has gone would prove nothing.
        listener.probe.ask("beat", waiting=self._waiting)

    def _reach(self, listener: Listener, seconds: float) -> float | None:
        self._waiting(False)
        # Once it has gone, its address may be another's.
        listener.probe.ask("beat", waiting=self._waiting)
        took: float | None = self._probe.ask("reach", listener.pod.addresses, _PORT, seconds, waiting=self._waiting)
        return took


def check_caps(caps: Mapping[str, float | None], status: Mapping[str, str], settings: Settings, node: str) -> None:
    """Refuse a node that accepts a cap and then ignores it. `caps` and `status` are the attendant's."""
    limits = settings.limits
    most = {"memory": layout.attendant_memory(limits) + MiB, "disk": limits.disk + MiB}
    held = {name: cap is not None and cap <= most.get(name, cap) for name, cap in caps.items()}
    needs = {
        "cap memory": (held["memory"], "Turn on its memory cgroup."),
        "cap CPU": (held["cpu"], "Set cpuCFSQuota to true in its kubelet's configuration."),
        "cap the size of a folder": (held["disk"], "Use Kubernetes 1.32 or newer."),
        f"cap a pod at {limits.processes} processes": (
            held["processes"],
            "Set podPidsLimit in its kubelet's configuration, to no more than limits.processes in settings.yaml.",
        ),
        "filter system calls": (status.get("Seccomp") == "2", "Use a container runtime that has seccomp."),
        "drop privileges": (
            status.get("NoNewPrivs") == "1" and not status.get("CapBnd", "1").strip("0"),
            "Use another container runtime.",
        ),
    }
    for what, (holds, advice) in needs.items():
        if not holds:
            raise Unfit(f"The node {node} does not {what}. {advice}")


def check_policies(policies: Iterable[Object], labels: Mapping[str, str], namespace: str) -> None:
    """The listener is one address. A policy could open the way to any other, so they are read as well."""
    denied = set()
    for policy in policies:
        if _selects((spec := policy["spec"]).get("podSelector", {}), labels):
            if any(spec.get(direction.lower()) for direction in spec["policyTypes"]):
                raise Unfit(
                    f"The cluster does not seal its pods: the NetworkPolicy {policy['metadata']['name']} lets traffic "
                    f"reach or leave a sandbox. Remove it from the namespace {namespace}."
                )
            denied |= set(spec["policyTypes"])
    if denied != {"Ingress", "Egress"}:
        raise Unfit(
            f"The cluster does not seal its pods: no NetworkPolicy in the namespace {namespace} denies all traffic. "
            "Apply deploy/sandboxes.yaml."
        )


def _selects(selector: Object, labels: Mapping[str, str]) -> bool:
    def matches(term: Object) -> bool:
        found = labels.get(term["key"]) in term["values"] if term.get("values") else term["key"] in labels
        return found == (term["operator"] in ("In", "Exists"))

    exact = selector.get("matchLabels", {}).items() <= labels.items()
    return exact and all(map(matches, selector.get("matchExpressions", ())))
