---
# Lab nodes cannot reach each other, so this one is a whole Slurm cluster. Its stack is Bazel, the quickest to install.
nodes:
  gpu1: {gpus: L4}
variables:
  gpuready_driver: none
  gpuready_cuda: none
