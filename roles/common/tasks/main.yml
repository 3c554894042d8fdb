---
- name: Create gpuready's own directories
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ _gpuready_change.homes }}"

- name: Note the stack to go back to
  ansible.builtin.copy:
    dest: "{{ _gpuready_change.record.path }}"
    content: "{{ _gpuready_change.record.content }}"
    mode: "0644"
  when: "'record' in _gpuready_change"

- name: Upload local files
  ansible.builtin.copy:
    src: "{{ item.source }}"
    dest: "{{ item.path }}"
    decrypt: false
    mode: "0644"
  loop: "{{ _gpuready_change.uploads }}"
  loop_control:
    label: "{{ item.path | basename }}"

- name: Copy files from the bundle
  gpuready.stack.bundle_files:
    bundle: "{{ _gpuready_change.bundle.path }}"
    files: "{{ _gpuready_change.bundle.files }}"
  when: "'bundle' in _gpuready_change"

- name: Delete files
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _gpuready_change.absent }}"

- name: Install system packages
  gpuready.stack.system_packages:
    job: "{{ _gpuready_change.packages }}"
    finish: "{{ 'finish' in _gpuready_change }}"
    proxy: "{{ gpuready_proxy | default(omit) }}"
  when: "'packages' in _gpuready_change"

- name: Download and install conda packages
  gpuready.stack.conda_prefix:
    path: "{{ item.path }}"
    channel: "{{ item.channel }}"
    packages: "{{ item.packages }}"
    absent: "{{ item.absent }}"
    installer: "{{ item.installer }}"
    proxy: "{{ gpuready_proxy | default(omit) }}"
  loop: "{{ _gpuready_change.conda }}"
  loop_control:
    label: "{{ item.path }}"

- name: Install Bazel's own release
  gpuready.stack.bazel_binary:
    path: "{{ _gpuready_change.binary.path }}"
    file: "{{ _gpuready_change.binary.file }}"
    sha256: "{{ _gpuready_change.binary.sha256 }}"
    url: "{{ _gpuready_change.binary.url | default(omit) }}"
    proxy: "{{ gpuready_proxy | default(omit) }}"
  when: "'binary' in _gpuready_change"

- name: Download and install wheels
  ansible.builtin.import_tasks: wheels.yml

- name: Build from source
  ansible.builtin.include_tasks: build.yml
  when: "'build' in _gpuready_change"

- name: Put the toolkit or library in place
  gpuready.stack.toolkit_piece:
    path: "{{ _gpuready_change.piece.path }}"
    piece: "{{ _gpuready_change.piece.piece }}"
    job: "{{ _gpuready_change.piece.job }}"
    uploads: "{{ _gpuready_change.uploads | map(attribute='path') }}"
    replaces: "{{ _gpuready_change.piece.replaces }}"
    vacate: "{{ _gpuready_change.piece.vacate }}"
    old_prefix: "{{ _gpuready_change.piece.old_prefix }}"
    proxy: "{{ gpuready_proxy | default(omit) }}"
  when: "'piece' in _gpuready_change"

- name: Show the packages in the toolkit's directory
  gpuready.stack.toolkit_links:
    prefix: "{{ _gpuready_change.toolkit.prefix }}"
    path: "{{ _gpuready_change.toolkit.path }}"
  when: "'toolkit' in _gpuready_change"

- name: Create directories
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ _gpuready_change.directories }}"

- name: Write files
  ansible.builtin.copy:
    dest: "{{ item.path }}"
    content: "{{ item.content }}"
    owner: root
    group: root
    mode: "{{ item.mode }}"
  loop: "{{ _gpuready_change.files }}"
  loop_control:
    label: "{{ item.path }}"

- name: Point links
  ansible.builtin.file:
    path: "{{ item.path }}"
    src: "{{ item.target }}"
    state: link
    follow: false
  loop: "{{ _gpuready_change.links }}"
  loop_control:
    label: "{{ item.path }}"

- name: Refresh the loader's cache
  ansible.builtin.command: ldconfig
  changed_when: true
  when: "'ldconfig' in _gpuready_change"
