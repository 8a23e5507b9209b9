"""The image that all others are built on: made from Debian's packages, or pulled."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..engines.base import REPOSITORY, Engine, architecture_name
from ..errors import SetupFailed
from ..text import inert, one_line

DEFAULT_SEED = "python:3.12-slim-bookworm"


def find_seed(
    engine: Engine, chosen: str | None, mirror: str | None, proxy: str | None, output: Callable[[str], None]
) -> str:
    """Returns the image's id."""
    debian = f"{REPOSITORY}/seed:{'mirrored' if mirror else 'direct'}"
    for name in [chosen] if chosen else [debian, DEFAULT_SEED]:
        if found := engine.find_image(name):
            return found
    # Where it is installed, mmdebstrap comes first: a blocked image registry can take minutes to say so.
    attempts = [chosen, debian] if chosen else [debian, DEFAULT_SEED]
    problems = []
    for name in attempts:
        try:
            if name != debian:
                engine.pull(name, output)
            elif not engine.find_image(name):
                _make_from_debian(engine, name, mirror, proxy, output)
        except SetupFailed as error:
            output(f"{error}\n")
            problems.append(str(error))
        else:
            return engine.find_image(name) or name
    raise SetupFailed(
        f"No base image could be had. {' '.join(problems)} Mend one of these, or set "
        f"images.seed in settings.yaml to {DEFAULT_SEED} on a registry mirror that you can reach."
    )


def _make_from_debian(
    engine: Engine, name: str, mirror: str | None, proxy: str | None, output: Callable[[str], None]
) -> None:
    if not (program := shutil.which("mmdebstrap")):
        raise SetupFailed("Debian's or Ubuntu's packages mmdebstrap and uidmap are not installed.")
    with tempfile.TemporaryDirectory() as folder:
        command = [
            program,
            "--variant=minbase",
            "--include=python3,ca-certificates",
            f"--arch={architecture_name(engine.facts.architecture)}",
        ]
        if mirror:
            # The mirror is for this download only: its address, which may hold a password, stays out of the image.
            placeholder = "deb http://debian.invalid/debian bookworm main"
            command.append(f'--customize-hook=echo "{placeholder}" >"$1/etc/apt/sources.list"')
        archive = Path(folder, "seed.tar")
        with subprocess.Popen(
            [*command, "bookworm", str(archive), *(["-"] if mirror else [])],
            env=os.environ | ({"http_proxy": proxy, "https_proxy": proxy} if proxy else {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            assert process.stdin and process.stdout
            process.stdin.write(f"deb {mirror} bookworm main\n" if mirror else "")
            process.stdin.close()
            errors = []
            for line in process.stdout:
                output(shown := inert(line.replace(mirror, "(the mirror)") if mirror else line))
                errors += [shown[3:].strip()] if shown.startswith("E: ") else []
        if process.returncode:
            raise SetupFailed(
                f"mmdebstrap failed ({one_line('; '.join(errors), 300)}). It needs root or the package uidmap, and "
                "Debian's packages (network.mirrors.debian)."
            )
        with archive.open("rb") as file:
            engine.import_image(name, file)
