def test_a_stack_that_looks_whole_but_cannot_build_fails_until_it_is_mended(node, playbook):
    """The probe cannot see this, so only running the programs finds it."""
    node.sudo("echo 'export NVCC_APPEND_FLAGS=--no-such-flag' > /etc/profile.d/zz-broken.sh")
    try:
        broken = playbook("-l", "l4", name="playbooks/verify.yml")
    finally:
        node.sudo("rm /etc/profile.d/zz-broken.sh")
    assert broken.status != 0
    assert broken.row("nvcc").startswith("failed: nvcc fatal")
    assert broken.row("cuda-kernel").startswith("not run")

    mended = playbook("-l", "l4")
    assert (mended.status, mended.roles(), mended.changed("l4")) == (0, {"verify"}, 0)
    assert mended.row("nvcc").startswith("passed: CUDA 12.2, cuDNN 9.")
    assert mended.row("cudnn-code").startswith("passed: sm_8")
    assert mended.row("nccl-code").startswith("passed: sm_8")
    assert playbook("-l", "l4").roles() == set()
