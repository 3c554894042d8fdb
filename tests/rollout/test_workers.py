"""Real workers on this machine, whose job only reads it."""

import shlex
import sys
from pathlib import Path

import pytest
from support import run

from gpuready import Access, Fleet, GpureadyError
from gpuready.rollout.workers import Worker

BIN = Path(sys.executable).parent
WORKER = shlex.join(["sh", "-c", 'PATH="$0:$PATH" exec ansible-runner worker', str(BIN)])


def test_a_worker_opens_a_vault_with_a_password_that_was_typed_here(tmp_path):
    (tmp_path / "password").write_text("sesame")
    hosts = tmp_path / "hosts"
    hosts.write_text(f"here ansible_connection=local ansible_become=false ansible_python_interpreter={sys.executable}")
    assert run("ansible-vault", "encrypt", f"--vault-password-file={tmp_path}/password", hosts).returncode == 0
    access = Access(vault_passwords={"default": "sesame"}, become_password="unused")
    assert Fleet(hosts, access=access, launch=Worker(WORKER)).plan(driver="none", lock="none")["here"].verdict == "ok"


def test_a_worker_that_does_not_start_is_named_with_its_reason():
    with pytest.raises(GpureadyError, match=r"sh starts has not finished its job\. no route"):
        Fleet("hosts", launch=Worker("sh -c 'echo no route >&2'")).plan()
