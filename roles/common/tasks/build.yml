---
- name: Decide which node builds, and for which GPUs
  gpuready.stack.source_build:
    stage: assign
    job: "{{ _gpuready_change.build }}"
  register: _gpuready_build

- name: Build on this node
  when: _gpuready_build.assignment.builds
  block:
    - name: Install the build's system packages
      gpuready.stack.system_packages:
        job:
          install: "{{ _gpuready_change.build.to_build }}"
        proxy: "{{ gpuready_proxy | default(omit) }}"
      when: _gpuready_change.build.to_build | length > 0

    - name: Install the build's wheels
      ansible.builtin.include_tasks: wheels.yml
      vars:
        _gpuready_change:
          wheels: "{{ _gpuready_build.wheels }}"

    - name: Create the user that builds
      ansible.builtin.user:
        name: gpuready-build
        system: true
        home: /nonexistent
        create_home: false
        shell: /usr/sbin/nologin

    - name: Create the build's directory
      ansible.builtin.file:
        path: "{{ _gpuready_build.folder }}"
        state: directory
        mode: "0755"
      when: _gpuready_build.archive | length > 0

    - name: Upload the source
      ansible.builtin.copy:
        src: "{{ _gpuready_build.archive }}"
        dest: "{{ _gpuready_build.folder }}/source.tar"
        decrypt: false
        group: gpuready-build
        mode: "0640"
      when: _gpuready_build.archive | length > 0

    # Apart from the wait, so that all nodes build at once however few the forks.
    - name: Start the build, or pick it up
      gpuready.stack.source_build:
        stage: start
        job: "{{ _gpuready_change.build }}"
        assignment: "{{ _gpuready_build.assignment }}"

    - name: Follow the build
      gpuready.stack.source_build:
        stage: follow
        job: "{{ _gpuready_change.build }}"
        assignment: "{{ _gpuready_build.assignment }}"

- name: Copy the build to the controller's cache
  gpuready.stack.source_build:
    stage: share
    job: "{{ _gpuready_change.build }}"
    assignment: "{{ _gpuready_build.assignment }}"
  when: _gpuready_build.assignment.shares

- name: Put the build in place
  gpuready.stack.source_build:
    stage: install
    job: "{{ _gpuready_change.build }}"
    assignment: "{{ _gpuready_build.assignment }}"
  register: _gpuready_built

- name: Install the built wheel and what it needs
  ansible.builtin.include_tasks: wheels.yml
  vars:
    _gpuready_change:
      wheels: "{{ _gpuready_built.wheels }}"
