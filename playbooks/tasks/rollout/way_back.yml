---
# In a file of its own, because a task that is skipped still overwrites what it registers.
- name: Plan for the stack from before
  gpuready.stack.rollout_plan:
    step: undo
  register: gpuready_plan
