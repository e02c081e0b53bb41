"""Compiled: RDKit's clean-ups and valence rules, which give each atom its hydrogens and radicals."""

from .. import deferrals as why
from ..layout import (
    ARSENIC,
    BORON,
    BROMINE,
    CARBON,
    CHLORINE,
    DATIVE,
    DONOR,
    DOUBLE,
    DUMMY,
    ELEMENT_COUNT,
    FIXED_HYDROGENS,
    FLAG_UNIT,
    FLUORINE,
    HELIUM,
    HYDROGEN,
    IODINE,
    MAX_CONNECTIONS,
    MAX_VALENCE,
    MEMO_BITS,
    NEEDS_DOUBLE_BOND,
    NEON,
    NITROGEN,
    OXYGEN,
    PHOSPHORUS,
    SELENIUM,
    SILICON,
    SINGLE,
    SULFUR,
    TELLURIUM,
    TREE_ORDERED,
    TRIPLE,
    WRITTEN_AROMATIC,
    WRITTEN_CHIRAL,
    WRITTEN_RADICAL,
    Atom,
    Bond,
    Molecule,
)
from ..read.graph import partner
from ..toolchain.jit import compiled, hash_slot, lowest_bit

INVALID = -1
_CAN_BE_LOWERCASE = sum(
    1 << z for z in (BORON, CARBON, NITROGEN, OXYGEN, SILICON, PHOSPHORUS, SULFUR, ARSENIC, SELENIUM, TELLURIUM)
)


@compiled
def isoelectronic(mol: Molecule, atom: Atom) -> int:
    """The element whose valences apply: N+ has carbon's."""
    return int(atom.element if mol.periodic[atom.element].usual < 0 else atom.element - atom.charge)


@compiled
def _is_expanded_anion(atom: Atom) -> bool:
    """Anions of P, S, As and Se keep their own higher valences, which the halogens and noble gases lack."""
    if atom.element == PHOSPHORUS or atom.element == SULFUR:
        return bool(atom.element - atom.charge > SULFUR)
    return bool((atom.element == ARSENIC or atom.element == SELENIUM) and atom.element - atom.charge > SELENIUM)


@compiled
def _next_valence(mol: Molecule, element: int, least: int) -> int:
    higher = mol.periodic[element].valences >> min(least, MAX_VALENCE)
    return least + lowest_bit(higher) if higher else INVALID


