---
- name: Bring the CUDA samples to the plan
  ansible.builtin.include_role:
    name: gpuready.stack.common
    tasks_from: role
  vars:
    _gpuready_role: samples

- name: Fetch the CUDA samples
  gpuready.stack.cuda_samples:
    path: "{{ gpuready_plan.changes.samples.fetch.path }}"
    repository: "{{ gpuready_plan.changes.samples.fetch.repository }}"
    commit: "{{ gpuready_plan.changes.samples.fetch.commit }}"
    proxy: "{{ gpuready_proxy | default(omit) }}"
  when: "'samples' in gpuready_plan.todo and 'fetch' in gpuready_plan.changes.samples"
