---
# Not a loop: with hosts that need different roles, Ansible would not keep a loop's order.
- name: Apply the changes to the toolkit
  ansible.builtin.include_role:
    name: gpuready.stack.common
  vars:
    _gpuready_change: "{{ gpuready_plan.changes.cuda }}"
  when: "'cuda' in gpuready_plan.todo"

- name: Apply the changes to cuDNN
  ansible.builtin.include_role:
    name: gpuready.stack.common
  vars:
    _gpuready_change: "{{ gpuready_plan.changes.cudnn }}"
  when: "'cudnn' in gpuready_plan.todo"

- name: Apply the changes to NCCL
  ansible.builtin.include_role:
    name: gpuready.stack.common
  vars:
    _gpuready_change: "{{ gpuready_plan.changes.nccl }}"
  when: "'nccl' in gpuready_plan.todo"

- name: Apply the changes to Bazel
  ansible.builtin.include_role:
    name: gpuready.stack.common
  vars:
    _gpuready_change: "{{ gpuready_plan.changes.bazel }}"
  when: "'bazel' in gpuready_plan.todo"
