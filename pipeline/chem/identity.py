"""One text for each substance, however it was spelled, and what two molecules differ in."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property
from itertools import chain, product

from rdkit import Chem, rdBase

from .annotations import Annotation, annotations_of, has_repeats, r_group_number, without_conditions
from .cages import cages, fixed_by_a_carbon, with_cages_completed
from .dropped_stereo import has_dropped_stereo
from .numbering import NumberingSearch, bare_graph, described
from .stereo import (
    CENTRE,
    DOUBLE_BOND,
    Group,
    Mark,
    atoms_of,
    flanked_double_bonds,
    groups_of,
    has_axis,
    marks_of,
    symmetry_classes,
)
from .stereo_layers import suits_layers, with_layers
from .tidying import with_stereo_perceived, without_idle_hydrogens

_SIMPLE_SMILES = re.compile(
    r"(?:[A-Za-z0-9()=#%.-]|\[(?:nH|[Nn]H?[23]?\+|[NnOS]-|(?:F|Cl|Br|I)-|(?:Li|Na|K)\+|Si)\])*+"
)
_NOT_AS_READ = re.compile(r":\d+\]|\[H\]|\*")
_MAY_BE_ANNOTATED = re.compile(r":\d+\]|\[H|[*~]")
_MARKED_HETEROATOM = re.compile(r"[^C@]@")
_MOST_GROUPS_EXPANDED = 6
_AMINE = Chem.MolFromSmarts("[NX3;R]")
_CHALCOGENS = (8, 16, 34)


def is_simple_smiles(smiles: str) -> bool:
    """Common atoms, ordinary bonds, no stereo and no CXSMILES block."""
    return bool(_SIMPLE_SMILES.fullmatch(smiles))


def is_simple(mol: Chem.Mol, smiles: str) -> bool:
    """Common atoms, ordinary bonds and no stereo, which any SMILES or 2D molblock from RDKit holds."""
    return is_simple_smiles(smiles) and not (
        has_axis(mol)
        or has_repeats(mol)
        or mol.HasQuery()
        or has_dropped_stereo(mol)
        or _may_lose_a_centre(mol, smiles)
    )


def _may_lose_a_centre(mol: Chem.Mol, smiles: str) -> bool:
    """RDKit writes each component of a mixture with roughly found rings, and may then overlook an amine's centre."""
    return "." in smiles and any(mol.GetAtomWithIdx(atom).GetChiralTag() for (atom,) in mol.GetSubstructMatches(_AMINE))


def substance_key(mol: Chem.Mol) -> str:
    """Equal only for the same substance. For an ordinary molecule it is RDKit's canonical SMILES."""
    smiles = str(Chem.MolToSmiles(mol))
    return smiles if is_simple(mol, smiles) else Substance.of(mol, smiles).without_idle_centres().key


def graph_of_key(key: str) -> str:
    """The SMILES in a key, without the layers or the description of its stereo."""
    isomer = re.split(" and | or ", key, maxsplit=1)[0]
    return isomer.partition(" ")[0] if " [" in isomer else re.sub(r" [^.]*", "", isomer)


def unsanitised(smiles: str) -> Chem.Mol | None:
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(smiles, sanitize=False)


