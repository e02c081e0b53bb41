"""A molecule's parent, by the ChEMBL Structure Pipeline, and the signs by which most are known to be their own."""

from __future__ import annotations

import re
from collections import Counter

from rdkit import Chem, rdBase

from ..errors import RecordError
from ..records.batch import Notation
from .annotations import SEVERAL_ENDS, Annotation, without_abbreviations
from .dropped_stereo import has_dropped_stereo
from .identity import substance_key
from .molecules import Molecule, write_molecule
from .relative_flag import CHIRAL_FLAG, with_flag_of
from .removal import has_star, only_atoms, places_of, respelled, spans_of, with_places
from .stereo import atoms_of, bonds_of, ends_of, has_axis, is_relative
from .tidying import sanitized, with_stereo_perceived, without_hydrogens, without_idle_hydrogens

with rdBase.BlockLogs():
    from chembl_structure_pipeline import standardizer
    from chembl_structure_pipeline.exclude_flag import exclude_flag

_PLAIN_SMILES = re.compile(r"[]\[A-Za-z0-9@+()=#/\\%:-]+( \|[a&or0-9:,]*\|)?")
"""One fragment with ordinary bonds, and nothing in its CXSMILES part but stereo groups."""

# The pipeline leaves a plain molecule alone unless it has one of these. Each is wider than the rule that it stands for.
_SIGNS_OF_WORK = {
    "isotope": "[!0]",
    "hydrogen atom, metal or rare element": "[!#5;!#6;!#7;!#8;!#9;!#14;!#15;!#16;!#17;!#34;!#35;!#53]",
    "lone atom": "[D0]",
    "anion, but not an oxide or azide": "[-{1-};!$([O-;D1]-[#7+,S+]);!$([N-;D1;H0]=[N+]=[#6,#7;+0])]",
    "cation that is not fully substituted": "[+{1-};!$([#7+;H0;v4]);!$([S+;H0;D3;v3])]",
    "cation between two anions": "[-]~[+]~[-]",
    "sulfoxide": "[#16;D2,D3]=[#8]",
    "three neighbours and two double bonds": "[D3](=*)=*",
    "diazonium": "[#7]#[#7]",
    "imidic acid": "[OH]-[#6]=!@[#7]",
    "tartaric acid": "[OD1]~C(~[OD1])C([OD1])C([OD1])C(~[OD1])~[OD1]",
}
_SIGNS = [Chem.MolFromSmarts(text) for text in _SIGNS_OF_WORK.values()]
_HYDROGEN, _ISOTOPE = map(Chem.MolFromSmarts, ("[#1]", "[!0;!#0]"))
_ANION = Chem.MolFromSmarts(_SIGNS_OF_WORK["anion, but not an oxide or azide"])
_FIRST_TRACER = 1000


def may_have_another_parent(mol: Molecule, smiles: str) -> bool:
    """False for most molecules, which are then spared the pipeline. A drawing can have brackets and query features."""
    is_plain = _PLAIN_SMILES.fullmatch(smiles) and not len(Chem.GetMolSubstanceGroups(mol)) and not mol.HasQuery()
    return not is_plain or any(map(mol.HasSubstructMatch, _SIGNS))


def parent_of(mol: Molecule, keep_isotopes: bool = False) -> Molecule:
    """Cleaned up, without salts and solvents, and neutral where it can be."""
    spans = spans_of(mol)
    parent = _cleaned_up(mol, bool(spans))
    if not keep_isotopes:
        parent = _without_isotopes(parent)
    return _having(spans, sanitized(_uncharged(_without_salts(parent))))


def _having(spans: list[Annotation], parent: Molecule) -> Molecule:
    if spans and (lost := Counter(span.kind for span in spans) - Counter(span.kind for span in spans_of(parent))):
        raise RecordError(f"its parent would lose its {' and '.join(sorted(lost))}")
    return parent


