"""The rules that the engine and the playbook share."""

from dataclasses import asdict

import pytest
import yaml
from support import PROJECT

from ansible_collections.gpuready.stack.plugins.module_utils.commands import StepError
from ansible_collections.gpuready.stack.plugins.module_utils.rollout import claim
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError
from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout import policy, schedule
from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout.schedule import Member, Schedule

HOOKS = dict.fromkeys(policy.HOOKS, "true")


def variables(**given):
    return policy.Variables({f"gpuready_{name}": value for name, value in given.items()})


def waves(members, **given):
    return [[each.node for each in wave] for wave in Schedule(variables(**given).policy(), members).waves()]


def fleet(size, **own):
    return [Member(str(number), "gated", kind="L4", **own) for number in range(size)]


@pytest.mark.parametrize(
    ("limit", "sizes"),
    [(4, [1, 4, 4, 1]), (" 30 % ", [1, 3, 3, 3]), ("39.9%", [1, 3, 3, 3]), ("1%", [1] * 10), ("100%", [1, 9])],
)
def test_a_share_is_rounded_down_but_lets_one_node_through(limit, sizes):
    assert [len(wave) for wave in waves(fleet(10), max_unavailable=limit)] == sizes


@pytest.mark.parametrize("per", [{"rack": "50%"}, "rack=2", ["rack: 2"]])
def test_each_value_of_a_label_has_its_own_limit(per):
    members = [Member(f"{rack}{n}", "gated", kind="L4", labels={"rack": rack}) for rack in "ab" for n in range(4)]
    assert waves(members, max_unavailable=3, max_unavailable_per=per, canaries=0) == [
        ["a0", "a1", "b0"],
        ["a2", "a3", "b1"],
        ["b2", "b3"],
    ]


def test_an_idle_and_healthy_node_is_the_canary_and_busy_ones_go_last():
    members = fleet(4)
    members[0].is_busy = members[1].was_out = True
    assert waves(members, max_unavailable=2) == [["2"], ["1", "3"], ["0"]]


def test_ten_thousand_nodes_are_laid_out_one_by_one():
    assert len(waves(fleet(10_000))) == 10_000


def test_a_limit_that_differs_between_hosts_is_an_error():
    policies = {host: asdict(variables(max_unavailable=most).policy()) for host, most in {"a": 1, "b": "50%"}.items()}
    with pytest.raises(
        InputError, match="gpuready_max_unavailable is for the whole fleet, and differs between a and b"
    ):
        schedule.common_policy(policies)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        *(({"max_unavailable": each}, "neither a number") for each in (0.1, -1, "101%", "some", True, "²")),
        ({"max_unavailable": "0%"}, "no node"),
        ({"max_unavailable_per": "rack"}, "VARIABLE=LIMIT"),
        ({"canaries": "many"}, "not a number"),
        ({"drain_timeout": "1 week"}, "not a time"),
        ({"scheduler": "slrum"}, "Did you mean 'slurm'"),
        ({"scheduler": "K8s"}, "Set gpuready_scheduler_host"),
        ({"hooks": HOOKS}, "nothing would be drained"),
        ({"scheduler": "hooks", "hooks": {"drain": "x"}}, "lacks resume, is_drained, is_idle"),
        ({"scheduler": "hooks", "hooks": {**HOOKS, "is_idel": "x"}}, "Did you mean 'is_idle'"),
    ],
)
def test_bad_input_is_named(given, message):
    chosen = variables(**given)
    with pytest.raises(InputError, match=message):
        chosen.policy() if given.keys() & policy.OF_FLEET.keys() else chosen.scheduler("node")


def test_a_run_that_has_been_replaced_can_do_nothing_more():
    first, second = claim.Run("first"), claim.Run("second", replaces=["first"])
    record = claim.begin(claim.passed(claim.claim({}, first, {"before": "470"}), first), first, is_canary=True)
    with pytest.raises(StepError, match="is working on this node"):
        claim.look(record, claim.Run(""))
    record = claim.begin(record, second, is_canary=False)
    for _ in ("draining", "changing", "returning"):
        record = claim.passed(record, second)
    assert (record["state"], record["is_canary"]) == ("done", True)
    with pytest.raises(StepError, match="second has taken this node over"):
        claim.claim(record, first, {})


def test_a_node_that_is_taken_over_halfway_keeps_its_way_back_and_is_not_returned_unverified():
    first, second = claim.Run("first"), claim.Run("second", replaces=["first"])
    record = claim.passed(claim.claim({}, first, {"before": "470"}), first)
    record = claim.passed(claim.begin(record, first, is_canary=False), first)
    record = claim.passed(claim.claim(record, second, {"before": "half of 535"}), second)
    record = claim.failed(claim.begin(record, second, is_canary=False), second, "busy")
    assert (record["before"], record["state"]) == ("470", "out")


def test_the_drain_role_the_code_and_the_guide_agree_on_every_variable():
    role = yaml.safe_load((PROJECT / "roles/drain/meta/argument_specs.yml").read_text())["argument_specs"]["main"]
    assert {name: option["default"] for name, option in role["options"].items()} == {
        f"gpuready_{name}": value for name, value in policy.OF_SCHEDULER.items()
    }
    guide = (PROJECT / "docs/rollout.md").read_text()
    assert [name for name in policy.DEFAULTS if f"`gpuready_{name}`" not in guide] == []
