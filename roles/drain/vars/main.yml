---
_gpuready_scheduler_host: "{{ gpuready_scheduler_host | default(inventory_hostname, true) | trim }}"
# On the controller, the commands and their credentials are the user's own.
_gpuready_scheduler_needs_root: "{{ _gpuready_scheduler_host != 'localhost' or inventory_hostname == 'localhost' }}"
