---
- name: Bring JAX to the plan
  ansible.builtin.include_role:
    name: gpuready.stack.common
    tasks_from: role
  vars:
    _gpuready_role: jax
