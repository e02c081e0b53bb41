"""Compiled: counts of stereocentres. As for RDKit, ring atoms that are only cis or trans to each other are none."""

from ..layout import Molecule
from ..stereo.perception import perceive_stereo
from ..toolchain.jit import compiled


@compiled
def stated(mol: Molecule) -> int:
    mol.doubt = perceive_stereo(mol)
    count = 0
    for index in mol.stereo.centres[: mol.stereo.centre_count]:
        count += mol.stereo.atoms[index].label != 0
    return count


@compiled
def unstated(mol: Molecule) -> int:
    mol.doubt = perceive_stereo(mol)
    return mol.stereo.unstated_count


@compiled
def both(mol: Molecule) -> int:
    return stated(mol) + mol.stereo.unstated_count
