"""Molecules that libraries rarely have, and the slow ways to the answers for which molbag has shortcuts."""

import random
from functools import cache
from unittest import mock

from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors, rdMolDescriptors

with rdBase.BlockLogs():
    from chembl_structure_pipeline import get_parent_mol, standardize_mol

KNOWN_TO_THE_KERNEL = {
    "mw": Descriptors.MolWt,
    "heavy_atoms": Descriptors.HeavyAtomCount,
    "rings": Descriptors.RingCount,
    "formula": rdMolDescriptors.CalcMolFormula,
    "NHOHCount": Descriptors.NHOHCount,
    "NOCount": Descriptors.NOCount,
}

# Each `{}` takes a further piece. `%` becomes a ring label.
_ENDS = """
    C O N F Cl Br I S [O-] [S-] [NH-] [CH2-] [NH3+] [OH2+] [CH2+] [CH2] [O] [NH] [S] [SH2+] [2H] [H] [3H] [13CH3] [18OH]
    * [N+](=O)[O-] N(=O)=O N=O [N+]#N N=[N+]=[N-] [N-][N+]#N N=N#N C#N [N+]#[C-] C=[N+]=[N-] C#[N+][O-] [NH2+][O-] S=O
    [S]=O C(=O)O C(=O)[O-] C(O)=N S(=O)O S(=O)[O-] S(=O)(=O)[O-] [SH]=O P(=O)(O)[O-] B(O)O [BH3-] [B-](F)(F)F O[Na] N[K]
    [Li] O[N+](=O)[O-] [N+](=O)O [N+]([O-])[O-] Cl(=O)(=O)=O I(=O)=O I=O [Se]O [Hg]Cl [Mg]Br [SiH3] [PH4] [PH3+] [O:7]
    [SH3] [C@H](O)[C@@H](O)C(=O)O c%cc[nH+]cc% c%cc[n-]c% c%cc[o+]cc% c%nnn[n-]% c%ccc[cH-]% c%cc[n+]([O-])cc%
    c%ccs(=O)c%
"""
_LINKS = """
    C{} C{} O{} N{} S{} C({}){} N({}){} [C@H]({}){} [C@@]({})({}){} [N+]({})({}){} [NH+]({}){} [N@+]({})({}){} [N-]{}
    [N+]([O-])({}){} [N+]([O-])=C{} [N+]([O-])=N{} [N+]([O-])=[N+]([O-]){} [S+]([O-]){} [S@+]([O-]){} [S+]({}){} S(=O){}
    [S@](=O){} S(=O)(=O){} S(=O)(=N){} [S+](=O)({}){} S(=N){} [S+2]([O-])([O-]){} [SH+](=O){} [P+]({})({}){} P(=O)({}){}
    [P+]([O-])({}){} [Se](=O){} [I+]{} [O+]({}){} C=[O+]{} C(=O){} C(O)=N{} N=C(O){} C(S)=N{} /C=C/{} /C=C\\{} /C=N/{}
    C#C{} C=C=C{} [CH]{} [C-]({}){} [B-]({})({}){} [Si]({})({}){} [Pt]{} [Zn]{} c%ccc({})cc% c%cc[n+]({})cc%
    c%c(O)nc({})cc% C%=NC(O)=NC({})C% c%c([O-])on[n+]%{} C%CC({})S(=O)C% [C@H]%CC[C@@H]({})CC% C%CC[N+]%([O-]){}
    n%ccc({})c% C%=CC=C({})C=C%
"""
_COMPANIONS = ["Cl", "[Cl-]", "[Na+]", "O", "[H+]", "CC(=O)[O-]", "CS(C)=O", "OC(=O)/C=C/C(=O)O", "[Fe+2]", "CCCCCCCCN"]
_TAME = ["C", "CC", "O", "N", "F"]


def _piece(rng, depth):
    choices = _LINKS.split() if rng.random() < 0.8 - 0.25 * depth else rng.choice([_TAME, _ENDS.split()])
    template = rng.choice(choices).replace("%", str(depth + 1))
    return template.format(*(_piece(rng, depth + 1) for _ in range(template.count("{}"))))


def odd_smiles(count, seed):
    """Different SMILES, all of which RDKit accepts."""
    rng, found = random.Random(seed), {}
    with rdBase.BlockLogs():
        while len(found) < count:
            smiles = rng.choice(["C", "O", "N", "OC(=O)", ""]) + _piece(rng, 0)
            while rng.random() < 0.1:
                smiles += "." + rng.choice([*_COMPANIONS, smiles])
            if mol := Chem.MolFromSmiles(smiles):
                centres = [atom.GetIdx() for atom in mol.GetAtoms() if atom.GetChiralTag()]
                if centres and "H]" not in smiles.replace("@H]", "") and rng.random() < 0.5:
                    smiles += f" |{rng.choice(['&1', 'o1'])}:{centres[0]}|"
                found[smiles] = None
    return list(found)


def canonical(mol):
    return Chem.MolToCXSmiles(mol, Chem.SmilesWriteParams(), Chem.CXSmilesFields.CX_ENHANCEDSTEREO)


_parsed_once = cache(Chem.MolFromSmarts)


def pipeline_molecule(given):
    """The parent of a molecule or a SMILES."""
    # The pipeline spends most of its time parsing the same salts again.
    with rdBase.BlockLogs(), mock.patch.object(Chem, "MolFromSmarts", _parsed_once):
        try:
            if (mol := Chem.MolFromSmiles(given) if isinstance(given, str) else Chem.Mol(given)) is None:
                return None
            mol.RemoveAllConformers()  # the pipeline refuses 3D coordinates
            parent, _ = get_parent_mol(standardize_mol(mol))
            Chem.SanitizeMol(parent)
        except (ValueError, RuntimeError):
            return None
    return parent


def pipeline_parent(smiles):
    """As a canonical SMILES, or None if the molecule or its parent is not valid."""
    with rdBase.BlockLogs():
        parent = pipeline_molecule(smiles)
        return parent and respelled(canonical(parent))


def respelled(smiles):
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles)
        return mol and canonical(mol)


def is_pipeline_parent(ours, original):
    """`ours` is None for a reject. Canonical SMILES can take a second round to settle."""
    # The pipeline can fail by giving this anion a proton, though it is on its list of salts.
    theirs = pipeline_parent(original) or pipeline_parent(original.replace(".F[P-](F)(F)(F)(F)F", ""))
    if ours is None or theirs is None:
        return ours == theirs
    if ours == theirs or respelled(ours) == theirs or respelled(respelled(ours)) == respelled(theirs):
        return True
    # RDKit's SMILES can garble the double bonds of a conjugated ring, so those are compared by InChI.
    first, second = map(_skeleton_and_inchi, [Chem.MolFromSmiles(ours), pipeline_molecule(original)])
    return "/" in ours and first == second


def _skeleton_and_inchi(mol):
    with rdBase.BlockLogs():
        return Chem.MolToSmiles(mol, isomericSmiles=False), len(mol.GetStereoGroups()), Chem.MolToInchi(mol) or object()
