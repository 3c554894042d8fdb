import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA

from gpuready import GpureadyError, InputError
from gpuready.rollout import journal

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
FAULTS = ["down", "unstageable", "busy", "bad", "broken", "vanishes"]
KILLS = st.lists(st.integers(0, 70), max_size=4)


def fleets(faults=()):
    node = {
        "kind": st.sampled_from(["P4", "L4", "H100"]),
        "rack": st.sampled_from("abc"),
        "stack": st.sampled_from(["old", "old", "old", "new"]),
        "fault": st.sampled_from([""] * 12 + list(faults)),
    }
    return st.lists(st.fixed_dictionaries(node), min_size=4, max_size=14)


def through_kills(fleet, kills, **policy):
    for number, line in enumerate([*kills, None]):
        if done := fleet.rollout(kill_at=line, resume=bool(number), **policy):
            fleet.settle()
            return done
    raise AssertionError


def states(done):
    return [each.state for each in done.hosts.values()]


@seeded
@given(fleets(), st.integers(1, 5), st.integers(1, 3), KILLS, st.integers(0, 99))
def test_a_good_rollout_finishes_however_often_it_is_killed(simulation, nodes, most, per_rack, kills, seed):
    fleet = simulation(nodes, seed)
    done = through_kills(fleet, kills, max_unavailable=most, max_unavailable_per={"rack": per_rack})
    assert done.result == "done"
    assert fleet.most_drained.pop("all", 0) <= most
    assert max(fleet.most_drained.values(), default=0) <= per_rack
    for before, node in zip(nodes, fleet.nodes.values(), strict=True):
        was_due = before["stack"] == "old"
        assert (node.stack, node.switches, node.drains, node.is_drained) == ("new", ["new"] * was_due, was_due, False)
        assert node.record.get("state") == ("done" if was_due else None)


@seeded
@given(fleets(FAULTS), st.integers(1, 5), st.integers(0, 4), KILLS, st.integers(0, 99))
def test_faults_never_take_more_out_than_allowed_and_are_all_reported(simulation, nodes, most, budget, kills, seed):
    fleet = simulation(nodes, seed)
    done = through_kills(fleet, kills, max_unavailable=most, max_failures=budget)
    assert fleet.most_drained["all"] <= most
    for before, (name, node) in zip(nodes, fleet.nodes.items(), strict=True):
        member = done.hosts[name]
        assert node.switches in ([], ["new"], ["new", "old"])
        assert node.is_drained == (member.state in ("out", "lost"))
        assert (member.state in ("done", "matching")) <= (node.stack == "new")
        assert (member.state == "rolled-back") == (node.fault == "bad" and bool(node.switches))
        assert before["fault"] in ("down", "vanishes") or node.record.get("state", "")[:4] != "stag"
    assert (done.result == "done") == (set(states(done)) <= {"done", "matching"})


@seeded
@given(fleets(), st.integers(1, 5), st.integers(0, 60), st.integers(0, 99))
def test_an_aborted_rollout_leaves_no_node_drained_or_claimed(simulation, nodes, most, kill, seed):
    fleet = simulation(nodes, seed)
    fleet.rollout(kill_at=kill, max_unavailable=most)
    fleet.rollout(abort=True)
    fleet.settle()
    assert not any(node.is_drained for node in fleet.nodes.values())
    assert fleet.rollout(max_unavailable=most).result == "done"
    assert all(len(node.switches) <= 1 for node in fleet.nodes.values())


def test_each_kind_has_a_canary_before_any_other_node_starts(simulation):
    fleet = simulation([{"kind": kind} for kind in ("P4", "P4", "L4", "P4", "L4", "T4")])
    done = fleet.rollout(max_unavailable=2)
    assert [name for name, each in done.hosts.items() if each.canary] == ["n00", "n02", "n05"]
    assert {name for name, _ in fleet.order[:6]} == {"n00", "n02", "n05"}


