"""Molecules that are hard to write or to tell apart, and an oracle that owes nothing to molbag's key."""

import re
from collections import Counter
from itertools import permutations, product

from rdkit import Chem, rdBase
from rdkit.Chem import rdCIPLabeler
from support import write

BIARYL = "Cc1cccc(F)c1-c1c(C)cccc1Cl"
BINOL = "Oc1ccc2ccccc2c1-c1c(O)ccc2ccccc12"
SALT = "C[C@H](N)c1ccccc1.OC(=O)[C@{}H](O)CCF"

# No two are the same substance.
HARD = {
    "artemether": "CO[C@H]1O[C@@H]2O[C@@]3(C)CC[C@H]4[C@H](C)CC[C@@H]([C@H]1C)[C@]42OO3",
    "morphine": "CN1CC[C@]23c4c5ccc(O)c4O[C@H]2[C@@H](O)C=C[C@H]3[C@H]1C5",
    "L-threonine": "C[C@@H](O)[C@H](N)C(=O)O",
    "one centre of two": "CC(O)[C@H](N)C(=O)O",
    "no centre of two": "CC(O)C(N)C(=O)O",
    "open quaternary centre": "CCC(C)(F)[C@H](C)Cl",
    "racemate": "C[C@@H](O)[C@H](N)C(=O)O |&1:1,3|",
    "either enantiomer": "C[C@@H](O)[C@H](N)C(=O)O |o1:1,3|",
    "epimers": "C[C@@H](O)[C@H](N)C(=O)O |&1:1|",
    "four isomers": "C[C@@H](O)[C@H](N)C(=O)O |&1:1,&2:3|",
    "like salt": SALT.format("") + " |o1:1,12|",
    "unlike salt": SALT.format("@") + " |o1:1,12|",
    "salt of two unknowns": SALT.format("") + " |o1:1,o2:12|",
    "like pair": "C[C@H](N)CC.C[C@H](N)CC |&1:1,6|",
    "unlike pair": "C[C@H](N)CC.C[C@@H](N)CC",
    "cis ring": "C[C@H]1CC[C@@H](O)CC1",
    "trans ring": "C[C@H]1CC[C@H](O)CC1",
    "open ring": "CC1CCC(O)CC1",
    "myo-inositol": "O[C@H]1[C@H](O)[C@@H](O)[C@H](O)[C@H](O)[C@@H]1O",
    "scyllo-inositol": "O[C@H]1[C@H](O)[C@@H](O)[C@H](O)[C@@H](O)[C@@H]1O",
    "spiro": "C[C@H]1C[C@]2(C1)C[C@@H](C)C2",
    "adamantane": "O[C@H]1[C@@H]2C[C@@H]3C[C@H]1C[C@@](F)(C3)C2",
    "sulfoxide": "C[S@](=O)c1ccccc1",
    "centre by isotope": "[2H][C@H](C)c1ccccc1",
    "E imine": "[H]/N=C(\\C)c1ccccc1",
    "Z imine": "[H]/N=C(/C)c1ccccc1",
    "open imine": "N=C(C)c1ccccc1",
    "open alkene": "CC=CCO",
    "triene": "C/C=C/C=C/C=C/CO",
    "triene, open in the middle": "C/C=C/C=C/C=C/CO |ctu:3|",
    "dendralene": "C/C=C(/C(=C/C)/C(=C\\NC)/NC=C)\\C(=C/C)\\[N+](=O)[O-]",
    "E ring": "C1CCC/C=C/CCCC1",
    "open large ring": "C1CCCC=CCCCC1",
    "macrocyclic diene": "O=C1CCCC/C=C/C=C\\CCCCO1",
    "M biaryl": f"{BIARYL} |wU:7.6|",
    "P biaryl": f"{BIARYL} |wD:7.6|",
    "open biaryl": BIARYL,
    "racemic biaryl": f"{BIARYL} |wU:7.6,&1:7|",
    "BINOL": f"{BINOL} |wU:10.10|",
    "other BINOL": f"{BINOL} |wD:10.10|",
    "biaryl salt with a centre": f"{BIARYL}.C[C@H](N)CC |wU:7.6|",
    "complex": "CS(C)->[Pt]",
    "radical": "C[S](C)[Pt]",
    "borane adduct": "[NH3]->B",
    "racemic complex": "C[C@H](CC)[NH2]->[Pt](Cl)Cl |&1:1|",
    "wedged metal": "C1=C2c3nsc4[n]3->[Cu@]35<-[n]6c(csc6C6=CSC(=N4)[N]63)N=C(S1)[N]25",
    "cisplatin": "[NH3]->[Pt@SP1](<-[NH3])(Cl)Cl",
    "transplatin": "[NH3]->[Pt@SP2](<-[NH3])(Cl)Cl",
    "open platinum": "[NH3]->[Pt](<-[NH3])(Cl)Cl",
    "octahedral": "F[S@OH1](F)(Cl)(Cl)(Br)Br",
    "pentafluorosulfanyl": "FS(F)(F)(F)(F)c1ccccc1",
    "zero-order bond": "CO~[Fe] |Z:1|",
    "hydrogen bond": "CO[H]O |H:3.2|",
    "nitroxide": "CC1(C)CCCC(C)(C)N1[O]",
    "carbene": "C[C]C",
    "hydride": "[Li+].[AlH4-]",
    "polymer": "*CC(*)C |Sg:n:1,2,4::ht|",
    "repeating unit": "*CC(*)C",
    "link node": "OC1CCC(F)C1 |LN:1:1.3.2.6|",
    "chloropyridines": "*Cl.c1ccncc1 |m:0:2.3.4|",
    "R1": "*c1ccccc1 |$_R1;;;;;;$|",
    "R2": "[2*]c1ccccc1",
    "resin": "*c1ccccc1 |$Pol_p;;;;;;$|",
    "heteroatom": "*c1ccccc1 |$Q_e;;;;;;$|",
    "mapped point": "[*:1]c1ccccc1",
}


