---
argument_specs:
  main:
    short_description: Serve JupyterLab and code-server to one user
    description:
      - Both listen on loopback and ask for a token. Used alone, the role installs both unless O(gpuready_workstation)
        names one.
      - Used alone, it probes the node and gates the stack for itself. The variables of the C(plan) role apply too.
    author: The gpuready maintainers
    options:
      gpuready_workstation:
        description: Any of V(jupyterlab) and V(code-server), served on loopback behind a token.
        type: raw
        default: []
      gpuready_workstation_user:
        description: Whom they run as. By default, the user that Ansible logs in as.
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
