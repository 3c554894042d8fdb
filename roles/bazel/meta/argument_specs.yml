---
argument_specs:
  main:
    short_description: Install Bazel
    description:
      - Installs it with a JDK of its own, as C(/usr/local/bin/bazel).
      - Used alone, it probes the node and gates the stack for itself. The variables of the C(plan) role apply too.
    author: The gpuready maintainers
    options:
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
      gpuready_conda_channel:
        description: Name of the conda channel, or the URL of a mirror that the controller and the nodes reach.
        type: str
        default: conda-forge
      gpuready_proxy:
        description: URL of the proxy through which nodes fetch conda packages, wheels, runfiles and NVIDIA's key. apt
          and dnf keep their own settings.
        type: str
        default: ''
      gpuready_github:
        description: URL of GitHub or of a mirror, for sources and for Bazel's releases.
        type: str
        default: https://github.com
      gpuready_files:
        description: Directory on the controller with NVIDIA's runfiles, packages and archives and Bazel's binaries,
          under their makers' names.
        type: str
        default: ''
