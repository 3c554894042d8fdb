---
# The other settings are in .config/molecule/config.yml, and the nodes in lab.yml.
shared_state: false
scenario:
  name: checks
  test_sequence: [create, converge, verify, destroy]
ansible:
  env:
    GPUREADY_LAB: molecule-checks
  playbooks:
    converge: ../shared/site.yml
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.cache/gpuready-lab-molecule-checks/inventory.json
        - --extra-vars=gpuready_lock=none
