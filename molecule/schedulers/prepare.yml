---
- name: Make the node a Slurm cluster
  hosts: lab
  gather_facts: false
  become: true
  tasks:
    - name: Create the directory of Slurm's settings
      ansible.builtin.file:
        path: /etc/slurm
        state: directory
        mode: "0755"

    - name: Write them
      ansible.builtin.copy:
        dest: /etc/slurm/slurm.conf
        mode: "0644"
        content: |
          ClusterName=lab
          SlurmctldHost={{ inventory_hostname }}(127.0.0.1)
          SlurmUser=slurm
          StateSaveLocation=/var/lib/slurm/slurmctld
          SlurmdSpoolDir=/var/lib/slurm/slurmd
          ProctrackType=proctrack/linuxproc
          NodeName={{ inventory_hostname }} NodeAddr=127.0.0.1
          PartitionName=all Nodes=ALL Default=YES

    - name: Install Slurm
      ansible.builtin.command: sh -c 'apt-get update && apt-get install --yes --no-install-recommends slurmctld slurmd'
      changed_when: true

    - name: Start it
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        state: started
      loop: [munge, slurmctld, slurmd]
