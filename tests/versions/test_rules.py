import pytest
from support import check, rules

from ansible_collections.gpuready.stack.plugins.plugin_utils.rules.registry import RULES

SOURCE = {"from": "source"}
# A rule, the severity it gives a combination, and the one change after which it has nothing to say.
EXAMPLES = [
    ("unknown-gpu", "unknown", {"gpus": ["sm_150"]}, {"gpus": ["sm_120"]}),
    ("mixed-gpus", "refuse", {"gpus": ["K80", "RTX 4090"]}, {"gpus": ["P4", "RTX 4090"]}),
    ("mixed-gpus", "refuse", {"gpus": ["P4", "RTX 5090"]}, {"gpus": ["T4", "RTX 5090"]}),
    ("gpu-driver", "refuse", {"gpus": ["P4"], "driver": "590"}, {"driver": "580"}),
    ("gpu-driver", "refuse", {"gpus": ["RTX 5090"], "driver": "565"}, {"driver": "570"}),
    ("gpu-kernel-module", "refuse", {"gpus": ["GH200"], "kernel_module": "proprietary"}, {"gpus": ["H100"]}),
    ("gpu-cuda", "refuse", {"gpus": ["V100"], "cuda": "13.0"}, {"cuda": "12.9.1"}),
    ("gpu-cuda", "warn", {"gpus": ["RTX 4090"], "cuda": "11.7"}, {"cuda": "11.8"}),
    ("gpu-cudnn", "refuse", {"gpus": ["P4"], "cudnn": "9.11"}, {"cudnn": "9.10"}),
    ("gpu-cudnn", "warn", {"gpus": ["A100"], "cudnn": "7.6.5"}, {"cudnn": "8.0.5"}),
    ("gpu-nccl", "refuse", {"gpus": ["M60"], "nccl": "2.28.3"}, {"nccl": "2.27.7"}),
    ("end-of-life", "warn", {"driver": "535"}, {"driver": "580"}),
    ("driver-kernel-module", "refuse", {"driver": "470", "kernel_module": "open"}, {"driver": "515"}),
    ("driver-cuda", "refuse", {"driver": "525.60.11", "cuda": "12.0"}, {"driver": "525.60.13"}),
    ("driver-cuda", "warn", {"driver": "535", "cuda": "12.4"}, {"cuda": "12.2"}),
    ("driver-cuda", "refuse", {"driver": "535", "cuda": "13.0"}, {"cuda_compat": "13.0"}),
    ("driver-library", "refuse", {"driver": "470", "cudnn": "9.11"}, {"cudnn": "9.10"}),
    ("forward-compat", "refuse", {"driver": "595", "cuda_compat": "13.0"}, {"driver": "570"}),
    ("forward-compat-gpu", "refuse", {"gpus": ["RTX 4090"], "driver": "535", "cuda_compat": "13.0"}, {"gpus": ["L4"]}),
    ("fabric-manager", "refuse", {"driver": "580.95.05", "fabric_manager": "580.82.07"}, {"driver": "580.82.07"}),
    ("driver-kernel", "refuse", {"driver": "535.183.06", "kernel": "6.12.1"}, {"driver": "535.216.01"}),
    ("driver-kernel", "refuse", {"driver": "580", "kernel": "3.10"}, {"kernel": "4.15"}),
    (
        "driver-kernel",
        "warn",
        {"driver": "550.163.01", "kernel": "6.16", "os": "debian13"},
        {"driver_source": "distro"},
    ),
    ("cuda-gcc", "refuse", {"cuda": "11.8", "gcc": "12.2"}, {"gcc": "11.4"}),
    ("cuda-gcc", "warn", {"cuda": "12.2", "os": "ubuntu24.04"}, {"cuda_source": "conda-forge"}),
    ("cuda-glibc", "warn", {"cuda": "12.9", "glibc": "2.41"}, {"cuda": "13.0"}),
    ("cuda-cudnn", "refuse", {"cuda": "13.0", "cudnn": "9.10.2"}, {"cuda": "12.9"}),
    ("cuda-cudnn", "refuse", {"cuda": "10.2", "cudnn": "7.5.1"}, {"cuda": "10.1"}),
    ("cuda-nccl", "refuse", {"cuda": "11.8", "nccl": "2.30.7"}, {"cuda": "12.9"}),
    (
        "library-source",
        "refuse",
        {"cuda": "12.9", "cudnn": "9.20", "cudnn_source": "conda-forge"},
        {"cudnn_source": "auto"},
    ),
    ("cxx-runtime", "warn", {"nccl": "2.30.7", "nccl_source": "conda-forge", "os": "debian12"}, {"os": "debian13"}),
    ("gpu-wheel", "refuse", {"gpus": ["P4"], "frameworks": "torch==2.11"}, {"frameworks": "torch==2.11+cu126"}),
    ("gpu-wheel", "refuse", {"gpus": ["L4"], "frameworks": "torch==2.8+cpu"}, {"frameworks": "torch==2.8"}),
    ("gpu-wheel", "warn", {"gpus": ["H100"], "frameworks": "tensorflow==2.13"}, {"gpus": ["A10"]}),
    ("gpu-wheel-cudnn", "warn", {"gpus": ["V100"], "frameworks": "jax==0.6.2"}, {"gpus": ["T4"]}),
    ("wheel-index", "warn", {"gpus": ["GH200"], "frameworks": "torch==2.9"}, {"frameworks": "torch==2.11"}),
    ("driver-wheel", "refuse", {"driver": "570", "frameworks": "torch==2.11"}, {"driver": "580"}),
    ("wheel-glibc", "refuse", {"os": "centos7", "frameworks": "torch==2.7"}, {"os": "rocky8"}),
    ("wheel-cuda", "refuse", {"cuda": "12.2", "frameworks": "tensorflow==2.12"}, {"frameworks": "torch==2.0"}),
    (
        "wheel-cuda",
        "warn",
        {"cuda": "11.8", "frameworks": "tensorflow==2.18"},
        {"frameworks": "tensorflow[and-cuda]==2.18"},
    ),
    ("wheel-libraries", "refuse", {"cudnn": "9.1", "frameworks": "tensorflow==2.12"}, {"cudnn": "8.9"}),
    ("framework-python", "refuse", {"python": "3.12", "frameworks": "torch==2.1"}, {"python": "3.11"}),
    ("gpu-build", "refuse", {"gpus": ["GTX 480"], "frameworks": "tensorflow==2.4", **SOURCE}, {"gpus": ["K80"]}),
    ("build-cuda", "warn", {"cuda": "11.6", "frameworks": "tensorflow==2.8", **SOURCE}, {"cuda": "11.2"}),
    ("build-libraries", "refuse", {"cudnn": "8.0.5", "frameworks": "torch7"}, {"cudnn": "5.1"}),
    ("build-bazel", "refuse", {"bazel": "0.29.1", "frameworks": "tensorflow==1.15", **SOURCE}, {"bazel": "0.26.1"}),
    ("build-gcc", "warn", {"gcc": "5.4", "frameworks": "tensorflow==1.10", **SOURCE}, {"gcc": "4.8"}),
    (
        "keras-backend",
        "refuse",
        {"frameworks": "keras==3.5,tensorflow==2.15"},
        {"frameworks": "keras==3.5,tensorflow==2.17"},
    ),
    ("unknown-release", "unknown", {"cuda": "12.7"}, {"cuda": "12.8"}),
    ("toolkit-source", "refuse", {"os": "debian12", "driver": "470", "cuda_source": "distro"}, {"driver": "535"}),
    ("not-offered", "refuse", {"os": "debian12", "driver": "580", "driver_source": "distro"}, {"driver": "535"}),
]


