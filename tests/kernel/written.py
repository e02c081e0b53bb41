"""The kernel's texts and its stereo against RDKit's, and against what a run without the kernel gives."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from kernel.differential import Outcome, ask, read
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors
from rdkit.Chem.Scaffolds import MurckoScaffold

from molbag.chem.descriptors import common_descriptor
from molbag.chem.fingerprints import Fingerprinter
from molbag.chem.molecules import convert, record_key
from molbag.chem.parents import parent_of, written_if_changed
from molbag.chem.rereading import with_stated_stereo
from molbag.errors import RecordError
from molbag.kernel.fingerprints.operations import FingerprintBits
from molbag.kernel.operations import Column, Operation, SubstanceKey
from molbag.kernel.parents.operation import Parents
from molbag.records.batch import Notation

_TAGS = [Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW]
_CHIRAL_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048, includeChirality=True)


class Check(NamedTuple):
    operation: Operation
    by_rdkit: Callable[[Chem.Mol], object] | None
    """Gives None where RDKit has no say."""
    by_molbag: Callable[[Chem.Mol, bytes, Notation], object] | None = None
    """Without the kernel. If it gave another key, a record that is deferred would escape `dedupe`."""


def _smiles(mol: Chem.Mol) -> str:
    if all(group.GetGroupType() == Chem.StereoGroupType.STEREO_ABSOLUTE for group in mol.GetStereoGroups()):
        return Chem.MolToSmiles(mol)
    if any(bond.GetStereo() == Chem.BondStereo.STEREOANY for bond in mol.GetBonds()):
        return None
    return Chem.MolToCXSmiles(mol, Chem.SmilesWriteParams(), Chem.CXSmilesFields.CX_ENHANCEDSTEREO)


def _generic_scaffold(mol: Chem.Mol) -> str | None:
    """RDKit leaves radicals, map numbers and the stereo of double bonds on it, and has none for some metals."""
    try:
        scaffold = MurckoScaffold.GetScaffoldForMol(mol)
    except Chem.AtomValenceException:
        return None
    Chem.RemoveStereochemistry(scaffold)
    if any(atom.GetNumRadicalElectrons() or atom.HasProp("molAtomMapNumber") for atom in scaffold.GetAtoms()):
        return None
    return Chem.MolToSmiles(MurckoScaffold.MakeScaffoldGeneric(scaffold))


def _chiral_morgan(mol: Chem.Mol) -> str:
    return sum(1 << bit for bit in _CHIRAL_MORGAN.GetFingerprint(mol).GetOnBits()).to_bytes(256, "little").hex()


def _parent(keep_isotopes: bool, mol: Chem.Mol, text: bytes, notation: Notation) -> str:
    mol = with_stated_stereo(mol, text, notation)
    return written_if_changed(mol, parent_of(mol, keep_isotopes), notation) or ""


def _column(name: str, by_rdkit: Callable[[Chem.Mol], object]) -> Check:
    return Check(Column(name), by_rdkit, lambda mol, *_: common_descriptor(name).function(mol))


CHECKS = {
    "smiles": Check(Column("canonical_smiles"), _smiles, partial(convert, wanted="smiles")),
    "key": Check(SubstanceKey(), None, record_key),
    "scaffold": _column("scaffold", lambda mol: MurckoScaffold.MurckoScaffoldSmiles(mol=mol)),
    "generic": _column("generic_scaffold", _generic_scaffold),
    "centres": Check(Column("NumAtomStereoCenters"), rdMolDescriptors.CalcNumAtomStereoCenters),
    "unstated": Check(Column("unstated_stereocentres"), rdMolDescriptors.CalcNumUnspecifiedAtomStereoCenters),
    "morgan": Check(FingerprintBits(Fingerprinter("morgan", chirality=True)), _chiral_morgan),
    "parent": Check(Parents(False), None, partial(_parent, False)),
    "labelled parent": Check(Parents(True), None, partial(_parent, True)),
}
OF_STEREO = ("smiles", "key", "centres", "unstated", "morgan")
OF_SKELETONS = ("smiles", "key", "scaffold", "generic")


def _wanted(check: Check, mol: Chem.Mol, text: str, notation: Notation, only_rdkit: bool) -> set[object]:
    try:
        own = check.by_molbag(mol, text.encode(), notation) if check.by_molbag and not only_rdkit else None
        return {own, check.by_rdkit and check.by_rdkit(mol)} - {None}
    except (RecordError, RuntimeError, ValueError) as error:
        return {repr(error)}


def compare_written(
    texts: Sequence[str], notation: Notation, names: Sequence[str] = OF_SKELETONS, only_rdkit: bool = False
) -> Outcome:
    """Counts pairs of a record and a check."""
    outcome, found = Outcome(), {name: ask(CHECKS[name].operation, texts, notation) for name in names}
    values = {name: findings.result.to_pylist() for name, findings in found.items()}
    with rdBase.BlockLogs():
        for row, text in enumerate(texts):
            mol = read(text, notation)
            for name, findings in found.items():
                outcome.valid += mol is not None
                if findings.deferrals[row]:
                    continue
                wanted = _wanted(CHECKS[name], mol, text, notation, only_rdkit) if mol else {"a reject"}
                outcome.decided += bool(wanted)
                if wanted - {values[name][row]}:
                    outcome.differences.append(f"{name} is {wanted}, not {values[name][row]!r}: {text!r}")
    return outcome


def marked_at_random(mol: Chem.Mol, random: Random) -> Chem.Mol:
    """In a random order, with marks on most places that could have one, whether or not they are stereocentres."""
    mol = Chem.Mol(mol)
    for place in Chem.FindPotentialStereo(mol) if random.random() < 0.8 else ():
        if place.type == Chem.StereoType.Atom_Tetrahedral and random.random() < 0.85:
            mol.GetAtomWithIdx(place.centeredOn).SetChiralTag(random.choice(_TAGS))
    for atom in mol.GetAtoms() if random.random() < 0.2 else ():
        if atom.GetDegree() > 2 and atom.GetTotalDegree() == 4:
            atom.SetChiralTag(random.choice(_TAGS))
    for bond in mol.GetBonds():
        ends = (bond.GetBeginAtom(), bond.GetEndAtom())
        is_beside_double = any(each.GetBondTypeAsDouble() == 2 for end in ends for each in end.GetBonds())
        if is_beside_double and bond.GetBondTypeAsDouble() < 2 and random.random() < 0.6:
            bond.SetBondDir(random.choice([Chem.BondDir.ENDUPRIGHT, Chem.BondDir.ENDDOWNRIGHT]))
    with rdBase.BlockLogs():
        Chem.AssignStereochemistry(mol, force=True)
    return Chem.RenumberAtoms(mol, random.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms()))


def with_random_stereo(mols: Sequence[Chem.Mol], random: Random) -> Iterator[str]:
    """Some have hydrogen atoms, and some stereo groups."""
    for mol in mols:
        mol = marked_at_random(mol, random)
        with rdBase.BlockLogs():
            text = Chem.MolToSmiles(Chem.AddHs(mol) if random.random() < 0.15 else mol, canonical=False)
        yield with_random_groups(text, random) if random.random() < 0.2 else text


def with_random_groups(text: str, random: Random) -> str:
    if (raw := Chem.MolFromSmiles(text, sanitize=False)) is None:
        return text
    groups: dict[str, list[str]] = {}
    for atom in raw.GetAtoms():
        if atom.GetChiralTag() and random.random() < 0.85:
            groups.setdefault(random.choice(["a", "&1", "&1", "&3", "o1", "o2"]), []).append(str(atom.GetIdx()))
    return f"{text} |{','.join(f'{name}:' + ','.join(atoms) for name, atoms in groups.items())}|" if groups else text


def with_stray_marks(text: str, random: Random) -> str:
    """One more mark, or one fewer, in a place of chance."""
    old, new = random.choice(
        [("/", "\\"), ("/", ""), ("\\", ""), ("C", "/C"), ("c", "\\c"), ("1", "/1"), ("@@", "@"), ("C(", "[C@H](")]
    )
    pieces = text.split(old)
    at = random.randrange(len(pieces))
    return old.join(pieces[:at]) + new + old.join(pieces[at:]) if at else text
