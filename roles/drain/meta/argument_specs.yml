---
argument_specs:
  main:
    short_description: Take a node out of service, and wait for its jobs
    description:
      - No job is ended. The role fails if one is still running at the limit, and leaves the node drained.
      - C(tasks_from=return) puts the node back, unless someone else has drained it.
    author: The gpuready maintainers
    options:
      gpuready_scheduler:
        description: V(slurm), V(kubernetes), V(hooks), or V(none) to wait only for the programs on the GPUs.
        type: raw
        default: none
      gpuready_scheduler_host:
        description: The host that runs the scheduler's commands, as root unless it is V(localhost). By default, the node.
        type: raw
        default: ""
      gpuready_scheduler_name:
        description: The node's name in the scheduler. By default, its name in the inventory.
        type: raw
        default: ""
      gpuready_drain_timeout:
        description: How long to wait for jobs and evictions, such as V(90s), V(30m) or V(2h).
        type: raw
        default: 1h
      gpuready_kubectl:
        description: The command, with options such as C(--kubeconfig) and C(--context).
        type: raw
        default: kubectl
      gpuready_evict_options:
        description: Further options of C(kubectl drain), such as C(--delete-emptydir-data).
        type: raw
        default: ""
      gpuready_hooks:
        description: The shell commands C(drain), C(resume), C(is_drained) and C(is_idle). E(GPUREADY_NODE) names the node.
        type: raw
        default: {}
