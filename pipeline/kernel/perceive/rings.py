"""Compiled: ring bonds, ring systems, and RDKit's rings, which are the relevant cycles.

A cycle is relevant if it is not the sum of shorter ones. Each bond outside the spanning tree closes one independent
cycle and has one bit, and any cycle is the set of such bonds that it uses, so that adding cycles is an exclusive or.
"""

from .. import deferrals as why
from ..layout import (
    IN_RING,
    MAX_ATOMS,
    MAX_CANDIDATES,
    MAX_PATHS,
    MAX_RING_MEMBERS,
    MAX_RINGS,
    RING_BONDS_FOUND,
    Molecule,
    System,
)
from ..read.graph import link_atoms, order_as_tree
from ..toolchain.jit import compiled, count_bits, lowest_bit

MAX_CYCLES_TO_COMBINE = 6  # past this, a search for short cycles beats trying every sum
FIRST_REACH = 3  # paths of this length find rings of up to 7 atoms
OVERFLOW = -1
SPENT = 4 * MAX_ATOMS  # longer than any cycle
UNSEEN, OUTSIDE = -1, -2


@compiled
def _spread_cycles(mol: Molecule, start: int, end: int) -> int:
    """Carry each closure's bit from its two ends towards the root, until they meet. List the bonds on the way."""
    found = 0
    for index in range(end - 1, start - 1, -1):
        bond = mol.bonds[index]
        carried = mol.atoms[bond.second].cycles & (bond.closure - 1)
        mol.atoms[bond.first].cycles ^= carried
        cycles = bond.cycles | carried
        bond.cycles = cycles
        mol.ring_bonds[found] = index
        found += cycles != 0
    return found


@compiled
def _mark_ring_bonds(mol: Molecule, count: int) -> int:
    """Credit each bond to its first cycle. Return the cycles that share a bond with another."""
    shared = 0
    for place in range(count):
        bond = mol.bonds[mol.ring_bonds[place]]
        cycles = bond.cycles
        bond.kind |= IN_RING
        mol.atoms[bond.first].ring_bonds += 1
        mol.atoms[bond.second].ring_bonds += 1
        first = mol.cycles[lowest_bit(cycles)]
        first.overlaps |= cycles
        first.bond_count += 1
        shared |= cycles if cycles & (cycles - 1) else 0
    return shared


@compiled
def _fused_with(mol: Molecule, cycles: int, shared: int) -> int:
    before = 0
    while cycles != before:
        before, rest = cycles, shared
        while rest:
            overlaps = mol.cycles[lowest_bit(rest)].overlaps
            cycles |= overlaps if overlaps & cycles else 0
            rest &= rest - 1
    return cycles


@compiled
def _add_system(mol: Molecule, cycles: int) -> None:
    """Make room for the bonds of a system, which is still empty."""
    system = mol.systems[mol.system_count]
    system.cycles, system.start, system.size = cycles, mol.member_count, 0
    while cycles:
        cycle = mol.cycles[lowest_bit(cycles)]
        cycles &= cycles - 1
        mol.member_count += cycle.bond_count
        cycle.overlaps, cycle.bond_count, cycle.system = 0, 0, mol.system_count
    mol.system_count += 1


@compiled
def _find_systems_in(mol: Molecule, start: int, end: int, cycle_count: int) -> None:
    count = _spread_cycles(mol, start, end)
    shared = _mark_ring_bonds(mol, count)
    left = ~(-2 << (cycle_count - 1))
    while left:
        cycles = left & -left
        if cycles & shared:
            cycles = _fused_with(mol, cycles, shared & left)
        left ^= cycles
        _add_system(mol, cycles)
    for place in range(count):
        index = mol.ring_bonds[place]
        system = mol.systems[mol.cycles[lowest_bit(mol.bonds[index].cycles)].system]
        mol.members[system.start + system.size] = index
        system.size += 1


