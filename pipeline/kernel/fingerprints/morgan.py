"""Compiled: Morgan fingerprints (Rogers and Hahn, J. Chem. Inf. Model. 2010, 50, 742), with RDKit's hashes.

In each round an atom's code takes in those of its neighbours, and its environment, a set of bonds, takes in theirs.
An environment counts once. Of the atoms that first have it, the one with the lowest code sets a bit. The others die.
"""

from ..compute.neighbours import total_hydrogens
from ..compute.weights import AVERAGE_WEIGHTS, isotope_mass
from ..layout import SINGLE, Atom, Molecule
from ..stereo.hands import count_repeats, insert_key
from ..stereo.perception import perceive_stereo
from ..toolchain.jit import as_int, compiled, hash_slot, inlined
from .bits import HASH_BITS, RDKIT_ORDERS, add_hash, mixed
from .layout import MAX_ENVIRONMENTS, Fingerprint, Morgan

SMALLEST_SLOT_BITS = 10
LABELLED_DOUBLE_BOND = 120  # its number, less its label


@compiled
def _first_code(mol: Molecule, atom: Atom) -> int:
    extra_mass = as_int(isotope_mass(mol, atom) - AVERAGE_WEIGHTS[atom.element]) if atom.isotope else 0
    code = mixed(mixed(mixed(0, atom.element), atom.degree + atom.hydrogens), total_hydrogens(atom))
    code = mixed(mixed(code, atom.charge), extra_mass)
    return mixed(code, 1) if atom.ring_bonds else code


@compiled
def _group_by_degree(mol: Molecule, own: Morgan) -> None:
    """The CPU can foresee the loops over neighbours if atoms of one degree come in a row."""
    for degree in range(len(own.degree_counts)):
        own.degree_counts[degree] = 0
    highest = 0
    for index in range(mol.atom_count):
        degree = mol.atoms[index].degree
        own.by_degree[degree, own.degree_counts[degree]] = index
        own.degree_counts[degree] += 1
        highest = max(highest, degree)
    own.highest_degree = highest


@inlined
def _next_code(mol: Molecule, own: Morgan, index: int, degree: int, layer: int) -> int:
    """Neighbours come in the order of their bonds' numbers, and then of their codes."""
    for slot in range(degree):
        link = mol.links[index, slot]
        key = RDKIT_ORDERS[mol.bonds[link.bond].kind] << 32 | own.atoms[link.atom].code
        for earlier in range(slot):
            own.keys[earlier], key = min(own.keys[earlier], key), max(own.keys[earlier], key)
        own.keys[slot] = key
    code = mixed(layer, own.atoms[index].code)
    for slot in range(degree):
        code = mixed(code, mixed(mixed(0, own.keys[slot] >> 32), own.keys[slot] & HASH_BITS))
    return code


@compiled
def _next_code_with_stereo(mol: Molecule, own: Morgan, index: int, layer: int) -> int:
    """A centre adds its label once its bonds are all single, and its neighbours' codes differ."""
    atom, keys, degree = own.atoms[index], mol.stereo.keys, mol.atoms[index].degree
    for slot in range(degree):
        link = mol.links[index, slot]
        label = mol.stereo.bond_labels[link.bond]
        number = LABELLED_DOUBLE_BOND + label if label else RDKIT_ORDERS[mol.bonds[link.bond].kind]
        insert_key(mol, slot, number << 32 | own.atoms[link.atom].code)
    code = mixed(layer, atom.code)
    for slot in range(degree - 1, -1, -1):
        code = mixed(code, mixed(mixed(0, keys[slot] >> 32), keys[slot] & HASH_BITS))
    if mol.stereo.atoms[index].hand:
        atom.is_chiral |= keys[0] >> 32 == SINGLE and not count_repeats(keys[:degree])
    return mixed(code, 1 + mol.stereo.atoms[index].label) if atom.is_chiral else code


@compiled
def _add_stereo(mol: Molecule, own: Morgan, layer: int) -> None:
    """Give other codes to the centres, and to the ends of double bonds that have a label."""
    for index in mol.stereo.centres[: mol.stereo.centre_count]:
        own.atoms[index].next_code = own.atoms[index].is_alive * _next_code_with_stereo(mol, own, index, layer)
    for index in range(mol.bond_count):  # a crossed bond has a label too, and is not among `stereo.doubles`
        if mol.stereo.bond_labels[index]:
            for end in (mol.bonds[index].first, mol.bonds[index].second):
                own.atoms[end].next_code = own.atoms[end].is_alive * _next_code_with_stereo(mol, own, end, layer)


