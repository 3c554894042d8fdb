import json
import os

import pytest


@pytest.fixture(scope="session")
def p4(lab):
    return lab["p4"]


@pytest.fixture(scope="session")
def container():
    return f"gpuready-lab-{os.environ['GPUREADY_LAB']}.p4"


@pytest.fixture(scope="session")
def checks_of():
    """The checks by name, from what a command has printed as JSON."""
    return lambda run: {check["name"]: check for check in json.loads(run.output)["hosts"]["p4"]["checks"]}
