"""Makes a SMILES, with a CXSMILES block where it needs one, and checks that it reads back as the same substance."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rdkit import Chem

from ..errors import RecordError
from .annotations import SEVERAL_ENDS, generic_type, label_of, link_nodes, r_group_number, without_conditions
from .any_bonds import smiles_with_any_bonds
from .dropped_stereo import has_dropped_stereo, keep_marks
from .identity import Substance, is_simple
from .rereading import with_stated_stereo
from .smiles_text import output_order, with_fields, with_marks
from .stereo import (
    AXIS,
    CENTRE,
    CUMULATED,
    DOUBLE_BOND,
    Group,
    Mark,
    atoms_of,
    bonds_of,
    flanked_double_bonds,
    is_conjugated_nitrogen,
    marks_of,
)

_FIELDS = Chem.CXSmilesFields
# RDKit's Python has no name for the field of hydrogen bonds, so this starts from all.
_PART_OF_THE_SUBSTANCE = (
    _FIELDS.CX_ALL_BUT_COORDS
    & ~(_FIELDS.CX_ATOM_PROPS | _FIELDS.CX_BOND_CFG | _FIELDS.CX_MOLFILE_VALUES)
    & ~(_FIELDS.CX_RADICALS | _FIELDS.CX_SGROUPS | _FIELDS.CX_LINKNODES)
)
_MOST_ROOTS = 40


def write_smiles(mol: Chem.Mol) -> str:
    mol = without_conditions(mol)
    plain = str(Chem.MolToSmiles(mol))
    if is_simple(mol, plain):
        return plain
    substance, losses = Substance.of(mol, plain), []
    for smiles in _spellings(substance if substance.mol is mol else Substance(mol, plain)):
        if (back := Chem.MolFromSmiles(smiles)) is not None:
            back = with_stated_stereo(back, smiles, "smiles")
        losses.append("atoms and bonds" if back is None else substance.lost_in(Substance.of(back)))
        if losses[-1] is None:
            return smiles
    raise RecordError(f"no SMILES of it keeps its {min(filter(None, losses), key=len)}")


def _spellings(substance: Substance) -> Iterator[str]:
    """RDKit's own come first, unless they are known to depend on the atom order or to hide dative bonds."""
    mol, plain = substance.mol, substance.smiles
    is_usual = all(mark.kind in (CENTRE, DOUBLE_BOND) for mark in substance.marks)
    if is_usual and not substance.groups:
        yield plain
    if is_usual and not any(sign in plain for sign in (".", "->", "<-")):
        yield _rdkit_cxsmiles(mol)
    speller = _Speller(substance)
    yield speller.smiles()
    yield _rdkit_cxsmiles(mol)
    if "~" in plain:
        yield smiles_with_any_bonds(mol)
    # The slashes of a conjugated ring can contradict each other, depending on where the ring is opened.
    yield from map(speller.smiles, range(min(mol.GetNumAtoms(), _MOST_ROOTS)))


def _rdkit_cxsmiles(mol: Chem.Mol) -> str:
    mol = Chem.Mol(mol)
    mol.RemoveAllConformers()
    for atom in atoms_of(mol):
        label = label_of(atom)
        atom.ClearProp("atomLabel")
        if kind := generic_type(atom):
            atom.SetProp("atomLabel", "Q_e" if kind == "Q" else f"{kind}_p")
        elif label and not (r_group_number(atom) and atom.GetIsotope()):
            atom.SetProp("atomLabel", label)
    for bond in bonds_of(mol):
        if bond.GetStereo() == Chem.BondStereo.STEREOANY:  # it would change the order of the atoms
            bond.SetStereo(Chem.BondStereo.STEREONONE)
    smiles = str(Chem.MolToCXSmiles(mol, Chem.SmilesWriteParams(), _PART_OF_THE_SUBSTANCE))
    if not any(link_nodes(mol)):
        return smiles
    return with_fields(smiles, _link_fields(mol, {atom: place for place, atom in enumerate(output_order(mol))}))


