"""Seeded sources of input that no data set has: respellings, mistypings, odd chemistry and random SMARTS."""

import re
from collections.abc import Iterator
from itertools import pairwise
from random import Random

from rdkit import Chem, rdBase

_words = str.split

_SMILES_CHARACTERS = "CCCcccNnnOoSsPpFIBblrH[]()()==##--::/\\..@+-0112233456%*$|&, "
_SMILES_PIECES = _words("""
    [nH] [n+] [N+] [O-] [H] [2H] [H+] [H-] [HH] [C@H] [C@@] [c-] [cH-] [C] [CH] [O] [se] [Fe] [Na+] [Pt] Cl Br (=O) (C)
    ([H]) %10 %11 [CH2:1] [S@H] [o+] [pH] [B-] N(=O)=O -> <- ~ [*] [13C] [Si] [#6] [Mg] c1ccccc1 C1CC1 [H]/N= /C=C/
""")
_EXTENSIONS = [
    "&1:{},{}",
    "o1:{}",
    "a:{},{}",
    "&2:{},&1:{}",
    "r",
    "f:{}.{}",
    "f:0.1,2.{}",
    "^1:{}",
    "^2:{},^1:{}",
    "C:{}.{}",
    "a:{},a:{}",
]


def _shuffled(mol: Chem.Mol, random: Random) -> Chem.Mol:
    return Chem.RenumberAtoms(mol, random.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms()))


def respell_as_smiles(mol: Chem.Mol, random: Random) -> str:
    """In a random order; Kekulé or aromatic; sometimes with hydrogen atoms, or every bond or hydrogen count shown."""
    mol = _shuffled(Chem.AddHs(mol) if random.random() < 0.2 else mol, random)
    kekule, all_bonds, all_hydrogens = (random.random() < share for share in (0.45, 0.1, 0.1))
    text: str = Chem.MolToSmiles(
        mol, canonical=False, kekuleSmiles=kekule, allBondsExplicit=all_bonds, allHsExplicit=all_hydrogens
    )
    # Some toolkits leave out the single bond between aromatic atoms.
    return re.sub(r"-(?=[cn\d])(?![^[]*\])", "", text) if random.random() < 0.3 else text


def respell_as_molblock(mol: Chem.Mol, random: Random) -> str:
    mol = _shuffled(Chem.AddHs(mol) if random.random() < 0.5 else mol, random)
    block: str = Chem.MolToMolBlock(mol, kekulize=random.random() < 0.8)
    return block.replace("\n", "\r\n") if random.random() < 0.1 else block


def respellings(mols: list[Chem.Mol], notation: str, random: Random) -> Iterator[str]:
    respell = respell_as_smiles if notation == "smiles" else respell_as_molblock
    for mol in mols:
        try:
            with rdBase.BlockLogs():
                text = respell(mol, random)
        except (RuntimeError, ValueError):  # RDKit cannot write everything that it can read
            continue
        yield text


def varied(mol: Chem.Mol, random: Random) -> Chem.Mol:
    """With an isotope, a deuterium, a charge, a radical, another element or a metal. It may not be valid any more."""
    changed = Chem.RWMol(mol)
    for _ in range(random.choice([1, 1, 2, 3])):
        atom = changed.GetAtomWithIdx(random.randrange(mol.GetNumAtoms()))
        change = random.choice(["isotope", "neighbour", "neighbour", "charge", "radical", "element"])
        if change == "isotope":
            atom.SetIsotope(max(round(atom.GetMass()) + random.randint(-2, 3), 0))
        elif change == "neighbour":
            added = Chem.Atom(random.choice([1, 1, 1, 0, 3, 11, 26, 29, 50, 78]))
            added.SetIsotope(2 * (added.GetAtomicNum() == 1))
            changed.AddBond(atom.GetIdx(), changed.AddAtom(added), Chem.BondType.SINGLE)
        elif change == "charge":
            atom.SetFormalCharge(random.choice([-2, -1, -1, 1, 1, 2]))
        elif change == "radical":
            atom.SetNumRadicalElectrons(1)
        else:
            atom.SetAtomicNum(random.choice([5, 7, 7, 8, 8, 14, 15, 16, 33, 34, 53, random.randint(2, 118)]))
    changed.UpdatePropertyCache(strict=False)
    return changed


def mistype(text: str, random: Random, characters: str = _SMILES_CHARACTERS) -> str:
    """Insert, replace or delete one character."""
    at = random.randrange(len(text) + 1)
    inserted, deleted = random.choice([(1, 0), (1, 1), (1, 1), (0, 1)])
    return text[:at] + random.choice(characters) * inserted + text[at + deleted :]


