"""The kernel's canonical SMILES and scaffolds against RDKit's, and against what a run without the kernel gives."""

from collections.abc import Iterator, Sequence
from random import Random

from kernel.differential import Outcome, ask, read
from rdkit import Chem, rdBase
from rdkit.Chem.Scaffolds import MurckoScaffold

from molbag.chem.descriptors import common_descriptor
from molbag.chem.molecules import record_key
from molbag.errors import RecordError
from molbag.kernel.operations import Column
from molbag.records.batch import Notation

WRITTEN_BY_RDKIT = {
    "canonical_smiles": Chem.MolToSmiles,
    "scaffold": lambda mol: MurckoScaffold.MurckoScaffoldSmiles(mol=mol),
}
_TAGS = [Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW]


def _texts(name: str, mol: Chem.Mol, text: str, notation: Notation) -> set[str]:
    """All must be one. If the key were another, a record that is deferred would escape `dedupe`."""
    try:
        keys = [record_key(mol, text.encode(), notation)] if name == "canonical_smiles" else []
        return {WRITTEN_BY_RDKIT[name](mol), common_descriptor(name).function(mol), *keys}
    except (RecordError, RuntimeError, ValueError) as error:
        return {repr(error)}


def compare_written(
    texts: Sequence[str], notation: Notation, names: Sequence[str] = tuple(WRITTEN_BY_RDKIT)
) -> Outcome:
    """Counts pairs of a record and a column."""
    outcome, found = Outcome(), {name: ask(Column(name), texts, notation) for name in names}
    with rdBase.BlockLogs():
        for row, text in enumerate(texts):
            mol = read(text, notation)
            for name, findings in found.items():
                outcome.valid += mol is not None
                if findings.deferrals[row]:
                    continue
                outcome.decided += 1
                written, wanted = findings.result[row].as_py(), mol and _texts(name, mol, text, notation)
                if wanted != {written}:
                    outcome.differences.append(f"{name} is {wanted}, not {written!r}: {text!r}")
    return outcome


def with_random_stereo(mols: Sequence[Chem.Mol], random: Random) -> Iterator[str]:
    """In a random order, with marks on most places that could have one, whether or not they are stereocentres."""
    for mol in map(Chem.Mol, mols):
        for place in Chem.FindPotentialStereo(mol) if random.random() < 0.8 else ():
            if place.type == Chem.StereoType.Atom_Tetrahedral and random.random() < 0.85:
                mol.GetAtomWithIdx(place.centeredOn).SetChiralTag(random.choice(_TAGS))
        for bond in mol.GetBonds():
            ends = (bond.GetBeginAtom(), bond.GetEndAtom())
            is_beside_double = any(each.GetBondTypeAsDouble() == 2 for end in ends for each in end.GetBonds())
            if is_beside_double and bond.GetBondTypeAsDouble() < 2 and random.random() < 0.6:
                bond.SetBondDir(random.choice([Chem.BondDir.ENDUPRIGHT, Chem.BondDir.ENDDOWNRIGHT]))
        with rdBase.BlockLogs():
            Chem.AssignStereochemistry(mol, force=True)
            shuffled = Chem.RenumberAtoms(mol, random.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms()))
            yield Chem.MolToSmiles(shuffled, canonical=False)


def with_stray_marks(text: str, random: Random) -> str:
    """One more mark, or one fewer, in a place of chance."""
    old, new = random.choice(
        [("/", "\\"), ("/", ""), ("\\", ""), ("C", "/C"), ("c", "\\c"), ("1", "/1"), ("@@", "@"), ("C(", "[C@H](")]
    )
    pieces = text.split(old)
    at = random.randrange(len(pieces))
    return old.join(pieces[:at]) + new + old.join(pieces[at:]) if at else text
