"""A run as text for a terminal."""

import click

from fumehood_runner.fix.model import PATCHES, TITLES, Run, RunState, StageState, TraceEvent
from fumehood_runner.reports.parts import Words
from fumehood_runner.text import inert, one_line

from ..client.client import Client
from .results import print_json

_MAX_SHOWN = 60_000
_STATES: dict[RunState | StageState, tuple[str, str]] = {
    "pending": ("", ""),
    "running": ("running", "进行中"),
    "waiting": ("waiting", "待复核"),
    "handed_off": ("handed off", "已委托"),
    "passed": ("passed", "已通过"),
    "failed": ("FAILED", "未通过"),
    "stopped": ("STOPPED", "已停止"),
    "cancelled": ("cancelled", "已取消"),
    "done": ("done", "已完成"),
}


def run_line(run: Run) -> str:
    return f"{run.id}  {run.created[:19]}Z  {run.state:10}  {run.stage:3}  {run.project}  {run.title}"


def trace_line(event: TraceEvent) -> str:
    text = event.text if event.text.startswith(f"{event.stage} ") else f"{event.stage} {event.text}"
    details = ", ".join(
        filter(None, (f"{event.tokens:,} tokens" * bool(event.tokens), event.job and f"job {event.job}"))
    )
    return f"{text} ({details})" if details else text


def print_run(client: Client, run: Run, *, as_json: bool) -> None:
    if as_json:
        print_json(run)
        return
    say = Words(run.language)
    counts = say(
        f"attempt {run.attempt} of {run.max_attempts}, {run.tokens:,} of {run.max_tokens:,} tokens",
        f"第 {run.attempt}/{run.max_attempts} 次尝试，token {run.tokens:,}/{run.max_tokens:,}",
    )
    lines = [*_at_the_gate(client, run, say), f"{say('Run', '运行')} {run.id}: {run.title}"]
    lines += [say.listed(say(*_STATES[run.state]), run.project, run.review, run.coder, counts), ""]
    for stage in run.stages:
        if stage.id != "P10" or stage.state != "pending":
            name, state = say(*TITLES[stage.id]), say(*_STATES[stage.state])
            lines.append(
                f"  {stage.id:4}{_padded(name, 23)}{_padded(state, 12)}{one_line(stage.summary, 120)}".rstrip()
            )
    lines += [""] if run.evaluation else []
    for item in run.evaluation:
        state = say(*_STATES["passed" if item.passed else "failed"])
        lines.append(f"  {item.name:7}{_padded(state, 8)}{one_line(item.reason, 300)}")
    click.echo("\n".join([*lines, "", *_next_steps(run, say)]))


def _padded(text: str, width: int) -> str:
    """A Chinese character takes two cells."""
    return text + " " * (width - len(text) - sum(not letter.isascii() for letter in text))


def _at_the_gate(client: Client, run: Run, say: Words) -> list[str]:
    """The very versions that the digest stands for."""
    lines = []
    for artifact in run.at(run.gate.stage).artifacts if run.gate and run.state == "waiting" else ():
        content = client.fixes.artifact(run.id, artifact.name, artifact.sha256)
        text = content[:_MAX_SHOWN].decode(errors="replace")
        if artifact.name.startswith(PATCHES):
            # Escapes and lone returns are part of what would be merged, so they are shown and not removed.
            text = text.replace("\r\n", "\n").replace("\x1b", "␛").replace("\r", "␍")
        lines += [f"=== {artifact.name}", inert(text).rstrip("\n")]
        if len(content) > _MAX_SHOWN:
            lines.append(
                say.pair(say("[…] The rest", "[…] 其余内容"), f"fumehood fix artifacts {run.id} {artifact.name}")
            )
        lines.append("")
    return lines


def _next_steps(run: Run, say: Words) -> list[str]:
    steps, told = [f"show {run.id} --wait"], [run.problem]
    if run.state == "waiting" and run.gate:
        which, told = f"{run.id} --digest {run.gate.digest}", [run.gate.warning]
        back = " [--from P6]" if run.gate.stage in ("P9", "P11") else ""
        steps = [f"approve {which}", f'reject {which} --comment "..."{back}']
    elif run.state == "handed_off":
        steps = [f"hand-off {run.id}", f"hand-back {run.id} [PATCH]..."]
    elif run.state in ("stopped", "cancelled"):
        steps = [f"resume {run.id}", f"trace {run.id}"]
    elif run.state == "done":
        is_open = bool(run.publication and run.publication.url)
        commands = ("apply", "branch", "patch", *(("publish",) if run.repository and not is_open else ()))
        steps = [f"{command} {run.id}" for command in commands]
    if run.publication:
        told.append(say.pair(say("Pushed", "已推送"), run.publication.url or run.publication.branch))
    return [*map(inert, filter(None, told)), say("Next:", "下一步："), *(f"  fumehood fix {step}" for step in steps)]
