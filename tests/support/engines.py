"""Engines of a test's own: a second Docker, Podman, and a socket that never answers."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import docker

from .hood import engine, eventually
from .programs import from_conda_forge, run


class SpareEngine:
    """A second dockerd that has the base image. Starting one needs root."""

    def __init__(self):
        # A socket's path must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="fh"))
        self.address = f"unix://{self.folder}/sock"
        self._prepare()
        try:
            self.start()
            for image in engine().images(filters={"reference": "fumehood.invalid/base"}):
                list(self.api.load_image(engine().get_image(image["RepoTags"][0])))
        except BaseException:
            self.close()
            raise

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self._command(), stdout=log, stderr=log)
        self.api = eventually(self._connect)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def kill(self):
        """Its containers live on."""
        runtime = Path("/proc", (self.folder / "exec/containerd/containerd.pid").read_text())
        self._process.kill()
        self._process.wait()
        # That dies with it, and the next dockerd would take its corpse for a running one.
        eventually(lambda: not runtime.exists())

    def close(self):
        self.stop()
        # A dockerd that was killed leaves shims with nothing to watch.
        for command in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if f"\0-address\0{self.folder}/".encode() in command.read_bytes():
                    os.kill(int(command.parent.name), signal.SIGKILL)
        for line in reversed(Path("/proc/mounts").read_text().splitlines()):
            if (mounted := line.split()[1]).startswith(f"{self.folder}/"):
                subprocess.run(["umount", "--lazy", mounted], check=False)
        shutil.rmtree(self.folder)

    def _prepare(self):
        (self.folder / "daemon.json").write_text("{}")

    def _command(self):
        options = {
            "config-file": self.folder / "daemon.json",
            "data-root": self.folder / "data",
            "exec-root": self.folder / "exec",
            "pidfile": self.folder / "pid",
            "host": self.address,
            "containerd-namespace": self.folder.name.replace("_", "0"),
            "shutdown-timeout": 1,
            "bridge": "none",
            **dict.fromkeys(("iptables", "ip-forward", "ip-masq"), "false"),
        }
        return [shutil.which("dockerd", path="/usr/sbin:/usr/bin"), *(f"--{k}={v}" for k, v in options.items())]

    def _connect(self):
        assert self._process.poll() is None, f"No engine; this test needs root. {(self.folder / 'log').read_text()}"
        with suppress(docker.errors.DockerException):
            return docker.APIClient(self.address, timeout=300)


class RemoteEngine(SpareEngine):
    """Listens on TCP too, for clients that have a certificate. `variables` are such a client's."""

    def _prepare(self):
        super()._prepare()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._tcp = f"tcp://127.0.0.1:{free.getsockname()[1]}"
        self.variables = {"DOCKER_HOST": self._tcp, "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(self.folder)}
        make_certificate(self.folder)

    def _command(self):
        files = {"tlscacert": "ca.pem", "tlscert": "cert.pem", "tlskey": "key.pem"}
        tls = [f"--{option}={self.folder / name}" for option, name in files.items()]
        return [*super()._command(), f"--host={self._tcp}", "--tlsverify", *tls]


class Podman(SpareEngine):
    """Podman's Docker-compatible service, with a network namespace and storage of its own."""

    def _prepare(self):
        self._prefix = prefix = from_conda_forge("podman=5.8.2")
        (self.folder / ".config/containers").mkdir(parents=True)
        (self.folder / ".config/containers/policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
        (self.folder / "registries.conf").write_text("")
        (self.folder / "storage.conf").write_text(f"""
            [storage]
            driver = "overlay"
            graphroot = "{self.folder}/data"
            runroot = "{self.folder}/run"
        """)
        # crun does not start under hybrid cgroups, and a build's default limits can be above the machine's own.
        (self.folder / "containers.conf").write_text(f"""
            [containers]
            default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
            [engine]
            runtime = "runc"
            cgroup_manager = "cgroupfs"
            events_logger = "file"
            lock_type = "file"
            tmp_dir = "{self.folder}/tmp"
            image_copy_tmp_dir = "{self.folder}"
            conmon_path = ["{prefix}/bin/conmon"]
            helper_binaries_dir = ["{prefix}/bin", "{prefix}/lib/podman", "{prefix}/libexec/podman"]
            [engine.runtimes]
            runc = ["{prefix}/bin/runc"]
            [network]
            network_config_dir = "{self.folder}/networks"
        """)

    def stop(self):
        # Its containers would outlive the service.
        if self._process.poll() is None:
            for container in self.api.containers(all=True):
                with suppress(docker.errors.APIError):
                    self.api.remove_container(container, force=True)
        super().stop()

    def _command(self):
        files = {"CONF": "containers.conf", "STORAGE_CONF": "storage.conf", "REGISTRIES_CONF": "registries.conf"}
        variables = [f"CONTAINERS_{name}={self.folder / file}" for name, file in files.items()]
        variables += [f"PATH={self._prefix}/bin:/usr/sbin:{os.defpath}", f"HOME={self.folder}"]
        # A proxy's password, which must reach no sandbox and no build.
        variables += ["ftp_proxy=http://user:not-for-jobs@proxy.invalid"]
        service = [self._prefix / "bin/podman", "system", "service", "--time=0", self.address]
        return ["unshare", "--net", "env", "-i", *variables, *service]


def make_certificate(folder):
    """Writes ca.pem, and cert.pem with key.pem, which do for a client and for a server on loopback."""
    new = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    signs = ["-addext", "keyUsage=critical,keyCertSign"]
    run(*new, *signs, "-subj", "/CN=Test authority", "-keyout", "ca-key.pem", "-out", "ca.pem", cwd=folder)
    uses = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:false"]
    signed = ["-CA", "ca.pem", "-CAkey", "ca-key.pem"]
    run(*new, *uses, *signed, "-subj", "/CN=Test", "-keyout", "key.pem", "-out", "cert.pem", cwd=folder)


def silent_engine():
    """Accepts connections and says nothing. Returns the socket, which must be kept open, and its address."""
    listener = socket.create_server(("127.0.0.1", 0))
    return listener, f"tcp://127.0.0.1:{listener.getsockname()[1]}"
