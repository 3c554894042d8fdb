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

- name: Apply the changes to Keras's backend TensorFlow
  ansible.builtin.include_role:
    name: gpuready.stack.common
  vars:
    _gpuready_change: "{{ gpuready_plan.changes.tensorflow }}"
  when: _gpuready_role == 'keras' and 'tensorflow' in gpuready_plan.todo

- name: Apply the changes to Keras's backend JAX
  ansible.builtin.include_role:
    name: gpuready.stack.common
  vars:
    _gpuready_change: "{{ gpuready_plan.changes.jax }}"
  when: _gpuready_role == 'keras' and 'jax' in gpuready_plan.todo

- name: Apply the changes to Keras's backend PyTorch
  ansible.builtin.include_role:
    name: gpuready.stack.common
  vars:
    _gpuready_change: "{{ gpuready_plan.changes.pytorch }}"
  when: _gpuready_role == 'keras' and 'pytorch' in gpuready_plan.todo