def _cleaned_up(mol: Molecule, has_spans: bool) -> Molecule:
    """`standardize_mol`, except that it keeps polymer brackets, and does not tidy the drawing, which moves atoms."""
    if exclude_flag(mol):
        return mol
    if len(Chem.GetMolSubstanceGroups(mol)):
        mol = without_abbreviations(mol)
    mol = standardizer.kekulize_mol(standardizer.update_mol_valences(mol))
    mol = _without_hydrogen_atoms(mol)
    mol = _normalized_in_place(mol) if has_spans or _is_beyond_smiles(mol) else standardizer.normalize_mol(mol)
    return sanitized(standardizer.flatten_tartrate_mol(_uncharged(mol)))


def _is_beyond_smiles(mol: Molecule) -> bool:
    """It has an axis, stereo that RDKit drops, a stereo group, or a `*` atom, which may have a label."""
    return has_axis(mol) or has_dropped_stereo(mol) or any(map(is_relative, mol.GetStereoGroups())) or has_star(mol)


def _normalized_in_place(mol: Molecule) -> Molecule:
    """The pipeline redraws groups by reactions, which move atoms and forget all else. Isotopes trace each atom."""
    traced = Chem.Mol(mol)
    for atom in atoms_of(traced):
        atom.SetIsotope(_FIRST_TRACER + atom.GetIdx())
    traced = standardizer.normalize_mol(traced)
    traced.UpdatePropertyCache(strict=False)
    now_at = {atom.GetIsotope() - _FIRST_TRACER: atom.GetIdx() for atom in atoms_of(traced)}
    result = Chem.RWMol(mol)
    for atom in atoms_of(result):
        _copy_charge(traced.GetAtomWithIdx(now_at[atom.GetIdx()]), atom)
    for ends in map(ends_of, bonds_of(mol)):
        bond, redrawn = result.GetBondBetweenAtoms(*ends), traced.GetBondBetweenAtoms(*(now_at[end] for end in ends))
        if redrawn is None:  # to an alkali metal
            result.RemoveBond(*ends)
        elif redrawn.GetBondType() != bond.GetBondType() and not redrawn.GetIsAromatic():
            bond.SetBondType(redrawn.GetBondType())
            bond.SetStereo(Chem.BondStereo.STEREONONE)
            bond.SetBondDir(Chem.BondDir.NONE)
    result.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(result)
    return result.GetMol()


def _copy_charge(source: Chem.Atom, atom: Chem.Atom) -> None:
    """With the hydrogens that go with it."""
    if (source.GetFormalCharge(), source.GetTotalNumHs()) != (atom.GetFormalCharge(), atom.GetTotalNumHs()):
        atom.SetFormalCharge(source.GetFormalCharge())
        atom.SetNumExplicitHs(source.GetTotalNumHs())
        atom.SetNumRadicalElectrons(source.GetNumRadicalElectrons())
        atom.SetNoImplicit(True)


def _without_isotopes(mol: Molecule) -> Molecule:
    """That of a `*` atom is the number of an R group, and stays."""
    mol = Chem.Mol(mol)
    for (index,) in mol.GetSubstructMatches(_ISOTOPE, maxMatches=mol.GetNumAtoms()):
        mol.GetAtomWithIdx(index).SetIsotope(0)
    return _without_hydrogen_atoms(mol)


def _without_hydrogen_atoms(mol: Molecule) -> Molecule:
    return without_hydrogens(mol, standardizer.remove_hs_from_mol) if mol.HasSubstructMatch(_HYDROGEN) else mol


def _uncharged(mol: Molecule) -> Molecule:
    if not (anions := mol.GetSubstructMatches(_ANION)):
        return standardizer.uncharge_mol(mol)
    if any(span.kind == SEVERAL_ENDS for span in spans_of(mol)) and exclude_flag(mol):
        return mol  # RDKit does not see that an allyl anion is bound to the metal, and would make it propene
    neutral = standardizer.uncharge_mol(mol)
    if Chem.DetectChemistryProblems(neutral, Chem.SANITIZE_PROPERTIES):  # it has given PF6- a proton
        return mol
    is_a_choice = 0 < len(neutral.GetSubstructMatches(_ANION)) < len(anions)
    return (_uncharged_in_canonical_order(mol) or neutral) if is_a_choice else neutral


