---
nodes:
  p4: {gpus: P4}
variables:
  gpuready_bazel: none
  gpuready_frameworks: [{name: torch, packages: [pillow]}, tensorflow, jax, mxnet]
