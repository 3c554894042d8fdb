---
- name: Admit the nodes for which there is room # noqa: run-once[task]
  gpuready.stack.rollout_schedule:
    decide: turns
  run_once: true
  register: _gpuready_turns

- name: Give them their turn
  ansible.builtin.include_tasks: turn.yml
  when: inventory_hostname in _gpuready_turns.admitted

# A wave takes several rounds if a failed node has less room left, or its kind still needs a canary.
- name: Go on with the rest of the wave
  ansible.builtin.include_tasks: wave.yml
  when: _gpuready_turns.has_more
