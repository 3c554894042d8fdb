---
- name: Run one NCCL all-reduce over the GPUs of all hosts
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Probe the node as it is now
      gpuready.stack.gpu_plan:
        purpose: verify
      register: _gpuready_state

    - name: Build the program
      gpuready.stack.nccl_all_reduce:
        step: build
        expected: "{{ _gpuready_state.expected }}"
      register: _gpuready_all_reduce
      when: "'expected' in _gpuready_state"

    - name: Take part
      when: "'address' in _gpuready_all_reduce"
      block:
        - name: Start the program
          gpuready.stack.nccl_all_reduce:
            step: start
            expected: "{{ _gpuready_state.expected }}"

        - name: Wait for the sums
          gpuready.stack.nccl_all_reduce:
            step: finish
            expected: "{{ _gpuready_state.expected }}"
