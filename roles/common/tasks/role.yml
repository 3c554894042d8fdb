---
- name: Plan for this role alone
  ansible.builtin.include_role:
    name: gpuready.stack.plan
  vars:
    _gpuready_roles: ["{{ _gpuready_role }}"]
  when: _gpuready_is_planned is undefined

- name: Install first what the plan has added beneath this role
  ansible.builtin.include_tasks: beneath.yml
  when: _gpuready_is_planned is undefined and gpuready_plan.todo | length > 0

- name: Apply this role's changes
  ansible.builtin.include_role:
    name: gpuready.stack.common
  vars:
    _gpuready_change: "{{ gpuready_plan.changes[_gpuready_role] }}"
  when: _gpuready_role in gpuready_plan.todo
