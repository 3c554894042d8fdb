---
# The other settings are in .config/molecule/config.yml, and the nodes in lab.yml.
shared_state: false
scenario:
  name: frameworks
  test_sequence: [create, check, converge, idempotence, verify, destroy]
ansible:
  env:
    GPUREADY_LAB: molecule-frameworks
  playbooks:
    converge: ../shared/site.yml
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.cache/gpuready-lab-molecule-frameworks/inventory.json
        - --extra-vars=gpuready_lock=none
