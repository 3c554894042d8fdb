---
- name: Change, in either direction
  block:
    - name: Plan the way back
      ansible.builtin.include_tasks: way_back.yml
      when: ansible_facts.gpu_rollout.state == 'undoing'

    - name: Change what differs, and prove the result
      ansible.builtin.include_tasks: ../apply.yml

    - name: Run the site's own check # noqa: command-instead-of-shell
      ansible.builtin.shell: "{{ gpuready_site_check }}"
      changed_when: false
      when: gpuready_site_check | default('', true) | string | length > 0

    - name: Judge the checks
      gpuready.stack.rollout_step:
        event: passed
        checks: "{{ gpuready_verification.checks }}"
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: failed.yml
