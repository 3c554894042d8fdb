---
- name: Take the node out of service, and wait for its jobs
  gpuready.stack.scheduler_node:
    state: drained
  delegate_to: "{{ _gpuready_scheduler_host }}"
  become: "{{ _gpuready_scheduler_needs_root }}"
