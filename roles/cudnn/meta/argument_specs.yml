---
argument_specs:
  main:
    short_description: Install cuDNN
    description:
      - Installs it into the toolkit, and the toolkit first if that is missing.
      - Used alone, it probes the node and gates the stack for itself. The variables of the C(plan) role apply too.
    author: The gpuready maintainers
    options:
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
      gpuready_files:
        description: Directory on the controller with NVIDIA's runfiles, packages and archives and Bazel's binaries,
          under their makers' names.
        type: str
        default: ''
      gpuready_nvidia_repository:
        description: URL of NVIDIA's repositories or of a mirror, less the system and the architecture.
        type: str
        default: https://developer.download.nvidia.com/compute/cuda/repos
      gpuready_conda_channel:
        description: Name of the conda channel, or the URL of a mirror that the controller and the nodes reach.
        type: str
        default: conda-forge
      gpuready_proxy:
        description: URL of the proxy through which nodes fetch conda packages, wheels, runfiles and NVIDIA's key. apt
          and dnf keep their own settings.
        type: str
        default: ''
