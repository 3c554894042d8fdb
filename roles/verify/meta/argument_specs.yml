---
argument_specs:
  main:
    short_description: Prove a node's stack by building and running programs
    description:
      - Fails if the node differs from its plan or a check fails. A check that needs a GPU which the node cannot use
        yet ends as pending or not run.
      - Used alone, it probes the node and gates the stack for itself. The variables of the C(plan) role apply too.
    author: The gpuready maintainers
    options:
      gpuready_driver:
        description: Driver branch or release, such as V(535); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_cuda:
        description: CUDA toolkit, such as V(12.4); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_cudnn:
        description: cuDNN release, such as V(9.10); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_nccl:
        description: NCCL release, such as V(2.26); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_bazel:
        description: Bazel release, such as V(7.4.1); V(auto) or V(none). Quote it.
        type: raw
        default: auto
      gpuready_frameworks:
        description: Each is C(NAME[==VERSION][+VARIANT]), or a mapping with C(name) and any of C(version),
          C(variant), C(python), C(packages) and C(from); for a source build also C(repository), C(ref), C(archive)
          and C(options).
        type: list
        elements: raw
        default: []
      gpuready_benchmark:
        description: Models for verification to train. Any of V(mnist-mlp), V(cifar10-resnet), V(inception-v3) and
          V(resnet-50), or V(all).
        type: raw
        default: []
      gpuready_benchmark_data:
        description: Directory on the node with images to train on. By default they are synthetic.
        type: str
        default: ''
      gpuready_benchmark_gpus:
        description: How many GPUs to train on. V(auto) is all.
        type: raw
        default: auto
