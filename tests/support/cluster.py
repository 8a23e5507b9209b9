"""A real one-node Kubernetes cluster with a registry, made from nothing. Starting one needs root."""

import base64
import hashlib
import json
import os
import secrets
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import httpx
from filelock import FileLock

from fumehood_runner.engines.archives import pack
from fumehood_runner.engines.base import CONTROLLER_LABEL, ROLE_LABEL
from fumehood_runner.home import write_private

from .engines import make_certificate
from .hood import eventually
from .programs import from_conda_forge, from_debian, run, unpacked_from_debian

DEPLOY = Path(__file__).parents[2] / "deploy"
NAMESPACE = "fumehood-sandboxes"
PROCESSES = 128
NODE_ADDRESS = "10.77.0.1"
_REPOSITORY = "fumehood/sandboxes"


def new_folder():
    """It does not exist yet. Its path is short, because sockets go in it."""
    return Path(tempfile.gettempdir(), f"fk{secrets.token_hex(4)}")


class Cluster:
    """Any number of processes may use the one in `folder`. It goes with `close`, or when the process `owner` ends."""

    def __init__(self, folder=None, owner=None):
        self.folder = folder or new_folder()
        self._owner = owner or os.getpid()

    def start(self):
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self.folder / "starting"):
            if not (self.folder / "wanted").exists():
                self._launch()
            if not (self.folder / "ready").exists():
                self._wait_for_node()
                self.deploy(NAMESPACE)
                (self.folder / "ready").touch()
        return self

    def close(self):
        with suppress(FileNotFoundError):
            (self.folder / "wanted").unlink()
            eventually(lambda: not self.folder.exists())
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def turn(self, *, alone=False):
        """Tests share the cluster, but one that breaks it must be `alone`."""
        import fcntl  # Windows has none, and loads this file.

        with (self.folder / "door").open("w") as door, (self.folder / "room").open("w") as room:
            fcntl.flock(door, fcntl.LOCK_EX)
            fcntl.flock(room, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            fcntl.flock(door, fcntl.LOCK_UN)
            yield self

    def settings(self, **more):
        """For a `Hood`, which then has the rights of the manifests' service account and no others."""
        kubernetes = {
            "registry": f"http://{self._registry_host}/{_REPOSITORY}",
            "registry_login": str(self.folder / "login.json"),
            "pull_secret": "registry",
            "kubeconfig": str(self.folder / "controller.json"),
            # The node is small.
            "reserve_cpus": 0.005,
            "reserve_memory": "64MiB",
        }
        return {"kubernetes": kubernetes | more}

    def deploy(self, namespace):
        """Apply the shipped manifests, with `namespace` for the sandboxes."""
        for name in ("sandboxes.yaml", "access.yaml"):
            self.apply((DEPLOY / name).read_text().replace(NAMESPACE, namespace))
        login = f"--from-file=.dockerconfigjson={self.folder}/login.json"
        self.kubectl("-n", namespace, "create", "secret", "generic", "registry", login, _PULL_SECRET)
        token = self.kubectl("-n", "fumehood", "create", "token", "controller", "--duration=24h").strip()
        self._write_kubeconfig("controller.json", token)
        eventually(lambda: self.api.get(f"/api/v1/namespaces/{namespace}/serviceaccounts/default").is_success)

    def apply(self, manifests):
        self.kubectl("apply", "--warnings-as-errors", "--filename", "-", input=manifests)

    def kubectl(self, *arguments, **options):
        return run(_programs() / "kubectl", *arguments, env=self._variables, **options)

    def pods(self, controller=None, *, listeners=False):
        """The sandbox pods of one controller or of all, as the API gives them."""
        wanted = [f"{CONTROLLER_LABEL}={controller}" if controller else CONTROLLER_LABEL]
        wanted += [] if listeners else [f"{ROLE_LABEL}!=listener"]
        reply = self.api.get("/api/v1/pods", params={"labelSelector": ",".join(wanted)})
        return reply.raise_for_status().json()["items"]

    def delete_pod(self, pod):
        """At once, as when a node is lost."""
        self.api.delete(_path(pod), params={"gracePeriodSeconds": 0})

    def evict_pod(self, pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
        reply = self.api.post(f"{_path(pod)}/eviction", json=eviction)
        # Its job may have ended since it was listed.
        assert reply.status_code in (201, 404), reply.text

    def tags(self):
        return self._registry.get("tags/list").json().get("tags") or []

    def environments(self, controller=""):
        """The volume names of the environments in the registry."""
        return [tag.split("-", 2)[2] for tag in self.tags() if tag.startswith(f"environment-{controller}")]

    def containers(self):
        """Those that the node really runs, whatever the API says."""
        tasks = run("ctr", "--address", self.folder / "containerd.sock", "-n", "k8s.io", "tasks", "list")
        return [line.split()[0] for line in tasks.splitlines() if "RUNNING" in line]

    def restart_api_server(self):
        self._restart("api")
        self._wait_for_node()

    def restart_runtime(self):
        self._restart("containerd")
        eventually(lambda: self.inside("ctr --address containerd.sock version >/dev/null 2>&1 && echo up; true"))

    @contextmanager
    def listening_on_node(self):
        """Gives a port of NODE_ADDRESS that accepts connections."""
        port = 20000 + secrets.randbelow(10000)
        process = self.inside(f"socat TCP-LISTEN:{port},fork /dev/null >/dev/null 2>&1 & echo $!")
        try:
            yield port
        finally:
            self.inside(f"kill {process}")

    def inside(self, script):
        """Run a script on the node."""
        node = f"/proc/{self._node_process}/ns"
        spaces = [f"--pid={node}/pid", f"--net={node}/net", f"--mount={node}/mnt"]
        return run("nsenter", *spaces, "sh", "-c", f"cd {self.folder}; {script}", env=self._variables)

    @cached_property
    def api(self):
        """The API, with every right."""
        trust = ssl.create_default_context(cafile=self.folder / "ca.pem")
        headers = {"authorization": f"Bearer {self._facts['password']}"}
        return httpx.Client(base_url=self._server, headers=headers, verify=trust, trust_env=False, timeout=60)

    @cached_property
    def _registry(self):
        address = f"http://{self._registry_host}/v2/{_REPOSITORY}/"
        return httpx.Client(base_url=address, auth=("test", self._facts["password"]), trust_env=False, timeout=60)

    @cached_property
    def _facts(self):
        return json.loads((self.folder / "facts.json").read_text())

    @property
    def _server(self):
        return f"https://127.0.0.1:{self._facts['api']}"

    @property
    def _registry_host(self):
        return f"127.0.0.1:{self._facts['registry']}"

    @property
    def _node_process(self):
        def child(process, place):
            return Path(f"/proc/{process}/task/{process}/children").read_text().split()[place]

        # The keeper, unshare, process 1, and the node's script, which that started after three programs.
        return child(child(child((self.folder / "wanted").read_text(), 0), 0), 3)

    @property
    def _variables(self):
        return {
            "PATH": f"{_programs()}:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(self.folder),
            "KUBECONFIG": str(self.folder / "admin.json"),
        }

    def _restart(self, program):
        self.inside(f"old=$(cat {program}.pid); kill -9 $old; while grep -qx $old {program}.pid; do sleep 0.1; done")

    def _wait_for_node(self):
        def is_ready():
            with suppress(httpx.HTTPError):
                self.api.get("/readyz").raise_for_status()
                conditions = self.api.get("/api/v1/nodes/node").raise_for_status().json()["status"]["conditions"]
                return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)

        try:
            eventually(is_ready, 180)
        except AssertionError:
            logs = "".join(f"\n{log.name}:\n{log.read_text()[-1500:]}" for log in self.folder.glob("*.log"))
            raise AssertionError(f"No cluster; this test needs root.{logs}") from None

    def _launch(self):
        from_debian(*_PACKAGES)
        with socket.create_server(("127.0.0.1", 0)) as api, socket.create_server(("127.0.0.1", 0)) as registry:
            ports = {"api": api.getsockname()[1], "registry": registry.getsockname()[1]}
        self._write("facts.json", ports | {"password": secrets.token_hex(16)})
        self._configure_node()
        self._configure_registry()
        variables = self._variables | {
            "OWNER": str(self._owner),
            "CGROUP": self.folder.name,
            "API_PORT": str(ports["api"]),
            "IMAGES_PORT": str(ports["registry"]),
            "NODE_ADDRESS": NODE_ADDRESS,
            "PYTHON": sys.executable,
            "IMAGES_SERVER": str(unpacked_from_debian("docker-registry") / "usr/bin/docker-registry"),
        }
        (wanted := self.folder / "wanted").touch()
        with (self.folder / "node.log").open("w") as log:
            command = ["sh", Path(__file__).with_name("node.sh"), "machine"]
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._keeper = subprocess.Popen(command, cwd=self.folder, env=variables, start_new_session=True, **streams)
        wanted.write_text(str(self._keeper.pid))

    def _configure_node(self):
        folder, password = self.folder, self._facts["password"]
        make_certificate(folder)
        (folder / "tokens.csv").write_text(f"{password},admin,admin,system:masters\n")
        self._write_kubeconfig("admin.json", password)
        self._write(
            "kubelet.json",
            _KUBELET
            | {"cgroupRoot": f"/{folder.name}", "containerRuntimeEndpoint": f"unix://{folder}/containerd.sock"},
        )
        (folder / "containerd.toml").write_text(_CONTAINERD.format(folder=folder))
        (folder / "cni").mkdir()
        addresses = {"type": "host-local", "subnet": "10.88.0.0/22", "routes": [{"dst": "0.0.0.0/0"}]}
        self._write("cni/pods.conf", {"cniVersion": "0.4.0", "name": "pods", "type": "ptp", "ipam": addresses})
        (folder / "pause.tar").write_bytes(_pause_image())

    def _configure_registry(self):
        password = self._facts["password"]
        hashed = run("perl", "-e", "print crypt($ARGV[0], $ARGV[1])", password, f"$2b$04${secrets.token_hex(11)}")
        (self.folder / "htpasswd").write_text(f"test:{hashed}\n")
        registry = {
            "version": 0.1,
            "log": {"level": "error", "accesslog": {"disabled": True}},
            "storage": {"filesystem": {"rootdirectory": f"{self.folder}/registry"}, "delete": {"enabled": True}},
            "http": {"addr": self._registry_host},
            "auth": {"htpasswd": {"realm": "test", "path": f"{self.folder}/htpasswd"}},
        }
        self._write("registry.json", registry)
        login = {"auth": base64.b64encode(f"test:{password}".encode()).decode()}
        self._write("login.json", {"auths": {self._registry_host: login}})

    def _write_kubeconfig(self, name, token):
        cluster = {"server": self._server, "certificate-authority": str(self.folder / "ca.pem")}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        self._write(name, {"apiVersion": "v1", "kind": "Config", "current-context": "test", **config})

    def _write(self, name, value):
        write_private(self.folder / name, json.dumps(value).encode())


def _programs():
    return from_conda_forge("kubernetes-server=1.34", "kubernetes-node=1.34", "kubernetes-client=1.34", "etcd") / "bin"


def _path(pod):
    return "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])


def _pause_image():
    layer = pack({"pause": (0o755, Path("/usr/bin/catatonit").read_bytes())})
    config = {
        "os": "linux",
        "architecture": run("dpkg", "--print-architecture").strip(),
        "config": {"Entrypoint": ["/pause", "-P"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": ["test.invalid/pause:1"], "Layers": ["layer.tar"]}]
    files = {
        "layer.tar": layer,
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    return pack({name: (0o644, content) for name, content in files.items()})


_PULL_SECRET = "--type=kubernetes.io/dockerconfigjson"
_PACKAGES = (
    "catatonit",
    "containerd",
    "containernetworking-plugins",
    "iproute2",
    "nftables",
    "socat",
)
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    # Only the node's own network reaches it.
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs",
    "podPidsLimit": PROCESSES,
    "maxPods": 250,
    "enforceNodeAllocatable": [],
    "makeIPTablesUtilChains": False,
    "failSwapOn": False,
    "resolvConf": "",
    "evictionHard": {"memory.available": "100Mi", "nodefs.available": "100Mi", "imagefs.available": "100Mi"},
    "imageGCHighThresholdPercent": 100,
    "serializeImagePulls": False,
    "registryPullQPS": 0,
    "featureGates": {"KubeletInUserNamespace": True},
}
_CONTAINERD = """
version = 2
root = "{folder}/containerd"
state = "/run/containerd"
grpc.address = "{folder}/containerd.sock"
[plugins."io.containerd.internal.v1.opt"]
path = "{folder}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "test.invalid/pause:1"
restrict_oom_score_adj = true
cni.bin_dir = "/usr/lib/cni"
cni.conf_dir = "{folder}/cni"
"""
