---
# The other settings are in .config/molecule/config.yml, and the nodes in lab.yml.
shared_state: false
scenario:
  name: bundle
  test_sequence: [create, verify, destroy]
ansible:
  env:
    GPUREADY_LAB: molecule-bundle
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.cache/gpuready-lab-molecule-bundle/inventory.json
        - --extra-vars=gpuready_lock=none
