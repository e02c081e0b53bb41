"""Functions for own-functions.yaml and logs-to-database.yaml."""

from rdkit.Chem import rdMolDescriptors


def has_rings(record, at_least=1):
    return rdMolDescriptors.CalcNumRings(record.mol) >= at_least


def add_stereocentres(record):
    return {**record, "stereocentres": rdMolDescriptors.CalcNumAtomStereoCenters(record.mol)}


def is_human(record):
    return "bot" not in (record["user_agent"] or "").lower()


def add_section(record):
    return {**record, "section": (record["uri"] or "").strip("/").partition("/")[0]}
