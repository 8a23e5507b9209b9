"""Commands that take an issue to a pull request."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from fumehood_runner.errors import InvalidInput, NotFound
from fumehood_runner.fix.model import STAGES, CoderMode, Publish, ReviewMode, Run, StageId
from fumehood_runner.text import inert

from ..client.branches import origin_of
from ..client.client import Client
from ..client.fixes import as_document, is_link
from ..client.requests import read_file
from . import options
from .fix_settings import project, settings
from .fix_view import print_run, run_line, trace_line
from .results import print_json, print_list, safe_path
from .watching import Watcher


class _StartByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_issue = bool(args) and args[0] not in (*self.commands, *ctx.help_option_names)
        # A slip in a command's name is not taken for a document.
        if is_issue and (not args[0].replace("-", "").isalpha() or args[0][0] == "-" or Path(args[0]).is_file()):
            args = ["start", *args]
        return super().parse_args(ctx, args)


def _choice(name: str, values: tuple[str, ...], text: str, *names: str) -> Callable[[Any], Any]:
    return click.option(name, *names, type=click.Choice(values, case_sensitive=False), help=text)


_run = click.argument("run_id", metavar="RUN")
_any_run = click.argument("run_id", metavar="[RUN]", required=False)
_root = click.option("--root", metavar="PATH", default=".", help="The project's folder.  [default: .]")
_unfinished = click.option("--unfinished", is_flag=True, help="Even if the change has not passed every stage.")
_digest = click.option("--digest", required=True, help="The one that `fix show` gave you with the artifacts.")
_limits = options.together(
    click.option("--max-attempts", type=click.IntRange(1), help="How often the code may be written and tested."),
    click.option("--max-tokens", type=click.IntRange(1), help="For the whole run."),
)
_shown = options.together(options.as_json, options.server)
_going = options.together(click.option("--detach", is_flag=True, help="Return at once. The run goes on."), _shown)


@click.group(cls=_StartByDefault, subcommand_metavar="ISSUE | COMMAND [ARGS]...")
def fix() -> None:
    """Take an issue to a pull request, every stage in a sandbox.

    `fumehood fix ISSUE` is short for `fumehood fix start ISSUE`. A command that sets a run going follows it until it
    needs a person, and exits with 1 if it stopped. Where RUN may be left out, it is the newest.
    """


@fix.command()
@click.argument("issue")
@click.option("--root", metavar="PATH", help="The project's folder, as it is now.  [default: .]")
@options.git
@options.ref
@click.option("--project", metavar="NAME", help="A stored project, with its source and settings.")
@_choice("--review", get_args(ReviewMode), "Where to wait for a person.  [default: key-only]")
@_choice("--coder", get_args(CoderMode), "Who writes the code.  [default: builtin]")
@_choice("--publish", get_args(Publish), "What to push once P11 has passed.  [default: none]")
@options.together(_limits, options.config, options.env, options.include, options.language, _going)
def start(issue: str, root: str | None, detach: bool, as_json: bool, server: str | None, **chosen: Any) -> int:
    """Start a run. ISSUE is a link to an issue on GitHub or GitLab, or a document. - reads standard input."""
    if root and chosen["git"]:
        raise click.UsageError("Give --root or --git, not both.")
    client, text = Client(server), issue if is_link(issue) else Path(issue)
    if issue == "-":
        text = as_document(sys.stdin.buffer.read(), "The input")
    has_source = chosen["git"] or (chosen["project"] and client.fixes.project(chosen["project"])["git"])
    # Outside a repository, a link means the issue's own.
    if not root and not has_source and (not is_link(issue) or origin_of(Path())):
        root = "."
    return _watch(client, client.fixes.start(text, root, **chosen), 0, detach=detach, as_json=as_json)


@fix.command("list")
@options.limit
@click.option("--project", metavar="NAME")
@_shown
def list_runs(limit: int, project: str | None, as_json: bool, server: str | None) -> None:
    """List runs, the newest first."""
    print_list(Client(server).fixes.newest(limit, project), run_line, as_json=as_json)


@fix.command()
@click.option("--wait", is_flag=True, help="Wait for as long as it is running.")
@options.together(_any_run, _shown)
def show(run_id: str | None, wait: bool, as_json: bool, server: str | None) -> None:
    """Show a run's stages, what waits at its gate, and the next step."""
    client, run_id = _open(server, run_id)
    print_run(client, client.fixes.wait(run_id) if wait else client.fixes.get(run_id), as_json=as_json)


