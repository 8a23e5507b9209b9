"""What only a cluster can get wrong. The controller has the rights that deploy/ gives it, and no others."""

import json
import secrets
import subprocess
import sys

import pytest

from fumehood_runner.engines.base import ROLE_LABEL
from fumehood_runner.errors import EngineError
from support.cluster import DEPLOY, NAMESPACE, NODE_ADDRESS, PROCESSES
from support.hold import WAIT, starts
from support.hood import eventually
from support.marks import alone_on_kubernetes, on_kubernetes

ACCOUNT = "system:serviceaccount:fumehood:controller"


@pytest.fixture
def namespace(cluster):
    """A second one made from the manifests, for a test to spoil."""
    cluster.deploy(name := f"spoilt-{secrets.token_hex(4)}")
    return name


def enforce(cluster, namespace, is_on):
    cluster.kubectl("-n", namespace, "annotate", "networkpolicies", "--all", "ignored-" if is_on else "ignored=yes")


def test_the_client_library_is_loaded_only_for_a_cluster():
    code = "import sys, fumehood.server.serve; print('kubernetes' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout == b"False\n"


@on_kubernetes
def test_the_manifests_apply_and_give_the_controller_little(cluster):
    cluster.apply((DEPLOY / "controller.yaml").read_text())

    def rights(namespace, account):
        listed = cluster.kubectl("auth", "can-i", "--list", "-n", namespace, "--as", account)
        return {" ".join(line.split()) for line in listed.splitlines()}

    anyones = rights("default", "system:serviceaccount:default:default")
    assert rights("fumehood", ACCOUNT) == rights("default", ACCOUNT) == anyones
    assert {line.split()[0] for line in rights(NAMESPACE, ACCOUNT) - anyones} == {
        "pods",
        "pods/exec",
        "networkpolicies.networking.k8s.io",
    }
    # The namespace admits only restricted pods, so every other test shows that sandboxes are such.
    loose = {"metadata": {"name": "loose"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    refused = cluster.api.post(f"/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All", json=loose)
    assert 'violates PodSecurity \\"restricted' in refused.text


@on_kubernetes
def test_a_pod_has_caps_a_deadline_a_runtime_class_and_nothing_of_the_clusters(cluster, new_hood, project):
    hood = new_hood(runtime="plain")
    with pytest.raises(EngineError, match=r'RuntimeClass "plain" not found\. Set runtime'):
        hood.client.run(["true"], project)
    cluster.apply("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: plain}, handler: runc}")
    assert [(each.name, each.ok) for each in hood.client.doctor()][1:3] == [("engine", True), ("sandbox", True)]

    # Prints each mount that it can write and that is not in memory.
    look = """env | grep KUBERNETES; ls /run/secrets /input/.pipes/* 2>/dev/null; chmod 700 /input/.closed 2>/dev/null
        while read -r _ path kind _; do
            [ -w "$path" ] && case $kind in tmpfs | devpts | mqueue | proc) ;; *) echo "$path" ;; esac
        done </proc/mounts; grep -c /input/.closed/message /proc/mounts; echo ready; sleep 600"""
    hood.wait_for_output(job := hood.client.submit(project, command=["sh", "-c", look]), "ready")
    [pod] = eventually(lambda: len(pods := hood.pods()) == 1 and pods)
    spec = pod["spec"]
    assert (spec["runtimeClassName"], spec["automountServiceAccountToken"]) == ("plain", False)
    assert spec["activeDeadlineSeconds"] > 3600
    assert all(
        volume["emptyDir"]["medium"] == "Memory" and volume["emptyDir"]["sizeLimit"] for volume in spec["volumes"]
    )
    for container in spec["containers"]:
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
        assert cluster.kubectl("-n", NAMESPACE, "logs", pod["metadata"]["name"], "-c", container["name"]) == ""
    hood.client.cancel(job.id)
    assert hood.log(job, "stdout") == "1\nready\n"

    hood.cli("stop")
    assert hood.pods(listeners=True) == []


@on_kubernetes
def test_no_job_runs_before_its_pod_is_sealed_and_an_unsealed_cluster_is_refused(cluster, namespace, new_hood, project):
    hood = new_hood(kubernetes={"namespace": namespace, "seal_timeout": 600})
    assert hood.client.run(["true"], project).verdict == "PASS"
    eventually(lambda: not hood.pods())
    [listener] = hood.pods(listeners=True)
    with cluster.listening_on_node() as port:
        targets = [(listener["status"]["podIP"], 7808), (NODE_ADDRESS, port)]
        code = f"from socket import *; setdefaulttimeout(1)\nfor to in {targets}: print(not socket().connect_ex(to))"
        command = ["python3", "-c", code]

        # A plugin that is slow to enforce the policy on a new pod.
        enforce(cluster, namespace, False)
        job = hood.client.submit(project, command=command)
        [pod] = eventually(
            lambda: [each for each in hood.pods() if each["metadata"]["labels"][ROLE_LABEL] == "sandbox"]
        )
        # The control: this is what the job would find now.
        inside = ["-n", namespace, "exec", pod["metadata"]["name"], "-c", "attendant", "--"]
        assert cluster.kubectl(*inside, *command) == "True\nTrue\n"
        assert cluster.kubectl(*inside, "ls", "-A", "/workspace") == ""
        enforce(cluster, namespace, True)
        assert hood.client.wait(job.id).checks[0].output == "False\nFalse\n"

    enforce(cluster, namespace, False)
    hood.configure(kubernetes={"namespace": namespace, "seal_timeout": 1})
    done = hood.cli("run", "--root", project, "echo", "ran")
    assert (done.returncode, done.stdout, len(hood.client.jobs())) == (2, "", 2)
    assert "The cluster does not seal its pods: after 1 seconds" in done.stderr
    assert "FAIL  engine: The cluster does not seal" in hood.cli("doctor").stdout


@on_kubernetes
def test_a_listener_that_cannot_be_reached_is_no_seal_and_nor_is_a_policy_with_a_hole(
    cluster, namespace, new_hood, project
):
    hood = new_hood(kubernetes={"namespace": namespace, "seal_timeout": 1})
    cluster.kubectl("-n", namespace, "delete", "networkpolicy", "listener")
    with pytest.raises(EngineError, match=r"The seal cannot be proved: .* could not reach"):
        hood.client.run(["true"], project)

    hole = {"spec": {"egress": [{"ports": [{"port": 53}]}]}}
    cluster.kubectl("-n", namespace, "patch", "networkpolicy", "deny-all", "--type=merge", "-p", json.dumps(hole))
    with pytest.raises(EngineError, match="the NetworkPolicy deny-all lets traffic"):
        hood.client.run(["true"], project)
    cluster.kubectl("-n", namespace, "delete", "networkpolicy", "deny-all")
    with pytest.raises(EngineError, match=r"no NetworkPolicy .* denies all traffic"):
        hood.client.run(["true"], project)
    assert hood.client.jobs() == []


@on_kubernetes
def test_a_node_that_allows_more_processes_than_the_limit_is_refused(new_hood, project):
    with pytest.raises(EngineError, match=f"does not cap a pod at {PROCESSES // 2} processes. Set podPidsLimit"):
        new_hood(limits={"processes": PROCESSES // 2}).client.run(["true"], project)


@on_kubernetes
def test_a_pod_that_is_deleted_or_evicted_is_never_the_changes_failure(cluster, new_hood, project):
    hood = new_hood()
    job = hood.client.submit(project, command=WAIT)
    for end, _ in zip((cluster.delete_pod, cluster.evict_pod, cluster.delete_pod), starts(hood, job), strict=True):
        # The listener goes too, and the next proof needs another.
        for pod in hood.pods(listeners=True):
            end(pod)
    [check] = hood.client.wait(job.id).checks
    assert (check.status, check.ended) == ("error", "engine_failed")


@on_kubernetes
def test_a_pod_that_no_node_takes_is_a_fault_and_its_job_can_be_cancelled(new_hood, project):
    huge = {"limits": {"memory": "4096GiB"}}
    hood = new_hood(**huge, kubernetes={"reserve_memory": "4096GiB"})
    job = hood.client.submit(project, command=["true"])
    eventually(hood.pods)
    assert hood.client.cancel(job.id).checks[0].ended == "cancelled"
    eventually(lambda: not hood.pods())

    hood.configure(kubernetes={"node_selector": {"pool": "none"}, "start_timeout": 1})
    job = hood.client.submit(project, command=["true"])
    hood.wait_for_output(job, "Starting again after a fault of the engine")


@on_kubernetes
def test_a_primed_pod_serves_the_next_job_and_gives_way_when_there_is_no_room(
    cluster, namespace, new_hood, new_project
):
    hood, project = new_hood(limits={"primed": "1GiB"}, kubernetes={"namespace": namespace}), new_project()

    def primed():
        return [each["status"]["podIP"] for each in hood.pods() if each["metadata"]["labels"][ROLE_LABEL] == "sandbox"]

    def address(project):
        return hood.client.run("hostname -i", project).checks[0].output.strip()

    used = address(project)
    [waiting] = eventually(lambda: set(primed()) - {used})
    assert address(project) == waiting
    eventually(lambda: set(primed()) - {waiting})

    # The listener and one sandbox.
    cluster.kubectl("-n", namespace, "create", "quota", "small", "--hard=pods=2")
    eventually(lambda: cluster.api.get(f"/api/v1/namespaces/{namespace}/resourcequotas/small").json()["status"])
    other = new_project().write({".fumehood.yaml": "test: {setup: 'true'}"})
    assert hood.client.run(["true"], other).verdict == "PASS"


@alone_on_kubernetes
def test_a_restart_of_the_api_server_or_the_runtime_starts_the_job_again(cluster, new_hood, project):
    hood = new_hood()
    for restart in (cluster.restart_api_server, cluster.restart_runtime):
        running = starts(hood, job := hood.client.submit(project, command=WAIT))
        next(running)
        restart()
        next(running)
        assert hood.client.cancel(job.id).checks[0].ended == "cancelled"
    eventually(lambda: not hood.pods())
