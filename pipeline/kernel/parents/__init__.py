"""The commonest changes that the ChEMBL Structure Pipeline makes, as `chem.parents` applies it."""