@fix.command()
@click.option("--comment", default="")
@options.together(_run, _digest, _going)
def approve(run_id: str, digest: str, comment: str, **going: Any) -> int:
    """Pass a gate."""
    return _go(run_id, lambda client: client.fixes.approve(run_id, digest, comment), **going)


@fix.command()
@click.option("--comment", required=True, help="What is wrong. The stage is told.")
@_choice("--from", STAGES, "An earlier stage to rerun from.", "stage")
@options.together(_run, _digest, _going)
def reject(run_id: str, digest: str, comment: str, stage: StageId | None, **going: Any) -> int:
    """Rerun the stage at the gate. All that followed it becomes invalid."""
    if not comment.strip():
        raise click.UsageError("Say what is wrong in --comment.")
    return _go(run_id, lambda client: client.fixes.reject(run_id, digest, comment, stage), **going)


@fix.command()
@_choice("--from", STAGES, "An earlier stage to rerun from.", "stage")
@options.together(_run, _limits, options.config, _going)
def resume(run_id: str, stage: StageId | None, **going: Any) -> int:
    """Go on with a run that has stopped or was cancelled."""
    changes = {name: going.pop(name) for name in ("max_attempts", "max_tokens", "config")}
    return _go(run_id, lambda client: client.fixes.resume(run_id, stage, **changes), **going)


@fix.command()
@options.together(_run, _shown)
def cancel(run_id: str, as_json: bool, server: str | None) -> None:
    """Stop a run and its jobs. It can be resumed."""
    client = Client(server)
    print_run(client, client.fixes.cancel(run_id), as_json=as_json)


@fix.command()
@options.together(_run, options.server)
def delete(run_id: str, server: str | None) -> None:
    """Delete a run, with its artifacts and its ledger."""
    Client(server).fixes.delete(run_id)
    click.echo(f"Deleted run {run_id}.")


@fix.command()
@_any_run
@click.argument("name", required=False)
@click.option("--out", metavar="FOLDER", help="Save them all here.")
@_shown
def artifacts(run_id: str | None, name: str | None, out: str | None, as_json: bool, server: str | None) -> None:
    """List a run's artifacts, print the one with this NAME, or save them."""
    client, run_id = _open(server, run_id)
    if name:
        _print_file(client.fixes.artifact(run_id, name))
        return
    listed = client.fixes.artifacts(run_id)
    for each in listed if out else ():
        client.save(safe_path(f"{out}", each.name), client.fixes.artifact(run_id, each.name))
    print_list(listed, lambda each: f"{each.size:>9,}  {each.name}", as_json=as_json)


@fix.command()
@options.together(_any_run, _shown)
def trace(run_id: str | None, as_json: bool, server: str | None) -> None:
    """Print all that has happened in a run. `fumehood logs JOB` has the detail of each job."""
    client, run_id = _open(server, run_id)
    print_list(client.fixes.trace(run_id), lambda event: f"{event.at[:19]}Z  {trace_line(event)}", as_json=as_json)


@fix.command("hand-off")
@options.together(_any_run, options.server)
def hand_off(run_id: str | None, server: str | None) -> None:
    """Print the task package of a run whose code is written elsewhere."""
    client, run_id = _open(server, run_id)
    _print_file(client.fixes.task_package(run_id).encode())


@fix.command("hand-back")
@_run
@click.argument("patches", metavar="[PATCH]...", nargs=-1)
@click.option("--summary", default="", help="What was done.")
@options.together(_root, options.include, _going)
def hand_back(run_id: str, patches: tuple[str, ...], summary: str, root: str, include: list[str], **going: Any) -> int:
    """Send patches, in order, or with no PATCH the folder as it is now. - reads standard input."""
    contents = [sys.stdin.buffer.read() if each == "-" else read_file(Path(each)) for each in patches]
    if contents:
        return _go(run_id, lambda client: client.fixes.hand_back(run_id, contents, summary), **going)
    return _go(run_id, lambda client: client.fixes.hand_back_folder(run_id, root, summary, include), **going)


