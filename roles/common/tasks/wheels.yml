---
- name: Download and install wheels
  gpuready.stack.wheel_environment:
    path: "{{ item.path }}"
    prefix: "{{ item.prefix }}"
    python: "{{ item.python }}"
    requirements: "{{ item.requirements | default(omit) }}"
    index: "{{ item['index'] }}"
    first_index: "{{ item.first_index }}"
    proxy: "{{ gpuready_proxy | default(omit) }}"
  loop: "{{ _gpuready_change.wheels }}"
  loop_control:
    label: "{{ item.path }}"