@compiled
def _written_valence(mol: Molecule, atom: Atom) -> int:
    """Bonds and written hydrogens. A lowercase bond counts 1.5, rounded down to an allowed valence if one is near."""
    halves = 2 * (atom.valence + atom.hydrogens) + atom.lowercase_bonds
    if atom.flags & WRITTEN_AROMATIC:
        allowed = mol.periodic[isoelectronic(mol, atom)].valences
        for valence in range(halves // 2, max(halves // 2 - 2, -1), -1):
            if allowed >> min(valence, MAX_VALENCE) & 1:
                return valence
    return int((halves + 1) // 2)


@compiled
def _exceeds_limit(mol: Molecule, atom: Atom, valence: int) -> bool:
    own_limit = mol.periodic[atom.element].highest
    if _is_expanded_anion(atom):
        return bool(valence - atom.charge > own_limit)
    limit = 2 if atom.element == HYDROGEN and atom.charge == -1 else mol.periodic[isoelectronic(mol, atom)].highest
    return bool(own_limit >= 0 and 0 <= limit < valence)


@compiled
def implicit_hydrogens(mol: Molecule, atom: Atom, valence: int) -> int:
    element = isoelectronic(mol, atom)
    usual = mol.periodic[element].usual
    if usual < 0:
        return 0
    used = valence + atom.radicals
    if _is_expanded_anion(atom):
        element = atom.element
        used -= atom.charge
    target = _next_valence(mol, element, used)
    if atom.flags & WRITTEN_AROMATIC and used > usual:
        return 0 if target == used else INVALID
    if target != INVALID:
        return int(target - used)
    return INVALID if mol.periodic[element].highest >= 0 and mol.periodic[atom.element].highest > 0 else 0


@compiled
def _count_radicals(mol: Molecule, atom: Atom) -> int:
    """For an atom that gets no implicit hydrogens."""
    facts = mol.periodic[atom.element]
    if facts.usual < 0:
        return 0 if atom.degree or atom.element == DUMMY else int(max(facts.outer_electrons - atom.charge, 0) & 1)
    used = atom.valence + atom.hydrogens - atom.charge
    missing = (2 if atom.element <= HELIUM else 8) - facts.outer_electrons - used
    if missing < 0:
        target = _next_valence(mol, atom.element, max(used, 0))
        has_several = facts.highest != facts.usual
        missing = target - used if has_several and target != INVALID else 0
    spare = facts.outer_electrons - atom.valence - atom.hydrogens - atom.charge
    return int(min(missing, spare) if spare >= 0 else missing)


@compiled
def _takes_double_bond(mol: Molecule, atom: Atom, total: int, implicit: int) -> bool:
    """Whether kekulisation gives a lowercase atom a double bond."""
    facts = mol.periodic[atom.element]
    loses_valence = atom.element == BORON or (atom.element == CARBON and atom.charge > 0)
    shift = -atom.charge if loses_valence else atom.charge
    target = _next_valence(mol, atom.element, max(total - shift, 0))
    target = (facts.highest if target == INVALID else target) + shift
    room = target - (atom.valence + atom.hydrogens + implicit)
    return bool(atom.degree + implicit < target and (room == 1 or (room == 2 and atom.flags & FIXED_HYDROGENS != 0)))


@compiled
def _settle_lowercase(mol: Molecule, atom: Atom, total: int, implicit: int) -> bool:
    """Count the atom's future double bond. Return whether its valence then comes out as written."""
    if atom.element > TELLURIUM or not _CAN_BE_LOWERCASE >> atom.element & 1 or _is_expanded_anion(atom):
        return False
    takes_double_bond = _takes_double_bond(mol, atom, total, implicit)
    if atom.degree + takes_double_bond > 4 or atom.radicals:
        return False
    if takes_double_bond:
        atom.flags |= NEEDS_DOUBLE_BOND
        atom.valence += 1
    # RDKit makes the hydrogen of [nH] and [pH] implicit, and works it out again.
    is_pyrrole_like = (atom.element == NITROGEN or atom.element == PHOSPHORUS) and not atom.charge
    if is_pyrrole_like and atom.hydrogens == 1 and _next_valence(mol, atom.element, atom.valence) != total:
        return False
    return bool(atom.valence + atom.hydrogens + implicit == total)


@compiled
def _apply_valence_rules(mol: Molecule, atom: Atom) -> bool:
    written = _written_valence(mol, atom)
    implicit = 0 if atom.flags & FIXED_HYDROGENS else implicit_hydrogens(mol, atom, written)
    if implicit == INVALID or _exceeds_limit(mol, atom, written):
        return False
    if atom.flags & WRITTEN_AROMATIC and not _settle_lowercase(mol, atom, written + implicit, implicit):
        return False
    atom.hydrogens += implicit
    if atom.flags & FIXED_HYDROGENS:
        atom.radicals = _count_radicals(mol, atom)
        # When RDKit drops a needless chiral tag, it works the atom's one hydrogen out again.
        may_lose_tag = atom.flags & WRITTEN_CHIRAL and atom.hydrogens == 1 and not atom.charge
        if may_lose_tag and implicit_hydrogens(mol, atom, atom.valence) != 1:
            return False
    return bool(atom.degree + atom.hydrogens <= MAX_CONNECTIONS)


@compiled
def may_need_clean_up(atom: Atom, valence: int) -> bool:
    if atom.charge:
        return False
    if atom.element == NITROGEN or atom.element == PHOSPHORUS:
        return valence == 5 and (atom.element == NITROGEN or bool(atom.degree == 3))
    is_halogen = atom.element == CHLORINE or atom.element == BROMINE or atom.element == IODINE
    return bool(is_halogen) and (valence == 3 or valence == 5 or valence == 7)


@compiled
def _separate_charges(bond: Bond, centre: Atom, end: Atom) -> bool:
    """Turn X=O into [X+][O-], or X#N into [X+]=[N-]. Only a plain terminal atom is sure to need nothing more."""
    if end.degree != 1 or end.hydrogens or end.charge or end.isotope or end.flags & ~FIXED_HYDROGENS:
        return False
    bond.kind -= 1
    centre.valence -= 1
    centre.charge += 1
    end.valence -= 1
    end.charge = -1
    return True


@compiled
def _find_bonds(mol: Molecule, index: int, order: int, element: int) -> tuple[int, int]:
    """The first bond of this order from an atom to a neutral one of this element, and the number of such bonds."""
    first, count = INVALID, 0
    for candidate in range(mol.bond_count - 1, -1, -1):
        other = partner(mol.bonds[candidate], index)
        if other >= 0 and mol.bonds[candidate].kind == order:
            neighbour = mol.atoms[other]
            if neighbour.element == element and not neighbour.charge:
                first = candidate
                count += 1
    return first, count


@compiled
def _clean_up(mol: Molecule, index: int) -> bool:
    """Give nitro groups, azides, perchlorates and the like the charges that RDKit gives them."""
    atom = mol.atoms[index]
    first_oxo, oxo_count = _find_bonds(mol, index, DOUBLE, OXYGEN)
    oxygens = ylides = 0
    for candidate in range(mol.bond_count):
        other = partner(mol.bonds[candidate], index)
        if other < 0:
            continue
        neighbour = mol.atoms[other]
        oxygens += neighbour.element == OXYGEN
        if mol.bonds[candidate].kind != DOUBLE:
            continue
        is_ylide = neighbour.element == CARBON or neighbour.element == NITROGEN
        ylides += is_ylide
        # The outcome would hang on the order of the bonds, or on whether hydrogens have been removed yet.
        if neighbour.element == OXYGEN and (neighbour.isotope or neighbour.degree > 1 or neighbour.charge):
            return False
        if is_ylide and atom.element == PHOSPHORUS and neighbour.degree == 1:
            return False
    changes = oxo_count if oxygens == atom.degree else 0
    if atom.element == NITROGEN:
        triple, triple_count = _find_bonds(mol, index, TRIPLE, NITROGEN)
        if triple_count:
            bond = mol.bonds[triple]
            return not oxo_count and _separate_charges(bond, atom, mol.atoms[partner(bond, index)])
        changes = min(oxo_count, 1)
    elif atom.element == PHOSPHORUS:
        changes = min(oxo_count, ylides)
    for _ in range(changes):
        bond = mol.bonds[first_oxo]
        if not _separate_charges(bond, atom, mol.atoms[partner(bond, index)]):
            return False
        first_oxo, oxo_count = _find_bonds(mol, index, DOUBLE, OXYGEN)
    return True


@compiled
def _may_be_donor(mol: Molecule, atom: Atom) -> bool:
    """Whether RDKit would make a single bond from this atom to a metal dative."""
    element = atom.element
    if mol.periodic[element].metal or element <= HELIUM or element in (FLUORINE, NEON):
        return False
    limit = mol.periodic[element - atom.charge].highest
    valence = _written_valence(mol, atom)
    is_crowded = atom.flags & WRITTEN_AROMATIC != 0 and atom.degree + atom.hydrogens == 4
    return bool(limit > 0 and (valence > limit or (valence == limit and is_crowded)))


@compiled
def _donate_to_metal(mol: Molecule, index: int) -> int:
    atom = mol.atoms[index]
    for candidate in range(mol.bond_count):
        bond = mol.bonds[candidate]
        other = partner(bond, index)
        if other < 0 or bond.kind != SINGLE or not mol.periodic[mol.atoms[other].element].metal:
            continue
        # RDKit may find a cumulated donor aromatic, and then changes its valence.
        is_cumulated = not atom.flags & DONOR and atom.degree > 2 and atom.valence - atom.degree > 1
        if atom.flags & WRITTEN_AROMATIC or is_cumulated:
            return why.METAL
        if atom.flags & DONOR:
            mol.doubt = why.METAL  # RDKit chooses by canonical rank, which changes no valence
            break
        bond.kind = DATIVE
        bond.first = index
        bond.second = other
        atom.valence -= 1
        atom.flags |= DONOR
        mol.progress &= ~TREE_ORDERED
    return why.DECIDED


@compiled
def _settle_atom(mol: Molecule, index: int) -> int:
    atom = mol.atoms[index]
    state = atom.state
    if atom.valence + atom.hydrogens > MAX_VALENCE or not 0 <= isoelectronic(mol, atom) < ELEMENT_COUNT:
        return why.VALENCE
    if atom.element == DUMMY and atom.charge:
        return why.VALENCE
    if atom.element == HYDROGEN and abs(atom.charge) > 1:
        return why.VALENCE
    depends_on_neighbours = may_need_clean_up(atom, _written_valence(mol, atom))
    if depends_on_neighbours and not _clean_up(mol, index):
        return why.VALENCE
    if _may_be_donor(mol, atom):
        depends_on_neighbours = True
        if _donate_to_metal(mol, index):
            return why.METAL
    if not _apply_valence_rules(mol, atom):
        return why.VALENCE
    if not (depends_on_neighbours or atom.radicals or atom.flags & WRITTEN_RADICAL):
        memo = mol.valence_memo[hash_slot(state, MEMO_BITS)]
        memo.key = state
        memo.value = atom.state
    return why.DECIDED


@compiled
def settle_valences(mol: Molecule) -> int:
    """Check every atom's valence and add its implicit hydrogens. The rules run once for each state that an atom has."""
    states = 0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        state = atom.state
        memo = mol.valence_memo[hash_slot(state, MEMO_BITS)]
        if memo.key == state:
            atom.state = memo.value
        else:
            reason = _settle_atom(mol, index)
            if reason:
                return reason
        states |= state
    mol.has_lowercase = states & WRITTEN_AROMATIC * FLAG_UNIT != 0
    return why.DECIDED
