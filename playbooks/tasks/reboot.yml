---
- name: See that the node is still this rollout's
  gpuready.stack.rollout_step:
    event: hold
  when: _gpuready_run is defined

- name: Reboot the nodes that have no driver loaded
  ansible.builtin.reboot:
  when: not gpuready_plan.in_service

- name: Reboot the other nodes, one at a time
  ansible.builtin.reboot:
  throttle: "{{ _gpuready_throttle | default(1) }}"
  when: gpuready_plan.in_service

- name: Plan what had to wait for the driver, such as its MIG layout
  gpuready.stack.gpu_plan:
    roles: [driver]
    pins: "{{ gpuready_plan.pins }}"
  register: _gpuready_after_reboot

- name: Finish the driver
  ansible.builtin.include_role:
    name: gpuready.stack.driver
    tasks_from: apply
  vars:
    _gpuready_change: "{{ _gpuready_after_reboot.changes.driver }}"
  when: "'driver' in _gpuready_after_reboot.todo and _gpuready_after_reboot.in_service"
