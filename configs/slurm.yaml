# Run this on a login node. The input and output must be on a disk that the compute nodes see.
input: samples/molecules.smi
stages:
  - search: NC(=O)C(=O)N
output: results/oxamides-slurm.smi
cluster:
  slurm:
    jobs: 2
    cores: 2
    memory: 2GB
    walltime: "01:00:00"
    # Any other option of dask-jobqueue's SLURMCluster goes here too: queue, account, interface, ...
