---
- name: Plan what can be done while the node works
  gpuready.stack.rollout_plan:
    step: stage
  timeout: 900
  register: gpuready_plan

- name: Claim the node
  gpuready.stack.rollout_step:
    event: claim
    node: "{{ gpuready_plan.to_remember }}"

- name: Stage
  timeout: "{{ ansible_facts.gpu_rollout.step_timeout }}"
  block:
    - name: Use the Python that the plan found
      ansible.builtin.import_role:
        name: gpuready.stack.plan
        tasks_from: python

    - name: Stage the driver
      ansible.builtin.include_role:
        name: gpuready.stack.driver
        tasks_from: stage
      vars:
        _gpuready_change: "{{ gpuready_plan.staging.driver }}"
      when: gpuready_plan.staging.driver is not none

    # By number: with hosts that have different items, Ansible would not keep their order.
    - name: Stage what gets a folder of its own
      ansible.builtin.include_role:
        name: gpuready.stack.common
        apply:
          # A build from source may take hours.
          timeout: "{{ 0 if 'build' in _gpuready_change else ansible_facts.gpu_rollout.step_timeout }}"
      vars:
        _gpuready_change: "{{ gpuready_plan.staging.others[_gpuready_number] }}"
      loop: "{{ range(gpuready_plan.staging.others | length) | list }}"
      loop_control:
        loop_var: _gpuready_number

    - name: Note that the node is staged
      gpuready.stack.rollout_step:
        event: passed
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: failed.yml
