---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the fleet, in place of what an interrupted run left
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, rollout.clones]
        chdir: "{{ playbook_dir }}/.."
      changed_when: true
