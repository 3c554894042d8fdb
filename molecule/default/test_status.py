"""`status` over real SSH and sudo, on the converged lab."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

PASSWORD = "it's a $ecret"
WISHES = ("-e", "gpuready_lock=none gpuready_frameworks=[]")
NEW_USER = """
useradd --create-home --shell /bin/bash ops
echo "ops:it's a \\$ecret" | chpasswd
install -d -o ops /home/ops/.ssh && cp /home/lab/.ssh/authorized_keys /home/ops/.ssh/
echo 'ops ALL=(ALL) ALL' > /etc/sudoers.d/ops
"""


@pytest.fixture(scope="module")
def status(gpuready):
    def hosts(*arguments):
        done = gpuready("status", *WISHES, "--json", *map(str, arguments))
        return done.status, json.loads(done.output)["hosts"]

    return hosts


@pytest.fixture(scope="module")
def login(lab, gpuready):
    """The variables that reach p4. A shared connection would get past what the tests set up."""
    *options, _, port, _ = json.loads(gpuready("lab", "ssh", "--json", "p4").output)["command"]
    config = {"ansible_ssh_common_args": f"-F {options[2]}", "ansible_ssh_args": "-o ControlPath=none"}
    return {"ansible_host": "127.0.0.1", "ansible_port": port, "ansible_user": "lab", **config}


def dynamic(folder, hosts):
    script = folder / "inventory.sh"
    (folder / "inventory.sh.out").write_text(json.dumps({"gpu": list(hosts), "_meta": {"hostvars": hosts}}))
    script.write_text('#!/bin/sh\ncat "$0.out"\n')
    script.chmod(0o755)
    return script


def test_each_node_is_judged_and_none_is_written_to(status, inventory, lab):
    lab["p4"].sudo("touch /run/before-status")
    code, hosts = status("-i", inventory, "--doctor")
    healths = {name: each["health"] for name, each in hosts.items()}
    assert (code, healths) == (1, {"bare": "broken", "cpu": "no-gpu", "l4": "healthy", "p4": "healthy"})
    assert {each["via"] for each in hosts.values()} == {"pyinfra"}
    assert (hosts["p4"]["gpus"][0]["name"], hosts["p4"]["installed"]["cuda"]) == ("Tesla P4", "12.2")
    assert [each["rule"] for each in hosts["bare"]["diagnosis"]["findings"]] == ["no-driver"]
    assert lab["p4"].sudo("find /etc /home /opt /root /usr /var/lib/gpuready -xdev -cnewer /run/before-status") == ""


def test_drift_is_found_without_a_package_source(status, inventory, lab):
    library = lab["p4"].run("readlink -f /usr/local/cuda/lib64/libnccl.so.2")
    lab["p4"].sudo(f"mv {library} {library}.gone")
    try:
        code, hosts = status("-i", inventory, "-l", "p4", "-e", "gpuready_conda_channel=http://127.0.0.1:9")
    finally:
        lab["p4"].sudo(f"mv {library}.gone {library}")
    assert (code, hosts["p4"]["health"], "nccl" in json.dumps(hosts["p4"]["changes"])) == (1, "drifted", True)


def test_jump_host_strange_host_key_and_missing_python_in_a_dynamic_inventory(status, login, tmp_path):
    config = login["ansible_ssh_common_args"]
    # The name p4 means something on the node alone, so the node is its own jump host.
    jump = {"ansible_host": "p4", "ansible_port": 22}
    jump["ansible_ssh_common_args"] = f"{config} -J lab@127.0.0.1:{login['ansible_port']}"
    variants = {
        "behind": jump,
        "stranger": {"ansible_ssh_common_args": f"{config} -o HostKeyAlias=another"},
        "pythonless": {"ansible_python_interpreter": "/missing"},
    }
    _, hosts = status("-i", dynamic(tmp_path, {name: login | each for name, each in variants.items()}))
    assert {name: (each["health"], each["via"]) for name, each in hosts.items()} == {
        "behind": ("healthy", "pyinfra"),
        "pythonless": ("healthy", "ansible"),
        "stranger": ("unreachable", "pyinfra"),
    }
    assert "Host key verification failed" in hosts["stranger"]["msg"]


def test_vaulted_passwords(status, gpuready, login, lab, tmp_path):
    secrets, key = tmp_path / "group_vars/gpu.yml", tmp_path / "key"
    secrets.parent.mkdir()
    secrets.write_text(json.dumps({"secret": PASSWORD}))
    key.write_text("open")
    vault = [Path(sys.executable).with_name("ansible-vault"), "encrypt", "--vault-password-file", key, secrets]
    subprocess.run(vault, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    ops = login | {"ansible_user": "ops", "ansible_become_password": "{{ secret }}"}
    without_key = f"{login['ansible_ssh_common_args']} -o PubkeyAuthentication=no"
    variants = {
        "key": ops,
        "password": ops | {"ansible_password": "{{ secret }}", "ansible_ssh_common_args": without_key},
        "wrong": ops | {"ansible_become_password": "guess"},
    }
    options = ("-i", str(dynamic(tmp_path, variants)), "--vault-password-file", str(key))
    try:
        lab["p4"].sudo(NEW_USER)
        _, hosts = status(*options)
        assert gpuready("apply", *options, *WISHES, "-l", "key", "--check").status == 0
    finally:
        lab["p4"].sudo("rm -f /etc/sudoers.d/ops; userdel --force --remove ops")
    assert {name: (each["health"], each["via"], each.get("msg")) for name, each in hosts.items()} == {
        "key": ("healthy", "pyinfra", None),
        "password": ("healthy", "ansible", None),
        "wrong": ("unknown", "pyinfra", "Incorrect sudo password"),
    }