def mangle_smiles(text: str, random: Random) -> str:
    for _ in range(random.choice([1, 1, 2, 4])):
        at, other = sorted(random.randrange(len(text) + 1) for _ in range(2))
        bracketed = [index for index, atom in enumerate(re.findall(r"\[.*?\]|Cl|Br|[A-Za-z*]", text)) if "[" in atom]
        extension = random.choice(_EXTENSIONS).format(*random.choices([*bracketed, *bracketed, 1], k=2))
        choices = [
            mistype(text, random),
            text[:at] + random.choice(_SMILES_PIECES) + text[at + random.randrange(2) :],
            text[:at] + text[other:],
            text[:other] + text[at:],
            text[:at] + chr(random.randrange(256)) + text[at:],
            f"{text} |{extension}|",
        ]
        (text,) = random.choices(choices, [6, 8, 1, 1, 0.3, 1])
    return text


def _with_field(line: str, column: int, width: int, value: object) -> str:
    return line[:column].ljust(column) + f"{value:>{width}}" + line[column + width :]


def _mangle_atom_line(line: str, other: str, random: Random) -> str:
    symbol = random.choice(_words("C N O H H D S P I Cl B Se Fe Na Pt Al R * CL Xx")).ljust(3)
    column = random.choice([36, 36, 48, 48, *range(39, 69, 3)])
    choices = [
        _with_field(line, 31, 3, symbol),
        _with_field(line, column, 3, random.choice([1, 2, 3, 4, 5, 6, 15, -1, ""])),
        _with_field(line, 34, 2, random.choice([1, 2, -1, -9])),
        other[:30] + line[30:],
        _with_field(line, random.choice([0, 10, 20]), 10, random.choice(["0.0000", "1.5000", "-0.0001", "1", ""])),
    ]
    return random.choice(choices)


def _mangle_bond_line(line: str, atoms: int, random: Random) -> str:
    column, values = random.choice(
        [(0, range(atoms + 2)), (3, range(atoms + 2)), (6, [1, 1, 2, 2, 3, 4, 8, 9]), (9, range(7)), (15, range(4))]
    )
    return _with_field(line, column, 3, random.choice(values))


def mangle_molblock(block: str, random: Random) -> str:
    lines = block[: block.find("M  END") + 7].split("\n")
    atom_rows = [row for row, line in enumerate(lines) if re.match(r"( *-?\d+\.\d+){3} ", line)] or [0]
    bond_rows = [row for row, line in enumerate(lines) if row > 3 and re.fullmatch(r"[ \d]{9,}\r?", line)] or [0]
    for kind in random.choices(range(6), [5, 4, 3, 3, 1, 0.5], k=random.choice([1, 1, 2, 4])):
        row = random.choice([atom_rows, bond_rows][kind] if kind < 2 else range(len(lines)))
        if kind == 0:
            lines[row] = _mangle_atom_line(lines[row], lines[random.choice(atom_rows)], random)
        elif kind == 1:
            lines[row] = _mangle_bond_line(lines[row], len(atom_rows), random)
        elif kind == 2:
            name, index, value = (
                random.choice(["CHG", "RAD", "ISO"]),
                random.randint(0, len(atom_rows)),
                random.randint(-2, 3),
            )
            lines.insert(max(len(lines) - 2, 0), f"M  {name}  1{index:4}{value:4}")
        elif kind == 3:
            lines[row] = mistype(lines[row], random, "    00011234-+.,MCHV$\r\n\t\0")
        elif kind == 4:
            lines[row] = lines[row][: random.randrange(len(lines[row]) + 1)]
        elif len(lines) > 1:
            lines[1] = _with_field(lines[1], 20, 2, "3D")
    return "\n".join(lines)


# Symbol, charge, valence and weight.
_ODD_ATOMS = [
    *[
        ("C", 0, 4, 60),
        ("N", 0, 3, 14),
        ("O", 0, 2, 7),
        ("S", 0, 2, 4),
        ("N", 1, 4, 4),
        ("C", -1, 3, 1.5),
        ("C", 1, 3, 1.5),
    ],
    *[
        ("N", -1, 2, 1),
        ("O", 1, 3, 1),
        ("S", 1, 3, 1),
        ("S", 0, 4, 1),
        ("S", 0, 6, 0.5),
        ("P", 0, 3, 1),
        ("P", 0, 5, 1),
    ],
    *[("B", 0, 3, 1), ("B", -1, 4, 0.7), ("N", 0, 5, 0.7), ("C", 0, 3, 0.7), ("N", 0, 2, 0.3), ("C", 0, 2, 0.3)],
    *[
        (symbol, 0, valence, 0.3)
        for symbol, valence in [("Se", 2), ("Te", 2), ("Si", 4), ("As", 3), ("I", 3), ("Al", 3)]
    ],
    *[(symbol, 0, valence, 0.3) for symbol, valence in [("Fe", 4), ("Pt", 4), ("Mg", 2), ("N", 4), ("O", 3), ("*", 3)]],
    *[("P", 1, 4, 0.3), ("P", -1, 2, 0.3), ("S", -1, 3, 0.2), ("Se", 1, 3, 0.2), ("Cl", 0, 5, 0.2), ("H", 0, 1, 0.5)],
]


