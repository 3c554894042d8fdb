---
- name: Use the drain role by itself
  hosts: lab
  gather_facts: false
  tasks:
    - name: Drain, or return
      ansible.builtin.include_role:
        name: gpuready.stack.drain
        tasks_from: "{{ half }}"
