---
# Each bundle is made from a connected node, for a twin that is cut off.
nodes:
  debian: {gpus: P4}
  debian-apart: {gpus: P4}
  amazon: {gpus: L4, system: amzn2023}
  amazon-apart: {gpus: L4, system: amzn2023}