@inlined
def _gained_bonds(mol: Molecule, own: Morgan, index: int, degree: int, earlier: int, word: int, words: int) -> int:
    """One word of an atom's own bonds and its neighbours' environments, which start at the number `earlier`."""
    bonds = 0
    for slot in range(degree):
        link = mol.links[index, slot]
        is_in_word = words == 1 or link.bond >> 6 == word
        bonds |= is_in_word << (link.bond & 63) | own.environments[(earlier + link.atom) * words + word]
    return bonds


@inlined
def _grow_group(mol: Molecule, own: Morgan, degree: int, layer: int, words: int) -> None:
    """A dead atom's environment stays as it is, and its code becomes 0."""
    earlier, later = layer * mol.atom_count, (layer + 1) * mol.atom_count
    for place in range(own.degree_counts[degree]):
        index = own.by_degree[degree, place]
        is_alive = own.atoms[index].is_alive
        for word in range(words):
            gained = is_alive * _gained_bonds(mol, own, index, degree, earlier, word, words)
            own.environments[(later + index) * words + word] = (
                own.environments[(earlier + index) * words + word] | gained
            )
        own.atoms[index].next_code = is_alive * _next_code(mol, own, index, degree, layer)


@inlined
def _slot_for(own: Morgan, environment: int, words: int) -> int:
    """The slot that has an equal environment, or else a free one."""
    sets, key = own.environments, 0
    for word in range(words):
        key = 31 * key + sets[environment * words + word]
    slot = hash_slot(key, own.slot_bits)
    while own.slots[slot] >= own.first_ticket:
        other, difference = own.slots[slot] - own.first_ticket, 0
        for word in range(words):
            difference |= sets[environment * words + word] ^ sets[other * words + word]
        if not difference:
            break
        slot = (slot + 1) & (1 << own.slot_bits) - 1
    return slot


@inlined
def _claim_environment(own: Morgan, index: int, first_of_round: int, words: int) -> None:
    atom, slot = own.atoms[index], _slot_for(own, first_of_round + index, words)
    holder = own.slots[slot] - own.first_ticket
    if holder >= 0:
        rival = holder - first_of_round
        if rival < 0 or (own.atoms[rival].next_code, rival) < (atom.next_code, index):
            atom.is_alive = False
            return
        own.atoms[rival].is_alive = False
    own.slots[slot] = own.first_ticket + first_of_round + index


@inlined
def _advance(mol: Molecule, own: Morgan, layer: int, words: int) -> None:
    _grow_group(mol, own, 1, layer, words)
    _grow_group(mol, own, 2, layer, words)
    _grow_group(mol, own, 3, layer, words)
    for degree in range(4, own.highest_degree + 1):
        _grow_group(mol, own, degree, layer, words)
    if own.has_stereo:
        _add_stereo(mol, own, layer)
    claimants = 0
    for index in range(mol.atom_count):
        # A lone atom has no environment. After the first round, a terminal one has just what its neighbour had.
        own.atoms[index].is_alive &= mol.atoms[index].degree > min(layer, 1)
        mol.queue[claimants] = index
        claimants += own.atoms[index].is_alive
    for index in mol.queue[:claimants]:
        _claim_environment(own, index, (layer + 1) * mol.atom_count, words)


@compiled
def _add_living_codes(mol: Molecule, fingerprint: Fingerprint) -> None:
    own, living = fingerprint.morgan, 0
    for index in range(mol.atom_count):
        own.atoms[index].code = own.atoms[index].next_code
        mol.queue[living] = index
        living += own.atoms[index].is_alive
    for place in range(living):
        add_hash(fingerprint, own.atoms[mol.queue[place]].code)


@compiled
def _start(mol: Molecule, fingerprint: Fingerprint) -> None:
    own = fingerprint.morgan
    own.words, own.slot_bits = (mol.bond_count + 63) >> 6, SMALLEST_SLOT_BITS
    own.first_ticket += MAX_ENVIRONMENTS
    while 1 << own.slot_bits < 8 * mol.atom_count * fingerprint.radius:
        own.slot_bits += 1
    for place in range(mol.atom_count * own.words):
        own.environments[place] = 0
    for index in range(mol.atom_count):
        own.atoms[index].next_code = _first_code(mol, mol.atoms[index])
        own.atoms[index].is_alive, own.atoms[index].is_chiral = True, False
    _group_by_degree(mol, own)


@compiled
def morgan(mol: Molecule, fingerprint: Fingerprint) -> None:
    own = fingerprint.morgan
    if fingerprint.chirality:
        mol.doubt = perceive_stereo(mol)
    own.has_stereo = fingerprint.chirality and not mol.doubt and mol.stereo.stated_bond_count
    _start(mol, fingerprint)
    _add_living_codes(mol, fingerprint)
    for layer in range(fingerprint.radius):
        if own.words == 1:  # as in nearly all molecules, so that this copy has no loops over words
            _advance(mol, own, layer, 1)
        else:
            _advance(mol, own, layer, own.words)
        _add_living_codes(mol, fingerprint)