class Substance:
    """All that a molecule says of a substance."""

    def __init__(self, mol: Chem.Mol, smiles: str) -> None:
        """Takes the molecule as it is, with its hydrogen atoms and atom map numbers."""
        self.mol, self.smiles = mol, smiles
        self.marks = marks_of(mol)
        self.groups = groups_of(mol, self.marks)
        may_be_annotated = _MAY_BE_ANNOTATED.search(smiles) or mol.HasQuery() or has_repeats(mol)
        self.annotations: list[Annotation] = annotations_of(mol) if may_be_annotated else []

    @classmethod
    def of(cls, mol: Chem.Mol, smiles: str | None = None) -> Substance:
        """Without what only tells spellings apart. `smiles` is RDKit's, if the caller has it."""
        given, mol = mol, without_conditions(mol)
        smiles = Chem.MolToSmiles(mol) if smiles is None or mol is not given else smiles
        if _NOT_AS_READ.search(smiles):
            mol = without_idle_hydrogens(_without_map_numbers(mol))
            smiles = Chem.MolToSmiles(mol)
        return cls(mol, smiles)

    @cached_property
    def key(self) -> str:
        if 0 < len(self.groups) <= _MOST_GROUPS_EXPANDED and self._has_symmetric_stereo:
            return self._isomers()
        if not self.groups and not self.annotations and self._has_ordinary_stereo():
            return self.smiles if self.marks or "@" not in self.smiles else str(Chem.MolToSmiles(self._graph))
        return self._description(self.groups)

    def without_idle_centres(self) -> Substance:
        """Without the marks that no stereoisomer differs in, and with those that follow from others in a cage.

        A text that is written keeps the marks that it has, as RDKit does.
        """
        substance = self
        if self.marks and (whole := with_cages_completed(self.mol)) is not self.mol:
            substance = Substance._perceived(whole)
        if _MARKED_HETEROATOM.search(substance.smiles):
            mol, centres = substance.mol, substance._centres()
            acidic = {atom for atom in centres if is_inverted_by_a_proton(mol.GetAtomWithIdx(atom))}
            if idle := acidic | fixed_by_a_carbon(mol, centres):
                substance = substance._without(idle)
        if substance.marks and substance._has_symmetric_stereo:
            for cage in cages(substance.mol, substance._centres()):
                if substance._inverted(cage).key == substance.key:
                    substance = substance._without(cage)
        return substance

    def search(self, groups: list[Group], mirrored: tuple[Mark, ...] = ()) -> NumberingSearch:
        return NumberingSearch(Chem.RWMol(self._graph), self._outside(groups, mirrored), groups, self.annotations)

    def absolute_marks(self) -> list[Mark]:
        return self._outside(self.groups)

    def _outside(self, groups: list[Group], mirrored: tuple[Mark, ...] = ()) -> list[Mark]:
        grouped = {mark for group in groups for mark in group.marks}
        return [mark.mirrored() if mark in mirrored else mark for mark in self.marks if mark not in grouped]

    def _description(self, groups: list[Group], mirrored: tuple[Mark, ...] = ()) -> str:
        """With stereo layers if they can say it all, which the kernel then writes too."""
        can_be_layered = (
            not self.annotations and not (groups and "." in self.smiles) and suits_layers(self.mol, self.marks)
        )
        layered = can_be_layered and with_layers(self._graph, self._ranks, self._outside(groups, mirrored), groups)
        return layered or self.search(groups, mirrored).best().description

    def lost_in(self, other: Substance) -> str | None:
        """What the other has differently, or None if it is the same."""
        if self.key == other.key and self._stereo_by_rank() == other._stereo_by_rank():
            return None
        if Chem.MolToSmiles(self._graph) != Chem.MolToSmiles(other._graph):
            return "dative bonds" if "->" in self.smiles or "<-" in self.smiles else "atoms and bonds"
        own, others = self._kinds(), other._kinds()
        return " and ".join(sorted(kind for kind in own | others if own[kind] != others[kind])) or "stereo"

    def _kinds(self) -> Counter[str]:
        kinds = [*(mark.kind for mark in self.marks), *(annotation.kind for annotation in self.annotations)]
        return Counter(kinds + ["stereo groups"] * len(self.groups))

    def _stereo_by_rank(self) -> object:
        """A second opinion where the key is RDKit's SMILES, which must not be its own judge."""
        return described(self.marks, self._ranks) if self.marks and self.key == self.smiles else None

    @cached_property
    def _graph(self) -> Chem.RWMol:
        return bare_graph(self.mol)

    @cached_property
    def _ranks(self) -> list[int]:
        return symmetry_classes(self.mol)

    @cached_property
    def _has_symmetric_stereo(self) -> bool:
        """Each component is written alone, so twins in two of them matter only to stereo groups."""
        apart = Chem.GetMolFrags(self.mol) if "." in self.smiles and not self.groups else ()
        components = {atom: number for number, atoms in enumerate(apart) for atom in atoms}
        places = {(components.get(mark.middle), *mark.place(self._ranks)) for mark in self.marks}
        return len(places) < len(self.marks) or not all(mark.is_settled_by(self._ranks) for mark in self.marks)

    def _has_ordinary_stereo(self) -> bool:
        """Centres and double bonds that the bare graph tells apart, and that slashes can spell."""
        doubles = [self.mol.GetBondBetweenAtoms(*mark.atoms) for mark in self.marks if mark.kind == DOUBLE_BOND]
        return (
            all(mark.kind in (CENTRE, DOUBLE_BOND) for mark in self.marks)
            and not self._has_symmetric_stereo
            and not (len(doubles) > 1 and any(bond.IsInRing() for bond in doubles))
            and not flanked_double_bonds(self.mol, self.marks)
            and not _may_lose_a_centre(self.mol, self.smiles)
        )

    def _isomers(self) -> str:
        """The mixtures of stereoisomers that it may be. On a symmetric skeleton, other groups can mean the same."""
        mixtures = {
            frozenset(self._description([], either + both) for both in self._mirrorings("&"))
            for either in self._mirrorings("o")
        }
        return " or ".join(sorted(" and ".join(sorted(isomers)) for isomers in mixtures))

    def _mirrorings(self, symbol: str) -> list[tuple[Mark, ...]]:
        """The marks of each choice among the groups of one kind."""
        choices = product(*(((), group.marks) for group in self.groups if group.symbol == symbol))
        return [tuple(chain(*choice)) for choice in choices]

    def _centres(self) -> list[int]:
        return [mark.atoms[0] for mark in self.marks if mark.kind == CENTRE]

    def _inverted(self, centres: set[int]) -> Substance:
        mol = Chem.Mol(self.mol)
        for centre in centres:
            mol.GetAtomWithIdx(centre).InvertChirality()
        return Substance(mol, Chem.MolToSmiles(mol))

    def _without(self, centres: set[int]) -> Substance:
        mol = Chem.Mol(self.mol)
        for centre in centres:
            mol.GetAtomWithIdx(centre).SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
        return Substance._perceived(mol)

    @classmethod
    def _perceived(cls, mol: Chem.Mol) -> Substance:
        mol = with_stereo_perceived(mol)
        return cls(mol, Chem.MolToSmiles(mol))


def is_inverted_by_a_proton(centre: Chem.Atom) -> bool:
    """As a phosphorus with =O and OH is: the two differ only in where a proton or a charge is drawn."""
    if centre.GetAtomicNum() == 6:
        return False
    if centre.GetTotalNumHs() > 1:  # RDKit keeps the mark of such a phosphorus
        return True
    ends = [
        (atom.GetAtomicNum(), atom.GetIsotope())
        for atom in centre.GetNeighbors()
        if atom.GetDegree() == 1 and atom.GetAtomicNum() in _CHALCOGENS
    ]
    return len(set(ends)) < len(ends)


def _without_map_numbers(mol: Chem.Mol) -> Chem.Mol:
    """Those of attachment points stay, as they say what is attached where."""
    mol = Chem.Mol(mol)
    for atom in atoms_of(mol):
        if atom.GetAtomicNum():
            atom.SetAtomMapNum(0)
        elif number := r_group_number(atom):
            atom.SetIsotope(number)
    return mol
