---
- name: Gate the whole fleet
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Name the rollout # noqa: run-once[task]
      gpuready.stack.rollout_schedule:
        decide: run
      run_once: true
      register: _gpuready_run

    - name: Gate each node
      ansible.builtin.import_tasks: tasks/rollout/gate.yml

    - name: Lay out the waves # noqa: run-once[task]
      gpuready.stack.rollout_schedule:
        decide: waves
      run_once: true
      register: _gpuready_laid_out

    - name: Keep them where a play's keywords can read them # noqa: run-once[task]
      ansible.builtin.set_fact:
        _gpuready_waves: "{{ _gpuready_laid_out }}"
      run_once: true
      delegate_to: localhost
      delegate_facts: true

- name: Stage every node while it works
  hosts: &in_order "{{ hostvars.localhost._gpuready_waves.order | default(['!all'], true) if not ansible_check_mode else '!all' }}"
  gather_facts: false
  become: true
  strategy: ansible.builtin.host_pinned
  tasks:
    - name: Stage the node
      ansible.builtin.include_tasks: tasks/rollout/stage.yml
      when: ansible_facts.gpu_rollout.state == 'gated'

- name: Give the nodes their turns, wave by wave
  hosts: *in_order
  serial: "{{ hostvars.localhost._gpuready_waves.sizes | default([1], true) }}"
  gather_facts: false
  become: true
  tasks:
    - name: Run the wave
      ansible.builtin.include_tasks: tasks/rollout/wave.yml

- name: End the rollout
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Release the nodes that are still claimed
      ansible.builtin.import_tasks: tasks/rollout/release.yml
      when: ansible_facts.gpu_rollout.is_claimed | default(false)

    - name: Sum up # noqa: run-once[task]
      gpuready.stack.rollout_schedule:
        decide: result
      run_once: true
      when: not ansible_check_mode
