---
argument_specs:
  main:
    short_description: Install JAX from wheels
    description:
      - Installs the C(jax) of O(gpuready_frameworks) into C(/opt/gpuready/envs/jax), with a Python of its own, the
        launcher C(jax-python) and a Jupyter kernel. Used alone, it installs the newest that fits unless that variable
        names one.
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
