---
- name: Probe, solve and gate, as if the node were idle
  gpuready.stack.rollout_plan:
    step: gate
  check_mode: true
  timeout: 900
  register: _gpuready_gate

- name: See that the scheduler knows the node
  ansible.builtin.include_role:
    name: gpuready.stack.drain
    apply:
      check_mode: true
  when: ansible_facts.gpu_rollout.has_scheduler and ansible_facts.gpu_rollout.state in ['gated', 'staged']
