---
# The node's record says which step is next, so the same tasks start a turn and resume one.
- name: Begin the node's turn
  gpuready.stack.rollout_step:
    event: "{{ 'recall' if _gpuready_is_recalled | default(false) else 'begin' }}"
    is_canary: "{{ inventory_hostname in _gpuready_turns.canaries }}"
    why: The rollout was aborted.
  # Ansible would end the whole playbook at a wave whose every host is unreachable.
  ignore_unreachable: "{{ _gpuready_turns.admitted is defined }}"
  register: _gpuready_begun

- name: Take the node's steps
  timeout: "{{ ansible_facts.gpu_rollout.step_timeout }}"
  vars:
    _gpuready_is_planned: true
    _gpuready_overrides: "{{ ansible_facts.gpu_rollout.overrides }}"
    # The rollout keeps its own count of the nodes that are out of service.
    _gpuready_throttle: 0
  block:
    - name: Drain the node
      ansible.builtin.include_tasks: drain.yml
      when: ansible_facts.gpu_rollout.state == 'draining'

    - name: Change the node
      ansible.builtin.include_tasks: change.yml
      when: ansible_facts.gpu_rollout.state == 'changing'

    - name: Roll the node back
      ansible.builtin.include_tasks: change.yml
      vars:
        _gpuready_pins: "{{ ansible_facts.gpu_rollout.pins }}"
      when: ansible_facts.gpu_rollout.state == 'undoing'

    - name: Return the node
      ansible.builtin.include_tasks: return.yml
      when: ansible_facts.gpu_rollout.state == 'returning'
