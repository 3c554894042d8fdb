"""Where a plan differs from a check, because the role sees to what a wheel lacks."""

import pytest
from support import CATALOG, check, plan, rules

from ansible_collections.gpuready.stack.plugins.plugin_utils.versions import within


@pytest.mark.parametrize("framework", ["tensorflow==1.15", "tensorflow==2.10", "mxnet==1.5.1+cu92", "mxnet"])
def test_old_wheel_leaves_the_toolkit_modern(framework):
    host = {"gpus": ["P4"], "os": "debian12"}
    assert plan(**host, frameworks=[framework])["stack"]["cuda"] == plan(**host)["stack"]["cuda"]
    assert "wheel-cuda" in rules(check(**host, cuda="12.2", frameworks=[framework]), "refuse")


@pytest.mark.parametrize(("gpu", "framework"), [("P4", "tensorflow==1.10"), ("K80", "tensorflow==2.13")])
def test_wheel_whose_libraries_conda_forge_lacks_needs_the_toolkit(gpu, framework):
    assert plan(gpus=[gpu], frameworks=[framework], cuda="12.2")["verdict"] == "refuse"


def test_runtimes_are_what_their_wheels_load():
    for row in (row for row in CATALOG.rows("wheels") if row["runtime"]):
        given = dict(spec.replace("cudatoolkit", "cuda").split("=") for spec in row["runtime"].split(";"))
        assert given.keys() == {layer for layer in ("cuda", "cudnn", "nccl") if row[f"host_{layer}"]}, row
        assert all(within(version, row[f"host_{layer}"]) for layer, version in given.items()), row


def test_only_a_check_warns_of_the_newest_cudnn():
    asked = {"gpus": ["P4"], "frameworks": ["jax==0.4.29"]}
    assert "gpu-wheel-cudnn" in rules(check(**asked), "warn")
    assert "gpu-wheel-cudnn" not in rules(plan(**asked), "warn")


def test_jax_that_pypi_lacks_is_judged_but_not_planned():
    asked = {"gpus": ["P4"], "frameworks": ["jax==0.4.13"]}
    assert check(**asked)["verdict"] != "refuse"
    result = plan(**asked)
    assert "not on PyPI" in result["findings"][0]["message"]
    assert result["nearest"]["frameworks"][0]["version"] == "0.4.23"


@pytest.mark.parametrize(("backend", "keras"), [("tensorflow==2.15", "2.15.0"), ("tensorflow==1.15", "2.3.1")])
def test_keras_fits_its_backend_and_shares_its_python(backend, keras):
    found = {each["name"]: each for each in plan(gpus=["P4"], frameworks=[backend, "keras"])["stack"]["frameworks"]}
    assert (found["keras"]["version"], found["keras"]["python"]) == (keras, found["tensorflow"]["python"])


@pytest.mark.parametrize("frameworks", [["keras==2.15", "jax"], ["keras==3.13", {"name": "torch", "python": "3.10"}]])
def test_keras_that_cannot_join_its_backend_is_refused(frameworks):
    assert "keras-environment" in rules(plan(gpus=["L4"], frameworks=frameworks), "refuse")
