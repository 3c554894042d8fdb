"""Read an inventory as ansible-playbook does. Ansible's state is global, so that happens in a process of its own."""
