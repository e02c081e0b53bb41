"""Compiled: RDKit's default aromaticity model."""

from .. import deferrals as why
from ..layout import (
    ARGON,
    AROMATIC,
    AROMATIC_TRIPLE,
    CARBON,
    DONOR,
    DOUBLE,
    DUMMY,
    IN_RING,
    LOWERCASE_UNIT,
    MEMO_BITS,
    ORDER_BITS,
    OXYGEN,
    QUADRUPLE,
    SELENIUM,
    SULFUR,
    TELLURIUM,
    TRIPLE,
    Atom,
    Bond,
    Molecule,
    Ring,
    System,
)
from ..toolchain.jit import compiled, hash_slot, lowest_bit

# An atom's `multiple_bonds`.
EXOCYCLIC, POLARISED, HAS_TRIPLE = 1, 2, 4

# An atom's `electrons`, where it has none to give. They are large, so that they show in the sum over a ring.
UNFIT = 1 << 13
UNDECIDED, ETHER_IN_MACROCYCLE = UNFIT + 1, UNFIT + 2
MACROCYCLE = 9
MAX_FUSED_RING_SIZE = 24
MAX_FUSED_RINGS = 6
MAX_SUBSETS = 20_000


@compiled
def _is_more_electronegative(mol: Molecule, element: int, other: int) -> bool:
    lead = mol.periodic[element].outer_electrons - mol.periodic[other].outer_electrons
    return bool((lead > 0) | ((lead == 0) & (element < other)))


@compiled
def _note_multiple_bonds(mol: Molecule) -> None:
    count = 0
    for index in range(mol.bond_count):
        kind = mol.bonds[index].kind
        mol.queue[count] = index
        count += ((kind >= DOUBLE) & (kind <= QUADRUPLE)) | (kind == TRIPLE | IN_RING)
    for place in range(count):
        bond = mol.bonds[mol.queue[place]]
        for end, far_end in ((bond.first, bond.second), (bond.second, bond.first)):
            atom = mol.atoms[end]
            polarised = _is_more_electronegative(mol, mol.atoms[far_end].element, atom.element)
            atom.multiple_bonds |= HAS_TRIPLE if bond.kind & IN_RING else EXOCYCLIC | POLARISED * polarised


@compiled
def free_electrons(mol: Molecule, atom: Atom) -> int:
    """Electrons outside the atom's sigma bonds, or -1 if it cannot be part of a pi system."""
    facts = mol.periodic[atom.element]
    connections = atom.degree + atom.hydrogens - (atom.flags & DONOR != 0)
    if facts.usual <= 1 or connections > 3:
        return -1
    lone = max(facts.outer_electrons - facts.usual - atom.charge, 0)
    electrons = facts.usual - connections + lone - atom.radicals
    return int(min(electrons, 1) if atom.valence - atom.degree > 1 else electrons)


@compiled
def _donated_electrons(mol: Molecule, atom: Atom) -> int:
    electrons = free_electrons(mol, atom)
    is_unsaturated = atom.valence > atom.degree - (atom.flags & DONOR != 0)
    if electrons < 0:
        return UNFIT
    if electrons > 1:
        return 1 if (electrons - (atom.multiple_bonds & POLARISED != 0)) & 1 else 2
    if atom.multiple_bonds & EXOCYCLIC:
        return 0 if atom.multiple_bonds & POLARISED else electrons
    if is_unsaturated:
        return 1
    return 0 if electrons == 1 and atom.charge == 1 else UNFIT


@compiled
def _ring_electrons(mol: Molecule, atom: Atom) -> int:
    """What a ring atom gives to an aromatic ring."""
    if atom.element == DUMMY:
        return UNDECIDED
    if atom.element > ARGON and atom.element != SELENIUM and atom.element != TELLURIUM:
        return UNFIT
    electrons = _donated_electrons(mol, atom)
    if electrons == UNFIT or (atom.radicals and (atom.element != CARBON or atom.charge)):
        return UNFIT
    room = mol.periodic[atom.element - atom.charge].usual - atom.valence - atom.hydrogens
    if room < 0:
        return UNFIT
    if room != atom.radicals:  # RDKit would give it another valence once it is aromatic
        return UNDECIDED
    return UNFIT if atom.valence - atom.degree > 1 and not atom.multiple_bonds & HAS_TRIPLE else electrons