def _odd_skeleton(random: Random) -> list[tuple[int, int]]:
    """A ring, then ears between its atoms, which make fused, bridged and spiro systems, then side chains."""
    size = random.choice([3, 4, 5, 5, 5, 6, 6, 6, 7, 8, 9, 10, 14])
    edges, atoms = [(index, (index + 1) % size) for index in range(size)], size
    for _ in range(random.choice([0, 0, 1, 1, 1, 2, 2, 3, 4, 6, 9])):
        degrees = [sum(atom in edge for edge in edges) for atom in range(atoms)]
        spots = [edge for edge in edges if degrees[edge[0]] + degrees[edge[1]] == 4] or edges
        anywhere = random.choices(range(atoms), [8.0**-degree for degree in degrees], k=2)
        start, end = random.choice(spots) if random.random() < 0.6 else anywhere
        length = random.choice([0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 5, 8])
        if (length < 2 and start == end) or (not length and {(start, end), (end, start)} & set(edges)):
            continue
        path = [start, *range(atoms, atoms + length), end]
        edges += pairwise(path)
        atoms += length
    return edges + [(random.randrange(atoms + extra), atoms + extra) for extra in range(random.randrange(5))]


def _odd_atom(degree: int, oddness: float, random: Random) -> tuple[Chem.Atom, int]:
    """An atom, and the valence that it has left."""
    if random.random() < 0.01:
        return Chem.Atom(random.randint(1, 118)), random.randrange(3)
    fitting = [entry for entry in _ODD_ATOMS if entry[2] >= degree] or _ODD_ATOMS
    ((symbol, charge, valence, _),) = random.choices(fitting, [entry[3] ** (1 / oddness) for entry in fitting])
    atom = Chem.Atom(symbol)
    atom.SetFormalCharge(charge if random.random() < 0.99 else random.randint(-3, 3))
    atom.SetNoImplicit(random.random() < 0.5)
    if random.random() < 0.02:
        atom.SetIsotope(random.choice([1, 2, 13]))
    return atom, max(valence - degree, 0)


def odd_molecule(random: Random) -> Chem.Mol:
    """Not sanitised: most are valid, and many are aromatic in some unusual way."""
    edges = _odd_skeleton(random)
    random.shuffle(edges)
    mol, spare, oddness = Chem.RWMol(), [], random.choice([0.6, 1, 1, 2])
    for index in range(max(map(max, edges)) + 1):
        atom, left = _odd_atom(sum(index in edge for edge in edges), oddness, random)
        mol.AddAtom(atom)
        spare.append(left)
    unsaturation, has_multiple = random.choice([0.2, 0.9, 1, 1]), set[int]()
    for edge in edges:
        may_be_multiple = random.random() < (0.1 if has_multiple & set(edge) else unsaturation)
        extra = min(spare[edge[0]], spare[edge[1]], 2 if random.random() < 0.03 else 1) * may_be_multiple
        mol.AddBond(*edge, Chem.BondType.values[1 + extra])
        for end in edge if extra else ():
            spare[end] -= extra
            has_multiple.add(end)
    for index, left in enumerate(spare):
        if left >= 2 and index not in has_multiple and random.random() < 0.5 * unsaturation:
            mol.AddBond(index, mol.AddAtom(Chem.Atom(random.choice("OOOSNC"))), Chem.BondType.DOUBLE)
        elif mol.GetAtomWithIdx(index).GetNoImplicit():
            mol.GetAtomWithIdx(index).SetNumExplicitHs(left)
    mol.UpdatePropertyCache(strict=False)
    return mol


def odd_smiles(random: Random) -> str:
    with rdBase.BlockLogs():
        return str(Chem.MolToSmiles(odd_molecule(random), canonical=False))


def odd_molblock(random: Random) -> str:
    """As drawn, before RDKit's clean-ups, with atoms on a coarse grid, so that some coincide or lie in a line."""
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(odd_bracket_atom(random), sanitize=False) if random.random() < 0.7 else None
        mol = mol or odd_molecule(random)
        conformer, heights = Chem.Conformer(mol.GetNumAtoms()), random.choice([1, 1, 3])
        for index in range(mol.GetNumAtoms()):
            conformer.SetAtomPosition(index, [random.randrange(4), random.randrange(4), random.randrange(heights)])
        conformer.Set3D(heights > 1)
        mol.AddConformer(conformer)
        try:
            mol.UpdatePropertyCache(strict=False)
            return str(Chem.MolToMolBlock(mol, includeStereo=False, kekulize=False))
        except RuntimeError:  # its charge takes an atom off the periodic table
            return odd_molblock(random)


