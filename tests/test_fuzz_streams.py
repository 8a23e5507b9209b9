"""The streams from a sandbox's two containers, cut into any pieces, and with any damage."""

import io
import json
import threading
from contextlib import suppress
from queue import SimpleQueue

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_images.attendant.wire import HEADER, MAX_PAYLOAD, Frame, Kind, read_frame
from fumehood_runner.errors import FumehoodError, SandboxLost
from fumehood_runner.sandbox.attendant import Attendant, RequestFailed
from fumehood_runner.sandbox.supervisor import StepEnd, Supervisor
from fumehood_runner.text import inert
from support.fuzzing import JUNK, TEXT, damaged, examples

NUMBERS = st.sampled_from([0, 1, 1, 2, (1 << 32) - 1])
FRAMES = st.builds(Frame, st.sampled_from(Kind), NUMBERS, st.binary(max_size=12))
STEPS = st.lists(st.integers(1, 40), min_size=1, max_size=5)


def in_pieces(content, steps):
    pieces = []
    while content:
        step = steps[len(pieces) % len(steps)]
        pieces.append(content[:step])
        content = content[step:]
    return pieces


class Scripted:
    """A container that answers the second thing it is sent, given the first, and then ends."""

    def __init__(self, answer, before_end=lambda: None):
        self._answer, self._before_end, self._heard, self._output = answer, before_end, [], SimpleQueue()

    def send(self, data):
        self._heard.append(data)
        if len(self._heard) == 2:
            for piece in [*self._answer(self._heard[0]), None]:
                self._output.put(piece)

    def receive(self):
        if (piece := self._output.get()) is None:
            self._before_end()
            raise EOFError
        return piece


@examples(60)
@given(st.lists(FRAMES, max_size=5), st.integers(1, 12), st.integers(0, 120))
def test_frames_round_trip_and_a_cut_gives_only_whole_ones(frames, step, end):
    stream, found = io.BytesIO(b"".join(frame.encode() for frame in frames)[:end]), []
    with pytest.raises(EOFError):
        while True:
            found.append(read_frame(lambda size: stream.read(min(size, step))))
    assert found == frames[: len(found)]
    assert found == frames or len(b"".join(frame.encode() for frame in frames[: len(found) + 1])) > end


@examples(60)
@given(st.integers(0, 255), st.integers(0, 20) | st.integers(MAX_PAYLOAD - 1, (1 << 32) - 1))
def test_no_header_makes_a_read_over_the_limit(kind, size):
    stream = io.BytesIO(HEADER.pack(kind, 0, size) + bytes(10))

    def read(wanted):
        assert wanted <= MAX_PAYLOAD
        return stream.read(wanted)

    with suppress(EOFError, ValueError):
        assert read_frame(read) == (kind, 0, bytes(size)) and kind in set(Kind)


def asked(content, steps, receive=None):
    """What a request gives when the attendant's answer is `content`, with complaints between its pieces."""
    output = [each for piece in in_pieces(content, steps) for each in ((1, piece), (2, b"\xff\x1b[2J"))]
    attendant = Attendant(Scripted(lambda program: output))
    return attendant.request("collect", (), receive)


@examples(60)
@given(st.lists(st.tuples(NUMBERS, st.binary(max_size=12)), max_size=4), JUNK, TEXT, STEPS)
def test_a_reply_and_its_data_arrive_as_they_were_sent(data, result, error, steps):
    frames, received = [Frame(Kind.DATA, *each) for each in data], []
    frames.append(Frame(Kind.REPLY, 0, json.dumps({"result": result}).encode()))
    answer = asked(b"".join(map(Frame.encode, frames)), steps, lambda *each: received.append(each))
    assert (json.dumps(answer), received) == (json.dumps(result), data)
    with pytest.raises(RequestFailed) as failed:
        asked(Frame(Kind.REPLY, 0, json.dumps({"error": error}).encode()).encode(), steps)
    assert str(failed.value) == inert(str(failed.value))


REPLY = Frame(Kind.REPLY, 0, b'{"result": 1}').encode()
BROKEN_ANSWERS = st.one_of(
    damaged(Frame(Kind.DATA, 0, b"data").encode() + REPLY),
    st.lists(FRAMES, max_size=5).map(lambda frames: b"".join(map(Frame.encode, frames))),
    (JUNK | st.fixed_dictionaries({"error": JUNK})).map(
        lambda reply: Frame(Kind.REPLY, 0, json.dumps(reply).encode()).encode()
    ),
)


@examples(150)
@given(BROKEN_ANSWERS, STEPS)
def test_any_answer_gives_a_result_or_a_clear_error(content, steps):
    try:
        asked(content, steps, lambda number, piece: None)
    except FumehoodError as error:
        assert str(error) == inert(str(error)) and len(str(error)) < 600


@examples(40)
@given(st.lists(st.tuples(st.sampled_from([1, 2, 3]), st.binary(min_size=1, max_size=12)), max_size=8), STEPS)
def test_relayed_connections_each_get_their_own_bytes(pieces, steps):
    frames = [Frame(Kind.REPLY, 0, b'{"result": null}'), *(Frame(Kind.OPEN, number) for number in (1, 2))]
    frames += [Frame(Kind.BYTES, number, b"%d" % number) for number in (1, 2)]
    frames += [*(Frame(Kind.BYTES, *each) for each in pieces), *(Frame(Kind.CLOSE, number) for number in (1, 2))]
    received, both_read = set(), threading.Barrier(3, timeout=60)

    def serve(connection):
        with connection, connection.makefile("rb") as file:
            received.add(file.read())
        both_read.wait()

    output = [(1, piece) for piece in in_pieces(b"".join(map(Frame.encode, frames)), steps)]
    attendant = Attendant(Scripted(lambda program: output, both_read.wait))
    attendant.listen(serve)
    with pytest.raises(SandboxLost):
        attendant.request("anything")
    assert received == {b"%d" % n + b"".join(piece for to, piece in pieces if to == n) for n in (1, 2)}


# What a job could print to pass for the end of its step. It cannot know the nonce, so it has at most a part of it.
FORGERIES = st.lists(st.binary(max_size=6) | st.integers(0, 31) | st.just(b" 1 0 0 0\n"), max_size=6)


@examples(150)
@given(FORGERIES, FORGERIES, st.tuples(*[st.integers(0, 255)] * 3), STEPS, st.randoms(), st.booleans())
def test_a_job_cannot_end_its_own_step_and_its_output_is_exact(out, err, numbers, steps, order, whole):
    sent, written = {}, {1: b"", 2: b""}

    def answer(nonce):
        start, streams = b"\0" + nonce.strip(), {}
        for stream, parts in ((1, out), (2, err)):
            sent[stream] = b"".join(start[: 1 + each] + b"-" if type(each) is int else each for each in parts)
            sent[stream] += start[: len(parts)]
            marker = start + b" 1 %d %d %d\n" % numbers
            streams[stream] = in_pieces(sent[stream] + (marker if whole or stream == 1 else marker[:-1]), steps)
        turns = [stream for stream, pieces in streams.items() for _ in pieces]
        order.shuffle(turns)
        return [(stream, streams[stream].pop(0)) for stream in turns]

    def write(stream, data):
        written[stream] += data

    supervisor = Supervisor(Scripted(answer))
    supervisor.begin(1, write)
    if whole:
        assert supervisor.finish(1, 60) == StepEnd(1, *numbers)
    else:
        with pytest.raises(SandboxLost):
            supervisor.finish(1, 60)
    assert written == sent
