"""Generated molecules whose stereo is hard: symmetric rings, cages, spiro atoms, meso forms and conjugated bonds."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

from kernel.written import marked_at_random
from rdkit import Chem, rdBase
from rdkit.Chem import rdDepictor, rdDistGeom

# Each `{}` takes a further piece, and `%` and `&` become ring labels.
_PIECES = """
    C{} CC{} O{} N{} C({}){} C(O){} C(C){} C({})({}){} N({}){} C(=O){} C(=O)N{} C=C{} C=CC=C{} C({})=C{} C=C({}){} C=N{}
    N=C({}){} C=NO{} C(=N){} C=C=C{} N=C=O C=C(C)C=C{} C(=C{})C=C{} S(=O){} [S+]([O-]){} [S+](C){} S(=O)(=N){}
    S(=O)(=O){} P({}){} P(=O)(O){} P(=O)({}){} P(=S)(O){} [P+](C)({}){} [N+](C)({}){} [NH+]({}){} [Si](C)({}){}
    C([2H]){} C%CC%{} C%C({})C%{} C%CC({})C% C%C({})C({})C%{} C%CC({})C({})C% C%CCC({})CC% C%CCC({})({})CC%
    C%CC({})CC({})C% C%C({})C({})C({})C({})C%{} C%CCCCC%{} N%CC({})OC({})C% C%CCN({})CC% C%OCC({})CO% C%CC[NH+]({})CC%
    C%CCS(=O)CC% C%CCP({})CC% C%CCC(=C{})CC% C%CCC(=NO)CC% C%C(=C{})CCC%=C{} N%C({})C%{} C%CC&(C%)CC({})C&
    C%CCC&(CC%)CC({})C& C%CCC&(CC%)OCC({})O& C%CC&CCC%C& C%CC&CCC(C%)N&{} C%CN&CCC%CC& C%&CCC({})(CC%)CC&
    C%&CC({})(C%)C& C%CC&C=CC%C&{} N%CC&CN({})CC&C% N%CC&C({})C&C% C%CCC&CC({})CCC&C% C%&CC9CC(C%)CC({})(C9)C&
    C%C&CC9CC%CC({})(C9)C& C%CC&CCCC(C%)C&{} c%ccc({})cc% c%cccc({})c% c%cc({})cc({})c% c%sc(=N{})n(C)c% C%CCC=CCCC%{}
    C%CC=CCCC=CCC({})C% C%C=CC=CCCOCCC%{} C%({})CC&(N%)CC({})N& C%CC&(OC%=O)CCC(=O)O& C%(=C{})CC(=C{})C%
    N%&CC({})(CC%)CC& P%&OCC({})(CO%)CO& C%=CC=CC=CC=C%{} C%C&C%C&{} C%CC&CCC%C9CCC&CC9 C%&C9C%C&9 C=C=C=C{}
    C=C=[N+]=C{} C%=CC(=N{})C=CC%=NO
