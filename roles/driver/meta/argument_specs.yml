---
argument_specs:
  main:
    short_description: Install the NVIDIA driver
    description:
      - Installs, replaces or repairs the driver, from the distribution, NVIDIA's repository, a runfile or local
        files. It is compute-only unless there is a display manager, and comes with a module for the next boot's
        kernel, the headers for later ones, holds on its packages and the persistence daemon.
      - The new module is built before the old driver is touched. Modules are reloaded where that is enough; this role
        never reboots.
      - Used alone, it probes the node and gates the stack for itself. The variables of the C(plan) role apply too.
    author: The gpuready maintainers
    options:
      gpuready_driver:
        description: Driver branch or release, such as V(535); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_driver_source:
        description: Where the driver comes from.
        type: str
        default: auto
        choices:
          - auto
          - distro
          - nvidia
          - runfile
          - local
      gpuready_kernel_module:
        description: Kind of kernel module.
        type: str
        default: auto
        choices:
          - auto
          - open
          - proprietary
      gpuready_module_options:
        description: Parameters of the kernel modules, as a mapping or as C(NAME=VALUE) items. Those of another module
          than C(nvidia) are written as in C(nvidia-drm.modeset).
        type: raw
        default: {}
      gpuready_fabric_manager:
        description: Whether to install fabric manager. V(auto) does where there are NVSwitches.
        type: raw
        default: auto
      gpuready_extras:
        description: Any of V(container-toolkit), V(dcgm) and V(peermem).
        type: list
        elements: str
        default: []
      gpuready_signing_key:
        description: File on the controller with the site's private key for signing modules, as PEM. It may be
          encrypted with Ansible Vault.
        type: str
        default: ''
      gpuready_signing_certificate:
        description: File on the controller with that key's certificate, as DER or PEM.
        type: str
        default: ''
      gpuready_reboot:
        description: Consent to a reboot, and to replacing a driver that is in use.
        type: bool
        default: false
      gpuready_stop_workloads:
        description: Consent to stopping the programs and the display that have the GPUs open, so that the modules can
          be reloaded. Services and the display manager are started again.
        type: bool
        default: false
      gpuready_files:
        description: Directory on the controller with NVIDIA's runfiles, packages and archives and Bazel's binaries,
          under their makers' names.
        type: str
        default: ''
      gpuready_nvidia_repository:
        description: URL of NVIDIA's repositories or of a mirror, less the system and the architecture.
        type: str
        default: https://developer.download.nvidia.com/compute/cuda/repos
      gpuready_runfile_mirror:
        description: URL of NVIDIA's driver runfiles or of a mirror, less the architecture and the release.
        type: str
        default: https://download.nvidia.com/XFree86
