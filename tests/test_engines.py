"""The Engine row of the hard cases: another host, Podman and a controller in a container give the same results."""

import os
import re
import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import docker
import pytest
import yaml
from docker.utils import create_archive, exclude_paths

from fumehood import Client
from fumehood_runner.broker.mirrors import operator_mirrors
from fumehood_runner.engines.archives import pack
from fumehood_runner.engines.base import PodSpec
from fumehood_runner.engines.discovery import connect
from fumehood_runner.engines.podman import check_podman
from fumehood_runner.errors import EngineError
from fumehood_runner.settings import Settings
from support.cluster import PROCESSES
from support.containers import base_image
from support.engines import Podman, RemoteEngine, SpareEngine, make_certificate
from support.hold import WAIT
from support.hood import eventually
from support.marks import on_both_engines
from support.programs import from_conda_forge, run

ROOT = Path(__file__).parents[1]
LIMITS = {"memory": "128MiB", "processes": PROCESSES, "disk": "16MiB", "cpus": 0.5, "primed": 0}

INSPECT = r"""
id -un; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status; ulimit -c
cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>/dev/null | cut -d' ' -f1
for each in / /run /run/lock /var/tmp /etc /input /dev /dev/shm /tmp /out /workspace; do
    (: >$each/new) 2>/dev/null && echo "$each $(df --output=size -BM $each | tail -1 | tr -d ' ')"
done
ls -A /run/secrets 2>/dev/null; env | grep -i '_proxy=.'
(exec </proc/1/fd/0) 2>/dev/null && echo opened the supervisor
getent hosts "$(hostname)" >/dev/null && cp /bin/echo /tmp && /tmp/echo ran; cat 说明.txt
"""
INSPECTED = """sandbox CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2 0 50000
/dev/shm 256M /tmp 16M /out 16M /workspace 16M ran 你好"""
RUNAWAYS = {
    "too_many_processes": "for _ in $(seq 200); do sleep 600 & done",
    "out_of_memory": "python3 -c 'x = [b\"x\" * 2**20 for _ in range(999)]'",
    "out_of_disk": "cat /dev/zero >big",
    "timeout": "trap '' TERM; sleep 600",
}
CONFIG = """
test: {image: 'IMAGE', setup: 'curl -s --proxy http://127.0.0.1:3128 URL/file >got'}
services: {web: {image: 'IMAGE', command: 'cd /tmp; echo served >page; python3 -m http.server 8000', port: 8000}}
"""


def assert_the_usual_results(client, new_project, listener, *, has_routes=False):
    """Every protection, every cap, the broker, a stored install, a user's image, a service and bulk data."""
    plain = new_project().write({"说明.txt": "你好"})
    big = os.urandom(3 << 20)
    config = CONFIG.replace("URL", listener.url).replace("IMAGE", base_image())
    installing = new_project().write({".fumehood.yaml": config, "big": big})
    fetch = f"cat got; curl -s localhost:8000/page; cp big /out; curl -s {listener.url}/file"

    def ended(script):
        return client.run(script, plain, timeout=1 if "trap" in script else 120).checks[0].ended

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(ended, RUNAWAYS.values())) == list(RUNAWAYS)
    routes = "" if has_routes else "tail -n+2 /proc/net/route"
    assert client.run(INSPECT + routes, plain).checks[0].output.split() == INSPECTED.split()
    job = client.run(fetch, installing)
    assert (job.checks[0].output, job.checks[0].exit_code) == ("fetched\nserved\n", 7), job.checks[0].output
    assert (client.artifact(job.id, "big") == big, listener.paths) == (True, ["/file"])


def wait_until_only_the_install_is_left(spare):
    """An engine stops listing a container before it has removed its volumes."""
    eventually(lambda: not spare.api.containers(all=True) and len(spare.api.volumes()["Volumes"]) == 1)


@pytest.fixture
def listener(listen):
    return listen({"/file": b"fetched\n"})


@pytest.fixture
def settings(hood, project, listener):
    # The other engines copy the base image, which the first job builds.
    hood.client.run(["true"], project)
    return {"limits": dict(LIMITS), "network": {"allow": [listener.url], "registries": []}}


@on_both_engines
def test_each_engine_gives_the_usual_results(cluster, new_hood, new_project, listener, settings):
    assert_the_usual_results(new_hood(**settings).client, new_project, listener, has_routes=bool(cluster))


def test_an_engine_on_another_host(new_hood, new_project, listen, listener, settings, monkeypatch, tmp_path):
    with closing(RemoteEngine()) as remote, monkeypatch.context() as patch:
        proxy = listen()
        # Neither the user's proxy nor their own list of authorities is meant for the engine.
        make_certificate(tmp_path)
        others = {"https_proxy": proxy.url, "no_proxy": "", "REQUESTS_CA_BUNDLE": str(tmp_path / "ca.pem")}
        for name, value in (remote.variables | others).items():
            patch.setenv(name, value)
        assert_the_usual_results(new_hood(**settings).client, new_project, listener)
        wait_until_only_the_install_is_left(remote)
        assert proxy.received == []

        patch.setenv("DOCKER_CERT_PATH", str(tmp_path))
        with pytest.raises(EngineError, match="certificate verify failed"):
            connect(Settings(), "test")
        shutil.copy(remote.folder / "ca.pem", tmp_path)
        with pytest.raises(EngineError, match="No container engine answers at tcp:"):
            connect(Settings(), "test")


