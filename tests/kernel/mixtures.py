"""Generated salts, solvates and mixtures, of the kinds whose parents the kernel makes."""

from random import Random

from kernel.skeletons import skeleton
from kernel.written import marked_at_random
from rdkit import Chem, rdBase

from molbag.chem.salts import listed_patterns

_IONS = """
    [Na+] [K+] [Ca+2] [Al+3] [Fe+2] [Pt] [Y] [Cl-] [Br-] [OH-] [O-2] [S-2] [NH4+] [CH3-] C[N+](C)(C)C F[B-](F)(F)F O Cl
    [c-]1ccccc1 c1cc[nH+]cc1 c1c[n-]cn1 C[S+](C)C CC[O-] [C-]#N C[B-](F)(F)F [13CH4] [2H]O[2H] CS(C)=O O=S(=O)([O-])[O-]
"""
# Each is an atom, and the isotope or charge that it may get.
_CHANGES = [("[OX2H,SX2H]", 0, -1), ("[NX3;!$(N*=*)]", 0, 1), ("[nX2]", 0, 1), ("[nH,NH]", 0, -1), ("[#6]", 13, 0)]


def _ionised(mol: Chem.Mol, random: Random) -> Chem.Mol:
    mol = Chem.Mol(mol)
    for smarts, isotope, charge in _CHANGES:
        for (index,) in mol.GetSubstructMatches(Chem.MolFromSmarts(smarts)):
            atom = mol.GetAtomWithIdx(index)
            if random.random() < (0.3 if charge else 0.01) and not atom.GetFormalCharge():
                atom.SetNumExplicitHs(atom.GetTotalNumHs() + charge)
                atom.SetNoImplicit(True)
                atom.SetFormalCharge(charge)
                atom.SetIsotope(isotope)
    return mol


def _component(random: Random) -> Chem.Mol | None:
    kind = random.random()
    if kind < 0.35:
        return Chem.MolFromSmiles(random.choice(_IONS.split()))
    listed = random.choice(listed_patterns("salts" if kind < 0.6 else "solvents"))
    return Chem.MolFromSmiles(Chem.MolToSmiles(listed)) if kind < 0.7 else skeleton(random)


def mixture(random: Random) -> str:
    texts: list[str] = []
    with rdBase.BlockLogs():
        for _ in range(random.choice([1, 2, 2, 3])):
            if mol := _component(random):
                mol = marked_at_random(mol, random)
                copies = [_ionised(mol, random) for _ in range(random.choice([1, 1, 1, 2]))]
                texts += [Chem.MolToSmiles(each, canonical=False) for each in copies]
    return ".".join(random.sample(texts, len(texts)))
