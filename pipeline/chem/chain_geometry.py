"""How coordinates and wedges show the stereo of a chain of double bonds, such as an allene."""

from __future__ import annotations

from collections.abc import Sequence

from rdkit import Chem
from rdkit.Geometry import Point3D

from .stereo import ALLENE, CUMULATED, Mark, marks_of

_RISE = {Chem.BondDir.BEGINWEDGE: 1, Chem.BondDir.BEGINDASH: -1}
_LEAST_SHOWN = 0.1  # the sine or cosine of a twist, times the sines of the two bonds' angles with the chain


def sense_shown(mol: Chem.Mol, chain: Mark) -> bool | None:
    """None if an allene is flat, or a planar chain is twisted or drawn as a straight line."""
    place = mol.GetConformer().GetAtomPosition
    axis = _unit(place(chain.atoms[-1]) - place(chain.atoms[0]))
    first, second = (
        _across(mol, axis, end, side, chain.kind == ALLENE) for end, side in zip(chain.ends, chain.sides, strict=True)
    )
    shown = axis.DotProduct(second.CrossProduct(first)) if chain.kind == ALLENE else first.DotProduct(second)
    return bool(shown > 0) if abs(shown) > _LEAST_SHOWN else None


def _across(mol: Chem.Mol, axis: Point3D, end: int, side: Sequence[int], wedges_count: bool) -> Point3D:
    """The normal of an end's plane, by its first neighbour. It is zero if both are on one side of the axis."""
    conformer, steps = mol.GetConformer(), []
    for neighbour in side:
        step = _unit(conformer.GetAtomPosition(neighbour) - conformer.GetAtomPosition(end))
        bond = mol.GetBondBetweenAtoms(end, neighbour)
        if wedges_count and not conformer.Is3D() and bond.GetBeginAtomIdx() == end:
            step.z = _RISE.get(bond.GetBondDir(), 0)
        steps.append(axis.CrossProduct(_unit(step)))
    if len(steps) == 1:
        return steps[0]
    return (steps[0] - steps[1]) / 2 if steps[0].DotProduct(steps[1]) < 0 else Point3D()


def _unit(vector: Point3D) -> Point3D:
    return vector / (vector.Length() or 1)


def twist_chains(mol: Chem.Mol) -> None:
    """RDKit's coordinates take no account of allenes and cumulenes. Those outside rings are turned to their sense."""
    for chain in (mark for mark in marks_of(mol) if mark.kind in CUMULATED):
        from rdkit.Chem.rdMolTransforms import SetDihedralDeg

        angle = ((90, -90) if chain.kind == ALLENE else (180, 0))[chain.sense]
        if not mol.GetBondBetweenAtoms(*chain.atoms[:2]).IsInRing():
            for conformer in mol.GetConformers():
                if conformer.Is3D() or chain.kind != ALLENE:
                    SetDihedralDeg(conformer, chain.sides[0][0], *chain.atoms[:2], chain.sides[1][0], angle)
