---
plugin: gpuready.stack.lab
# What it builds from source is installed on the other nodes too.
builders: [p4]
