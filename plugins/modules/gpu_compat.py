#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_compat
short_description: Judge a combination of GPU, driver, CUDA, libraries and frameworks
description:
  - Applies the rules of C(gpuready check) and fails if the combination cannot work, saying why and what would.
  - A version may be as short as V(580) or V(12). V(auto) has the solver choose one. Quote versions, since YAML reads
    an unquoted 9.10 as 9.1.
  - Runs on the controller, offline. It connects to the node only to find its GPUs, if O(gpus) is not given.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common]
options:
  gpus:
    description:
      - Names, PCI device ids such as V(1bb3), or compute capabilities such as V(sm_61).
      - By default, the node's own; its O(os), O(arch) and O(glibc) are then the defaults too.
    type: list
    elements: str
  driver: {description: Driver branch or release., type: raw}
  kernel_module: {description: Kind of kernel module., type: str, choices: [auto, open, proprietary]}
  cuda: {description: CUDA toolkit., type: raw}
  cudnn: {description: cuDNN release., type: raw}
  nccl: {description: NCCL release., type: raw}
  bazel: {description: Bazel release., type: raw}
  frameworks:
    description:
      - Each is C(NAME[==VERSION][+VARIANT]), or a mapping with C(name), C(version), C(variant), C(from) and C(python).
    type: list
    elements: raw
  profile: {description: "A named set of these options, such as V(pytorch).", type: str}
  from: {description: How the frameworks are installed., type: str, choices: [wheel, source]}
  python: {description: Python for the frameworks., type: raw}
  gcc: {description: Host compiler., type: raw}
  glibc: {description: The host's glibc., type: raw}
  kernel: {description: Linux release., type: str}
  os: {description: "Operating system, such as V(ubuntu22.04).", type: str}
  arch: {description: "CPU architecture, V(x86_64) or V(aarch64).", type: str}
  fabric_manager: {description: Fabric manager release., type: raw}
  cuda_compat: {description: The cuda-compat package in use., type: raw}
  driver_source: {description: Source of the driver., type: str, choices: [auto, distro, nvidia, runfile]}
  cuda_source: {description: Source of the toolkit., type: str, choices: [auto, conda-forge, nvidia]}
  cudnn_source: {description: Source of cuDNN., type: str, choices: [auto, conda-forge, nvidia]}
  nccl_source: {description: Source of NCCL., type: str, choices: [auto, conda-forge, nvidia]}
  bazel_source: {description: Source of Bazel., type: str, choices: [auto, conda-forge, upstream, local]}
  framework_source: {description: Source of wheels., type: str, choices: [auto, pypi, upstream]}
  waive:
    description: Rules whose refusals become warnings.
    type: list
    elements: str
  solve:
    description: As C(gpuready plan), treat the layers that are not named as V(auto), and choose a source for each.
    type: bool
    default: false
  catalog:
    description: Directory on the controller with a site's own catalog rows.
    type: str
"""

EXAMPLES = r"""
- name: Stop before anything is installed if this node's GPUs cannot run the stack
  gpuready.stack.gpu_compat:
    driver: "580"
    cuda: "13.0"
    frameworks: [torch==2.9.0+cu130]

- name: Find the newest stack for a GPU
  gpuready.stack.gpu_compat:
    gpus: [Tesla P4]
    solve: true
  register: fit
"""

RETURN = r"""
verdict:
  description: The worst finding's severity, one of V(ok), V(warn), V(unknown) and V(refuse).
  returned: always
  type: str
findings:
  description:
    - Each has a C(rule), a C(severity), the parts that it is C(about), a C(message), a C(remedy) and a C(source).
    - C(fix) holds the remedy as options, where it names versions.
  returned: always
  type: list
  elements: dict
stack:
  description: The versions that were judged or chosen; V(null) if refused.
  returned: always
  type: dict
  sample: {driver: "580", kernel_module: proprietary, cuda: "12.9", cudnn: 9.10.2, nccl: 2.32.3, frameworks: []}
sources:
  description: Where each layer comes from.
  returned: always
  type: dict
reasons:
  description: Why each layer has that version.
  returned: always
  type: dict
conflict:
  description: If refused, the smallest set of wishes that cannot be granted together.
  returned: always
  type: list
  elements: str
nearest:
  description: If refused, the nearest stack that works.
  returned: always
  type: dict
"""
