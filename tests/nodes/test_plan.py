import pytest
from support import coming, rules

from ansible_collections.gpuready.stack.plugins.module_utils import layout
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError, SourceError

NOWHERE = "http://127.0.0.1:9"
TOOLKIT = "/opt/gpuready/cuda-12.2"
ABOVE_DRIVER = {"cuda": "none", "bazel": "none"}


def statuses(result):
    return {check["name"]: check["status"] for check in result["checks"]}


def with_nouveau(facts):
    facts["nouveau"]["loaded"] = ["nouveau"]
    facts["gpus"][0]["bound_to"] = "nouveau"
    return facts


def test_bare_node_gets_every_role_with_exact_packages(plan, bare):
    result = plan(bare, frameworks="torch")
    assert result["todo"] == ["driver", "nouveau", "cuda", "cudnn", "nccl", "bazel", "pytorch", "verify"]
    assert [result["stack"][layer] for layer in ("driver", "cuda", "cudnn", "nccl", "bazel")] == [
        "535.309.01",
        "12.2",
        "9.10.2",
        "2.26.5",
        "7.7.1",
    ]
    changes = result["changes"]
    assert {"libcuda1": "535.309.01-0+deb12u1", "nvidia-persistenced": ""}.items() <= coming(result).items()
    assert {"dkms", "linux-headers-amd64"} <= changes["driver"]["packages"]["install"].keys()
    assert changes["driver"]["switch"]["load"] == ["nvidia", "nvidia-uvm"]
    assert [each["name"] for each in changes["cudnn"]["conda"][0]["packages"] if "cudnn" in each["name"]] == [
        "libcudnn",
        "cudnn",
    ]
    assert "torch==2.7.1 --hash=sha256:" in changes["pytorch"]["wheels"][0]["requirements"]


def test_newer_gpu_gets_another_stack_from_the_same_variables(plan, bare):
    bare["gpus"][0]["device_id"] = "27b8"
    stack = plan(bare, frameworks="torch")["stack"]
    assert (stack["cudnn"], stack["frameworks"][0]["version"]) == ("9.17.0", "2.10.0")


def test_kepler_gets_the_legacy_driver_and_no_toolkit_is_on_offer(plan, bare):
    bare["gpus"][0]["device_id"] = "102d"
    assert plan(bare)["findings"][0]["fix"]["cuda"] == "none"
    assert coming(plan(bare, cuda="none"))["nvidia-tesla-470-kernel-dkms"] == "470.256.02-1~deb12u1"


def test_wheel_that_pypi_lacks_for_the_gpu_comes_from_pytorchs_index(plan, bare):
    wheels = plan(bare, roles=["pytorch"], frameworks="torch==2.8")["changes"]["pytorch"]["wheels"][0]
    assert "torch==2.8.0+cu126 " in wheels["requirements"]
    assert wheels["first_index"].endswith("/whl/cu126")


def test_auto_keeps_what_is_there_and_asks_no_source(plan, provisioned):
    result = plan(provisioned, frameworks="torch", conda_channel=NOWHERE, pypi_index=NOWHERE)
    assert (result["todo"], set(result["reasons"].values())) == ([], {"already installed"})


def test_source_that_is_down_stops_the_run_before_any_change(plan, bare):
    with pytest.raises(SourceError, match="cannot read the conda channel"):
        plan(bare, conda_channel=NOWHERE)


def test_repointed_link_does_not_change_which_toolkit_is_wanted(plan, provisioned):
    managed = provisioned["managed"]
    managed["prefixes"]["/opt/gpuready/cuda-12.9"] = {}
    managed["files"][layout.LOADER_CONFIG] += "/usr/local/cuda-12.9/lib64\n"
    managed["links"]["/usr/local/cuda"] = "/usr/local/cuda-12.9"
    changes = plan(provisioned, conda_channel=NOWHERE)["changes"]
    assert {role: change["why"] for role, change in changes.items()} == {
        "cuda": ["point /usr/local/cuda at /usr/local/cuda-12.2"]
    }


