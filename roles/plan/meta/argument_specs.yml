---
argument_specs:
  main:
    short_description: Probe a node, solve and gate its stack, and list what differs
    description:
      - Changes nothing, and fails if the stack is refused. The result is in C(gpuready_plan).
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
      gpuready_cuda:
        description: CUDA toolkit, such as V(12.4); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_cuda_source:
        description: Where the toolkit comes from.
        type: str
        default: auto
        choices:
          - auto
          - conda-forge
          - distro
          - nvidia
          - runfile
          - local
      gpuready_cudnn:
        description: cuDNN release, such as V(9.10); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_cudnn_source:
        description: Where cuDNN comes from.
        type: str
        default: auto
        choices:
          - auto
          - conda-forge
          - distro
          - nvidia
          - local
      gpuready_nccl:
        description: NCCL release, such as V(2.26); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_nccl_source:
        description: Where NCCL comes from.
        type: str
        default: auto
        choices:
          - auto
          - conda-forge
          - distro
          - nvidia
          - local
      gpuready_bazel:
        description: Bazel release, such as V(7.4.1); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_bazel_source:
        description: Where Bazel comes from.
        type: str
        default: auto
        choices:
          - auto
          - conda-forge
          - upstream
          - local
      gpuready_frameworks:
        description: Each is C(NAME[==VERSION][+VARIANT]), or a mapping with C(name) and any of C(version),
          C(variant), C(python), C(packages) and C(from); for a source build also C(repository), C(ref), C(archive)
          and C(options).
        type: list
        elements: raw
        default: []
      gpuready_framework_source:
        description: V(pypi), or V(upstream) for the makers' own index. V(auto) takes PyPI when a wheel there fits.
        type: str
        default: auto
        choices:
          - auto
          - pypi
          - upstream
      gpuready_gpus:
        description: GPUs to prepare for that the node does not have, as when baking an image.
        type: list
        elements: str
        default: []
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
      gpuready_verify:
        description: When to build and run the checks. V(auto) is after a change, and until they have passed; or
          V(always), or V(never).
        type: raw
        default: auto
      gpuready_waive:
        description: Rules whose refusals become warnings.
        type: list
        elements: str
        default: []
      gpuready_lock:
        description: Path of the lock file, or V(none). V(auto) is C(gpuready.lock) in the working directory, if it
          exists.
        type: str
        default: auto
      gpuready_catalog:
        description: Directory on the controller with the site's own catalog rows.
        type: str
        default: ''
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
      gpuready_conda_channel:
        description: Name of the conda channel, or the URL of a mirror that the controller and the nodes reach.
        type: str
        default: conda-forge
      gpuready_pypi_index:
        description: URL of a mirror of PyPI that the controller and the nodes reach.
        type: str
        default: ''
      gpuready_pytorch_index:
        description: URL of PyTorch's own index or a mirror of it, less the variant.
        type: str
        default: https://download.pytorch.org/whl
      gpuready_proxy:
        description: URL of the proxy through which nodes fetch conda packages, wheels, runfiles and NVIDIA's key. apt
          and dnf keep their own settings.
        type: str
        default: ''
      gpuready_github:
        description: URL of GitHub or of a mirror, for sources and for Bazel's releases.
        type: str
        default: https://github.com
      gpuready_samples:
        description: Install the CUDA samples, and the libraries that they need.
        type: bool
        default: false
      gpuready_workstation:
        description: Any of V(jupyterlab) and V(code-server), served on loopback behind a token.
        type: raw
        default: []
      gpuready_workstation_user:
        description: Whom they run as. By default, the user that Ansible logs in as.
        type: str
        default: ''
      gpuready_build_directory:
        description: Where nodes build from source.
        type: str
        default: /var/cache/gpuready/build
      gpuready_build_jobs:
        description: Jobs of a source build. V(auto) is as many as the processors and the memory allow.
        type: raw
        default: auto
      gpuready_build_cache:
        description: Directory on the controller for what the group C(gpuready_builders) has built.
        type: str
        default: ~/.cache/gpuready/builds
      gpuready_bazel_cache:
        description: Bazel's cache for source builds, as a directory on the node or the URL of a remote one.
        type: str
        default: ''
      gpuready_benchmark:
        description: Models for verification to train. Any of V(mnist-mlp), V(cifar10-resnet), V(inception-v3) and
          V(resnet-50), or V(all).
        type: raw
        default: []
      gpuready_benchmark_data:
        description: Directory on the node with images to train on. By default they are synthetic.
        type: str
        default: ''
      gpuready_benchmark_gpus:
        description: How many GPUs to train on. V(auto) is all.
        type: raw
        default: auto
      gpuready_profile:
        description: A named set of these variables, such as V(pytorch) or V(tensorflow-1.10-p4). Those that are set
          overrule it.
        type: str
        default: ''
      gpuready_bundle:
        description: File on the controller, written by C(gpuready bundle), that takes the place of all sources.
        type: str
        default: ''
