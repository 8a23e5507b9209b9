"""Tries each thing that a job depends on, and says what is wrong with it."""

import json
from collections.abc import Callable, Iterator
from functools import partial

import httpx

from .broker.downloads import Route
from .broker.model_route import ModelRoute
from .broker.proxy import Request
from .controller import Controller
from .engines.base import PodSpec
from .errors import FumehoodError
from .images.layers import BASE
from .progress import Progress
from .results import Diagnosis
from .sandbox.sandbox import Command
from .services import Services
from .settings import ModelChoice
from .text import one_line, size_text

# Prints what is wrong with the sandbox that it runs in.
_INSPECTION = """
[ "$(id -u)" != 0 ] || echo "it runs as root"
grep -q '^CapBnd:[[:space:]]*0*$' /proc/self/status || echo "it has capabilities"
[ -w /tmp ] && [ -w /workspace ] || echo "its folders are not writable"
"""
_ROUTES = """! grep -v '^Iface\\|^lo' /proc/net/route | grep -q . || echo "it has a route to a network"
"""


def diagnose(controller: Controller, caller: ModelChoice | None) -> Iterator[Diagnosis]:
    yield Diagnosis("controller", True, f"{controller.settings.concurrency} jobs at once")
    yield (engine := _try("engine", lambda: _describe_engine(controller.services())))
    if engine.ok:
        services = controller.services()
        yield _try("sandbox", lambda: _try_sandbox(services))
        for name, address in services.broker.mirrors.items():
            yield _try(f"{name} mirror", partial(_try_mirror, services, address))
    yield _try("model", lambda: _try_model(controller, caller))


def _try_model(controller: Controller, caller: ModelChoice | None) -> str:
    if not (provider := controller.provider(caller)) or not (model := provider.model).name:
        return "none is set, so `check` has no review"
    gate = (route := ModelRoute(provider, controller.settings.model, lambda stream, text: None)).gate()
    message = {"model": model.name, "max_tokens": 1, "messages": [{"role": "user", "content": "Say OK."}]}
    with gate.answer(
        Request("POST", httpx.URL("http://broker/v1/messages"), {}, json.dumps(message).encode())
    ) as reply:
        list(reply.body)
    if problem := route.failure or gate.problem:
        raise FumehoodError(problem)
    return f"{model.name} answers at {model.url}"


def _try(name: str, attempt: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(name, True, attempt())
    except FumehoodError as error:
        return Diagnosis(name, False, str(error))


def _describe_engine(services: Services) -> str:
    facts = services.engine.facts
    services.engine.ping()
    room = f"room for {services.sandboxes.capacity} sandboxes"
    if facts.is_cluster:
        return f"{facts.description}; at most {services.sandboxes.capacity} sandboxes"
    return f"{facts.description}; {facts.cpus} CPUs, {size_text(facts.memory)}, {room}"


def _try_sandbox(services: Services) -> str:
    if not (image := services.images.find(BASE)):
        return "not tried: the base image is built on first use, or now by `fumehood setup`"
    progress = Progress(lambda event: None)
    # A pod starts only once its caps and its seal have been proved.
    is_cluster = services.engine.facts.is_cluster
    with services.sandboxes.open(PodSpec(image, image), progress.cancellation, progress.output) as sandbox:
        outcome = sandbox.run(Command(_INSPECTION + ("" if is_cluster else _ROUTES), 30))
    if outcome.output or not outcome.ok:
        raise FumehoodError(f"A sandbox is unfit: {one_line(outcome.output or outcome.ended)}. Use another engine.")
    return f"starts, with no root, no capabilities and {'a proven seal' if is_cluster else 'no route out'}"


def _try_mirror(services: Services, address: str) -> str:
    route = Route.to(address)
    headers = {"authorization": route.authorization} if route.authorization else {}
    try:
        status = services.broker.client.head(route.target, headers=headers, timeout=10).status_code
    except httpx.HTTPError as error:
        raise FumehoodError(
            f"{route.target} cannot be reached ({one_line(str(error))}). Check its address, network.proxy and "
            "network.extra_cas in settings.yaml."
        ) from None
    if status == 401:
        raise FumehoodError(f"{route.target} refused the credential. Correct it in the mirror's address.")
    return f"{route.target} answers"