@compiled
def find_ring_systems(mol: Molecule) -> int:
    """Group the ring bonds into systems, whose rings are joined by shared bonds."""
    if mol.progress & RING_BONDS_FOUND:
        return why.DECIDED
    if order_as_tree(mol):
        return why.TOO_LARGE
    mol.progress |= RING_BONDS_FOUND
    mol.system_count = mol.member_count = mol.ring_count = start = 0
    for index in range(mol.fragment_count):
        fragment = mol.fragments[index]
        if fragment.cycle_count:
            _find_systems_in(mol, start, fragment.end, fragment.cycle_count)
        start = fragment.end
    return why.DECIDED


@compiled
def is_small(system: System) -> bool:
    return count_bits(system.cycles) <= MAX_CYCLES_TO_COMBINE and system.size <= 64


@compiled
def list_all_sums(mol: Molecule, system: System) -> int:
    """For a small system, make every sum of its independent cycles a candidate. The first is the empty one."""
    empty = mol.candidates[0]
    empty.cycles = empty.residue = empty.bonds = empty.size = 0
    count, rest = 1, system.cycles
    while rest:
        cycle = rest & -rest
        rest ^= cycle
        bonds = 0
        for place in range(system.size):
            bonds |= (mol.bonds[mol.members[system.start + place]].cycles & cycle != 0) << place
        for index in range(count):
            without, candidate = mol.candidates[index], mol.candidates[count + index]
            candidate.cycles = candidate.residue = without.cycles | cycle
            candidate.bonds = without.bonds ^ bonds
            candidate.size = count_bits(candidate.bonds)
        count *= 2
    return count


@compiled
def _pair_paths(
    mol: Molecule, cycles: int, atom: int, first_step: int, size: int, start: int, end: int, count: int
) -> int:
    """Add a candidate for each listed path that reaches the same atom as this one by another first step."""
    for index in range(start, end):
        path = mol.paths[index]
        if path.atom == atom and path.first_step != first_step:
            if count == MAX_CANDIDATES:
                return OVERFLOW
            candidate = mol.candidates[count]
            candidate.cycles = candidate.residue = cycles ^ path.cycles
            candidate.size = size
            count += 1
    return count


@compiled
def _merge_first_steps(mol: Molecule, start: int, end: int) -> bool:
    """Paths that have met count as one from there on, since a cycle made of both is a sum of shorter ones.

    Return whether any two are still apart, and so can close a ring.
    """
    are_apart = False
    for index in range(start, end):
        path, earliest = mol.paths[index], start
        while mol.paths[earliest].atom != path.atom:
            earliest += 1
        path.first_step = mol.paths[earliest].first_step
        are_apart |= path.first_step != mol.paths[start].first_step
    return are_apart


@compiled
def _list_cycles_through(mol: Molecule, root: int, reach: int, count: int) -> int:
    """A relevant cycle is two shortest paths from any of its atoms, which meet at an atom or across a bond."""
    path = mol.paths[0]
    path.cycles, path.atom, path.first_step = 0, root, root
    mol.atoms[root].distance = OUTSIDE
    start, end, paths = 0, 1, 1
    for distance in range(reach + 1):
        if distance and not _merge_first_steps(mol, start, end):
            break
        for index in range(start, end):
            path = mol.paths[index]
            for slot in range(mol.atoms[path.atom].degree):
                link = mol.links[path.atom, slot]
                bond, neighbour = mol.bonds[link.bond], mol.atoms[link.atom]
                cycles = path.cycles ^ (bond.cycles if bond.closure else 0)
                step = path.first_step if distance else link.atom
                if bond.cycles and neighbour.distance == distance and path.atom < link.atom:
                    count = _pair_paths(mol, cycles, link.atom, step, 2 * distance + 1, start, end, count)
                elif bond.cycles and distance < reach and neighbour.distance in (UNSEEN, distance + 1):
                    if paths == MAX_PATHS:
                        return OVERFLOW
                    rivals = paths if neighbour.distance == UNSEEN else end
                    count = _pair_paths(mol, cycles, link.atom, step, 2 * distance + 2, rivals, paths, count)
                    neighbour.distance = distance + 1
                    longer = mol.paths[paths]
                    longer.cycles, longer.atom, longer.first_step = cycles, link.atom, step
                    paths += 1
                if count == OVERFLOW:
                    return OVERFLOW
        start, end = end, paths
    for index in range(1, paths):
        mol.atoms[mol.paths[index].atom].distance = UNSEEN
    return count