@pytest.mark.parametrize(("rule", "severity", "options", "change"), EXAMPLES, ids=[example[0] for example in EXAMPLES])
def test_rule(rule, severity, options, change):
    assert rule in rules(check(**options), severity)
    assert rule not in {finding["rule"] for finding in check(**{**options, **change})["findings"]}


def test_every_rule_has_an_example():
    of_plans_alone = {"keras-environment"}
    assert {rule.name for rule in RULES} - of_plans_alone == {example[0] for example in EXAMPLES}


def test_waiver_turns_one_rules_refusal_into_a_warning():
    result = check(gpus=["P4"], cuda="13.0", driver="535", waive=["gpu-cuda"])
    assert (rules(result, "refuse"), "gpu-cuda" in rules(result, "warn")) == ({"driver-cuda"}, True)


@pytest.mark.parametrize(
    ("options", "refusals"),
    [
        ({"driver": "900"}, {"gpu-driver"}),
        ({"cuda": "19.1"}, {"gpu-cuda"}),
        ({"cudnn": "14.0"}, {"gpu-cudnn"}),
        ({"frameworks": "torch==9.0+cu190"}, {"gpu-wheel"}),
        ({"nccl": "5.0"}, set()),
        ({"bazel": "20"}, set()),
        ({"frameworks": "torch==9.0"}, set()),
    ],
)
def test_release_newer_than_the_catalog_is_unknown_unless_a_bound_refuses_it(options, refusals):
    assert check(gpus=["L4"], **options)["verdict"] == "unknown"
    assert rules(check(gpus=["P4"], **options), "refuse") == refusals
