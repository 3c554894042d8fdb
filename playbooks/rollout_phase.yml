---
# For `gpuready rollout`, which decides when each node runs each phase. rollout.yml is the one to run by hand.
- name: Run one phase of a rollout
  hosts: all
  gather_facts: false
  become: true
  strategy: ansible.builtin.host_pinned
  tasks:
    - name: Run the phase
      ansible.builtin.include_tasks: tasks/rollout/{{ _gpuready_phase }}.yml
