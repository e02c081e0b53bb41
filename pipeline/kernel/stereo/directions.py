"""Compiled: the ways from an atom of a molfile to its neighbours, and the angles between them.

A coordinate that cannot be read is NaN. Every test here is so worded that NaN fails it.
"""

from ..layout import Molecule, StatedNeighbour
from ..read.molfile import COORDINATE_WIDTH, coordinate
from ..toolchain.jit import bytes_at, compiled, square_root
from .stated import list_neighbours

X, Y, Z = range(3)


@compiled
def position(mol: Molecule, source: int, axis: int) -> float:
    text = mol.transcript[: mol.transcript_size] if mol.transcript_size else bytes_at(mol.text, mol.text_size)
    return coordinate(text, mol.atoms[source].origin + axis * COORDINATE_WIDTH)


@compiled
def list_directions(mol: Molecule, index: int, side: int) -> int:
    """As `list_neighbours`, with the way to each."""
    source, count = mol.stereo.atoms[index].source, list_neighbours(mol, index, side)
    x, y, z = position(mol, source, X), position(mol, source, Y), position(mol, source, Z) if mol.spatial else 0.0
    for listed in range(count):
        way = mol.stereo.around[side, listed]
        way.x, way.y = position(mol, way.source, X) - x, position(mol, way.source, Y) - y
        way.z = position(mol, way.source, Z) - z if mol.spatial else 0.0
    return count


@compiled
def dot(one: StatedNeighbour, other: StatedNeighbour) -> float:
    return one.x * other.x + one.y * other.y + one.z * other.z


@compiled
def cosine(one: StatedNeighbour, other: StatedNeighbour) -> float:
    return dot(one, other) / square_root(dot(one, one) * dot(other, other))


@compiled
def sine(one: StatedNeighbour, other: StatedNeighbour) -> float:
    """In a flat drawing. It is positive for a turn to the left."""
    return (one.x * other.y - one.y * other.x) / square_root(dot(one, one) * dot(other, other))


@compiled
def volume(first: StatedNeighbour, second: StatedNeighbour, third: StatedNeighbour) -> float:
    """Positive if the three are the first neighbours of an anticlockwise centre."""
    return (
        first.x * (second.y * third.z - second.z * third.y)
        + first.y * (second.z * third.x - second.x * third.z)
        + first.z * (second.x * third.y - second.y * third.x)
    )
