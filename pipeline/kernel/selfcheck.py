"""Comparing the kernel with the installed RDKit, whose rules change between releases."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from rdkit import Chem, rdBase

from ..chem.descriptors import find_descriptor
from ..chem.fingerprints import Fingerprinter
from ..chem.identity import substance_key
from ..chem.parents import parent_of, written_if_changed
from ..chem.query import Gate, Query
from ..records.batch import Notation, Spans
from . import layout
from .fingerprints.operations import FingerprintBits
from .functions import FINGERPRINTS, NUMBERS, TEXTS
from .operations import Column, Matching, Operation, Output, Positions, Slot, SubstanceKey
from .parents.operation import Parents
from .scanner import Kernel, Scanner

_ORDER_NAMES = {
    layout.SINGLE: "SINGLE",
    layout.DOUBLE: "DOUBLE",
    layout.TRIPLE: "TRIPLE",
    layout.QUADRUPLE: "QUADRUPLE",
    layout.AROMATIC: "AROMATIC",
    layout.DATIVE: "DATIVE",
}
_HEADER_LINES = 4

# One or two cases of each rule, and of what each rule refuses.
MOLECULES = """
    CC(=O)Oc1ccccc1C(=O)O  CN1C=NC2=C1C(=O)N(C)C(=O)N2C  O=c1cc[nH]cc1  C1=CC2=CC=CC=CC2=C1  c1ccc2cccc-2cc1
    C1=CC=C1  [CH-]1C=CC=C1  [CH+]1C=CC=CC=C1  C1=C[CH+]1  O=C1C=CC=CC=C1  C=C1C=CC=C1  C1=CC=[O+]C=C1  c1cc[se]c1
    C1=C[Te]C=C1  B1C=CC=CC=C1  P1C=CC=C1  O=S1C=CC=C1  C1#CC=CC=C1  C1=C=CC=CC=1  [C]1=CC=CC=C1  [N]1C=CC=C1
    C1=CC=COC=CC=C1  C1=CC=CNC=CC=C1  C1CCCCC2=CC=C(O2)CCC1  S1C2=CC=C1CCCCCCCC2  C1=CC2=CC=C3C=CC(=C1)N23
    C1=CC2=CC3=CC=C(N3)C=C3C=CC(=N3)C=C3C=CC(N3)=CC1=N2  c1cc2ccc3ccc4ccc5ccc6ccc1c1c2c3c4c5c61
    C1CC2CCC1CC2  C12C3C4C1C5C2C3C45  C1C2CC3CC1CC(C2)C3  C1CC11CC1  C1CC2CCC1CCC1CCC(CC1)CC2
    C12C3C4C5C1C1C2C3C4C51  C12C3C4C1C3C24  C1CC2C3CCCC2C3C1  C1C2C3CC4C2C4C13  C1C23CC14CC(C2)(C3)C4  C12C3C1C23
    C1C2CC1C1CC(C1)C1CC2C1  c1cc2ccc1Cc1ccc(cc1)Cc1ccc(cc1)C2  C12C3C4C5C1C1C6C2C2C3C3C4C4C5C1C1C6C2C3C41
    C[N+](=O)[O-]  C[n+]1ccccc1  [NH3+]CC([O-])=O  [O-2]  [Ca+2]  [N-3]  c1ccsc1  c1ccoc1  Cn1ccnc1
    CN(=O)=O  O=n1ccccc1  CN=N#N  CP(=O)=CC  OCl(=O)(=O)=O  CI(=O)=O  CS(C)(=O)=O  C[SH](C)C  F[P-](F)(F)(F)(F)F
    C[S-](C)C  [H]OC([H])([H])[2H]  [H]/N=C(/C)N  [H]N=C(C)N  [H][H]  [HH]  [H+].[Cl-]  [Na+].[BH4-]  *C[H]
    C[C@H](N)O  [13CH3][O]  [CH2]  CN(C)(C)[Pt]Cl  C1=CC=N(C=C1)[Cu]  C1CN(C)(C)[Pd]1  C[Mg]Br  [Fe+3]  C[Sn](C)C
    F[Xe]F  C[Al-](C)(C)C  [Na][H]  CC(C)(C)(C)C  CN(C)(C)C  CO(C)C  c1cccc1  c1ccnc1  cc  C[Si](C)(C)(C)(C)C
    C[Al](C)(C)C  CCl(C)C  C1CC  C(C  [Xx]
"""
QUERIES = """
    c1ccccc1  [R2]  [r5;a]  [k6;x3]  [k{7-}]  [D{3-};!R]  [D{-1};h2]  [X4;H0]  [v4;+]  [-{1-2}]  [2H]  [d1;z1]  [Z2]
    [N,O;^2]  [^1]  [$(C=O),$([nH])]  [!$(*~[#6])]  [#1,F]O  [#1,F][D4]  [H]OC  *@;-*  *!@;=*  *:*-*  C#*
    N~[Pt,Cu]  N-[Pt,Cu]  Cl.[#1]
"""
# For the columns: sums that are long enough to show another rounding, and the exceptions in RDKit's patterns.
MORE_MOLECULES = """
    CN1CCN(CC1)Cc1ccc(cc1)C(=O)Nc1ccc(C)c(Nc2nccc(n2)-c2cccnc2)c1  CC(C)(C)NCC(O)COc1nsnc1N1CCOCC1
    NS(=O)(=O)c1cc2c(cc1Cl)NCNS2(=O)=O  CC1(C)SC2C(NC(=O)Cc3ccccc3)C(=O)N2C1C(=O)[O-].[K+]
    FC(F)(F)c1ccc(OC(CCNC)c2ccccc2)cc1  OC(=O)C1=CN(C2CC2)c2cc(N3CCNCC3)c(F)cc2C1=O
    CC12CCC3C(CCC4=CC(=O)CCC34C)C1CCC2(O)C#C  CCOP(=S)(OCC)Oc1ccc(cc1)[N+](=O)[O-]  NC(=N)NCCCC(N)C(=O)O  C1OC1CN1CC1
    ONC(=O)CSC(C)=O  CC1CCC2C(C)C(=O)OC3OC4(C)CCC1C32OO4  ClC(Cl)(Cl)C(c1ccc(Br)cc1)c1ccc(I)cc1
    [2H]OC(=O)C([2H])([2H])[2H]  [18F]CC[15NH2]  On1cccc1
    CCCCCCCCCCCCCCCC(=O)OCC(COP(=O)([O-])OCC[N+](C)(C)C)OC(=O)CCCCCCCC=CCCCCCCCCCCCCCCCCCCCCCCCCCCC  [Gd+3].[O-]C=O  N
    O  [OH3+]  [NH2-]
    C[C@H]1CC[C@@H](C(C)C)[C@H](O)C1  [C@@H](F)(Cl)Br  C[S@](=O)c1ccccc1  CC[P@]1CCCO1  C[S@+]1CCOC1  F[C@]1([2H])CCO1
    C/C=C/C=C(C)\\C=C/Cl  CC/C(C)=C(/C=C/F)C=O  O/N=c1/ccsn1C  C1CCC/C=C/CCO1  C/C=C/C(C)C(C)/C=C(\\C)C=C
    C[C@]12CC[C@H]3[C@@H](CCC4=CC(=O)CC[C@]34C)[C@@H]1CC[C@@H]2O.Cl.[Na+].O  c1ccc2cc3ccccc3cc2c1  C[Hg]Cl
    C[C@H]1CC[C@@H](O)CC1  O[C@H]1C[C@@H](O)C[C@H](O)C1  C[C@@H](O)[C@H](F)[C@H](C)O  C/C=C/C(/C=C\\C)=C/F
    C1CN2CC[C@H]1C2  [2H]C(C)N  O=C1CC[C@H]2C[C@@H]12  [13CH3]O.O  C[C@H]1CN1C
    CN1[C@H]2CC[C@@H]1C[C@H](O)C2  C[C@]12CCC(C1)OC2=O  CN1C[C@H]2CC[C@@H]1CC2  C1/C=C/CC/C=C\\CCO1  C[C@H](C)O
    CC(N)C(O)CS(C)=O  CC[NH3+].[Cl-]  CCN.CCN.OS(=O)(=O)O  C[N+](C)(C)CCC([O-])=O.O  [Ca+2].[O-]c1ccncc1  N.[Pt].O
"""
WITH_GROUPS = ["C[C@H](O)[C@@H](N)C[C@@H](F)CC |&1:1,3,o1:6|", "N[C@H]1CCOC[C@@H]1[C@H](C)F |a:7,&2:1,6|"]


@dataclass(frozen=True)
class Perception(Operation[None]):
    """Works out this much of every record, for comparisons and profiles."""

    needs: int = layout.NEEDS_RING_SET | layout.NEEDS_AROMATICITY

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        slot = Column("rings").slot(earlier)
        return replace(slot, runs=slot.runs._replace(needs=self.needs))

    def result(self, output: Output, positions: Positions) -> None:
        pass


class AtomFacts(NamedTuple):
    element: int
    charge: int
    isotope: int
    hydrogens: int
    radicals: int
    degree: int
    valence: int
    aromatic: bool
    ring_count: int
    smallest_ring: int


class Facts(NamedTuple):
    """All that the kernel knows of a molecule."""

    atoms: list[AtomFacts]
    bonds: dict[tuple[int, int], tuple[str, bool]]
    """The order of each, and whether it is in a ring."""
    rings: list[list[tuple[int, int]]]


def _ends(first: int, second: int) -> tuple[int, int]:
    return (first, second) if first < second else (second, first)


def read_with_rdkit(text: str | bytes, notation: Notation) -> Chem.Mol | None:
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(text) if notation == "smiles" else Chem.MolFromMolBlock(text)


def rdkit_facts(mol: Chem.Mol) -> Facts:
    rings = mol.GetRingInfo()
    atoms = [
        AtomFacts(
            atom.GetAtomicNum(),
            atom.GetFormalCharge(),
            atom.GetIsotope(),
            atom.GetTotalNumHs(),
            atom.GetNumRadicalElectrons(),
            atom.GetDegree(),
            atom.GetTotalValence(),
            atom.GetIsAromatic(),
            rings.NumAtomRings(index),
            rings.MinAtomRingSize(index),
        )
        for index, atom in enumerate(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
    ]
    bonds = list(map(mol.GetBondWithIdx, range(mol.GetNumBonds())))
    ends = [_ends(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]
    kinds = [(bond.GetBondType().name, bond.IsInRing()) for bond in bonds]
    ring_list = sorted(sorted(ends[index] for index in ring) for ring in rings.BondRings())
    return Facts(atoms, dict(zip(ends, kinds, strict=True)), ring_list)


def kernel_facts(perceiver: Scanner, text: str | bytes) -> Facts | None:
    """None if the record is deferred."""
    if perceiver.scan(Spans.from_texts([text])).deferrals[0]:
        return None
    mol = perceiver.molecule
    atoms, bonds = mol["atoms"][: mol["atom_count"]], mol["bonds"][: mol["bond_count"]]
    columns = [atoms[name] + atoms["hydrogens"] if name == "valence" else atoms[name] for name in AtomFacts._fields]
    ends = [_ends(*pair) for pair in bonds[["first", "second"]].tolist()]
    kinds = [(_ORDER_NAMES[kind & layout.ORDER_BITS], kind >= layout.IN_RING) for kind in bonds["kind"].tolist()]
    rings = [
        mol["members"][start : start + size].tolist() for start, size in mol["rings"][: mol["ring_count"]].tolist()
    ]
    return Facts(
        [AtomFacts(*row) for row in np.column_stack(columns).tolist()],
        dict(zip(ends, kinds, strict=True)),
        sorted(sorted(ends[index] for index in ring) for ring in rings),
    )


def _mismatches(kernel: Kernel, notation: Notation, texts: Sequence[str]) -> Iterator[str]:
    with rdBase.BlockLogs():
        queries = tuple(map(Query.parse, QUERIES.split()))
    matching, perceiver = Matching(Gate(queries, exhaustive=True)), kernel.scanner(notation, [Perception()])
    matches = kernel.scanner(notation, [matching]).scan(Spans.from_texts(texts)).findings(matching).result
    for text, answers in zip(texts, matches.answers, strict=True):
        mol, facts = read_with_rdkit(text, notation), kernel_facts(perceiver, text)
        name = text.partition("\n")[0]
        if facts is not None and (mol is None or facts != rdkit_facts(mol)):
            yield name
            continue
        for query, answer in zip(queries, answers, strict=True):
            if answer != layout.UNSURE and (mol is None or answer != query.matches(mol)):
                yield f"{query.text} in {name}"


def _molblocks(smiles: Sequence[str]) -> Iterator[str]:
    for text in smiles:
        if mol := read_with_rdkit(text, "smiles"):
            mol.SetProp("_Name", text)
            yield from (Chem.MolToMolBlock(mol), Chem.MolToMolBlock(Chem.AddHs(mol)), Chem.MolToV3KMolBlock(mol))
            if any(atom.GetIsAromatic() for atom in mol.GetAtoms()):
                yield Chem.MolToMolBlock(mol, kekulize=False)
            if any(atom.GetFormalCharge() for atom in mol.GetAtoms()):
                yield _with_charges_in_atom_block(mol)


def _with_charges_in_atom_block(mol: Chem.Mol) -> str:
    """As older programs write them, where RDKit writes `M  CHG`."""
    lines = [line for line in Chem.MolToMolBlock(mol).split("\n") if not line.startswith("M  CHG")]
    for number, atom in enumerate(mol.GetAtoms(), _HEADER_LINES):
        if (charge := atom.GetFormalCharge()) and "V2000" in lines[_HEADER_LINES - 1]:
            lines[number] = f"{lines[number][:36]}{4 - charge:3}{lines[number][39:]}"
    return "\n".join(lines)


def first_mismatch(kernel: Kernel) -> str | None:
    """A built-in case on which the kernel and RDKit differ, in either notation."""
    smiles = MOLECULES.split()
    with rdBase.BlockLogs():
        molblocks = list(_molblocks(smiles))
    on_smiles = _mismatches(kernel, "smiles", smiles)
    return next(on_smiles, None) or next(_mismatches(kernel, "molblock", molblocks), None)


def _columns() -> Iterator[tuple[Operation[pa.Array], Callable[[Chem.Mol], object]]]:
    """Each with RDKit's way to compute it."""
    for name in (*NUMBERS, *TEXTS):
        descriptor = find_descriptor(name)
        assert descriptor is not None, "RDKit defines every column"
        yield Column(name), descriptor.function
    yield SubstanceKey(), substance_key
    if Parents(False).is_possible():
        yield Parents(False), lambda mol: written_if_changed(mol, parent_of(mol), "smiles") or ""
    for fingerprinter in (*map(Fingerprinter, FINGERPRINTS), Fingerprinter("morgan", chirality=True)):
        yield FingerprintBits(fingerprinter), fingerprinter.hex


def wrong_columns(kernel: Kernel) -> list[str]:
    """The descriptors and fingerprints on which the kernel and RDKit differ, as floats may on another CPU."""
    smiles = [*(MOLECULES + MORE_MOLECULES).split(), *WITH_GROUPS]
    with rdBase.BlockLogs():
        drawn = list(_molblocks([text for text in smiles if "@" in text or "/" in text]))
        return sorted({*_wrong_columns(kernel, "smiles", smiles), *_wrong_columns(kernel, "molblock", drawn)})


def _wrong_columns(kernel: Kernel, notation: Notation, texts: Sequence[str]) -> Iterator[str]:
    molecules = {text: mol for text in texts if (mol := read_with_rdkit(text, notation))}
    for operation, compute in _columns():
        findings = kernel.scanner(notation, [operation]).scan(Spans.from_texts(list(molecules))).findings(operation)
        found = zip(molecules.values(), findings.result.to_pylist(), findings.undecided, strict=True)
        if any(not is_undecided and value != compute(mol) for mol, value, is_undecided in found):
            yield str(operation.checked_as())