@compiled
def count_electrons(mol: Molecule) -> int:
    """Give each ring atom its `electrons`. The rules run once for each state that an atom has."""
    _note_multiple_bonds(mol)
    count = 0
    for index in range(mol.atom_count):
        mol.queue[count] = index
        count += mol.atoms[index].ring_bonds != 0
    for place in range(count):
        atom = mol.atoms[mol.queue[place]]
        key = atom.state + (atom.multiple_bonds << 3) * LOWERCASE_UNIT  # at most 4 bonds are lowercase
        memo = mol.electron_memo[hash_slot(key, MEMO_BITS)]
        if (memo.key == key) & (atom.radicals == 0):
            atom.electrons = memo.value
            continue
        atom.electrons = _ring_electrons(mol, atom)
        if atom.electrons == UNDECIDED:
            return why.AROMATICITY
        if not atom.radicals:
            memo.key, memo.value = key, atom.electrons
    return why.DECIDED


@compiled
def may_be_aromatic(mol: Molecule, system: System) -> bool:
    """Whether enough bonds join fit atoms to make a ring."""
    bonds = 0
    for place in range(system.start, system.start + system.size):
        bond = mol.bonds[mol.members[place]]
        bonds += mol.atoms[bond.first].electrons + mol.atoms[bond.second].electrons < UNFIT
    return bonds >= 3


@compiled
def _sum_electrons(mol: Molecule, ring: Ring) -> int:
    twice = 0
    for place in range(ring.start, ring.start + ring.size):
        bond = mol.bonds[mol.members[place]]
        twice += mol.atoms[bond.first].electrons + mol.atoms[bond.second].electrons
    return twice >> 1


@compiled
def _is_ether(atom: Atom) -> bool:
    is_chalcogen = atom.element == OXYGEN or atom.element == SULFUR
    return bool(is_chalcogen and atom.electrons in (2, ETHER_IN_MACROCYCLE) and atom.degree == 2 and not atom.charge)


@compiled
def _rule_out_ethers(mol: Molecule, first_ring: int) -> None:
    """An ether O or S gives nothing if the first ring in which RDKit meets it, the smallest, is a macrocycle."""
    for index in range(mol.ring_count - 1, first_ring - 1, -1):
        ring = mol.rings[index]
        for place in range(ring.start, ring.start + ring.size):
            bond = mol.bonds[mol.members[place]]
            for end in (bond.first, bond.second):
                if _is_ether(mol.atoms[end]):
                    mol.atoms[end].electrons = ETHER_IN_MACROCYCLE if ring.size >= MACROCYCLE else 2


@compiled
def _mark_aromatic(mol: Molecule, bond: Bond) -> None:
    """A triple bond stays one."""
    if bond.kind & ORDER_BITS == TRIPLE:
        bond.mark = AROMATIC_TRIPLE
    else:
        bond.kind = AROMATIC | IN_RING
    mol.atoms[bond.first].aromatic = mol.atoms[bond.second].aromatic = 1


@compiled
def is_aromatic(bond: Bond) -> bool:
    return (bond.kind == AROMATIC | IN_RING) | (bond.mark == AROMATIC_TRIPLE)


