"""Molecules as SVG shapes. This runs in the client, where no guard would stop a crash, so it takes only tame ones."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from xml.etree import ElementTree

from rdkit import Chem
from rdkit.Chem import rdDepictor
from rdkit.Chem.Draw import rdMolDraw2D

from ..errors import RecordError
from .molecules import Molecule, quietly
from .query import Query

WIDTH, HEIGHT = 240, 170
TOO_LARGE = "too large to draw"

_LONGEST_SMILES = 1000
_MOST_ATOMS, _MOST_RINGS, _MOST_NEIGHBOURS = 250, 25, 12
_LONGEST_LABEL = 24
_MOST_QUERY_FRAGMENTS = 2  # each further one multiplies the time that a match can take
_MOST_MATCHES = 20
_MARKED = "molbag_marked"
_NOT_DRAWN = "cannot be drawn"

# Each colour has a name, by which a style sheet can change it.
_INKS = {
    "ink": ("#1C2430", (-1, 0, 1, 6)),
    "blue": ("#2456D6", (7,)),
    "red": ("#D42A2A", (8,)),
    "green": ("#15803D", (9, 17)),
    "amber": ("#A87400", (15, 16)),
    "plum": ("#9333A8", (35, 53)),
    "mark": ("#FFD98A", ()),
}
_INK_NAMES = {colour: name for name, (colour, _) in _INKS.items()}
_KEPT_ATTRIBUTES = ("d", "cx", "cy", "rx", "ry", "stroke-dasharray")


class NotDrawnError(Exception):
    """Says why."""


@dataclass(frozen=True)
class Shape:
    """A path or an ellipse. Letters are paths too, so no text of the record's is in a drawing."""

    tag: str
    attributes: dict[str, str]


def draw(structure: str, queries: Sequence[Query] = (), atoms: Collection[int] = ()) -> list[Shape]:
    """Draw a SMILES or molblock, marking what the queries match and a molblock's `atoms`, numbered from 0."""
    try:
        return quietly(lambda: _shapes(_svg(structure, queries, atoms)))
    except (RecordError, ElementTree.ParseError):
        raise NotDrawnError(_NOT_DRAWN) from None


def _svg(structure: str, queries: Sequence[Query], atoms: Collection[int]) -> str:
    raw = _unsanitised(structure)
    mol, marked = _sanitised(structure, atoms)
    if mol is None:
        faults = {atom for problem in Chem.DetectChemistryProblems(raw) for atom in _atoms_at_fault(problem)}
        raw.UpdatePropertyCache(strict=False)
        Chem.FastFindRings(raw)
        return _drawn(raw, faults, set(), is_sound=False)
    bonds = {bond.GetIdx() for bond in mol.GetBonds() if {bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()} <= marked}
    for query in queries:
        for match in _matches(mol, query):
            marked |= {atom for atom in match if atom < mol.GetNumAtoms()}
            bonds |= set(_matched_bonds(mol, query, match))
    return _drawn(mol, marked, bonds, is_sound=True)


def _is_molblock(structure: str) -> bool:
    return "\n" in structure


def _unsanitised(structure: str) -> Molecule:
    if not _is_molblock(structure) and len(structure) > _LONGEST_SMILES:
        raise NotDrawnError(TOO_LARGE)
    if _is_molblock(structure):
        mol = Chem.MolFromMolBlock(structure, sanitize=False, removeHs=False)
    else:
        mol = Chem.MolFromSmiles(structure, sanitize=False)
    if mol is None or not mol.GetNumAtoms():
        raise NotDrawnError(_NOT_DRAWN)
    if not _is_tame(mol):
        raise NotDrawnError(TOO_LARGE)
    return mol


def _is_tame(mol: Molecule) -> bool:
    """Finding rings and laying them out is what takes RDKit long."""
    if mol.GetNumAtoms() > _MOST_ATOMS:
        return False
    rings = mol.GetNumBonds() - mol.GetNumAtoms() + len(Chem.GetMolFrags(mol))
    return bool(rings <= _MOST_RINGS and max(atom.GetDegree() for atom in mol.GetAtoms()) <= _MOST_NEIGHBOURS)


def _atoms_at_fault(problem: Chem.MolSanitizeException) -> Iterable[int]:
    if hasattr(problem, "GetAtomIndices"):
        return list(problem.GetAtomIndices())
    return [problem.GetAtomIdx()] if hasattr(problem, "GetAtomIdx") else []


