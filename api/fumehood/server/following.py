"""Waits for jobs and follows their logs without holding a thread for each caller."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from fumehood_runner.controller import Controller
from fumehood_runner.results import Event

# An empty line now and then keeps proxies from closing a quiet stream, and lets a client on Windows see Ctrl-C.
_QUIET_SECONDS = 1
# How long the answer to a cancel waits for the job to end.
CANCEL_SECONDS = 15


async def until_done(controller: Controller, job_id: str, seconds: float) -> None:
    with _signal(controller, job_id, to_output=False) as signal:
        if seconds and not controller.jobs.is_done(job_id):
            await _wait(signal, seconds)


async def until(controller: Controller, run_id: str, is_ready: Callable[[], bool], seconds: float) -> None:
    """`is_ready` is asked again after each change to the run."""
    deadline = time.monotonic() + seconds
    with _signal(controller, run_id, to_output=True) as signal:
        while not is_ready() and await _wait(signal, deadline - time.monotonic()):
            signal.clear()


async def event_lines(controller: Controller, job_id: str, offset: int, *, follow: bool) -> AsyncIterator[bytes]:
    encoder = msgspec.json.Encoder()
    async for events in _batches(controller, job_id, offset, follow):
        yield encoder.encode_lines(events) or b"\n"


async def log_text(controller: Controller, job_id: str, skip: int, *, follow: bool) -> AsyncIterator[bytes]:
    async for events in _batches(controller, job_id, 0, follow):
        text = "".join(event.line for event in events).encode()
        if rest := text[skip:]:
            yield rest
        skip = max(0, skip - len(text))


async def _batches(controller: Controller, job_id: str, offset: int, follow: bool) -> AsyncIterator[list[Event]]:
    with _signal(controller, job_id, to_output=True) as signal:
        while True:
            signal.clear()
            # Asked before reading, so that nothing written just before the end is missed.
            done = controller.jobs.is_done(job_id)
            while events := controller.logs.read(job_id, offset):
                offset = events[-1].offset
                yield events
                await asyncio.sleep(0)
            if done:
                yield [Event("end", offset=offset)]
            if done or not follow:
                return
            if not await _wait(signal, _QUIET_SECONDS):
                yield []


@contextmanager
def _signal(controller: Controller, job_id: str, *, to_output: bool) -> Iterator[asyncio.Event]:
    loop, signal = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(signal.set)

    with controller.logs.listening(job_id, wake, to_output=to_output):
        yield signal


async def _wait(signal: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(signal.wait(), seconds)
    return signal.is_set()