def odd_bracket_atom(random: Random) -> str:
    """Any element with any charge, hydrogens and neighbours, sometimes in a ring."""
    symbol = Chem.GetPeriodicTable().GetElementSymbol(random.randint(0, random.choice([18, 56, 118])))
    rings = ["{}1C=CC=C1", "{}1=CC=CC=C1", "{}1C=CC=CC=C1"]
    if random.random() < 0.25:
        symbol, rings = random.choice(_words("b c n o p s se te si as")), ["{}1cccc1", "{}1ccccc1"] * 9
    parts = [
        ["", "", "", "@"],
        ["", "", "H", "H", "H2", "H3", "H5"],
        ["", "", "", "+", "-", "+", "-", "+2", "--", "-3", "+4"],
    ]
    atom = f"[{symbol}{''.join(map(random.choice, parts))}]"
    if symbol.upper() in _words("B C N O P S F CL BR I *") and random.random() < 0.4:
        atom = symbol
    neighbours = _words("C C C F O =O =O =C =CC =N =NC #N [H] [H] [2H] [Fe] [Li] [O-]")
    atom += "".join(
        f"({neighbour})" for neighbour in random.choices(neighbours, k=random.choice([0, 0, 1, 1, 2, 3, 4, 6]))
    )
    return random.choice(["{}"] * 5 + rings).format(atom)


PRIMITIVES = _words("""
    C C C c c c N N n n O O o S s #6 #6 #7 #8 #16 #1 F Cl P Fe #0 * * a A a A R R R0 R1 R2 R3 r r3 r5 r6 r0 k k5 k6 k0
    x x0 x2 x3 D D1 D2 D3 D4 d1 d2 d3 X1 X2 X3 X4 H0 H1 H2 H3 h h0 h1 h2 v2 v3 v4 v5 + - +0 +2 z z0 z1 z2 Z Z0 Z1
    ^0 ^1 ^2 ^3 ^4 ^5 2 13 0 D{2-} D{-2} X{2-3} r{5-6} r{7-} r{-5} r{1-} k{-5} k{7-} k{5-6} k{0-} R{2-} R{-1} R{1-}
    x{3-} h{1-} v{-3} z{1-2} +{1-} -{0-1} d{2-} Z{-1} @ @@
""")
_BARE_ATOMS = _words("C C C c c c N n O * * a A [#6] [#6] [#7] [H] [#1]")
_BONDS = [*[""] * 14, *_words("- - = = : : ~ ~ ~ # @ !@ !- !: -,: =,: -;!@ -@ =;@ !=;!# / \\ -> <- !~ $ -,=;@")]


def _random_atom(random: Random, nesting: int) -> str:
    if random.random() < 0.5:
        return random.choice(_BARE_ATOMS)
    text = ""
    for operator in ["", *random.choices("&,,;;", k=random.choice([0, 0, 1, 1, 2, 3]))]:
        is_recursive = nesting < 2 and random.random() < 0.12
        primitive = f"$({random_smarts(random, nesting + 1)})" if is_recursive else random.choice(PRIMITIVES)
        text += operator + "!" * (random.random() < 0.25) + primitive
    return f"[{text}]"


def random_smarts(random: Random, nesting: int = 0) -> str:
    atoms = [_random_atom(random, nesting) for _ in range(random.choice([1, 1, 2, 2, 2, 3, 3, 4, 5, 6]))]
    if len(atoms) >= 3 and random.random() < 0.35:
        atoms[0] += "1"
        atoms[-1] += random.choice(_BONDS) + "1"
    text = atoms[0]
    for atom in atoms[1:]:
        shape = random.choices(["{}{}", "({}{})", ".{1}"], [8, 2, 0.3])[0]
        text += shape.format(random.choice(_BONDS), atom)
    return text


def fragment_smiles(mol: Chem.Mol, random: Random) -> str:
    """A connected piece of a molecule, which makes a query that has hits."""
    atoms = [random.randrange(mol.GetNumAtoms())]
    for _ in range(random.randrange(1, 16)):
        atoms += [atom.GetIdx() for atom in mol.GetAtomWithIdx(random.choice(atoms)).GetNeighbors()]
    return str(Chem.MolFragmentToSmiles(mol, sorted(set(atoms)), canonical=False))