@compiled
def _list_short_cycles(mol: Molecule, system: System, reach: int) -> int:
    """Every cycle of a fused system has a branching atom. Each is a root once, and is then left out."""
    link_atoms(mol)
    for index in range(mol.atom_count):
        mol.atoms[index].distance = OUTSIDE
    for place in range(system.start, system.start + system.size):
        bond = mol.bonds[mol.members[place]]
        mol.atoms[bond.first].distance = mol.atoms[bond.second].distance = UNSEEN
    count = 0
    for root in range(mol.atom_count):
        if count != OVERFLOW and mol.atoms[root].distance == UNSEEN and mol.atoms[root].ring_bonds > 2:
            count = _list_cycles_through(mol, root, reach, count)
    return count


@compiled
def _add_ring(mol: Molecule, system: System, cycles: int) -> bool:
    if mol.ring_count == MAX_RINGS or mol.member_count >= MAX_RING_MEMBERS:
        return False
    ring = mol.rings[mol.ring_count]
    mol.ring_count += 1
    ring.start = members = mol.member_count
    for place in range(system.start, system.start + system.size):
        index = mol.members[place]
        mol.members[members] = index
        members += count_bits(mol.bonds[index].cycles & cycles) & 1
    ring.size = members - ring.start
    mol.member_count = members
    return True


@compiled
def _gather_shortest(mol: Molecule, count: int) -> int:
    """List the shortest candidates that the rings so far cannot make."""
    shortest = SPENT
    for index in range(count):
        shortest = min(shortest, mol.candidates[index].size + SPENT * (mol.candidates[index].residue == 0))
    gathered = 0
    for index in range(count):
        mol.shortest[gathered] = index
        gathered += (mol.candidates[index].size == shortest) & (mol.candidates[index].residue != 0)
    return gathered


@compiled
def _keep_relevant(mol: Molecule, system: System, count: int) -> int:
    """Gaussian elimination, shortest first: a candidate's residue is what shorter rings cannot make of it.

    Return how many independent cycles the candidates lack.
    """
    lacking = count_bits(system.cycles)
    while lacking:
        gathered = _gather_shortest(mol, count)
        if not gathered:
            break
        for place in range(gathered):
            candidate = mol.candidates[mol.shortest[place]]
            if not _add_ring(mol, system, candidate.cycles):
                return OVERFLOW
            pivot = candidate.residue
            lacking = max(lacking - (pivot != 0), 0)
            lead = lowest_bit(pivot)
            for other in range(count if pivot and lacking else 0):
                mol.candidates[other].residue ^= pivot & -(mol.candidates[other].residue >> lead & 1)
    return lacking


@compiled
def find_rings(mol: Molecule, system: System) -> int:
    """Append one system's rings to the molecule's, the smallest first."""
    first_ring, first_member = mol.ring_count, mol.member_count
    if count_bits(system.cycles) == 1:
        if first_ring == MAX_RINGS:
            return why.TOO_LARGE
        mol.rings[first_ring].start, mol.rings[first_ring].size = system.start, system.size
        mol.ring_count += 1
        return why.DECIDED
    reach = FIRST_REACH
    while reach < 2 * MAX_ATOMS:
        count = list_all_sums(mol, system) if is_small(system) else _list_short_cycles(mol, system, reach)
        lacking = OVERFLOW if count == OVERFLOW else _keep_relevant(mol, system, count)
        if not lacking:
            return why.DECIDED
        if lacking == OVERFLOW:
            break
        mol.ring_count, mol.member_count = first_ring, first_member
        reach *= 2
    return why.TOO_LARGE


@compiled
def count_rings(mol: Molecule) -> None:
    """Give each atom its number of rings and the size of its smallest."""
    for index in range(mol.ring_count):
        ring = mol.rings[index]
        for place in range(ring.start, ring.start + ring.size):
            bond = mol.bonds[mol.members[place]]
            for end in (bond.first, bond.second):
                atom = mol.atoms[end]
                atom.smallest_ring = min(atom.smallest_ring, ring.size) if atom.visits else ring.size
                atom.visits += 1
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        atom.ring_count = atom.visits >> 1  # a ring reaches an atom by two bonds
        atom.visits = 0
