---
# For `gpuready rollout`, which decides when each node runs each phase. rollout.yml is the one to run by hand.
- name: Run one phase of a rollout
  hosts: all
  gather_facts: false
  become: true
  # No node waits for another. While it waits for one alone, the usual strategy takes a fifth of the processor time.
  strategy: ansible.builtin.{{ 'linear' if _gpuready_is_alone | default(false) else 'host_pinned' }}
  tasks:
    - name: Run the phase
      ansible.builtin.include_tasks: tasks/rollout/{{ _gpuready_phase }}.yml
