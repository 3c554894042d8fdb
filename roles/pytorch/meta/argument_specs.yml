---
argument_specs:
  main:
    short_description: Install PyTorch from wheels or from source
    description:
      - Installs the C(torch) of O(gpuready_frameworks) into C(/opt/gpuready/envs/torch), with a Python of its own,
        the launcher C(torch-python) and a Jupyter kernel. Used alone, it installs the newest that fits unless that
        variable names one.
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
      gpuready_pypi_index:
        description: URL of a mirror of PyPI that the controller and the nodes reach.
        type: str
        default: ''
      gpuready_conda_channel:
        description: Name of the conda channel, or the URL of a mirror that the controller and the nodes reach.
        type: str
        default: conda-forge
      gpuready_proxy:
        description: URL of the proxy through which nodes fetch conda packages, wheels, runfiles and NVIDIA's key. apt
          and dnf keep their own settings.
        type: str
        default: ''
      gpuready_framework_source:
        description: V(pypi), or V(upstream) for the makers' own index. V(auto) takes PyPI when a wheel there fits.
        type: str
        default: auto
        choices:
          - auto
          - pypi
          - upstream
      gpuready_pytorch_index:
        description: URL of PyTorch's own index or a mirror of it, less the variant.
        type: str
        default: https://download.pytorch.org/whl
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
