---
- name: Probe the node as it is now
  gpuready.stack.gpu_plan:
    purpose: verify
    pins: "{{ _gpuready_pins | default({}) }}"
  register: _gpuready_state

- name: Build and run the checks
  gpuready.stack.gpu_verify:
    expected: "{{ _gpuready_state.expected }}"
    checks: "{{ _gpuready_state.checks }}"
  register: gpuready_verification
  when: "'expected' in _gpuready_state"

- name: Compare the node's speed with its twins'
  gpuready.stack.gpu_twins:
  when: gpuready_verification.checks | default([]) | selectattr('benchmark', 'defined') | length > 0
