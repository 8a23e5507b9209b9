"""The Kubernetes engine's judgements and its registry client, with no cluster."""

import base64
import gzip
import hashlib
import io
import json
import os
import tarfile

import httpx
import pytest

from fumehood_images.attendant import layer
from fumehood_runner.engines.base import Environment, PodSpec, ServiceSpec
from fumehood_runner.engines.kubernetes.api import Api
from fumehood_runner.engines.kubernetes.isolation import Image, Isolation, additions
from fumehood_runner.engines.kubernetes.pod import KubernetesPod, Unfit
from fumehood_runner.engines.kubernetes.proof import SANDBOX, check_caps, check_policies
from fumehood_runner.engines.kubernetes.registry import Registry
from fumehood_runner.errors import EngineError, InvalidInput
from fumehood_runner.settings import GiB, Kubernetes, Settings, load_settings

CLUSTER = Kubernetes(registry="registry.example.com/fumehood")
CAPS = {"memory": GiB, "cpu": 400_000, "disk": GiB, "processes": 1000}
STATUS = {"Seccomp": "2", "NoNewPrivs": "1", "CapBnd": "0000000000000000"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"memory": None}, "cap memory"),
        ({"memory": 1 << 62}, "cap memory"),
        ({"cpu": None}, "cap CPU. Set cpuCFSQuota"),
        ({"disk": 12 * GiB}, "cap the size of a folder"),
        ({"processes": None}, "cap a pod at 1024 processes"),
        ({"Seccomp": "0"}, "filter system calls"),
        ({"NoNewPrivs": "0"}, "drop privileges"),
        ({"CapBnd": "0000000000000400"}, "drop privileges"),
    ],
)
def test_a_node_that_ignores_a_cap_is_refused(change, cause):
    check_caps(CAPS, STATUS, Settings(), "one")
    caps, status = ({name: change.get(name, value) for name, value in each.items()} for each in (CAPS, STATUS))
    with pytest.raises(Unfit, match=f"The node one does not {cause}"):
        check_caps(caps, status, Settings(), "one")


def term(operator, *values, key="fumehood.role"):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "opens"),
    [
        ({}, True),
        ({"matchLabels": SANDBOX}, True),
        ({"matchLabels": {"fumehood.role": "unproven"}}, False),
        (term("In", "sandbox", "other"), True),
        (term("In", "other"), False),
        (term("NotIn", "listener"), True),
        (term("NotIn", "sandbox"), False),
        (term("NotIn", "x", key="team"), True),
        (term("Exists"), True),
        (term("Exists", key="team"), False),
        (term("DoesNotExist", key="team"), True),
    ],
)
def test_a_policy_counts_as_a_hole_only_if_it_selects_sandboxes(selector, opens):
    policies = [
        {"spec": {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}},
        {"metadata": {"name": "dns"}, "spec": {"podSelector": selector, "policyTypes": ["Egress"], "egress": [{}]}},
    ]
    if opens:
        with pytest.raises(Unfit, match="NetworkPolicy dns"):
            check_policies(policies, SANDBOX, "here")
    else:
        assert check_policies(policies, SANDBOX, "here") is None


def sandbox_spec(*declared):
    spec = PodSpec("base", "job", True, (Environment("v", "/env/a"),), services=(ServiceSpec("db", ("/run/db/",)),))
    images = [Image("job", ("/cache", "/tmp", *declared)), Image("db", ("/data",))]
    return Isolation(Settings(), CLUSTER, "amd64").sandbox(spec, ["echo", "$(A)"], Image("base"), images)


def test_an_images_own_volumes_are_capped_and_a_service_shares_only_the_input():
    attendant, *others = sandbox_spec()["containers"]
    job, service = ({mount["mountPath"]: mount for mount in each["volumeMounts"]} for each in others)
    assert [path for path, mount in job.items() if mount["readOnly"]] == ["/workspace", "/input"]
    assert job.keys() == {"/workspace", "/input", "/out", "/tmp", "/dev/shm", "/cache"}
    assert service.keys() == {"/input", "/tmp", "/dev/shm", "/data", "/run/db"}
    assert [path for path in job.keys() & service.keys() if job[path]["name"] == service[path]["name"]] == ["/input"]
    assert attendant["command"][-1] == "$$(A)"


@pytest.mark.parametrize("path", ["/.fumehood", "/input/.closed", "/env", "/env/a", "/env/a/b", "relative", "/"])
def test_an_images_volume_may_not_cover_what_a_sandbox_needs(path):
    with pytest.raises(InvalidInput, match="A volume may not cover"):
        sandbox_spec(path)