def test_going_back_to_cudnn_8_removes_the_packages_of_9(plan, provisioned):
    changes = plan(provisioned, cudnn="8.9")["changes"]
    assert list(changes) == ["cudnn"]
    assert {"libcudnn", "libcudnn-dev"} <= set(changes["cudnn"]["conda"][0]["absent"])


def test_toolkits_own_compiler_is_used_only_where_the_systems_cannot_work(plan, bare):
    def profile(**variables):
        return plan(bare, **variables)["changes"]["cuda"]["files"][0]["content"]

    assert f'PATH="{TOOLKIT}/bin:' not in profile()
    assert f'PATH="{TOOLKIT}/bin:' in profile(nccl="2.30")
    bare["compilers"]["g++"] = {"version": "13.3.0"}
    assert f'PATH="{TOOLKIT}/bin:' in profile()


@pytest.mark.parametrize(
    ("blacklist", "has_blacklist", "is_rebuilt"),
    [(None, True, False), (None, False, True), (None, None, True), ("edited", True, True), ("intact", False, True)],
)
def test_initramfs_is_rebuilt_only_when_needed(plan, provisioned, blacklist, has_blacklist, is_rebuilt):
    files = provisioned["managed"]["files"]
    intact = files.pop(layout.BLACKLIST)
    files.update({layout.BLACKLIST: {"intact": intact}.get(blacklist, blacklist)} if blacklist else {})
    provisioned["nouveau"]["initramfs"]["has_blacklist"] = has_blacklist
    assert ("rebuild" in plan(provisioned)["changes"]["nouveau"]) == is_rebuilt


def test_new_kernel_without_headers_gets_them_and_its_module(plan, running):
    release = running["kernel"]["next_boot"] = "6.1.0-99-cloud-amd64"
    running["kernel"]["installed"][release] = {"headers": False, "module": None}
    running["packages"][f"linux-image-{release}"] = {"version": "1", "configured": True, "intact": True}
    running["driver"]["next_boot"] = None
    result = plan(running)
    driver = result["changes"]["driver"]
    assert list(driver["packages"]["install"]) == [f"linux-headers-{release}", "linux-headers-cloud-amd64"]
    assert (driver["switch"]["new"]["kernels"], driver["switch"]["unload"], result["pending"]) == ([release], False, [])


def test_reboot_is_pending_until_there_is_consent(plan, bare):
    result = plan(with_nouveau(bare), **ABOVE_DRIVER)
    assert (result["pending"], statuses(result)["gpu"]) == (["nouveau holds the GPU"], "pending")
    assert ("reboot" in result["todo"], result["changes"]["driver"]["loads"]) == (False, False)
    assert "reboot" not in plan(bare, reboot="no", **ABOVE_DRIVER)["todo"]
    assert plan(bare, reboot="yes", **ABOVE_DRIVER)["todo"][-2:] == ["reboot", "verify"]


def test_gpu_checks_run_on_a_working_node_and_fail_on_a_silent_one(plan, running):
    healthy = plan(running)
    assert (healthy["todo"], statuses(healthy), healthy["expected"]["no_gpu"]) == (
        [],
        {"module": "passed", "gpu": "passed"},
        None,
    )
    running["gpus"][0]["live"] = None
    silent = plan(running)
    assert (silent["todo"], statuses(silent)["gpu"]) == (["verify"], "failed")


def test_cmake_too_old_for_the_check_is_not_held_against_the_toolkit(plan, provisioned):
    assert plan(provisioned)["expected"]["old_cmake"] is None
    provisioned["compilers"]["cmake"]["version"] = "3.16.3"
    assert plan(provisioned)["expected"]["old_cmake"] == "3.16.3"


def test_checks_that_waited_for_a_reboot_run_after_it(plan, running):
    running["managed"]["unverified"] = True
    assert plan(running)["todo"] == ["verify"]
    running["driver"]["loaded"] = None
    assert plan(with_nouveau(running))["todo"] == []


def test_toolkit_alone_fits_the_driver_to_come_and_does_not_miss_it(plan, bare):
    result = plan(bare, roles=["cuda"])
    assert (result["stack"]["cuda"], list(result["changes"]), statuses(result)) == (
        "12.2",
        ["cuda"],
        {"gpu": "not run"},
    )


