"""What the contenders need: public projects, and the same Python and tools on the host and in an image."""

import io
import json
import subprocess
import sys
import tarfile
from functools import cached_property
from pathlib import Path

import docker

from fumehood import Client
from fumehood_images.rule_pack import builtin_rules
from fumehood_runner.engines.discovery import find_docker
from fumehood_runner.results import Job
from fumehood_runner.scanning.image import SEMGREP_VERSION
from fumehood_runner.settings import Settings

UV = str(Path(sys.prefix, "bin/uv"))
TEST_TOOLS = ["pytest==9.2.0", "freezegun", "hypothesis", "mpmath<1.4"]


def shell(script: str, folder: Path) -> None:
    subprocess.run(script, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)


class Bench:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.home = folder / "home"
        self.home.mkdir(mode=0o700, exist_ok=True)
        # Toolchains are copied out as artifacts.
        (self.home / "settings.yaml").write_text("limits: {artifacts: 2GiB}")
        self.client = Client(home=self.home)
        self.api, self.engine_address = find_docker(Settings())
        self.docker = docker.DockerClient(self.engine_address)

    def public_project(self, name: str, version: str) -> Path:
        """Its source distribution, committed to a repository of its own."""
        root = self.folder / f"{name}-{version}"
        if not root.exists():
            shell(f"{sys.executable} -m pip download -q --no-deps --no-binary {name} {name}=={version}", self.folder)
            shell(f"tar --no-same-owner -xf {root.name}.tar.gz", self.folder)
            (root / ".gitignore").write_text("__pycache__/\n.pytest_cache/\n.hypothesis/\n*.egg-info/\n")
            self.commit(root)
        shell("git checkout -q .", root)
        return root

    @property
    def itsdangerous(self) -> Path:
        root = self.public_project("itsdangerous", "2.2.0")
        # So that every contender has the same pytest.
        (root / "requirements/tests.txt").write_text("\n".join(TEST_TOOLS[:2]))
        self.commit(root)
        return root

    def node_project(self, name: str, version: str) -> Path:
        """Its published package, which must hold its tests."""
        script = f"npm pack {name}@{version} --pack-destination /tmp && tar -xf /tmp/*.tgz --strip-components=1"
        return self._fetched(f"{name}-{version}", {"package.json": "{}"}, script, "node_modules/")

    def maven_project(self, group: str, name: str, version: str) -> Path:
        """Put together from its published pom, sources and test sources."""
        copy = f"mvn -q dependency:copy -DoutputDirectory=/tmp/got -Dartifact={group}:{name}:{version}"
        script = f"{copy}:pom && {copy}:jar:sources && {copy}:jar:test-sources && cp /tmp/got/*.pom pom.xml"
        for side, jar in (("main", "sources"), ("test", "test-sources")):
            script += f"""
                mkdir -p src/{side}/java && cd src/{side}/java && jar xf /tmp/got/{name}-{version}-{jar}.jar
                rm -rf META-INF; cp -R . ../resources; find ../resources -name '*.java' -delete; cd ../../.."""
        pom = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>"
        return self._fetched(
            f"{name}-{version}", {"pom.xml": f"{pom}<version>1</version></project>"}, script, "target/"
        )

    def copied_from_sandbox(self, root: Path, tar_arguments: str) -> Path:
        """Gives the host the very toolchain and dependencies that the project's sandbox has."""
        if not (copy := self.folder / f"tools-{root.name}").exists():
            self._unpack(self.client.run(f"tar -cf /out/all.tar {tar_arguments}", root), copy)
        return copy

    def _fetched(self, name: str, marker: dict[str, str], script: str, ignored: str) -> Path:
        """`script` runs as the set-up of a project that is only `marker`, where the package managers can download."""
        if not (root := self.folder / name).exists():
            (empty := self.folder / f"fetch-{name}").mkdir(exist_ok=True)
            setup = f'mkdir "$HOME/got"; cd "$HOME/got"; {script}'
            for file, text in (marker | {".fumehood.yaml": json.dumps({"test": {"setup": setup}})}).items():
                (empty / file).write_text(text)
            self._unpack(self.client.run('tar -cf /out/all.tar -C "$HOME/got" .', empty), root)
            (root / ".gitignore").write_text(ignored)
            self.commit(root)
        shell("git checkout -q .", root)
        return root

    def _unpack(self, job: Job, folder: Path) -> None:
        if job.verdict != "PASS":
            raise SystemExit(self.client.report(job.id))
        folder.mkdir()
        archive = self.client.artifact(job.id, "all.tar")
        subprocess.run(["tar", "-x", "--no-same-owner"], input=archive, cwd=folder, check=True)

    def commit(self, root: Path) -> None:
        identity = "-c user.name=bench -c user.email=bench@example.com"
        shell(f"git init -q && git add -A && git {identity} commit -q --allow-empty -m bench", root)

    @cached_property
    def toolchain_image(self) -> str:
        (empty := self.folder / "python").mkdir(exist_ok=True)
        (empty / "requirements.txt").touch()
        self.client.run(["true"], empty)
        for image in self.api.images(filters={"reference": "fumehood.invalid/toolchain"}):
            if any("PACKAGES=pip;python=3.12;uv " in layer["CreatedBy"] for layer in self.api.history(image["Id"])):
                return image["Id"]
        raise SystemExit("Fumehood's Python 3.12 image was not found.")

    @cached_property
    def host_python(self) -> Path:
        """The sandbox's own build of Python, so that neither side has the faster interpreter."""
        python = self.folder / "toolchain/bin/python"
        if not python.exists():
            container = self.api.create_container(self.toolchain_image, ["true"])
            with tarfile.open(
                fileobj=io.BytesIO(b"".join(self.api.get_archive(container, "/opt/toolchain")[0]))
            ) as tar:
                tar.extractall(self.folder)
            self.api.remove_container(container)
        return python

    def host_environment(self, root: Path, packages: list[str]) -> Path:
        venv = self.folder / f"venv-{root.name}"
        if not venv.exists():
            subprocess.run([UV, "venv", "-q", "-p", self.host_python, venv], check=True)
            itself = ["-e", root] if any(root.glob("pyproject.toml")) or any(root.glob("setup.py")) else []
            subprocess.run(
                [UV, "pip", "install", "-q", "--compile-bytecode", "-p", venv, *packages, *itself], check=True
            )
        return venv

    def baked_image(self, venv: Path | None) -> str:
        """The toolchain with the host's installed packages copied in."""
        if not venv:
            return self.toolchain_image
        dockerfile = f"""
            FROM {self.toolchain_image}
            COPY lib/python3.12/site-packages /opt/site
            ENV PYTHONPATH=/sandbox/src:/opt/site HOME=/tmp
            RUN python -m compileall -qq /opt/site; install -d -m 777 /sandbox; cd /sandbox; python -m pytest; true
        """
        (venv / "Dockerfile").write_text(dockerfile)
        return self.docker.images.build(path=str(venv), tag=f"fumehood.invalid/benchmark:{venv.name}", rm=True)[0].id

    @cached_property
    def host_semgrep(self) -> list[str]:
        """The command for a plain scan with the built-in rules."""
        venv, rules = self.folder / "semgrep", self.folder / "rules.json"
        if not venv.exists():
            shell(
                f"{UV} venv -q -p {sys.executable} {venv} && "
                f"{UV} pip install -q --compile-bytecode -p {venv} semgrep=={SEMGREP_VERSION}",
                self.folder,
            )
        rules.write_text(json.dumps({"rules": [rule | {"metadata": {}} for rule in builtin_rules()]}))
        options = ["--metrics=off", "--disable-version-check", "--json", "-q", "--no-rewrite-rule-ids"]
        return [
            "env",
            f"PATH={venv}/bin:/usr/bin:/bin",
            "semgrep",
            "scan",
            *options,
            "--x-ignore-semgrepignore-files",
            "-c",
            str(rules),
        ]
