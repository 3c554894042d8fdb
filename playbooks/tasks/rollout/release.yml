---
- name: Release the node, whose turn has not come
  gpuready.stack.rollout_step:
    event: release
