#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_facts
short_description: Read a node's NVIDIA GPUs and the software around them
description:
  - Finds GPUs in sysfs, so it needs no driver. Audio functions, NVSwitches and other makers' VGA are not GPUs.
  - Keeps apart the driver that is loaded, the one that is installed and the one that the next boot will give.
  - One call that changes nothing. It does not run C(nvidia-smi) where that would load the kernel module, and it does
    not wait for one that is stuck.
  - Without C(become), what only root may read is missing.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common]
options:
  root:
    description: Read the files of a machine that is mounted or copied here. None of its programs is run.
    type: path
    default: /
  timeout:
    description: Seconds to wait for C(nvidia-smi), and for each other program.
    type: float
    default: 10
  catalog:
    description: Directory on the controller with a site's own catalog rows, for naming the GPUs.
    type: str
"""

EXAMPLES = r"""
- name: Read the GPUs
  gpuready.stack.gpu_facts:

- name: Warn of a kernel that has no driver
  ansible.builtin.debug:
    msg: The next boot will have no NVIDIA module
  when: ansible_facts.gpuready.gpus | length > 0 and ansible_facts.gpuready.driver.next_boot is none
"""

RETURN = r"""
ansible_facts:
  description: Facts under the key C(gpuready). What is absent is V(null) or empty.
  returned: always
  type: dict
  contains:
    gpuready:
      description: The node's state.
      type: dict
      contains:
        gpus:
          description:
            - Each GPU's C(address), C(device_id), C(name), C(architecture), C(compute_capability), the driver it is
              C(bound_to), and whether it is the C(boot_display).
            - C(live) holds its UUID, memory, temperature, modes and number of processes when the driver answers.
          type: list
          elements: dict
          sample: [{address: "0000:d8:00.0", device_id: 1bb3, name: Tesla P4, compute_capability: "6.1"}]
        nvswitches:
          description: NVSwitches on the PCI bus.
          type: list
          elements: dict
        driver:
          description:
            - The versions of the C(loaded) module, of the C(installed) libraries and of the module for the
              C(next_boot).
            - C(kernel_module) is V(open) or V(proprietary). C(persistence) is the state of the persistence daemon.
          type: dict
          sample: {loaded: null, installed: 535.309.01, next_boot: 535.309.01, kernel_module: proprietary}
        nouveau:
          description: Which of nouveau and nova_core are C(loaded) and C(blacklisted), and the next C(initramfs).
          type: dict
        nvidia_smi:
          description: Its C(state) (answered, failed, timed out, absent or not asked), C(error), C(driver) and C(cuda).
          type: dict
        kernel:
          description: The C(running) and C(next_boot) releases, and each C(installed) one's C(headers) and C(module).
          type: dict
        dkms:
          description: The drivers that DKMS knows, each with the C(kernels) that it is built or installed for.
          type: list
          elements: dict
        secure_boot:
          description: Whether it is C(enabled), and the kernel's C(lockdown) mode.
          type: dict
        toolkits:
          description: Each CUDA toolkit's C(path) and C(version), and whether it is the C(default) and has C(cupti).
          type: list
          elements: dict
        cudnn:
          description: Each copy's C(version), the folder of its C(headers), and the C(toolkit) that it lies in.
          type: list
          elements: dict
        nccl:
          description: As C(cudnn).
          type: list
          elements: dict
        samples:
          description: The directories that hold CUDA samples.
          type: list
          elements: str
        bazel:
          description: The C(path) and C(version) of the C(bazel) on the path.
          type: dict
        compilers:
          description: The C(path) and C(version) of gcc, g++, clang, make and cmake.
          type: dict
        system:
          description:
            - C(distribution), C(version), C(arch), C(glibc), and whether there is a C(desktop).
            - C(own_kernel) is false in a container or a chroot.
          type: dict
        packages:
          description: The dpkg packages that concern the stack.
          type: dict
        workstation:
          description: The C(login) that used sudo, and the state of the workstation's C(services).
          type: dict
        managed:
          description: The state of what the roles install. Its layout may change in any release.
          type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.probe.facts import gather


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "root": {"type": "path", "default": "/"},
            "timeout": {"type": "float", "default": 10},
            "catalog": {"type": "str"},
        },
        supports_check_mode=True,
    )
    try:
        facts = gather(module.params["root"], module.params["timeout"])
    except NotADirectoryError as error:
        module.fail_json(msg=str(error))
    module.exit_json(ansible_facts={"gpuready": facts})


if __name__ == "__main__":
    main()
