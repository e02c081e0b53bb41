"""What a drawing or a CXSMILES block says of a substance, other than stereo, that a plain SMILES does not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from rdkit import Chem

from .stereo import atoms_of, bonds_of, ends_of

SEVERAL_ENDS = "bonds to several atoms"
"""Such an annotation has the bond's own two atoms first."""

LINK_NODES = "_molLinkNodes"
_LABEL_PROPERTIES = ("atomLabel", "molFileAlias", "dummyLabel")
_SAYS_NOTHING = ("", "*", "R", "R#", "star_e")
_R_GROUP = re.compile(r"_?R([1-9]\d{0,2})")
_ANY_ATOM = ("", "A", "AH")
_NOT_PART_OF_THE_SUBSTANCE = ("SUP", "DAT", "MUL")  # abbreviations and data
_PLAIN_BONDS = (Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE, Chem.BondType.AROMATIC)
_OTHER_BONDS = {Chem.BondType.ZERO: "zero-order bonds", Chem.BondType.HYDROGEN: "hydrogen bonds"}


class Annotation(NamedTuple):
    kind: str
    text: str
    atoms: tuple[int, ...]


def annotations_of(mol: Chem.Mol) -> list[Annotation]:
    return [*_of_atoms(mol), *_of_bonds(mol), *_brackets(mol), *link_nodes(mol)]


def has_repeats(mol: Chem.Mol) -> bool:
    """Polymer brackets or link nodes, of which a plain SMILES shows no sign."""
    return bool(mol.HasProp(LINK_NODES)) or any(_brackets(mol))


def clear_repeats(mol: Chem.Mol) -> None:
    mol.ClearProp(LINK_NODES)
    Chem.ClearMolSubstanceGroups(mol)


def without_abbreviations(mol: Chem.Mol) -> Chem.Mol:
    """A copy with only those of a drawing's brackets that are part of the substance."""
    bare = Chem.Mol(mol)
    Chem.ClearMolSubstanceGroups(bare)
    for group in Chem.GetMolSubstanceGroups(mol):
        if group.GetProp("TYPE") not in _NOT_PART_OF_THE_SUBSTANCE:
            Chem.AddMolSubstanceGroup(bare, group).ClearProp("PARENT")
    return bare


def without_conditions(mol: Chem.Mol) -> Chem.Mol:
    """With plain atoms and bonds where a query leaves no doubt about them, as the hydrogen counts in PDBbind do not.

    RDKit finds no such atom aromatic, and keeps its hydrogens. If there is none, the molecule itself is returned.
    """
    if not mol.HasQuery():
        return mol
    atoms = [atom for atom in atoms_of(mol) if atom.HasQuery() and atom.GetAtomicNum() and not _atom_list(atom)]
    bonds = [bond for bond in bonds_of(mol) if bond.HasQuery() and bond.GetBondType() in _PLAIN_BONDS]
    plain = Chem.RWMol(mol)
    for atom in atoms:
        plain.ReplaceAtom(atom.GetIdx(), Chem.Atom(atom))
        plain.GetAtomWithIdx(atom.GetIdx()).SetNoImplicit(False)
    for bond in (bond for bond in bonds if "," not in bond.GetSmarts()):
        plain.ReplaceBond(bond.GetIdx(), _plain_bond(bond), preserveProps=True)
        if len(ends := bond.GetStereoAtoms()):
            plain.GetBondWithIdx(bond.GetIdx()).SetStereoAtoms(*ends)
        plain.GetBondWithIdx(bond.GetIdx()).SetStereo(bond.GetStereo())
    is_sound = (atoms or bonds) and Chem.SanitizeMol(plain, catchErrors=True) == Chem.SANITIZE_NONE
    return Chem.RemoveHs(plain) if is_sound else mol


