"""A real controller in a home folder of its own, and every way to reach it."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import cache

import docker
import httpx
import yaml

from fumehood import Client
from fumehood.client.local import stop_controller
from fumehood.identity import read_address, read_token
from fumehood_runner.engines.base import CONTROLLER_LABEL
from fumehood_runner.engines.discovery import find_docker
from fumehood_runner.engines.docker_pod import remove_container
from fumehood_runner.settings import Settings


@cache
def engine():
    """The Docker API of the engine that controllers find."""
    return find_docker(Settings())[0]


def eventually(condition, seconds=300):
    """Returns the first true value of `condition`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


class Hood:
    def __init__(self, home, cluster=None, **settings):
        """With a `cluster`, its sandboxes are pods there."""
        self.home = home
        self.cluster = cluster
        home.mkdir(parents=True, exist_ok=True)
        self.configure(**settings)

    def configure(self, **settings):
        """Write settings.yaml. The next request replaces a running controller."""
        # Off unless a test asks, so that the only containers are those of the test's own jobs.
        settings["limits"] = {"primed": 0} | settings.get("limits", {})
        if self.cluster:
            settings |= self.cluster.settings(**settings.get("kubernetes", {}))
        self.settings = settings
        (self.home / "settings.yaml").write_text(yaml.safe_dump(settings))
        self.client = Client(home=self.home)

    def command(self, *arguments):
        return [sys.executable, "-P", "-m", "fumehood", *map(str, arguments)]

    def environment(self, **more):
        return os.environ | {"FUMEHOOD_HOME": str(self.home)} | more

    def cli(self, *arguments, cwd=None, env=None):
        return subprocess.run(
            self.command(*arguments),
            cwd=cwd or self.home,
            env=self.environment(**env or {}),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )

    def json(self, *arguments, **options):
        return json.loads(self.cli(arguments[0], "--json", *arguments[1:], **options).stdout)

    def http(self):
        self.client.jobs(1)
        headers = {"authorization": f"Bearer {read_token(self.home)}"}
        return httpx.Client(base_url=read_address(self.home), headers=headers, timeout=600, trust_env=False)

    def log(self, job, *types):
        """The text of the job's events of these types, or of all."""
        return "".join(event.line for event in self.client.events(job.id) if event.type in types or not types)

    def wait_for_output(self, job, text):
        seen = ""
        for event in self.client.events(job.id):
            if text in (seen := seen + event.text):
                return
        raise AssertionError(f"the job ended without printing {text!r}: {self.client.job(job.id)}")

    @property
    def pid(self):
        return int(re.findall(r"as process (\d+)", (self.home / "controller.log").read_text())[-1])

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)

    @property
    def id(self):
        with closing(sqlite3.connect(self.home / "fumehood.db")) as database:
            return database.execute("SELECT id FROM controller").fetchone()[0]

    def forget_environments(self):
        with closing(sqlite3.connect(self.home / "fumehood.db")) as database, database:
            database.execute("DELETE FROM cache WHERE kind = 'environments'")

    def running_containers(self):
        if self.cluster:
            statuses = (each for pod in self.pods(listeners=True) for each in pod["status"]["containerStatuses"])
            return [each for each in statuses if "running" in each["state"]]
        return engine().containers(filters=self._mine())

    def pods(self, **options):
        return self.cluster.pods(self.id, **options)

    def containers(self):
        """Of its sandboxes, whether they still run or not."""
        if self.cluster:
            return [container for pod in self.pods() for container in pod["spec"]["containers"]]
        return engine().containers(all=True, filters=self._mine())

    def volumes(self):
        """On a cluster, its stored environments."""
        if self.cluster:
            return self.cluster.environments(self.id)
        return [volume["Name"] for volume in engine().volumes(filters=self._mine())["Volumes"] or ()]

    def close(self):
        if not (self.home / "fumehood.db").exists():
            return
        with suppress(ProcessLookupError, IndexError, FileNotFoundError):
            if f"FUMEHOOD_HOME={self.home}".encode() in open(f"/proc/{self.pid}/environ", "rb").read():  # noqa: SIM115
                self.kill()
        stop_controller(self.home)
        if self.cluster:
            for pod in self.pods(listeners=True):
                self.cluster.delete_pod(pod)
            return
        for container in self.containers():
            remove_container(engine(), container["Id"])
        for name in self.volumes():
            with suppress(docker.errors.APIError):
                engine().remove_volume(name)

    def _mine(self):
        return {"label": f"{CONTROLLER_LABEL}={self.id}"}