def test_desktop_gets_the_display_driver(plan, bare):
    bare["system"]["desktop"] = True
    assert coming(plan(bare, **ABOVE_DRIVER))["nvidia-driver"] == "535.309.01-0+deb12u1"


def test_image_is_baked_for_named_gpus(plan, bare):
    bare["gpus"] = []
    assert plan(bare)["left_alone"] == "no NVIDIA GPU"
    result = plan(bare, gpus="L4")
    assert (result["expected"]["targets"], statuses(result)["gpu"], result["changes"]["driver"]["loads"]) == (
        ["8.9"],
        "not run",
        False,
    )


def test_gpu_of_a_virtual_machine_is_left_alone(plan, bare):
    bare["gpus"][0]["bound_to"] = "vfio-pci"
    assert "passed through" in plan(bare)["left_alone"]


def test_software_from_elsewhere_is_adopted_and_never_written_into(plan, bare):
    bare["system"].update(distribution="ubuntu", version="22.04")
    bare["driver"].update(
        installed="550.163.01", loaded="550.163.01", next_boot="550.163.01", kernel_module="proprietary"
    )
    bare["driver"]["uvm_loaded"] = True
    bare["kernel"]["installed"][bare["kernel"]["next_boot"]]["module"] = {"version": "550.163.01"}
    bare["toolkits"] = [{"path": "/usr/local/cuda-12.2", "version": "12.2", "default": True, "managed": False}]
    bare["cudnn"] = [{"version": "8.9.7", "toolkit": None}]
    bare["bazel"] = {"path": "/usr/local/bin/bazel", "version": None, "managed": False}
    result = plan(bare, conda_channel=NOWHERE)
    assert (list(result["changes"]), result["sources"]) == (
        ["nouveau"],
        dict.fromkeys(("driver", "cuda", "cudnn"), "adopted"),
    )
    assert [each["about"] for each in result["findings"] if each["rule"] == "left-out"] == [["nccl"], ["bazel"]]
    assert "cuda" in plan(bare, cuda="12.9")["changes"]
    assert rules(plan(bare, driver="535"), "refuse") == {"driver-installed"}


def damage(**parts):
    def apply(facts):
        for name, change in parts.items():
            facts[name].update(change)

    return apply


@pytest.mark.parametrize(
    ("rule", "state", "variables"),
    [
        ("gpu-cuda", damage(), {"cuda": "13.0"}),
        ("not-offered", damage(), {"driver": "580", "driver_source": "distro"}),
        ("unsupported-system", damage(system={"distribution": "gentoo", "version": "2"}), {}),
        ("no-kernel", damage(kernel={"next_boot": None}), {}),
        ("path-taken", damage(managed={"links": {"/usr/local/cuda": ""}}), {}),
        (
            "not-offered",
            damage(
                kernel={
                    "next_boot": "6.1.0-1-amd64",
                    "installed": {"6.1.0-1-amd64": {"headers": False, "module": None}},
                },
                packages={"linux-image-6.1.0-1-amd64": {"configured": True}},
            ),
            {},
        ),
    ],
)
def test_refusal_leaves_nothing_to_do(plan, bare, rule, state, variables):
    state(bare)
    result = plan(bare, **variables)
    assert rule in rules(result, "refuse")
    assert (result["todo"], result["changes"]) == ([], {})


def test_nouveau_alone_will_not_blank_a_display(plan, bare):
    with_nouveau(bare)["gpus"][0]["boot_display"] = True
    assert rules(plan(bare, roles=["nouveau"]), "refuse") == {"display"}
    assert plan(bare, roles=["nouveau"], waive="display")["todo"][0] == "nouveau"
    assert plan(bare, **ABOVE_DRIVER)["todo"][:2] == ["driver", "nouveau"]


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"cdua": "12"}, "Did you mean 'gpuready_cuda'"),
        ({"reboot": "maybe"}, "neither true nor false"),
        ({"cuda": "none", "cudnn": "9"}, "gpuready_cuda cannot be none"),
    ],
)
def test_bad_variable_names_its_cause(plan, bare, variables, complaint):
    with pytest.raises(InputError, match=complaint):
        plan(bare, **variables)
