"""Last by its name, as it leaves a node bare."""

import pytest

DIRECTORY = "/srv/builds"


@pytest.mark.slow
def test_remove_takes_the_user_and_its_directory_and_no_more(apply, archive, node):
    node.sudo(f"mkdir -p {DIRECTORY}; touch {DIRECTORY}/theirs")
    unfinished = {"name": "torch", "version": "2.4.1", "from": "source", "archive": archive("pytorch")}
    assert "submodules are not checked out" in apply("l4", unfinished, build_directory=DIRECTORY).output
    assert node.run(f"stat -c %U {DIRECTORY}/torch-*") == "gpuready-build"
    assert node.gpuready("remove").status == 0
    assert node.run(f"ls {DIRECTORY}") == "theirs"
    assert not node.run("grep gpuready /etc/passwd /etc/group || compgen -G /opt/gpuready || true")
