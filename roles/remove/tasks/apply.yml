---
- name: Use the Python that the plan found
  ansible.builtin.import_role:
    name: gpuready.stack.plan
    tasks_from: python

- name: Have DKMS sign as it did before
  ansible.builtin.lineinfile:
    path: /etc/dkms/framework.conf
    line: sign_tool={{ _gpuready_change.sign_tool }}
    state: absent
  when: _gpuready_change.sign_tool is not none

- name: Stop the workstation's tools
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: stopped
  loop: "{{ _gpuready_change.stop }}"

- name: Stop source builds, and remove their user
  gpuready.stack.build_removal:
  when: _gpuready_change.has_build_user

- name: Delete settings, links and toolkits
  gpuready.stack.stack_removal:
    paths: "{{ _gpuready_change.paths }}"
    toolkits: "{{ _gpuready_change.toolkits }}"

- name: Unload the driver, purge the packages and give nouveau back
  gpuready.stack.driver_switch:
    switch: "{{ _gpuready_change.switch }}"
  register: _gpuready_switch

- name: Refresh the loader's cache
  ansible.builtin.command: ldconfig
  changed_when: true

- name: Reboot, with consent and one node at a time
  ansible.builtin.reboot:
  throttle: 1
  when: _gpuready_switch.needs_reboot and _gpuready_change.may_reboot

# Last, as the Python that runs these tasks may be among them.
- name: Delete gpuready's own directories
  gpuready.stack.stack_removal:
    paths: "{{ _gpuready_change.last }}"
