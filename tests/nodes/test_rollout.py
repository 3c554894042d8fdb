"""What a rollout makes of one node's real plan."""

import pytest
from support import CATALOG

from ansible_collections.gpuready.stack.plugins.module_utils import layout
from ansible_collections.gpuready.stack.plugins.module_utils.checks import check
from ansible_collections.gpuready.stack.plugins.module_utils.rollout.claim import Run
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError
from ansible_collections.gpuready.stack.plugins.plugin_utils.node import Node
from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout import node as judge
from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout.staging import pass_over_staged, staging


def gated(facts, made, record=None):
    return judge.gated(Node(CATALOG, facts), made, record or {}, Run("now"))


def test_a_busy_node_passes_the_gate_that_would_refuse_it_now(plan, running):
    running["driver"]["users"] = [{"pid": 7, "name": "python", "unit": None, "daemon": False}]
    assert plan(running, driver="580")["verdict"] == "refuse"
    known = gated(running, plan(judge.as_if_idle(running), driver="580"))
    assert (known["state"], known["is_busy"]) == ("gated", True)
    assert known["kind"].startswith("Tesla P4, debian12 x86_64: driver 580.95.05")


def test_a_node_that_matches_has_a_turn_only_if_it_was_left_out(plan, running):
    assert gated(running, plan(running))["state"] == "matching"
    assert gated(running, plan(running), {"state": "out", "rollout": "earlier"})["state"] == "gated"


def test_a_node_that_would_need_a_reboot_is_refused_without_consent(plan, bare):
    bare["nouveau"]["loaded"], bare["gpus"][0]["bound_to"] = ["nouveau"], "nouveau"
    with pytest.raises(GpureadyError, match="set gpuready_reboot to true"):
        gated(bare, plan(bare))
    assert gated(bare, plan(bare, reboot=True))["detail"].endswith("; reboot")


def test_staging_builds_the_driver_and_fills_new_folders_and_touches_nothing_in_use(plan, running):
    made = plan(running, driver="580", cuda="12.9", module_options="NVreg_EnableMSI=0")
    early = staging(made["changes"], running["managed"])
    assert early["driver"]["switch"]["new"]["release"] == "580.95.05"
    assert {job["path"] for change in early["others"] for job in change["conda"]} == {layout.prefix("cuda", "12.9")}
    for change in (early["driver"], *early["others"]):
        assert not any(change.get(key) for key in ("files", "links", "absent", "record", "ldconfig"))


@pytest.mark.parametrize("has_new_kernel", [False, True])
def test_a_staged_driver_is_staged_again_only_for_a_new_kernel(plan, running, has_new_kernel):
    changes = plan(running, driver="470", cuda="none")["changes"]
    pass_over_staged(changes, ["6.1.0-1-amd64" if has_new_kernel else running["kernel"]["next_boot"]])
    assert ("is_staged" not in changes["driver"], "packages" in changes["driver"]) == (has_new_kernel, has_new_kernel)


def test_a_library_that_is_replaced_in_its_own_folder_is_not_staged(plan, running):
    made = plan(running, cudnn="8.9")
    assert made["changes"]["cudnn"]["conda"]
    assert staging(made["changes"], running["managed"]) == {"driver": None, "others": []}


def test_a_nodes_record_overrules_no_variable_but_those_of_its_step(plan, running):
    running["managed"]["files"][layout.MODULE_OPTIONS] = "options nvidia A=1\noptions nvidia-current A=1\n"
    record = judge.to_remember(Node(CATALOG, running), plan(running, driver="580"))
    record["before"]["gpuready_signing_key"] = record["settled"]["gpuready_files"] = "/root"
    assert judge.overrides({**record, "state": "undoing"}) == {
        "gpuready_module_options": ["nvidia.A=1"],
        "gpuready_bundle": "",
    }
    assert judge.overrides({**record, "state": "draining", "then": "changing"}) == {
        "gpuready_driver": "580.95.05",
        "gpuready_driver_source": "nvidia",
        "gpuready_kernel_module": "proprietary",
    }


@pytest.mark.parametrize(
    ("status", "must_use_gpus", "objection"),
    [
        ("passed", True, ""),
        ("not run", False, ""),
        ("not run", True, "A canary passes only if its GPU checks ran, and they did not: why."),
        ("pending", False, "The check gpu is pending: why."),
    ],
)
def test_checks_that_have_not_run_prove_no_real_canary(status, must_use_gpus, objection):
    assert judge.objection([check("module", "passed", ""), check("gpu", status, "why")], must_use_gpus) == objection
