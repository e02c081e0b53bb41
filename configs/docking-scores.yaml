# After docking: the best ligand of each scaffold. Run docking.yaml first. See docs/whole-jobs.md.
# The sample's scores are made up.
input: results/to-dock.sdf/
stages:
  - join: {with: samples/scores.csv, key: {left: id, right: ligand}}
  - compute: [-score / heavy_atoms as efficiency]
  - top: {by: score, ascending: true, count: 1, per: scaffold}
  - sort: score
  - select: [smiles, id, scaffold, score, efficiency, all_id, all_source_file]
output: results/best-ligands.csv
