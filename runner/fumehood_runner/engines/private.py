"""A Docker engine for Fumehood alone, on Debian or Ubuntu. It leaves the host's network as it is."""

import os
import platform
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from ..errors import EngineError

_START_SECONDS = 60
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def address() -> str:
    return f"unix://{_socket()}"


def is_installed() -> bool:
    return sys.platform == "linux" and _data_folder().exists() and _has("dockerd")


def advice(problem: str = "") -> str:
    if "Permission denied" in problem:
        return "Add your user to the docker group, then log in again."
    if _is_debian():
        return "Start Docker, or run `fumehood setup --install-engine` for a private engine."
    if sys.platform == "linux":
        return "Install Docker Engine or Podman 5.6 or newer and start it, or set DOCKER_HOST."
    return "Install Docker Desktop and start it, or use another machine's controller with --server."


def install() -> None:
    """Install the engine, and the tool that makes a base image with no image registry. May ask for sudo."""
    if not _is_debian():
        raise EngineError(f"A private engine needs Debian or Ubuntu. {advice()}")
    # Without root, mmdebstrap needs uidmap.
    packages = {"dockerd": "docker.io", "iptables": "iptables", "mmdebstrap": "mmdebstrap", "newuidmap": "uidmap"}
    if missing := [package for program, package in packages.items() if not _has(program)]:
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]
        # One dead third-party source fails the update, yet Debian's own lists are then fresh.
        with suppress(EngineError):
            _as_root([*apt, "update"])
        _as_root([*apt, "install", "-y", "--no-install-recommends", "debian-archive-keyring", *missing])
    _as_root(["install", "-d", "-m", "0711", str(_data_folder())])
    start(interactive=True)


def start(*, interactive: bool = False) -> None:
    if _answers():
        return
    run = _socket().parent
    # The host's daemon.json would clash with these flags.
    script = f"""
        install -d -m 0700 -o {_user()} {run} && install -d -m 0700 {run}/state && cd {run}/state || exit
        echo '{{}}' > daemon.json
        PATH={_SYSTEM_PATH} setsid dockerd --config-file {run}/state/daemon.json \\
            --bridge=none --iptables=false --ip-forward=false --ip-masq=false \\
            --containerd-namespace fumehood-{_user()} --data-root {_data_folder()} --exec-root {run}/state/exec \\
            --pidfile {run}/state/docker.pid --group {_group()} -H {address()} </dev/null >>{run}/log 2>&1 &
    """
    _as_root(["sh", "-c", script], interactive=interactive)
    deadline = time.monotonic() + _START_SECONDS
    while not _answers():
        if time.monotonic() > deadline:
            raise EngineError(f"The private engine did not start. Its log is {run}/log.")
        time.sleep(0.1)


def _answers() -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(_socket()))
        return True
    return False


def _as_root(command: list[str], *, interactive: bool = True) -> None:
    sudo = [] if _user() == 0 else ["sudo"] if interactive else ["sudo", "-n"]
    try:
        subprocess.run([*sudo, *command], check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    except (OSError, subprocess.CalledProcessError) as error:
        raise EngineError(
            "The private engine could not be installed or started, which needs root and Debian's packages. "
            "Run `fumehood setup --install-engine` in a terminal where sudo and apt-get work."
        ) from error


def _is_debian() -> bool:
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        return "debian" in f"{release['ID']} {release.get('ID_LIKE', '')}"
    return False


def _has(program: str) -> bool:
    return shutil.which(program, path=_SYSTEM_PATH) is not None


def _user() -> int:
    return os.geteuid()


def _group() -> int:
    return os.getegid()


def _socket() -> Path:
    return Path(f"/run/fumehood/{_user()}/docker.sock")


def _data_folder() -> Path:
    return Path(f"/var/lib/fumehood/{_user()}")
