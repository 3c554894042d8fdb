def test_user_gets_the_newest_torch_that_driver_535_runs(node):
    script = "import torch; print(torch.__version__, (torch.ones(2) * 3).numpy().sum())"
    assert node.run(f"torch-python -c '{script}'") == "2.10.0+cu128 6.0"


def test_environment_can_be_activated(node):
    prefix = node.run(". /opt/gpuready/envs/torch/bin/activate; python -c 'import sys; print(sys.prefix)'")
    assert prefix.startswith("/opt/gpuready/envs/torch-2.10.0")


def test_system_python_is_untouched(node):
    assert node.run("python3 -c 'import importlib.util as u; print(u.find_spec(\"torch\"))'") == "None"


def test_only_root_can_write_the_environment(node):
    assert not node.sudo("find /opt/gpuready ! -type l -perm /022 | head")


def test_jupyter_finds_the_kernel(node):
    assert "/usr/local/share/jupyter/kernels/gpuready-torch" in node.run(
        "torch-python -m jupyter_client.kernelspecapp list"
    )