def _sanitised(structure: str, atoms: Collection[int]) -> tuple[Molecule | None, set[int]]:
    """The molecule as the job had it, and where a molblock's `atoms` are in it."""
    if not _is_molblock(structure):
        return Chem.MolFromSmiles(structure), set()
    mol = Chem.MolFromMolBlock(structure, removeHs=False)
    if mol is None:
        return None, set()
    for atom in mol.GetAtoms():
        atom.SetBoolProp(_MARKED, atom.GetIdx() in atoms)
    mol = Chem.RemoveHs(mol)
    return mol, {atom.GetIdx() for atom in mol.GetAtoms() if atom.GetBoolProp(_MARKED)}


def _shorten_labels(mol: Molecule) -> None:
    for atom in mol.GetAtoms():
        for name in filter(atom.HasProp, ("atomLabel", "atomNote", "dummyLabel")):
            atom.SetProp(name, atom.GetProp(name)[:_LONGEST_LABEL])


def _matches(mol: Molecule, query: Query) -> Sequence[Sequence[int]]:
    if len(Chem.GetMolFrags(query.pattern)) > _MOST_QUERY_FRAGMENTS:
        return ()
    searched = Chem.AddHs(mol) if query.adds_hydrogens else mol
    return list(searched.GetSubstructMatches(query.pattern, useChirality=True, maxMatches=_MOST_MATCHES))


def _matched_bonds(mol: Molecule, query: Query, match: Sequence[int]) -> Iterable[int]:
    for bond in query.pattern.GetBonds():
        ends = match[bond.GetBeginAtomIdx()], match[bond.GetEndAtomIdx()]
        if max(ends) < mol.GetNumAtoms():
            yield mol.GetBondBetweenAtoms(*ends).GetIdx()


def _drawn(mol: Molecule, atoms: set[int], bonds: set[int], is_sound: bool) -> str:
    _shorten_labels(mol)
    rdDepictor.Compute2DCoords(mol)  # a file's own may be 3D, all zero or of any size
    with suppress(ValueError):  # it only makes the layout level
        rdDepictor.StraightenDepiction(mol)
    drawer = rdMolDraw2D.MolDraw2DSVG(WIDTH, HEIGHT)
    options = drawer.drawOptions()
    options.clearBackground = options.prepareMolsBeforeDrawing = False
    options.fixedBondLength, options.bondLineWidth, options.minFontSize, options.padding = 26, 1.4, 7, 0.04
    options.highlightBondWidthMultiplier, options.highlightRadius = 12, 0.36
    options.setAtomPalette({element: _rgb(colour) for colour, elements in _INKS.values() for element in elements})
    options.setHighlightColour(_rgb(_INKS["mark"][0]))
    prepared = rdMolDraw2D.PrepareMolForDrawing(mol) if is_sound else mol
    drawer.DrawMolecule(prepared, highlightAtoms=sorted(atoms), highlightBonds=sorted(bonds))
    drawer.FinishDrawing()
    return str(drawer.GetDrawingText())


def _rgb(colour: str) -> tuple[float, ...]:
    return tuple(min(1, (part + 0.25) / 255) for part in bytes.fromhex(colour[1:]))  # RDKit rounds down


def _shapes(svg: str) -> list[Shape]:
    elements = ((element.tag.rpartition("}")[2], element.attrib) for element in ElementTree.fromstring(svg).iter())
    return [Shape(tag, _attributes(given)) for tag, given in elements if tag in ("path", "ellipse")]


def _attributes(given: dict[str, str]) -> dict[str, str]:
    """With no `style`, which a strict page forbids."""
    given = given | dict(rule.partition(":")[::2] for rule in given.get("style", "").split(";"))
    paints = {name: given.get(name, "none") for name in ("fill", "stroke")}
    ink = next((_INK_NAMES[paint] for paint in paints.values() if paint in _INK_NAMES), "ink")
    return {
        "class": ink,
        "color": _INKS[ink][0],
        **{name: "currentColor" for name, paint in paints.items() if paint != "none"},
        **({"stroke-width": given["stroke-width"].removesuffix("px")} if "stroke-width" in given else {}),
        **{name: " ".join(given[name].split()) for name in _KEPT_ATTRIBUTES if name in given},
    }
