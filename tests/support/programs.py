"""Programs that tests install on first use. They are kept in the user's cache folder."""

import hashlib
import os
import shutil
import subprocess
import sys

from filelock import FileLock
from platformdirs import user_cache_path

from .hood import eventually

CACHE = user_cache_path("fumehood-tests", appauthor=False, ensure_exists=True)

# In a process of its own, because rattler's threads can crash the interpreter as it shuts down.
_INSTALL = """
import asyncio, os, sys, rattler
prefix, system, *specs = sys.argv[1:]
platform = rattler.Platform(system) if system else rattler.Platform.current()
windows = rattler.GenericVirtualPackage(rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0"))
virtual = [windows] if platform.is_windows else rattler.VirtualPackage.detect()
records = asyncio.run(rattler.solve(["conda-forge"], specs, platforms=[platform, "noarch"], virtual_packages=virtual))
asyncio.run(rattler.install(records, target_prefix=prefix, platform=platform, show_progress=False))
os._exit(0)
"""


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", errors="replace", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def kept(name, inputs, make):
    """A folder that `make` fills once for these inputs, however many workers ask for it."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]}"
    with FileLock(f"{folder}.lock"):
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / ".complete").touch()
    return folder


def from_conda_forge(*specs, platform=""):
    """Returns the prefix."""
    return kept(
        "conda", (specs, platform), lambda prefix: run(sys.executable, "-c", _INSTALL, prefix, platform, *specs)
    )


def from_debian(*packages):
    with FileLock(CACHE / "apt.lock"):
        if not _are_installed(packages):
            eventually(lambda: _apt("update"), 600)
            eventually(lambda: _apt("install", "--yes", "--no-install-recommends", *packages), 600)
        assert _are_installed(packages), f"apt-get could not install {packages}; this test needs root"


def unpacked_from_debian(package):
    """Returns the folder with its files. Installing this one would start a service on the machine."""

    def make(folder):
        folder.mkdir()
        with FileLock(CACHE / "apt.lock"):
            eventually(lambda: _apt("update"), 600)
            run("apt-get", "download", package, cwd=folder)
        run("dpkg", "--extract", *folder.glob("*.deb"), folder)

    return kept(package, (), make)


def _are_installed(packages):
    query = subprocess.run(["dpkg-query", "-W", "-f", "${db:Status-Status} ", *packages], capture_output=True)
    return query.stdout.split() == [b"installed"] * len(packages)


def _apt(*arguments):
    """False if another apt was in the way. It can wait for dpkg's lock, but not for its own."""
    done = subprocess.run(
        ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600", *arguments],
        env=os.environ | {"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    sys.stderr.write(done.stderr.decode(errors="replace"))
    return b"Could not get lock" not in done.stderr
