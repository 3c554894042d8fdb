---
- name: Do all that comes before the switch
  ansible.builtin.import_tasks: stage.yml

- name: Switch to the driver
  gpuready.stack.driver_switch:
    switch: "{{ _gpuready_change.switch }}"
    rollout: "{{ _gpuready_run.id | default(omit) }}"
  when: "'switch' in _gpuready_change and not gpuready_plan.in_service"

- name: Switch the nodes that have a driver loaded, one at a time
  gpuready.stack.driver_switch:
    switch: "{{ _gpuready_change.switch }}"
    rollout: "{{ _gpuready_run.id | default(omit) }}"
  throttle: "{{ _gpuready_throttle | default(1) }}"
  register: _gpuready_switch
  when: "'switch' in _gpuready_change and gpuready_plan.in_service"

- name: Start the daemons at boot # noqa: command-instead-of-module (Ubuntu's units are static, so cannot be enabled)
  ansible.builtin.command:
    argv: "{{ ['systemctl', 'add-wants', 'multi-user.target'] + _gpuready_change.enable }}"
  changed_when: true
  when: _gpuready_change.enable | default([]) | length > 0

- name: Start the daemons
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: started
    daemon_reload: true
  loop: "{{ _gpuready_change.start | default([]) }}"
  when: not _gpuready_switch.needs_reboot | default(false)