def test_a_bad_stack_stops_at_the_canary_whatever_the_budget(simulation):
    fleet = simulation([{"fault": "bad"}] * 6)
    done = fleet.rollout(max_unavailable=4, max_failures="100%")
    assert (done.result, states(done)) == ("halted", ["rolled-back", *["staged"] * 5])
    assert [node.switches for node in fleet.nodes.values()] == [["new", "old"], *[[]] * 5]
    assert fleet.rollout(resume=True, max_failures="100%").result == "halted"
    assert sum(node.drains for node in fleet.nodes.values()) == 1


def test_past_the_budget_it_halts_and_with_a_larger_one_it_resumes(simulation):
    fleet = simulation([{}, {"fault": "bad"}, {"fault": "bad"}, {}])
    assert states(fleet.rollout(max_failures=1)) == ["done", "rolled-back", "rolled-back", "staged"]
    done = fleet.rollout(resume=True, max_failures=2)
    assert (done.result, states(done)[3]) == ("incomplete", "done")


def test_a_node_that_is_left_out_takes_up_room_in_the_next_rollout_too(simulation):
    fleet = simulation([{}, {"fault": "broken"}, {}, {}])
    done = fleet.rollout(max_failures=3)
    assert (states(done), "no room" in done.detail) == (["done", "out", "staged", "staged"], True)
    fleet.nodes["n01"].fault = ""
    assert fleet.rollout().result == "done"
    assert fleet.most_drained["all"] == 1


def test_one_refusal_keeps_every_node_untouched(simulation):
    fleet = simulation([{}, {"fault": "refused"}])
    assert fleet.rollout().result == "refused"
    assert [node.record for node in fleet.nodes.values()] == [{}, {}]


def test_a_busy_canary_and_an_unreachable_node_are_passed_over(simulation):
    done = simulation([{"fault": "down"}, {"fault": "busy"}, {}, {}]).rollout()
    assert (done.result, states(done), done.hosts["n02"].canary) == (
        "incomplete",
        ["skipped", "skipped", "done", "done"],
        True,
    )


@pytest.mark.parametrize("slow", [{"fault": "slow"}, {"fault": "slow", "kind": "P4"}, {"fault": "slow to stage"}])
def test_a_slow_node_does_not_stall_the_rest(simulation, slow):
    fleet, finished = simulation([{}, slow, {}, {}, {}, {}]), []

    def watch(node, state):
        finished.extend([node] * (state == "done"))
        if len(finished) == 5:
            fleet.hurry.set()

    assert fleet.rollout(on_state=watch, max_unavailable=2, patience="1s").result == "done"
    assert finished[-1] == "n01"


def test_a_second_rollout_is_refused_from_any_controller(simulation, tmp_path):
    fleet = simulation([{}, {}])
    fleet.rollout(kill_at=6)
    fleet.settle()
    with pytest.raises(GpureadyError, match="has not ended"):
        fleet.rollout()
    other = fleet.rollout(path=tmp_path / "other.jsonl")
    assert other.result == "refused"
    assert any("is working on this node" in each.detail for each in other.hosts.values())
    with journal.opened(fleet.path, resume=True), pytest.raises(GpureadyError, match="still running"):
        fleet.rollout(resume=True)


def test_a_journal_of_format_1_still_opens():
    nodes = journal.rehearsal(DATA / "format-1.journal", resume=True).nodes
    assert {name: each["state"] for name, each in nodes.items()} == dict.fromkeys(["n00", "n01", "n02", "n03"], "done")


def test_a_journal_whose_last_line_is_torn_resumes(simulation):
    fleet = simulation([{}, {}])
    fleet.rollout(kill_at=7)
    fleet.path.write_bytes(fleet.path.read_bytes() + b'{"time": 1, "eve')
    assert fleet.rollout(resume=True).result == "done"
    assert [line["event"] for line in journal.read(fleet.path)].count("start") == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("all:\n  hosts:\n", "not a rollout's journal"),
        ("one line", "not a rollout's journal"),
        (json.dumps({"event": "start", "format": 2}) + "\n", "a later gpuready"),
    ],
)
def test_another_file_is_not_taken_for_a_journal(simulation, content, message):
    fleet = simulation([{}])
    fleet.path.write_text(content)
    with pytest.raises(InputError, match=message):
        fleet.rollout()
    assert fleet.path.read_text() == content
