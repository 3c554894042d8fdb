---
- name: Plan for this role alone
  ansible.builtin.include_role:
    name: gpuready.stack.plan
  vars:
    _gpuready_roles: [workstation]
  when: _gpuready_is_planned is undefined

- name: Bring the workstation's tools to the plan
  ansible.builtin.include_tasks: apply.yml
  vars:
    _gpuready_change: "{{ gpuready_plan.changes.workstation }}"
  when: "'workstation' in gpuready_plan.todo"
