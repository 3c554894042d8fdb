---
# The other settings are in .config/molecule/config.yml, and the node in lab.yml. The tests make the changes.
shared_state: false
scenario:
  name: schedulers
  test_sequence: [create, prepare, verify, destroy]
ansible:
  env:
    GPUREADY_LAB: molecule-schedulers
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.cache/gpuready-lab-molecule-schedulers/inventory.json
