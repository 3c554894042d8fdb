from itertools import product

import pytest
from hypothesis import given, strategies
from support import CATALOG, check, plan, rules

from ansible_collections.gpuready.stack.plugins.plugin_utils import wishes
from ansible_collections.gpuready.stack.plugins.plugin_utils.request import FRAMEWORKS
from ansible_collections.gpuready.stack.plugins.plugin_utils.solver import Solver

LAYERS = ("driver", "kernel_module", "cuda", "cudnn", "nccl", "bazel")
# The rules see a board only through these columns, so one board of each kind stands for all.
GPUS = sorted(
    {
        (
            row["compute_capability"],
            row["kernel_modules"],
            row["first_branch"],
            row["datacenter"],
        ): f"10de:{row['device_id']}"
        for row in CATALOG.rows("gpus")
    }.values()
)
RELEASES = sorted({f"{row['framework']}=={row.words('releases')[-1]}" for row in CATALOG.rows("wheels")})


def known(table, column="version"):
    return strategies.sampled_from(sorted({row[column] for row in CATALOG.rows(table)}))


requests = strategies.fixed_dictionaries(
    {"gpus": strategies.lists(strategies.sampled_from(GPUS), max_size=2, unique=True)},
    optional={
        "driver": known("drivers"),
        "cuda": known("cuda"),
        "cudnn": known("cudnn"),
        "nccl": known("nccl"),
        "os": known("systems", "name"),
        "frameworks": strategies.lists(
            strategies.sampled_from([*FRAMEWORKS, *RELEASES]), max_size=2, unique_by=lambda each: each.partition("=")[0]
        ),
    },
)


def as_pins(stack):
    return {
        **{layer: stack[layer] or ("auto" if layer == "kernel_module" else "none") for layer in LAYERS},
        "frameworks": stack["frameworks"],
    }


def with_fix(options, fix):
    frameworks = {each.partition("=")[0]: each for each in options.get("frameworks", ())}
    frameworks.update({name: f"{name}=={value}" for name, value in fix.items() if name in FRAMEWORKS})
    others = {name: value for name, value in fix.items() if name not in FRAMEWORKS}
    return {**options, **others, "frameworks": [each for each in frameworks.values() if not each.endswith("none")]}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_plan_passes_its_own_gate(framework):
    planned = 0
    for gpu in GPUS:
        result = plan(gpus=[gpu], frameworks=[framework])
        planned += result["stack"] is not None
        assert check(gpus=[gpu], **as_pins(result["stack"] or result["nearest"]))["verdict"] in ("ok", "warn"), gpu
    assert planned > len(GPUS) / 3


@given(requests)
def test_plan_or_its_nearest_stack_passes_the_gate(options):
    result = plan(**options)
    if stack := result["stack"] or result["nearest"]:
        assert check(gpus=options["gpus"], os=options.get("os"), **as_pins(stack))["verdict"] != "refuse"
    assert (result["stack"] is None) == (result["verdict"] == "refuse")


@given(requests, strategies.sampled_from([check, plan]))
def test_every_finding_is_explained_and_its_remedy_passes_the_gate(options, judge):
    for finding in judge(**options)["findings"]:
        assert finding["message"]
        assert finding["remedy"]
        assert finding["source"].startswith("https://")
        assert finding["fix"] or finding["severity"] != "refuse" or finding["rule"] == "mixed-gpus"
        if finding["fix"]:
            assert judge(**with_fix(options, finding["fix"]))["verdict"] != "refuse"


@given(requests)
def test_order_of_input_never_matters(options):
    backwards = {name: value[::-1] if isinstance(value, list) else value for name, value in reversed(options.items())}
    assert plan(**backwards) == plan(**options)


@given(requests, strategies.randoms(use_true_random=False))
def test_search_finds_a_stack_whenever_trying_all_would(options, random):
    request = wishes.request(
        CATALOG, {"gpus": options["gpus"], "frameworks": "tensorflow", "bazel": "none"}, solve=True
    )
    solver = Solver(CATALOG, request)
    for wish in request.wishes:
        pool = solver.candidates(wish)
        pool[:] = random.sample(pool, min(4, len(pool)))

    def passes(parts):
        return all(finding.severity != "refuse" for finding, _ in solver.gate.judge(parts))

    pools = [
        [part for part in solver.candidates(wish) if not any(f.severity == "refuse" for f in solver.on_host(part))]
        for wish in request.wishes
    ]
    assert (solver.solve(request.wishes) is not None) == any(map(passes, product(*pools)))


def test_p4_gets_the_last_of_each_layer_with_the_reason():
    result = plan(gpus=["Tesla P4"], frameworks="torch")
    assert [result["stack"][layer] for layer in LAYERS[:4]] == ["580", "proprietary", "12.9", "9.10.2"]
    assert result["stack"]["frameworks"] == [
        {"name": "torch", "version": "2.7.1", "variant": "cu126", "python": "3.12"}
    ]
    assert "12.9 is the last CUDA" in result["reasons"]["cuda"]
    assert result["verdict"] == "ok"


def test_below_the_frameworks_a_clean_fit_beats_a_newer_one():
    result = plan(gpus=["L4"], os="debian12", frameworks="torch")
    assert (result["sources"]["driver"], result["stack"]["cuda"]) == ("distro", "12.2")
    assert result["stack"]["frameworks"][0]["variant"] == "cu128"
    assert rules(result, "warn") == {"end-of-life", "driver-wheel"}


def test_next_source_is_taken_only_when_the_first_has_nothing_that_fits():
    assert plan(gpus=["RTX 5090"], os="debian12")["sources"]["driver"] == "nvidia"
    assert plan(gpus=["RTX 5090"], os="debian12", driver_source="distro")["verdict"] == "refuse"
    assert plan(gpus=["P4"], frameworks="torch==2.8")["stack"]["frameworks"][0]["variant"] == "cu126"


def test_wheel_that_gets_no_libraries_of_its_own_decides_the_toolkit():
    stack = plan(gpus=["T4"], frameworks="tensorflow==2.15.0")["stack"]
    assert (stack["cuda"][:2], stack["cudnn"]) == ("12", "8.9.7")


def test_conflict_is_the_smallest_set_of_wishes():
    result = plan(gpus=["L4"], driver="535", cuda="13.0", nccl="2.30", frameworks="torch==2.4")
    assert result["conflict"] == ["driver 535", "cuda 13.0"]
    assert (result["nearest"]["driver"], result["nearest"]["cuda"], result["nearest"]["nccl"][:4]) == (
        "535",
        "12.2",
        "2.30",
    )