def _uncharged_in_canonical_order(mol: Molecule) -> Molecule | None:
    """Where only some anions get a proton, RDKit's choice can depend on the atom order."""
    if (found := respelled(Chem.RemoveHs(with_places(mol)))) is None:
        return None
    ordered, places = found
    chosen, neutral = standardizer.uncharge_mol(ordered), Chem.Mol(mol)
    for before, after, place in zip(atoms_of(ordered), atoms_of(chosen), places, strict=True):
        if protons := after.GetFormalCharge() - before.GetFormalCharge():
            atom = neutral.GetAtomWithIdx(place)
            hydrogens = atom.GetTotalNumHs() + after.GetTotalNumHs() - before.GetTotalNumHs()
            if hydrogens < 0:  # one that is drawn as an atom, which the pipeline leaves
                return None
            atom.SetFormalCharge(atom.GetFormalCharge() + protons)
            atom.SetNumExplicitHs(hydrogens)
            atom.SetNoImplicit(True)
    neutral.UpdatePropertyCache(strict=False)
    return neutral


def _without_salts(mol: Molecule) -> Molecule:
    """The pipeline only says which atoms stay, since it cuts all that spans fragments when it takes them apart."""
    fragments = Chem.GetMolFrags(mol)
    if len(fragments) < 2:  # it would spend 4 ms on reading its list of salts
        return mol
    probe = with_places(mol)
    if spans := spans_of(mol):  # tied into one fragment, their atoms are on no list, and repeat no other fragment
        held, knot = {atom for span in spans for atom in span.atoms}, probe.AddAtom(Chem.Atom(0))
        for fragment in fragments:
            if not held.isdisjoint(fragment):
                probe.AddBond(fragment[0], knot, Chem.BondType.ZERO)
        probe.UpdatePropertyCache(strict=False)
    elif _is_beyond_smiles(mol):  # of fragments with one plain SMILES it keeps one; map numbers tell it which differ
        pieces = (sanitized(only_atoms(mol, atoms)) for atoms in fragments)
        keys = [substance_key(with_stereo_perceived(standardizer.uncharge_mol(piece))) for piece in pieces]
        for key, atoms in zip(keys, fragments, strict=True):
            for atom in map(probe.GetAtomWithIdx, atoms):
                atom.SetAtomMapNum(keys.index(key) + 1)
    parent, _ = standardizer.get_fragment_parent_mol(probe, check_exclusion=True, neutralize=True)
    return only_atoms(mol, places_of(parent))


def largest_fragment_of(mol: Molecule) -> Molecule:
    """By heavy atoms, organic ones first. A metal complex stays whole, as it does in the pipeline."""
    pieces = [set(fragment) for fragment in Chem.GetMolFrags(mol)]
    if len(pieces) < 2 or exclude_flag(mol):
        return mol
    for span in spans_of(mol):  # what it joins is one piece
        if joined := [piece for piece in pieces if not piece.isdisjoint(span.atoms)]:
            pieces = [*(piece for piece in pieces if piece not in joined), set().union(*joined)]
    largest = _uncharged(max((sanitized(only_atoms(mol, piece)) for piece in pieces), key=_size))
    return sanitized(largest)


def _size(fragment: Molecule) -> tuple[bool, int, str]:
    is_organic = any(atom.GetSymbol() == "C" for atom in fragment.GetAtoms())
    return is_organic, fragment.GetNumHeavyAtoms(), substance_key(fragment)


def written_if_changed(original: Molecule, parent: Molecule, notation: Notation) -> str | None:
    before = substance_key(original)
    parent = without_idle_hydrogens(parent)
    if substance_key(parent) == before:
        return None
    if notation == "smiles":  # a centre in no group is absolute too
        parent = Chem.RWMol(parent)
        parent.SetStereoGroups([group for group in parent.GetStereoGroups() if is_relative(group)])
        return with_flag_of(original, write_molecule(parent, notation))
    if original.HasProp(CHIRAL_FLAG):
        parent.SetIntProp(CHIRAL_FLAG, original.GetIntProp(CHIRAL_FLAG))
    return write_molecule(parent, notation)
