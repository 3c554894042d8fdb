---
nodes:
  p4:
    gpus: P4
variables:
  gpuready_frameworks: [tensorflow, keras, torch, jax, {name: mxnet==1.5.1+cu92, python: "3.6"}]
  gpuready_bazel: none
