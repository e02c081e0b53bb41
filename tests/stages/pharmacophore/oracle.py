"""Structures and queries for the pharmacophore tests, and a brute-force matcher that shares no code with molbag."""

import gzip
import math
import random
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, lru_cache
from itertools import product

from rdkit import Chem, rdBase
from support import SHARED, nci_lines, rdkit_molecules

GROUPS = [
    "[#7]",
    "[#8]",
    "[OX1]",
    "[OX2H]",
    "C=O",
    "c1ccccc1",
    "a1aaaa1|a1aaaaa1",
    "[#7]|[#7,#8]",
    "[NX3;h2,h1,H1,H2;!$(NC=O)]",
    "[#1][#7,#8]",
    "[#1]",
    "[CD2]",
    "[F,Cl,Br,I,S]",
    "[!$([#6,H0,-,-2,-3])]",
    "[R;!a]",
    "[CX4][CX4][#7,#8]",
    "[#7].[#8]",
]


def molblock(smiles, positions, title="", dimension="3D"):
    """With the SMILES's own atoms, hydrogens too, at the given positions."""
    options = Chem.SmilesParserParams()
    options.removeHs = False
    mol = Chem.MolFromSmiles(smiles, options)
    conformer = Chem.Conformer(mol.GetNumAtoms())
    for atom, position in enumerate(positions):
        conformer.SetAtomPosition(atom, position)
    mol.AddConformer(conformer)
    table = Chem.MolToMolBlock(mol).split("\n", 3)[3]
    return f"{title}\n{dimension:>22}\n\n{table}"


def write_sd(path, records):
    path.write_text("".join(f"{record}$$$$\n" for record in records))
    return str(path)


def read_sd(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [record for record in data.decode().split("$$$$\n") if record.strip()]


def numbered(records):
    return [f"{number}\n{record.partition(chr(10))[2]}" for number, record in enumerate(records)]


@cache
def real_records():
    return numbered(record for path in sorted((SHARED / "data" / "3d").iterdir()) for record in read_sd(path))


@cache
def scattered_records(count, seed=1):
    """Real molecules, half of them with their hydrogens, whose atoms lie at random."""
    chance = random.Random(seed)
    records = []
    for _, mol in rdkit_molecules(chance.sample(nci_lines(), count)):
        mol = Chem.AddHs(mol) if chance.random() < 0.5 else mol
        positions = [[chance.uniform(-4, 4) for _ in "xyz"] for _ in mol.GetAtoms()]
        records.append(molblock(Chem.MolToSmiles(mol), positions))
    return numbered(records)


def distance(first, second, lower, upper=None, **more):
    return {"between": [first, second], "lower": lower, "upper": upper, **more}


def random_query(chance, name, groups=GROUPS, with_angles=True):
    ids = "ABCD"[: chance.choice([2, 3, 3, 4])]
    query = {"name": name, "groups": {point: chance.choice(groups) for point in ids}, "distances": [], "angles": []}
    for _ in range(chance.randint(len(ids) - 1, len(ids))):
        is_angle = with_angles and len(ids) > 2 and chance.random() < 0.4
        unit = 20 if is_angle else 1
        lower = max(0, round(chance.uniform(-1, 6) * unit, 2))
        bounds = {"lower": lower, "upper": round(lower + chance.uniform(0.3, 3) * unit, 2)}
        query["angles" if is_angle else "distances"].append({"between": chance.sample(ids, 2 + is_angle), **bounds})
    return query


def brute_force(record, query, most=20_000):
    """Each match as its sets of `id=atoms` and of `ids=value`; None if there are too many placements to try."""
    constraints = query["distances"] + query["angles"]
    ids = sorted({point for constraint in constraints for point in constraint["between"]})
    choices = [_features(record, query["groups"][point]) for point in ids]
    if math.prod(map(len, choices)) > most:
        return None
    matches = []
    for chosen in product(*choices):
        centres = {point: centre for point, (_, centre) in zip(ids, chosen, strict=True)}
        values = set()
        for constraint in constraints:
            value = _value([centres[point] for point in constraint["between"]])
            if value is None or not _rounded(constraint["lower"]) <= value <= _rounded(constraint["upper"]):
                break
            values.add(f"{'-'.join(constraint['between'])}={value}")
        else:
            atoms = {f"{point}={numbers}" for point, (numbers, _) in zip(ids, chosen, strict=True)}
            matches.append((sorted(atoms), sorted(values)))
    return sorted(matches)


@lru_cache(maxsize=1)
def _molecule(record):
    with rdBase.BlockLogs():
        return Chem.MolFromMolBlock(record, removeHs=False)


@lru_cache(maxsize=64)
def _features(record, group):
    mol = _molecule(record)
    patterns = map(Chem.MolFromSmarts, group.split("|"))
    sets = {
        frozenset(atoms)
        for each in patterns
        for atoms in mol.GetSubstructMatches(each, useChirality=True, maxMatches=10**6)
    }
    positions = mol.GetConformer().GetPositions().tolist()
    return [
        (
            ",".join(str(atom + 1) for atom in sorted(atoms)),
            [math.fsum(positions[atom][axis] for atom in atoms) / len(atoms) for axis in range(3)],
        )
        for atoms in sets
    ]


def _value(points):
    if len(points) == 2:
        return _rounded(math.dist(*points))
    first, middle, last = points
    a, b, c = math.dist(first, middle), math.dist(last, middle), math.dist(first, last)
    if not _rounded(min(a, b)):
        return None
    return _rounded(math.degrees(math.acos(max(-1, min(1, (a * a + b * b - c * c) / (2 * a * b))))))


def _rounded(number):
    return Decimal(f"{number:.9f}").quantize(Decimal("0.01"), ROUND_HALF_UP)