"""
_ENDS = ["C", "C", "C", "O", "N", "F", "Cl", "CC", "C(=O)O", "c8ccccc8"]
_COMPANIONS = ["Cl", "O", "[Na+]", "OC(=O)C(O)C(O)C(=O)O", "OC(=O)C=CC(=O)O", "CC(O)C(=O)[O-]"]


def _piece(random: Random, depth: int) -> str:
    """Its further pieces are often the same, which makes the molecule symmetric."""
    if random.random() < 0.42 * depth:
        return random.choice(_ENDS)
    template = random.choice(_PIECES.split()).replace("%", f"%{10 + depth}").replace("&", f"%{20 + depth}")
    template = template.replace("9", f"%{30 + depth}")
    usual = _piece(random, depth + 1)
    further = (usual if random.random() < 0.7 else _piece(random, depth + 1) for _ in range(template.count("{}")))
    return template.format(*further)


def _in_a_circle(random: Random) -> Chem.Mol | None:
    """Copies of one small tree, each bonded in the same way to the others. Most are cages."""
    copies, mol = random.choice([2, 2, 2, 3, 3, 4, 6]), Chem.RWMol()
    size = random.randint(1, 14 // copies)
    for element in random.choices([6, 7, 8, 14], [12, 1, 1, 1], k=size) * copies:
        mol.AddAtom(Chem.Atom(element))
    bonds = [(random.randrange(max(0, atom - 2), atom), atom, 0) for atom in range(1, size)]
    bonds += [
        (random.randrange(size), random.randrange(size), random.randrange(1, copies))
        for _ in range(random.randint(1, 3))
    ]
    for first, second, shift in bonds:
        order = Chem.BondType.DOUBLE if random.random() < 0.1 else Chem.BondType.SINGLE
        for copy in range(copies):
            ends = copy * size + first, (copy + shift) % copies * size + second
            if not mol.GetBondBetweenAtoms(*ends):
                mol.AddBond(*ends, order)
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(Chem.MolToSmiles(mol)) if mol.GetNumBonds() - mol.GetNumAtoms() < 6 else None


def skeleton(random: Random) -> Chem.Mol:
    """Without stereo."""
    while True:
        if random.random() < 0.2 and (cage := _in_a_circle(random)):
            return cage
        text = _piece(random, 0)
        text = random.choice([f"C{text}", f"C{text}", f"O{text}", f"C({text}){text}", f"FC({text}){text}"])
        if random.random() < 0.1:
            text += "." + random.choice([*_COMPANIONS, text])
        with rdBase.BlockLogs():
            mol = Chem.MolFromSmiles(text)
        if mol and mol.GetNumAtoms() <= 45:
            return mol


def _redrawn(block: str, random: Random) -> str:
    """With atoms nudged, and wedges put on, turned round or made wavy, as a hasty hand might."""
    lines = block.split("\n")
    atoms, bonds, shake = int(lines[3][:3]), int(lines[3][3:6]), random.choice([0, 0.2, 0.6])
    for at in range(4, 4 + atoms):
        x, y = (float(lines[at][start : start + 10]) + random.gauss(0, shake) for start in (0, 10))
        lines[at] = f"{x:10.4f}{y:10.4f}{lines[at][20:]}"
    for at in random.sample(range(4 + atoms, 4 + atoms + bonds), min(bonds, random.randrange(5))):
        ends = lines[at][:6] if random.random() < 0.6 else lines[at][3:6] + lines[at][:3]
        stereo = {"  1": random.choice([1, 1, 6, 6, 4]), "  2": 3}.get(lines[at][6:9], 0)
        lines[at] = f"{ends}{lines[at][6:9]}{stereo:3}"
    return "\n".join(lines)


def as_drawing(mol: Chem.Mol, random: Random) -> str:
    """Some have hydrogen atoms, and some are V3000 with a stereo group."""
    mol = Chem.RWMol(Chem.AddHs(mol) if random.random() < 0.4 else mol)
    rdDepictor.Compute2DCoords(mol)
    centres = [atom.GetIdx() for atom in mol.GetAtoms() if atom.GetChiralTag()]
    if centres and random.random() < 0.15:
        kind = random.choice(list(Chem.StereoGroupType.values.values()))
        mol.SetStereoGroups([Chem.CreateStereoGroup(kind, mol, random.sample(centres, (len(centres) + 1) // 2))])
    block = Chem.MolToMolBlock(mol)
    return _redrawn(block, random) if "V2000" in block and random.random() < 0.5 else block


def in_space(mol: Chem.Mol, random: Random) -> str | None:
    """A rough embedding of some stereoisomer, or None if that takes long."""
    mol, options = Chem.AddHs(mol), rdDistGeom.EmbedParameters()
    options.randomSeed, options.maxIterations, options.enforceChirality = random.randrange(1 << 30), 1, False
    if rdDistGeom.EmbedMolecule(mol, options) < 0:
        return None
    return Chem.MolToMolBlock(mol if random.random() < 0.7 else Chem.RemoveHs(mol))


def flat_and_lifted(mols: list[Chem.Mol], random: Random) -> tuple[list[str], list[str]]:
    """RDKit's drawing of each, and the same with each atom at a height of chance. A true embedding takes far longer."""
    flat, lifted = [], []
    for mol in map(Chem.Mol, mols):
        with suppress(RuntimeError, ValueError), rdBase.BlockLogs():
            rdDepictor.Compute2DCoords(mol)
            flat.append(Chem.MolToMolBlock(mol))
            positions = mol.GetConformer().GetPositions()
            positions[:, 2] = [random.gauss(0, 0.4) for _ in positions]
            mol.GetConformer().SetPositions(positions)
            mol.GetConformer().Set3D(True)
            lifted.append(Chem.MolToMolBlock(mol))
    return flat, lifted


def drawings(mols: list[Chem.Mol], random: Random, share_in_space: float = 0.1) -> Iterator[str]:
    for mol in mols:
        try:
            with rdBase.BlockLogs():
                is_flat = random.random() > share_in_space
                block = as_drawing(marked_at_random(mol, random), random) if is_flat else in_space(mol, random)
        except (RuntimeError, ValueError):  # RDKit cannot draw everything that it can read
            continue
        if block:
            yield block


def stereo_queries(mols: list[Chem.Mol], language: str, random: Random) -> Iterator[str]:
    """The surroundings of an atom in some stereoisomer of each molecule, where those have a mark."""
    for mol in (marked_at_random(mol, random) for mol in mols):
        bonds = Chem.FindAtomEnvironmentOfRadiusN(
            mol, random.choice([1, 2, 2, 3]), random.randrange(mol.GetNumAtoms()), enforceSize=False
        )
        piece, options = Chem.PathToSubmol(mol, bonds), Chem.SmilesWriteParams()
        options.cleanStereo = False
        with rdBase.BlockLogs():
            text = (
                Chem.MolToSmarts(piece)
                if language == "smarts" and random.random() < 0.5
                else Chem.MolToSmiles(piece, options)
            )
        if "@" in text or "/" in text:
            yield text
