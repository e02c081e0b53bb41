"""Takes atoms out of a molecule without harm to what names the others by number, such as brackets and link nodes."""

from __future__ import annotations

from collections.abc import Callable, Collection

from rdkit import Chem

from ..errors import RecordError
from .annotations import LINK_NODES, SEVERAL_ENDS, Annotation, annotations_of, has_repeats
from .smiles_text import output_order
from .stereo import atoms_of

_PLACE = "_place"
_SPANNING = (SEVERAL_ENDS, "polymer brackets", "link nodes")
_STAR = Chem.MolFromSmarts("[#0]")


def has_star(mol: Chem.Mol) -> bool:
    return bool(mol.HasSubstructMatch(_STAR))


def spans_of(mol: Chem.Mol) -> list[Annotation]:
    """Its multi-centre bonds, polymer brackets and link nodes."""
    if not has_repeats(mol) and not has_star(mol):
        return []
    return [annotation for annotation in annotations_of(mol) if annotation.kind in _SPANNING]


def with_places(mol: Chem.Mol) -> Chem.RWMol:
    """A copy whose atoms remember their indices."""
    marked = Chem.RWMol(mol)
    for atom in atoms_of(marked):
        atom.SetIntProp(_PLACE, atom.GetIdx())
    return marked


def places_of(mol: Chem.Mol) -> list[int]:
    return [atom.GetIntProp(_PLACE) for atom in atoms_of(mol) if atom.HasProp(_PLACE)]


def respelled(marked: Chem.Mol) -> tuple[Chem.Mol, list[int]] | None:
    """As read from its canonical SMILES, so in a canonical order, and the places that `with_places` gave its atoms."""
    for atom in atoms_of(marked):
        atom.SetAtomMapNum(0)
    reading = Chem.SmilesParserParams()
    reading.removeHs = False
    ordered, places = Chem.MolFromSmiles(Chem.MolToSmiles(marked), reading), places_of(marked)
    return None if ordered is None else (ordered, [places[index] for index in output_order(marked)])


def only_atoms(mol: Chem.Mol, kept: Collection[int]) -> Chem.Mol:
    """For whole fragments. Unlike `GetMolFrags`, it leaves them in one molecule and in their order."""

    def remove(whole: Chem.Mol) -> Chem.Mol:
        rest = Chem.RWMol(whole)
        with rest:
            for index in set(range(mol.GetNumAtoms())).difference(kept):
                rest.RemoveAtom(index)
        rest.UpdatePropertyCache(strict=False)
        Chem.FastFindRings(rest)
        return rest.GetMol()

    return after_removal(mol, remove) if len(kept) < mol.GetNumAtoms() else mol


def after_removal(mol: Chem.Mol, remove: Callable[[Chem.Mol], Chem.Mol]) -> Chem.Mol:
    """RDKit renumbers the atoms of brackets and multi-centre bonds, but not those of link nodes."""
    if not mol.HasProp(LINK_NODES):
        return remove(mol)
    rest = remove(with_places(mol))
    numbers = {str(place + 1): str(number) for number, place in enumerate(places_of(rest), 1)}
    nodes = []
    for node in map(str.split, mol.GetProp(LINK_NODES).split("|")):
        counts, atoms = node[:3], node[3:]
        if all(atom in numbers for atom in atoms):
            nodes.append(" ".join((*counts, *(numbers[atom] for atom in atoms))))
        elif any(atom in numbers for atom in atoms):
            raise RecordError("one of its link nodes ends at a hydrogen atom, and would be lost with it")
    rest.ClearProp(LINK_NODES)
    if nodes:
        rest.SetProp(LINK_NODES, "|".join(nodes))
    return rest
