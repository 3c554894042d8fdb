---
- name: Note that the step has failed
  gpuready.stack.rollout_step:
    event: failed
    why: "{{ ansible_failed_task.name }}: {{ (ansible_failed_result.stderr | default('') or ansible_failed_result.msg | default(''))[:2000] }}"
