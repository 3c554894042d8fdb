---
# Each profile's `settings` are gpuready_ variables, without that prefix. One that reproduces a guide also has the
# guide's `machine`, which stands in for a node when planning offline, and the `files` that must be fetched by hand.
tensorflow-1.10-p4:
  machine: {gpus: Tesla P4, os: ubuntu16.04, driver: "384.130"}
  settings:
    cuda: "9.0"
    cuda_source: runfile
    cudnn: 7.1.4
    cudnn_source: local
    nccl: 2.2.13
    nccl_source: local
    bazel: 0.15.2
    samples: true
    frameworks:
      - {name: tensorflow, version: 1.10.1, from: source, python: "2.7", packages: [h5py]}
      - {name: keras, version: 2.2.2}
  files:
    cuda: cuda_9.0.176_384.81_linux.run
    cudnn: libcudnn7_7.1.4.18-1+cuda9.0_amd64.deb with libcudnn7-dev_7.1.4.18-1+cuda9.0_amd64.deb
    nccl: nccl_2.2.13-1+cuda9.0_x86_64.txz

tensorflow-1.8-mx150:
  machine: {gpus: GeForce MX150, os: ubuntu18.04, driver: "396"}
  settings:
    cuda: "9.2"
    cuda_source: runfile
    cudnn: 7.1.4
    cudnn_source: local
    nccl: 2.2.13
    nccl_source: local
    samples: true
    workstation: [code-server]
    frameworks:
      - {name: tensorflow, version: 1.8.0, from: source, python: "3.6"}
      - {name: keras}
  files:
    cuda: cuda_9.2.148_396.37_linux.run
    cudnn: cudnn-9.2-linux-x64-v7.1.tgz
    nccl: nccl_2.2.13-1+cuda9.2_x86_64.txz

mxnet-cuda8:
  machine: {gpus: Tesla P100, os: ubuntu14.04, driver: "375"}
  settings:
    cuda: "8.0"
    cuda_source: runfile
    cudnn: "5.1"
    cudnn_source: local
    nccl: none
    bazel: none
    frameworks:
      - {name: mxnet, version: 0.9.5, from: source, python: "2.7"}
    workstation: [jupyterlab]
  files: &cuda8
    cuda: cuda_8.0.61_375.26_linux.run
    cudnn: cudnn-8.0-linux-x64-v5.1.tgz

torch7:
  machine: {gpus: Tesla P100, os: ubuntu14.04, driver: "375"}
  settings:
    cuda: "8.0"
    cuda_source: runfile
    cudnn: "5.1"
    cudnn_source: local
    nccl: none
    bazel: none
    frameworks:
      - {name: torch7}
  files: *cuda8

pytorch:
  settings:
    frameworks:
      - {name: torch}

tensorflow:
  settings:
    frameworks:
      - {name: tensorflow}
      - {name: keras}

jax:
  settings:
    frameworks:
      - {name: jax}

workstation:
  settings:
    workstation: [jupyterlab, code-server]
    frameworks:
      - {name: torch}
