---
- name: Drain
  block:
    - name: Run the drain role
      ansible.builtin.import_role:
        name: gpuready.stack.drain
      # It has a limit of its own.
      timeout: 0

    # Here a refusal finds the node unchanged, and so free to go back to work.
    - name: Plan the change
      gpuready.stack.rollout_plan:
        step: change
      register: gpuready_plan
      when: ansible_facts.gpu_rollout.then == 'changing'

    - name: Note that the node is drained
      gpuready.stack.rollout_step:
        event: passed
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: failed.yml
