---
argument_specs:
  main:
    short_description: Install Torch7 from source or from packages
    description:
      - Installs LuaJIT, LuaRocks, Torch7, cutorch, cunn and the cuDNN binding, and puts C(th) on the path.
      - Used alone, it probes the node and gates the stack for itself. The variables of the C(plan) role apply too.
    author: The gpuready maintainers
    options:
      gpuready_frameworks:
        description: Each is C(NAME[==VERSION][+VARIANT]), or a mapping with C(name) and any of C(version),
          C(variant), C(python), C(packages) and C(from); for a source build also C(repository), C(ref), C(archive)
          and C(options).
        type: list
        elements: raw
        default: []
      gpuready_proxy:
        description: URL of the proxy through which nodes fetch conda packages, wheels, runfiles and NVIDIA's key. apt
          and dnf keep their own settings.
        type: str
        default: ''
      gpuready_github:
        description: URL of GitHub or of a mirror, for sources and for Bazel's releases.
        type: str
        default: https://github.com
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