@fix.command()
@click.option("--out", metavar="FILE", help="Save it here.")
@options.together(_any_run, options.server)
def patch(run_id: str | None, out: str | None, server: str | None) -> None:
    """Print the whole change, for `git apply`."""
    client, run_id = _open(server, run_id)
    if out:
        client.save(out, client.fixes.patch(run_id))
    else:
        _print_file(client.fixes.patch(run_id))


@fix.command()
@options.together(_run, _root, _unfinished, _shown)
def apply(run_id: str, root: str, unfinished: bool, as_json: bool, server: str | None) -> None:
    """Write the change into your folder, wholly or not at all."""
    written = Client(server).fixes.apply(run_id, root, unfinished=unfinished)
    _print_written(written, f"Applied. `fumehood fix rollback {run_id}` takes it out again.", as_json=as_json)


@fix.command()
@options.together(_run, _root, _shown)
def rollback(run_id: str, root: str, as_json: bool, server: str | None) -> None:
    """Take out what `apply` wrote, and keep your later edits. If the two clash, nothing changes."""
    _print_written(Client(server).fixes.rollback(run_id, root), "Rolled back.", as_json=as_json)


@fix.command()
@click.option("--name", help="[default: fumehood/fix-RUN]")
@options.together(_run, _root, _unfinished, options.server)
def branch(run_id: str, root: str, name: str | None, unfinished: bool, server: str | None) -> None:
    """Commit the change on a new local branch, and print its name. Your files stay as they are."""
    click.echo(Client(server).fixes.branch(run_id, root, name, unfinished=unfinished))


@fix.command()
@click.option("--branch-only", is_flag=True, help="Open no pull request.")
@options.together(_run, _going)
def publish(run_id: str, branch_only: bool, **going: Any) -> int:
    """Push the change of a run that is done, and open a draft pull or merge request."""
    return _go(run_id, lambda client: client.fixes.publish(run_id, pull_request=not branch_only), **going)


@fix.command()
@options.together(_run, click.argument("question"), _shown)
def ask(run_id: str, question: str, as_json: bool, server: str | None) -> int:
    """Ask the model about a run."""
    if not question.strip():
        raise InvalidInput("The question is empty. Put it in quotes after the run's id.")
    asked = Client(server).fixes.ask(run_id, question)
    if as_json:
        print_json(asked)
    else:
        click.echo(asked.answer or asked.problem, err=not asked.answer)
    return int(not asked.answer)


def _open(server: str | None, run_id: str | None) -> tuple[Client, str]:
    client = Client(server)
    if not run_id and not (run_id := next((run.id for run in client.fixes.newest(1)), None)):
        raise NotFound("There are no runs yet. Start one with `fumehood fix ISSUE`.")
    return client, run_id


def _go(run_id: str, act: Callable[[Client], Run], *, server: str | None, detach: bool, as_json: bool) -> int:
    client = Client(server)
    seen = 0 if detach else len(client.fixes.trace(run_id))
    return _watch(client, act(client), seen, detach=detach, as_json=as_json)


def _watch(client: Client, run: Run, seen: int, *, detach: bool, as_json: bool) -> int:
    if not detach:
        with Watcher(verbose=False) as watcher:
            try:
                for event in client.fixes.follow(run.id, seen):
                    watcher.say(trace_line(event))
            except KeyboardInterrupt:
                client.fixes.cancel(run.id)
                watcher.close(f"Cancelled. `fumehood fix resume {run.id}` goes on from there.")
                raise
        run = client.fixes.get(run.id)
    print_run(client, run, as_json=as_json)
    return int(run.state in ("stopped", "cancelled"))


def _print_file(content: bytes) -> None:
    """Exact bytes for a pipe, and inert text for a terminal."""
    click.echo(inert(content.decode(errors="replace")) if sys.stdout.isatty() else content, nl=False)


def _print_written(paths: list[str], last_words: str, *, as_json: bool) -> None:
    if as_json:
        print_json(paths)
    else:
        click.echo(
            "".join(f"  {inert(path)}\n" for path in paths) + (last_words if paths else "No file needed a change.")
        )


fix.add_command(project)
fix.add_command(settings)
