# SCHEDULER=tcp://host:8786 molbag run configs/remote-scheduler.yaml
input: samples/molecules.smi
stages:
  - count_atoms
cluster:
  scheduler: ${SCHEDULER}
