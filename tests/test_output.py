"""The Output rows of the hard cases."""

import re
from itertools import pairwise
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from fumehood_runner.sandbox.output import Output
from support.containers import inspected


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def test_endless_output_keeps_memory_flat_and_the_engines_log_empty(new_hood, project):
    hood = new_hood(limits={"output": "1MiB"})
    hood.client.run(["true"], project)
    before = peak_memory(hood.pid)
    job = hood.client.submit(project, command=["sh", "-c", "echo first; nice timeout 30 yes; echo last"])
    hood.wait_for_output(job, "first")
    assert {each["LogPath"] for each in inspected(hood)} == {""}
    job = hood.client.wait(job.id)
    log = hood.log(job)
    assert (log[:8], log[-5:]) == ("first\ny\n", "last\n")
    assert re.search(r"\[fumehood: [\d.]+ [MG]iB of output cut here", log)
    assert len(log) < (1 << 20) + 200
    assert job.checks[0].notes[0].code == "output_cut"
    assert peak_memory(hood.pid) - before < 50 << 20


def test_the_cap_is_exact(new_hood, project):
    hood = new_hood(limits={"output": 1000})
    at_cap, over = (hood.client.run(f"printf '<%{size - 2}s>' ''", project) for size in (1000, 1001))
    assert (hood.log(at_cap), at_cap.checks[0].notes) == (f"<{'':998}>", [])
    assert hood.log(over, "stdout") == f"<{'':998}>"
    assert "1 bytes of output cut" in hood.log(over, "stderr")


def test_odd_bytes_come_out_readable_and_inert(hood, project):
    script = r"""
        printf '\344\270'; sleep 0.2; printf '\255 \377 \033[3'; sleep 0.2
        printf '1mred\033[0m \033]0;title\007\033c\000 <script>alert(1)</script>\r\n'; echo oops >&2
    """
    done = hood.cli("run", "--root", project, "sh", "-c", script)
    assert (done.stdout, done.stderr) == ("中 \ufffd red \ufffdc\ufffd <script>alert(1)</script>\n", "oops\n")
    reply = hood.http().get(f"/v1/jobs/{hood.client.jobs(1)[0].id}/logs")
    assert reply.headers["content-type"].startswith("text/plain")
    assert reply.headers["x-content-type-options"] == "nosniff"


def shown(pieces, limit=1 << 20):
    texts = []
    output = Output(lambda stream, text: texts.append(text), limit)
    for piece in pieces:
        output.write(1, piece)
    output.close()
    return "".join(texts)


awkward = st.sampled_from([b"a", b"\r", b"\n", b"\x1b", b"[", b"31m", b"]0;t", b"\x07", b"\xff", "中".encode(), b"\0"])


@given(st.lists(awkward).map(b"".join), st.lists(st.integers(0, 60)), st.sampled_from([8, 1 << 20]))
def test_how_output_is_split_changes_nothing(data, cuts, limit):
    pieces = [data[start:end] for start, end in pairwise([0, *sorted(cuts), len(data) + 60])]
    assert shown(pieces, limit) == shown([data], limit)
    assert not re.search(r"[\x00-\x08\x0b-\x1f]", shown(pieces, limit))