def test_podman(new_hood, new_project, listener, settings):
    with closing(Podman()) as podman:
        hood = new_hood(engine=podman.address, **settings)
        assert_the_usual_results(hood.client, new_project, listener)
        wait_until_only_the_install_is_left(podman)
        assert_a_build_has_only_its_pods_network(podman)

        # The control: what Podman does when it is asked in Docker's words.
        host = podman.api.create_host_config(read_only=True, network_mode="none")
        loose = podman.api.create_container(base_image(), ["sh", "-c", INSPECT], user="1000", host_config=host)
        podman.api.start(loose)
        podman.api.wait(loose)
        assert all(word in podman.api.logs(loose) for word in (b"/var/tmp ", b"/run/lock "))
        podman.api.remove_container(loose)

        job = hood.client.submit(new_project(), command=WAIT)
        hood.wait_for_output(job, "ready")
        assert len(podman.api.containers()) == 2
        hood.kill()
        eventually(lambda: not podman.api.containers())
        hood.client.cancel(job.id)
        wait_until_only_the_install_is_left(podman)

        with pytest.raises(EngineError, match="Podman would ignore the runtime 'runsc'"):
            connect(Settings(engine=podman.address, runtime="runsc"), "test")


def assert_a_build_has_only_its_pods_network(spare):
    chosen, output = connect(Settings(engine=spare.address), "test"), []
    pod = chosen.start(PodSpec(base_image()))
    try:
        network = os.readlink(f"/proc/{spare.api.inspect_container(pod.containers[0])['State']['Pid']}/ns/net")

        def build(step):
            context = pack({"Dockerfile": (0o644, f"FROM {base_image()}\nRUN {step}".encode())})
            return chosen.build("fumehood.invalid/test:1", context, {}, pod, output.append)

        assert (build("readlink /proc/self/ns/net; env"), build("false")) == (True, False)
    finally:
        pod.remove()
    assert network in "".join(output)
    assert "not-for-jobs" not in "".join(output)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ServerVersion": "5.5.2"}, "Podman 5.6 or newer"),
        ({"CgroupVersion": "1"}, "Rootless Podman cannot cap"),
        ({"CgroupDriver": "cgroupfs"}, "Rootless Podman cannot cap"),
    ],
)
def test_a_podman_that_may_ignore_a_cap_is_refused(change, cause):
    info = {"ServerVersion": "5.8.2", "Rootless": True, "CgroupVersion": "2", "CgroupDriver": "systemd"}
    check_podman(info, Settings())
    with pytest.raises(EngineError, match=cause):
        check_podman(info | change, Settings())


def test_the_controllers_image_serves_a_client_that_shares_no_files_with_it(
    new_project, listener, settings, tmp_path, monkeypatch
):
    compose = [from_conda_forge("docker-compose=5.5.1") / "bin/docker-compose", "--file", ROOT / "compose.yaml"]
    service = yaml.safe_load(run(*compose, "config", env={"DOCKER_GID": "999"}))["services"]["controller"]
    with closing(SpareEngine()) as spare:
        make_certificate(tls := spare.folder)
        (tls / "key.pem").chmod(0o644)
        files = {f"/tls/{name}": tls / name for name in ("cert.pem", "key.pem")}
        files["/var/run/docker.sock"] = spare.folder / "sock"
        containers = docker.DockerClient(spare.address, timeout=600).containers
        # As compose would start it, but on loopback, because this engine has no bridge.
        container = containers.create(
            build_controller(spare),
            [*service["command"], "--host", "127.0.0.1", "--port", "0"],
            network_mode="host",
            volumes=[f"{source}:{target}:ro" for target, source in files.items()],
            group_add=[files["/var/run/docker.sock"].stat().st_gid],
            tmpfs=dict.fromkeys(service["tmpfs"], ""),
            **{name: service[name] for name in ("read_only", "cap_drop", "security_opt", "init")},
        )
        container.put_archive("/data", pack({"settings.yaml": (0o644, yaml.safe_dump(settings).encode())}))
        container.start()
        address = eventually(lambda: re.search(rb"https://127.0.0.1:\d+|Error|Traceback", container.logs()))[0].decode()
        assert address.startswith("https:"), container.logs()
        monkeypatch.setenv("SSL_CERT_FILE", str(tls / "ca.pem"))
        client = Client(address, container.exec_run("cat token").output.decode(), home=tmp_path / "client")

        assert_the_usual_results(client, new_project, listener)
        assert container.exec_run(["test", "-e", str(tmp_path)]).exit_code == 1
        assert container.exec_run("id -u").output == b"1000\n"


def build_controller(spare):
    files = sorted(exclude_paths(str(ROOT), (ROOT / ".dockerignore").read_text().splitlines()[1:]))
    assert not [name for name in files if name.startswith((".", "tests")) and name != ".dockerignore"]
    authorities = ("ca-bundle.pem", Path(ssl.get_default_verify_paths().cafile).read_text())
    mirror = {"PIP_INDEX_URL": address} if (address := operator_mirrors().get("pip")) else {}
    with create_archive(str(ROOT), files, extra_files=[authorities]) as context:
        events = spare.api.build(
            fileobj=context,
            custom_context=True,
            tag="controller",
            buildargs={"PARENT": base_image(), **mirror},
            network_mode="host",
            decode=True,
        )
        log = list(events)
    assert "error" not in log[-1], "".join(event.get("stream", "") for event in log)
    return "controller"
