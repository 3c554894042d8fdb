---
- name: Gather what the lock file needs, for `gpuready bundle`
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Download for a bare node like this one
      gpuready.stack.gpu_bundle:
        folder: "{{ _gpuready_folder }}"
