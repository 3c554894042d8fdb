---
- name: Use the Python that the plan found
  ansible.builtin.import_role:
    name: gpuready.stack.plan
    tasks_from: python

# Not a loop: with hosts that need different roles, Ansible would not keep a loop's order.
- name: Run the driver role
  ansible.builtin.include_role:
    name: gpuready.stack.driver
  when: "'driver' in gpuready_plan.todo"

- name: Run the nouveau role
  ansible.builtin.include_role:
    name: gpuready.stack.nouveau
  when: "'nouveau' in gpuready_plan.todo"

- name: Run the cuda role
  ansible.builtin.include_role:
    name: gpuready.stack.cuda
  when: "'cuda' in gpuready_plan.todo"

- name: Run the cudnn role
  ansible.builtin.include_role:
    name: gpuready.stack.cudnn
  when: "'cudnn' in gpuready_plan.todo"

- name: Run the nccl role
  ansible.builtin.include_role:
    name: gpuready.stack.nccl
  when: "'nccl' in gpuready_plan.todo"

- name: Run the bazel role
  ansible.builtin.include_role:
    name: gpuready.stack.bazel
  when: "'bazel' in gpuready_plan.todo"

- name: Run the pytorch role
  ansible.builtin.include_role:
    name: gpuready.stack.pytorch
  when: "'pytorch' in gpuready_plan.todo"

- name: Run the tensorflow role
  ansible.builtin.include_role:
    name: gpuready.stack.tensorflow
  when: "'tensorflow' in gpuready_plan.todo"

- name: Run the jax role
  ansible.builtin.include_role:
    name: gpuready.stack.jax
  when: "'jax' in gpuready_plan.todo"

- name: Run the mxnet role
  ansible.builtin.include_role:
    name: gpuready.stack.mxnet
  when: "'mxnet' in gpuready_plan.todo"

- name: Run the torch7 role
  ansible.builtin.include_role:
    name: gpuready.stack.torch7
  when: "'torch7' in gpuready_plan.todo"

- name: Run the keras role
  ansible.builtin.include_role:
    name: gpuready.stack.keras
  when: "'keras' in gpuready_plan.todo"

- name: Run the samples role
  ansible.builtin.include_role:
    name: gpuready.stack.samples
  when: "'samples' in gpuready_plan.todo"

- name: Run the workstation role
  ansible.builtin.include_role:
    name: gpuready.stack.workstation
  when: "'workstation' in gpuready_plan.todo"

- name: Reboot, with consent
  ansible.builtin.include_tasks: reboot.yml
  when: "'reboot' in gpuready_plan.todo or (gpuready_plan.may_reboot and _gpuready_switch.needs_reboot | default(false))"

- name: Run the verify role
  ansible.builtin.include_role:
    name: gpuready.stack.verify
  when: "'verify' in gpuready_plan.todo"