def _plain_bond(bond: Chem.Bond) -> Chem.Bond:
    """Only a molecule can make one."""
    maker = Chem.RWMol(Chem.MolFromSmiles("*.*"))
    maker.AddBond(0, 1, bond.GetBondType())
    plain = maker.GetBondWithIdx(0)
    plain.SetIsAromatic(bond.GetIsAromatic())
    plain.SetBondDir(bond.GetBondDir())
    return plain


def label_of(atom: Chem.Atom) -> str:
    """The name of a `*` atom, such as R1 or Pol. Empty for any other atom."""
    if atom.GetAtomicNum() or (atom.HasQuery() and atom.GetQueryType()):
        return ""
    labels = (atom.GetProp(name) for name in _LABEL_PROPERTIES if atom.HasProp(name))
    return next((label for label in labels if label not in _SAYS_NOTHING), "")


def r_group_number(atom: Chem.Atom) -> int | None:
    """RDKit reads a molblock's R1 as `[1*]`, so the two are one thing here."""
    found = _R_GROUP.fullmatch(label_of(atom))
    return int(found[1]) if found and atom.GetIsotope() in (0, int(found[1])) else None


def generic_type(atom: Chem.Atom) -> str:
    """Q, X, M and the like, for an atom that stands for a class of elements."""
    return str(atom.GetQueryType()) if atom.HasQuery() and atom.GetQueryType() not in _ANY_ATOM else ""


def _of_atoms(mol: Chem.Mol) -> Iterator[Annotation]:
    for atom in atoms_of(mol):
        place = (atom.GetIdx(),)
        if atom.GetAtomMapNum():
            yield Annotation("atom map numbers", str(atom.GetAtomMapNum()), place)
        if (label := label_of(atom)) and not r_group_number(atom):
            yield Annotation("atom labels", label, place)
        if atom.HasQuery() and (choice := generic_type(atom) or _atom_list(atom)):
            yield Annotation("query atoms", choice, place)


def _atom_list(atom: Chem.Atom) -> str:
    """Other conditions on an atom, such as a hydrogen count, leave no doubt about what it is."""
    smarts = atom.GetSmarts()
    elements = sorted(set(re.findall(r"!?#\d+", smarts)))
    is_list = len(elements) > 1 or ("!#" in smarts and elements != ["!#1"])
    return ",".join(elements) if is_list else ""


def _of_bonds(mol: Chem.Mol) -> Iterator[Annotation]:
    for bond in bonds_of(mol):
        kind = bond.GetBondType()
        if kind in _OTHER_BONDS:
            yield Annotation(_OTHER_BONDS[kind], "", ends_of(bond))
        elif bond.HasQuery() and "," in bond.GetSmarts():
            yield Annotation("query bonds", bond.GetSmarts(), ends_of(bond))
        if bond.HasProp("_MolFileBondEndPts"):
            _, *numbers = map(int, re.findall(r"\d+", bond.GetProp("_MolFileBondEndPts")))
            yield Annotation(SEVERAL_ENDS, "", (*ends_of(bond), *(number - 1 for number in numbers)))


def _brackets(mol: Chem.Mol) -> Iterator[Annotation]:
    for group in Chem.GetMolSubstanceGroups(mol) or ():  # a loop over RDKit's empty list takes 15 µs
        if group.GetProp("TYPE") not in _NOT_PART_OF_THE_SUBSTANCE:
            kind, label, joint = (
                group.GetProp(name) if group.HasProp(name) else "" for name in ("TYPE", "LABEL", "CONNECT")
            )
            yield Annotation("polymer brackets", f"{kind} {label or 'n'} {joint or 'EU'}", tuple(group.GetAtoms()))


def link_nodes(mol: Chem.Mol) -> Iterator[Annotation]:
    """Each has the atom that repeats first, and then its neighbours outside the repeat."""
    for node in mol.GetProp(LINK_NODES).split("|") if mol.HasProp(LINK_NODES) else ():
        least, most, _, *numbers = map(int, node.split())
        yield Annotation("link nodes", f"{least}.{most}", tuple(dict.fromkeys(number - 1 for number in numbers)))
