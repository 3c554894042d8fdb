---
- name: Return the node to service, unless someone else has drained it
  gpuready.stack.scheduler_node:
    state: in_service
  delegate_to: "{{ _gpuready_scheduler_host }}"
  become: "{{ _gpuready_scheduler_needs_root }}"
