---
- name: Return
  block:
    - name: Run the drain role's other half
      ansible.builtin.import_role:
        name: gpuready.stack.drain
        tasks_from: return

    - name: Note that the turn is over
      gpuready.stack.rollout_step:
        event: passed
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: failed.yml
