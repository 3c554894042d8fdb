---
- name: Look up the user that the tools are for
  ansible.builtin.getent:
    database: passwd
    key: "{{ _gpuready_change.user }}"

- name: Install the tools
  ansible.builtin.import_role:
    name: gpuready.stack.common

- name: Start the tools
  ansible.builtin.systemd_service:
    name: "{{ item.unit }}"
    state: "{{ item.state }}"
    enabled: true
    daemon_reload: true
  loop: "{{ _gpuready_change.services }}"
  loop_control:
    label: "{{ item.unit }}"

- name: Wait until they listen
  ansible.builtin.wait_for:
    port: "{{ item.port }}"
    timeout: 120
    msg: "{{ item.unit }} does not listen on port {{ item.port }}. `journalctl -u {{ item.unit }}` says why."
  loop: "{{ _gpuready_change.services }}"
  loop_control:
    label: "{{ item.unit }}"