def portrait(mol):
    """What is known of a substance from InChI, the CIP rules and its bonds, for each isomer that its groups allow."""
    groups = [group for group in mol.GetStereoGroups() if group.GetGroupType() != Chem.StereoGroupType.STEREO_ABSOLUTE]
    with rdBase.BlockLogs():
        isomers = {_isomer(mol, groups, flips) for flips in product((False, True), repeat=len(groups))}
    kinds = sorted(group.GetGroupType().name for group in groups) if len(isomers) > 1 else []
    brackets = sorted(len(each.GetAtoms()) for each in Chem.GetMolSubstanceGroups(mol) if each.GetProp("TYPE") == "SRU")
    return isomers, kinds, brackets, mol.HasProp("_molLinkNodes")


def _isomer(mol, groups, flips):
    mol = Chem.RWMol(mol)
    mol.SetStereoGroups([])
    mol.RemoveAllConformers()
    for group in (group for group, flip in zip(groups, flips, strict=True) if flip):
        for atom in group.GetAtoms():
            mol.GetAtomWithIdx(atom.GetIdx()).InvertChirality()
        for bond in group.GetBonds():
            mol.GetBondWithIdx(bond.GetIdx()).InvertChirality()
    inchi = Chem.MolToInchi(mol, options="/FixedH /RecMet")
    try:
        rdCIPLabeler.AssignCIPLabels(mol, maxRecursiveIterations=1_000_000)
    except RuntimeError:  # too large a cage, which InChI alone must judge
        for part in *mol.GetAtoms(), *mol.GetBonds():
            part.ClearProp("_CIPCode")
    atoms = Counter((_atom(atom), _cip(atom)) for atom in mol.GetAtoms() if atom.GetAtomicNum() != 1)
    bonds = Counter(_bond(bond) for bond in mol.GetBonds() if bond.GetBondType() != Chem.BondType.SINGLE or _cip(bond))
    arranged = [atom for atom in mol.GetAtoms() if atom.HasProp("_chiralPermutation")]
    arranged = [atom for atom in arranged if atom.IsInRing() or len(set(map(_atom, atom.GetNeighbors()))) > 1]
    return inchi, frozenset(atoms.items()), frozenset(bonds.items()), tuple(sorted(map(_arrangement, arranged)))


def _atom(atom):
    if not atom.GetAtomicNum():
        return "*", atom.GetAtomMapNum()
    return atom.GetSymbol(), atom.GetIsotope(), atom.GetFormalCharge(), atom.GetTotalNumHs(includeNeighbors=True)


def _bond(bond):
    ends = [_atom(bond.GetBeginAtom()), _atom(bond.GetEndAtom())]
    is_dative = bond.GetBondType() == Chem.BondType.DATIVE
    return bond.GetBondType().name, _cip(bond), *(ends if is_dative else sorted(ends, key=str))


def _cip(part):
    return part.GetProp("_CIPCode") if part.HasProp("_CIPCode") else ""


def _arrangement(centre):
    """The least SMILES of the centre and its ligands' elements, over all ways to number ligands that are alike."""
    star = Chem.RWMol()
    star.AddAtom(centre)
    elements = [bond.GetOtherAtom(centre).GetAtomicNum() for bond in centre.GetBonds()]
    for _ in elements:
        star.AddBond(0, star.AddAtom(Chem.Atom(0)), Chem.BondType.SINGLE)
    spellings = []
    for order in permutations(range(len(elements))):
        if [elements[ligand] for ligand in order] == sorted(elements):
            for number, ligand in enumerate(order, 1):
                star.GetAtomWithIdx(ligand + 1).SetIsotope(number)
            spellings.append(Chem.MolToSmiles(star))
    return min(spellings)


def shuffled_molblock(molblock, random):
    """The same drawing as V3000, with its atoms and its bonds in another order. Wedges stay where they are."""
    mol = Chem.MolFromMolBlock(molblock, sanitize=False, removeHs=False)
    if Chem.GetMolSubstanceGroups(mol) or mol.HasProp("_molLinkNodes") or "ENDPTS" in molblock:
        return molblock
    Chem.ReapplyMolBlockWedging(mol)
    lines = Chem.MolToV3KMolBlock(mol, kekulize=False).replace("-\nM  V30 ", "").split("\n")
    places = {}
    for block in "BOND", "ATOM":
        if f"M  V30 BEGIN {block}" in lines:
            start, end = lines.index(f"M  V30 BEGIN {block}") + 1, lines.index(f"M  V30 END {block}")
            lines[start:end] = random.sample(lines[start:end], end - start)
            places = {line.split()[2]: str(place) for place, line in enumerate(lines[start:end], 1)}
    # RDKit takes the numbers in a stereo group as places in the list of atoms.
    return re.sub(
        r"(?<=ATOMS=\()(\d+) ([\d ]+)",
        lambda found: " ".join([found[1], *map(places.get, found[2].split())]),
        "\n".join(lines),
    )


def sd_file(path, molblocks):
    """With the keys as titles."""
    return write(path, *(f"{name}\n{molblock.split(chr(10), 1)[1]}$$$$" for name, molblock in molblocks.items()))