def test_settings_may_be_written_as_kubernetes_writes_them(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (file := tmp_path / "settings.yaml").write_text(
        "kubernetes: {registry: a.example/b, reserve_memory: 1Gi, reserve_cpus: 500m, kubeconfig: ~/settings.yaml,"
        " node_selector: {own: true, zone: 1}}"
    )
    read = load_settings(tmp_path).kubernetes
    assert (read.reserve_memory, read.reserve_cpus, read.kubeconfig) == (GiB, 0.5, file)
    assert read.node_selector == {"own": "true", "zone": "1"}


def test_what_a_webhook_adds_to_a_pod_is_noticed():
    asked = sandbox_spec()
    admitted = asked | {
        kind: [*asked[kind], {"name": name}] for kind, name in (("volumes", "token"), ("containers", "mesh"))
    }
    assert (additions(asked, asked), additions(asked, admitted)) == ([], ["mesh", "token"])


class Replay:
    """An API that tells of one state of a pod."""

    def __init__(self, status):
        self._status = status

    def create_pod(self, pod):
        self._pod = pod | {"status": self._status}
        return self._pod

    def states(self, name):
        yield self._pod


def containers(**state):
    return {"containerStatuses": [{"state": state}]}


@pytest.mark.parametrize(
    ("status", "cause", "is_memory"),
    [
        (containers(terminated={"exitCode": 137, "reason": "OOMKilled"}), "code 137", True),
        ({"conditions": [{"type": "PodScheduled", "status": "False", "message": "full"}]}, r"took it \(full", None),
        (containers(terminated={"exitCode": 128, "reason": "StartError", "message": "no sh"}), "no sh", False),
        (containers(terminated={"exitCode": 137, "reason": "OOMKilled"}) | {"reason": "Evicted"}, "Evicted", False),
        (
            containers(waiting={"reason": "ErrImagePull", "message": "denied"}),
            "denied. Check that the nodes can pull",
            None,
        ),
    ],
)
def test_a_pod_that_fails_names_the_cause_and_only_its_own_memory_is_the_changes_fault(status, cause, is_memory):
    pod = KubernetesPod(Replay(status), "pod", CLUSTER.model_copy(update={"start_timeout": 0.5}), 0.01, lambda: None)
    with pytest.raises(EngineError, match=cause):
        pod.start(sandbox_spec(), {}, lambda crowded: None)
    if is_memory is not None:
        assert pod.ran_out_of_memory() == is_memory


@pytest.mark.parametrize(
    "registry", ["fumehood/sandboxes", "example.com", "example.com/a:1", "example.com/Big", "user:secret@example.com/a"]
)
def test_a_registry_is_a_host_and_a_path(tmp_path, registry):
    (tmp_path / "settings.yaml").write_text(f"kubernetes:\n  registry: {registry}")
    with pytest.raises(InvalidInput, match="expected a host and a lower-case path") as refusal:
        load_settings(tmp_path)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("text", ["", "token: secret: [", "- secret", "{clusters: [], contexts: [], users: []}"])
def test_a_broken_kubeconfig_is_named_and_not_quoted(tmp_path, text):
    (file := tmp_path / "config").write_text(text)
    with pytest.raises(EngineError, match=r"Check kubernetes\.kubeconfig") as refusal:
        Api(CLUSTER.model_copy(update={"kubeconfig": file}), 1)
    assert "secret" not in str(refusal.value)


def test_a_registry_that_wants_a_token_gets_one_and_its_storage_gets_no_credential(listen, tmp_path):
    basic = base64.b64encode(b"name:password").decode()
    storage = listen({"/upload": lambda request: (201, {}, b"")})

    def guarded(status, headers, body=b""):
        def page(request):
            if request.headers.get("authorization") == "Bearer granted":
                return status, headers, body
            return 401, {"www-authenticate": f'Bearer realm="{server.url}/token",service="a,b"'}, b"password"

        return page

    def token(request):
        return (
            (200, {}, b'{"token": "granted"}')
            if request.headers["authorization"] == f"Basic {basic}"
            else (401, {}, b"")
        )

    server = listen(
        {
            "/token": token,
            "/v2/team/tags/list": guarded(200, {"link": '</v2/team/more>; rel="next"'}, b'{"tags": ["a"]}'),
            "/v2/team/more": guarded(200, {}, b'{"tags": ["b"]}'),
            "/v2/team/blobs/uploads/": guarded(202, {"location": f"{storage.url}/upload?state=1"}),
            "/v2/team/manifests/page": b"<html>",
        }
    )

    def registry(login):
        (file := tmp_path / "login.json").write_text(
            json.dumps({"auths": {f"127.0.0.1:{server.port}": {"auth": login}}})
        )
        return Registry(f"{server.url}/team", file, httpx.Client(trust_env=False))

    known = registry(basic)
    assert (list(known.tags()), known.manifest("missing")) == (["a", "b"], None)
    digest = known.put_blob(io.BytesIO(b"layer"))["digest"]
    [sent] = storage.received
    assert (sent.body, "authorization" in sent.headers) == (b"layer", False)
    assert dict(httpx.URL(sent.path).params) == {"state": "1", "digest": digest}
    with pytest.raises(EngineError, match="does not answer as an image registry"):
        known.manifest("page")
    with pytest.raises(EngineError, match=r"401 Unauthorized\. Run `docker login`"):
        list(registry(base64.b64encode(b"name:wrong").decode()).tags())


def test_a_layer_holds_plain_files_only_and_no_more_than_it_may(tmp_path):
    (folder := tmp_path / "made").mkdir()
    (tmp_path / "outside").write_text("not for the layer")
    (folder / "link").symlink_to(tmp_path)
    (folder / "program").write_text("x")
    (folder / "program").chmod(0o6755)
    os.mkfifo(folder / "pipe")

    def packed():
        pieces = []
        digest = layer.send_layer(str(folder), "/env/a", 1000, pieces.append)
        archive = gzip.decompress(b"".join(pieces))
        assert digest == f"sha256:{hashlib.sha256(archive).hexdigest()}"
        with tarfile.open(fileobj=io.BytesIO(archive)) as members:
            return {each.name: each.mode for each in members}

    assert (list(packed()), packed()["env/a/program"]) == (["env/a", "env/a/link", "env/a/program"], 0o755)
    os.truncate(folder / "program", 1 << 40)
    with pytest.raises(ValueError, match=r"limits\.environment"):
        packed()
    (folder / ".wh.hidden").touch()
    with pytest.raises(ValueError, match="marks a deleted file"):
        packed()
