"""Against conda-forge's kube-apiserver and etcd, on loopback. The tests set the statuses that a kubelet would."""

import json
import secrets
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from ansible_collections.gpuready.stack.plugins.plugin_utils.request import Host
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources.conda import Channel

PREFIX = Path(__file__).parents[2] / ".cache/kubernetes"
PACKAGES = ["kubernetes-server", "kubernetes-client", "etcd"]
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, folder, port, token):
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
        settings = {
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "current-context": "lab",
        }
        (folder / "config").write_text(json.dumps(settings))
        self.kubectl = [f"{PREFIX}/bin/kubectl", f"--kubeconfig={folder}/config", f"--cache-dir={folder}/cache"]

    def __call__(self, *words, text=""):
        return subprocess.run([*self.kubectl, *words], input=text, text=True, stdout=subprocess.PIPE, check=True).stdout

    def create(self, version, kind, name, spec, **metadata):
        document = {"apiVersion": version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}
        self("create", "--filename=-", text=json.dumps(document))

    def set_status(self, kind, name, **status):
        self("patch", kind, name, "--subresource=status", "--type=merge", "--patch", json.dumps({"status": status}))

    def run_pod(self, name, owner):
        spec = {"nodeName": "gpu1", "terminationGracePeriodSeconds": 0, "containers": [{"name": "c", "image": "none"}]}
        reference = {"apiVersion": "apps/v1", "kind": owner, "name": name, "uid": name, "controller": True}
        self.create("v1", "Pod", name, spec, labels={"app": name}, ownerReferences=[reference])
        self.set_status("pod", name, **READY)

    def pods(self):
        return self("get", "pods", "--output=jsonpath={.items[*].metadata.name}").split()

    def is_cordoned(self):
        return self("get", "node", "gpu1", "--output=jsonpath={.spec.unschedulable}") == "true"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not (PREFIX / "bin/kube-apiserver").exists():
        Channel("conda-forge", Host()).install(PACKAGES, [], PREFIX, str(PREFIX))
    folder, token, port = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(), free_port()
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens").write_text(f"{token},lab,lab,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key"], check=True)
    servers = {
        "etcd": [
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
        ],
        "kube-apiserver": [
            *(f"--etcd-servers={clients}", "--bind-address=127.0.0.1", f"--secure-port={port}", "--cert-dir=."),
            *("--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--token-auth-file=tokens"),
            *("--service-account-key-file=key", "--service-account-signing-key-file=key"),
            *("--service-account-issuer=lab", "--disable-admission-plugins=ServiceAccount"),
        ],
    }
    with ExitStack() as running, (folder / "log").open("w") as log:
        for name, options in servers.items():
            server = running.enter_context(subprocess.Popen([PREFIX / "bin" / name, *options], cwd=folder, stderr=log))
            running.callback(server.kill)
        made, deadline = Cluster(folder, port, token), time.monotonic() + 180
        while subprocess.run([*made.kubectl, "get", "namespace", "default"], capture_output=True).returncode:
            assert time.monotonic() < deadline, (folder / "log").read_text()[-3000:]
            assert server.poll() is None, (folder / "log").read_text()[-3000:]
            time.sleep(1)
        made.create("v1", "Node", "gpu1", {})
        yield made


@pytest.fixture
def settings(cluster):
    return {"scheduler": "kubernetes", "scheduler_host": "localhost", "kubectl": cluster.kubectl}


def test_a_job_is_waited_for_and_nothing_is_evicted_meanwhile(cluster, role):
    template = {"metadata": {"labels": {"app": "agent"}}, "spec": {"containers": [{"name": "c", "image": "none"}]}}
    cluster.create(
        "apps/v1", "DaemonSet", "agent", {"selector": {"matchLabels": {"app": "agent"}}, "template": template}
    )
    for name, owner in {"agent": "DaemonSet", "serving": "ReplicaSet", "training": "Job"}.items():
        cluster.run_pod(name, owner)
    done = role("main", drain_timeout="2s")
    assert (done.status, "Still running after 2 s: pod default/training." in done.output) == (2, True)
    assert (cluster.is_cordoned(), cluster.pods()) == (True, ["agent", "serving", "training"])
    assert (role("return").status, cluster.is_cordoned()) == (0, False)


def test_an_eviction_waits_for_its_disruption_budget(cluster, role):
    cluster.set_status("pod", "training", phase="Succeeded")
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "serving"}}}
    cluster.create("policy/v1", "PodDisruptionBudget", "serving", budget)
    cluster.set_status("pdb", "serving", observedGeneration=1, currentHealthy=1, desiredHealthy=1, disruptionsAllowed=0)
    done = role("main", drain_timeout="3s")
    assert (done.status, "disruption budget" in done.output, "serving" in cluster.pods()) == (2, True, True)
    with ThreadPoolExecutor() as pool:
        draining = pool.submit(role, "main")
        cluster.set_status("pdb", "serving", currentHealthy=2, disruptionsAllowed=1)
        assert draining.result().status == 0
    assert (cluster.pods(), role("return").status, cluster.is_cordoned()) == (["agent"], 0, False)


def test_a_node_that_someone_else_has_cordoned_stays_cordoned(cluster, role):
    # Even if an earlier cordon of ours was never taken back by us.
    role("main")
    cluster("uncordon", "gpu1")
    cluster("cordon", "gpu1")
    assert (role("main").status, role("return").status, cluster.is_cordoned()) == (0, 0, True)
    cluster("uncordon", "gpu1")
