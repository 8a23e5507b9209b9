"""The entry point: the commands, and how errors end them."""

import gc
import io
import os
import sys

import click

from fumehood_runner import __version__
from fumehood_runner.errors import FumehoodError
from fumehood_runner.names import AGENT_VARIABLE

from . import agents, checking, configuring, connections, dsh, history, machine, rounds, tokens

NO_JOB = 2
INTERRUPTED = 130


class _Commands(click.Group):
    """Loads `fix` only when it is wanted, so that a check does not wait for it."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, "fix"])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name != "fix":
            return super().get_command(ctx, cmd_name)
        from .fix import fix

        return fix


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="fumehood")
@click.option("--agent", is_flag=True, help="Act with an agent's rights: submit and read, but never approve.")
def fumehood(agent: bool) -> None:
    """Check a coding agent's change in throwaway containers.

    The exit code is 0 for PASS or WARN, 1 for FAIL, and 2 when no job could start.
    """
    if agent:
        os.environ[AGENT_VARIABLE] = "1"


for module in (agents, checking, configuring, connections, dsh, history, machine, rounds, tokens):
    for command in module.COMMANDS:
        fumehood.add_command(command)


def main() -> None:
    # What has been imported lasts as long as the process, and collecting it would slow each exit by a sixth.
    gc.freeze()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that is not UTF-8 cannot show every name.
            stream.reconfigure(errors="replace")
    try:
        sys.exit(fumehood.main(prog_name="fumehood", standalone_mode=False, windows_expand_args=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except FumehoodError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename or 'A file'}: {error.strerror}. Check its permissions and the disk's free space.")


def _fail(message: str) -> None:
    click.echo(f"Error: {message}", err=True)
    sys.exit(NO_JOB)
