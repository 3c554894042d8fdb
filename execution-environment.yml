---
# An image for AWX with this checkout's collection in it: ansible-builder build --tag gpuready-ee
version: 3
images:
  base_image:
    name: quay.io/rockylinux/rockylinux:9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19
  ansible_runner:
    package_pip: ansible-runner>=2.4
  # Its Python requirements come with it, through meta/execution-environment.yml.
  galaxy:
    collections:
      - name: gpuready/
        type: dir
  system: [git-core, openssh-clients, sshpass]
additional_build_files:
  - {src: galaxy.yml, dest: gpuready}
  - {src: LICENSE, dest: gpuready}
  - {src: README.md, dest: gpuready}
  - {src: catalog, dest: gpuready/catalog}
  - {src: meta, dest: gpuready/meta}
  - {src: playbooks, dest: gpuready/playbooks}
  - {src: plugins, dest: gpuready/plugins}
  - {src: roles, dest: gpuready/roles}
