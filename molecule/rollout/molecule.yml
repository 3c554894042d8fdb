---
# The other settings are in .config/molecule/config.yml. The tests make the changes, so there is nothing to converge.
shared_state: false
scenario:
  name: rollout
  test_sequence: [create, verify, destroy]
ansible:
  env:
    GPUREADY_LAB: molecule-rollout
  playbooks:
    create: create.yml
