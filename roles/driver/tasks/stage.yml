---
- name: Install build tools and write settings
  ansible.builtin.import_role:
    name: gpuready.stack.common

- name: Give DKMS a signing key
  gpuready.stack.signing_key:
    private_path: "{{ _gpuready_change.key.private }}"
    certificate_path: "{{ _gpuready_change.key.certificate }}"
    private_key: "{{ lookup('ansible.builtin.file', _gpuready_change.key.site_key) if _gpuready_change.key.site else omit }}"
    certificate: "{{ _gpuready_change.key.site or omit }}"
  no_log: "{{ _gpuready_change.key.site | default('') | length > 0 }}"
  when: "'key' in _gpuready_change"

- name: Have DKMS sign its modules
  ansible.builtin.lineinfile:
    path: /etc/dkms/framework.conf
    line: sign_tool={{ _gpuready_change.sign_tool }}
  when: "'sign_tool' in _gpuready_change"

- name: Download the driver and build its module
  gpuready.stack.driver_stage:
    new: "{{ _gpuready_change.switch.new }}"
    old: "{{ _gpuready_change.switch.old or omit }}"
    rollout: "{{ _gpuready_run.id | default(omit) }}"
    proxy: "{{ gpuready_proxy | default(omit) }}"
  when: _gpuready_change.switch.new | default(none) is not none and 'is_staged' not in _gpuready_change
