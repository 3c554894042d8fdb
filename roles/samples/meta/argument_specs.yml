---
argument_specs:
  main:
    short_description: Install the CUDA samples
    description:
      - Installs the samples of the toolkit in use, with freeglut and the other libraries that they need.
      - Used alone, it probes the node and gates the stack for itself. The variables of the C(plan) role apply too.
    author: The gpuready maintainers
    options:
      gpuready_samples:
        description: Install the CUDA samples, and the libraries that they need.
        type: bool
        default: false
      gpuready_cuda:
        description: CUDA toolkit, such as V(12.4); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_github:
        description: URL of GitHub or of a mirror, for sources and for Bazel's releases.
        type: str
        default: https://github.com
      gpuready_proxy:
        description: URL of the proxy through which nodes fetch conda packages, wheels, runfiles and NVIDIA's key. apt
          and dnf keep their own settings.
        type: str
        default: ''
