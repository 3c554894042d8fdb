---
# The other settings are in .config/molecule/config.yml. BUILD_TESTS="slow or not slow" runs every test.
scenario:
  name: builds
  test_sequence: [create, converge, verify, destroy]
ansible:
  playbooks:
    converge: ../shared/site.yml
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.cache/gpuready-lab-molecule/inventory.json
        - --extra-vars=gpuready_lock=none
        - --limit=localhost,p4,l4
verifier:
  options:
    m: ${BUILD_TESTS:-not slow}
