--- # noqa: galaxy[no-repository]
namespace: gpuready
name: stack
version: 0.3.0
readme: README.md
authors:
  - The gpuready maintainers
description: Solve, gate, install and verify the NVIDIA driver, CUDA, cuDNN, NCCL, Bazel and frameworks
license:
  - GPL-3.0-or-later
tags: [linux, infrastructure, gpu, nvidia, cuda]
build_ignore:
  - ".*"
  - "*/__pycache__"
  - Makefile
  - ansible.cfg
  - bench
  - dist
  - execution-environment.yml
  - inventory
  - molecule
  - pyproject.toml
  - requirements
  - scripts
  - site.yml
  - src
  - tests