class _Speller:
    """RDKit's plain SMILES of the molecule in a canonical order, and a block for the stereo that this leaves out."""

    def __init__(self, substance: Substance) -> None:
        search = substance.search(substance.groups)
        numbering = search.best()
        self._order = search.atom_order(numbering)
        self._groups = [group.facing(numbering.labels) for group in substance.groups]
        marks = [*search.absolute, *(mark for group in self._groups for mark in group.marks)]
        self._axes = [mark for mark in marks if mark.kind == AXIS]
        self._unwritten = [mark for mark in marks if _is_marked_in_text(substance.mol, mark)]
        self._open_bonds = [bond.GetIdx() for bond in flanked_double_bonds(substance.mol, substance.marks)]
        self._original = substance.mol
        self._fans = [each.atoms for each in substance.annotations if each.kind == SEVERAL_ENDS]
        mol = Chem.RWMol(substance.mol)
        mol.SetStereoGroups([])
        for mark in marks:
            if mark.kind == AXIS:
                mol.GetBondBetweenAtoms(*mark.atoms).SetStereo(Chem.BondStereo.STEREONONE)
            elif mark.kind == CENTRE and mark not in substance.marks:
                mol.GetAtomWithIdx(mark.atoms[0]).InvertChirality()
        self._mol = Chem.RenumberAtoms(mol, self._order)
        if has_dropped_stereo(mol):
            keep_marks(self._mol)

    def smiles(self, root: int = -1) -> str:
        plain = str(Chem.MolToSmiles(self._mol, rootedAtAtom=root))
        atoms = [self._order[atom] for atom in output_order(self._mol)]
        bonds = output_order(self._mol, "Bond")
        places = {atom: place for place, atom in enumerate(atoms)}
        fields = [*self._wedges(plain, places, bonds), *_group_fields(self._groups, places)]
        fields += sorted(self._fan_field(atoms, places) for atoms in self._fans)
        fields += _link_fields(self._original, places)
        if self._open_bonds:
            fields.append(_field("ctu", sorted(map(bonds.index, self._open_bonds))))
        marks = sorted((mark.renumbered(places) for mark in self._unwritten), key=lambda mark: mark.middle)
        return with_fields(with_marks(plain, marks), fields)

    def _fan_field(self, atoms: tuple[int, ...], places: dict[int, int]) -> str:
        """For a bond whose `*` end stands for several atoms, as in ferrocene."""
        star = min(atoms[:2], key=lambda atom: self._original.GetAtomWithIdx(atom).GetAtomicNum())
        return f"m:{places[star]}:{'.'.join(map(str, sorted(places[atom] for atom in atoms[2:])))}"

    def _wedges(self, plain: str, places: dict[int, int], bonds: list[int]) -> list[str]:
        """One for each axis. Which way it must point is found by asking RDKit what it makes of all pointing up."""
        axes = sorted(self._axes, key=lambda axis: axis.place(places))
        taken = {self._original.GetBondBetweenAtoms(*axis.atoms).GetIdx() for axis in axes}
        wedges = []
        for axis in axes:
            choices = (
                (bond.GetIdx() in taken, places[end], bonds.index(bond.GetIdx()))
                for end in axis.atoms
                for bond in self._original.GetAtomWithIdx(end).GetBonds()
                if bond.GetBondType() in (Chem.BondType.SINGLE, Chem.BondType.AROMATIC)
            )
            _, atom, bond = min(choices)
            taken.add(bonds[bond])
            wedges.append(f"{atom}.{bond}")
        found = _axes_read(with_fields(plain, [_field("wU", wedges)])) if wedges else {}
        is_up = [found.get(tuple(axis.place(places))) == axis.value(places) for axis in axes]
        by_way = {
            way: [each for each, up in zip(wedges, is_up, strict=True) if up == (way == "wU")] for way in ("wU", "wD")
        }
        return [_field(way, chosen) for way, chosen in by_way.items() if chosen]


def _is_marked_in_text(mol: Chem.Mol, mark: Mark) -> bool:
    return mark.kind in CUMULATED or (mark.kind == CENTRE and is_conjugated_nitrogen(mol.GetAtomWithIdx(mark.middle)))


def _axes_read(smiles: str) -> dict[tuple[int, ...], str]:
    options = Chem.SmilesParserParams()
    options.removeHs = False
    if (mol := Chem.MolFromSmiles(smiles, options)) is None:
        return {}
    places = range(mol.GetNumAtoms())
    return {tuple(mark.place(places)): mark.value(places) for mark in marks_of(mol) if mark.kind == AXIS}


def _group_fields(groups: list[Group], places: dict[int, int]) -> Iterator[str]:
    def named(mark: Mark) -> int:
        return mark.place(places)[0] if mark.kind == AXIS else places[mark.middle]

    for symbol in "o&":
        members = (sorted(map(named, group.marks)) for group in groups if group.symbol == symbol)
        yield from (_field(f"{symbol}{number}", atoms) for number, atoms in enumerate(sorted(members), 1))


def _link_fields(mol: Chem.Mol, places: dict[int, int]) -> list[str]:
    """RDKit's own names the wrong atoms in most atom orders."""
    nodes = []
    for node in sorted(link_nodes(mol), key=lambda node: places[node.atoms[0]]):
        atom, *outside = node.atoms
        named = sorted(places[each] for each in outside) if mol.GetAtomWithIdx(atom).GetDegree() > 2 else []
        nodes.append(".".join([f"{places[atom]}:{node.text}", *map(str, named)]))
    return [_field("LN", nodes)] if nodes else []


def _field(name: str, values: Sequence[object]) -> str:
    return f"{name}:{','.join(map(str, values))}"
