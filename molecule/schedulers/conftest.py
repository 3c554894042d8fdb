import json

import pytest


@pytest.fixture(scope="session")
def node(lab):
    return lab["gpu1"]


@pytest.fixture
def role(playbook, settings):
    """Runs `main` or `return` of the drain role, with the module's `settings`."""

    def run(half, **more):
        variables = {f"gpuready_{name}": value for name, value in (settings | more).items()}
        return playbook("-e", json.dumps({"half": half, **variables}), name="molecule/schedulers/role.yml")

    return run


@pytest.fixture
def rollout(node, settings, tmp_path):
    def run(**more):
        done = node.gpuready("rollout", "--json", f"--journal={tmp_path}/journal", **settings | more)
        return json.loads(done.output)["hosts"][node.name]

    return run