@compiled
def _try_fused_rings(mol: Molecule, rings: int) -> None:
    """Apply Hückel's rule to the atoms that are in one or two of these rings, and mark the outline."""
    electrons, rest = 0, rings
    while rest:
        ring = mol.rings[mol.fusable[lowest_bit(rest)]]
        rest &= rest - 1
        for place in range(ring.start, ring.start + ring.size):
            bond = mol.bonds[mol.members[place]]
            bond.visits += 1
            for end in (bond.first, bond.second):
                atom = mol.atoms[end]  # a ring visits it twice, so the fifth visit is from a third ring
                electrons += atom.electrons * ((atom.visits == 0) - (atom.visits == 4))
                atom.visits += 1
    while rings:
        ring = mol.rings[mol.fusable[lowest_bit(rings)]]
        rings &= rings - 1
        for place in range(ring.start, ring.start + ring.size):
            bond = mol.bonds[mol.members[place]]
            if electrons & 3 == 2 and bond.visits == 1:
                _mark_aromatic(mol, bond)
            bond.visits = mol.atoms[bond.first].visits = mol.atoms[bond.second].visits = 0


@compiled
def _find_fusions(mol: Molecule, count: int) -> None:
    """Rings are fused if they share exactly one bond."""
    for index in range(count):
        ring = mol.rings[mol.fusable[index]]
        for place in range(ring.start, ring.start + ring.size):
            mol.bonds[mol.members[place]].visits = 1
        mol.fused_to[index] = 0
        for earlier in range(index):
            other = mol.rings[mol.fusable[earlier]]
            shared = 0
            for place in range(other.start, other.start + other.size):
                shared += mol.bonds[mol.members[place]].visits
            mol.fused_to[index] |= (shared == 1) << earlier
            mol.fused_to[earlier] |= (shared == 1) << index
        for place in range(ring.start, ring.start + ring.size):
            mol.bonds[mol.members[place]].visits = 0


@compiled
def _unfinished_rings(mol: Molecule, count: int) -> int:
    rings = 0
    for index in range(count):
        ring = mol.rings[mol.fusable[index]]
        for place in range(ring.start, ring.start + ring.size):
            rings |= (mol.bonds[mol.members[place]].kind != AROMATIC | IN_RING) << index
    return rings


@compiled
def _try_fused_subsets(mol: Molecule, count: int) -> int:
    """Try each connected set of rings that could add a bond. A set grows by its frontier, and is met only once."""
    unfinished = _unfinished_rings(mol, count)
    if unfinished:
        _find_fusions(mol, count)
    barred, budget = 0, MAX_SUBSETS
    while unfinished:
        seed = unfinished & -unfinished
        unfinished ^= seed
        barred |= seed
        subset = mol.subsets[1]
        subset.rings, subset.frontier, subset.barred = seed, mol.fused_to[lowest_bit(seed)] & ~barred, barred
        size = 1
        while size:
            subset = mol.subsets[size]
            if not subset.frontier or size == MAX_FUSED_RINGS:
                size -= 1
                continue
            added = subset.frontier & -subset.frontier
            subset.frontier ^= added
            subset.barred |= added
            size += 1
            larger = mol.subsets[size]
            larger.rings, larger.barred = subset.rings | added, subset.barred
            larger.frontier = (subset.frontier | mol.fused_to[lowest_bit(added)]) & ~subset.barred
            _try_fused_rings(mol, larger.rings)
            budget -= 1
            if not budget:
                return why.AROMATICITY
    return why.DECIDED


@compiled
def mark_aromatic_rings(mol: Molecule, first_ring: int) -> int:
    """Perceive the aromaticity of one system, whose rings are the last to have been found."""
    if mol.rings[mol.ring_count - 1].size >= MACROCYCLE:
        _rule_out_ethers(mol, first_ring)
    fusable = failures = 0
    for index in range(first_ring, mol.ring_count):
        ring = mol.rings[index]
        electrons = _sum_electrons(mol, ring)
        if electrons >= UNFIT:
            continue
        if electrons & 3 == 2:
            for place in range(ring.start, ring.start + ring.size):
                _mark_aromatic(mol, mol.bonds[mol.members[place]])
        else:
            failures += 1
        if ring.size <= MAX_FUSED_RING_SIZE:
            if fusable == len(mol.fusable) - 1:
                return why.AROMATICITY
            mol.fusable[fusable] = index
            fusable += 1
    return _try_fused_subsets(mol, fusable) if failures and fusable > 1 else why.DECIDED
