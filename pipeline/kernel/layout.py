"""The memory that Python and the compiled code share: its limits, its records and their codes.

Compiled code allocates nothing. It works in one `MOLECULE` and one `PROGRAM`, each a single record of fixed size,
so that a function takes one pointer and finds every array at a constant offset. Pages never touched cost nothing.
All integer fields are signed, because numba turns a mix of signed and unsigned into floats.
"""

import mmap
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

NO, YES, UNSURE = 0, 1, 2

# A record past any of these limits is deferred.
MAX_ATOMS = 1024
MAX_BONDS = 2048
MAX_SMILES_LENGTH = 4000
MAX_CONNECTIONS = 15  # neighbours and hydrogens of one atom
MAX_VALENCE = 31
MAX_CHARGE = 7
MAX_CYCLES = 512  # independent cycles
MAX_FRAGMENT_CYCLES = 64  # each is one bit of a word
MAX_RINGS = 16_000  # an atom's `visits` must hold twice this
MAX_RING_MEMBERS = 1 << 21  # the sizes of all rings and ring systems together
MAX_PATHS = 8192
MAX_CANDIDATES = 32768
MAX_MATCH_STEPS = 1_000_000  # for one query on one molecule
TRANSCRIPT_SIZE = 1 << 17  # has room for 999 atoms with three property lines each, and 999 bonds
ATOM_SLOTS = 4096  # has room for an atom a character of SMILES, or for added hydrogens
BOND_SLOTS = MAX_BONDS + MAX_ATOMS

# A query past any of these limits is left to RDKit.
MAX_QUERY_ATOMS = 256
MAX_NESTING = 7  # of recursive SMARTS, counting the query itself
MAX_GATES = 255
MAX_QUERIES = 1 << 16
MAX_TESTS = 1 << 13  # distinct atom expressions in one scanner
MAX_PAIRS = 1 << 13  # distinct (atom, bond, atom) expressions; further ones only go unscreened
MAX_TABLE_ROWS = 1 << 19

MAX_CLASSES = 1 << 13
CLASS_SLOT_BITS = 14
MEMO_BITS = 10

ELEMENT_COUNT = 119
DUMMY, HYDROGEN, HELIUM, BORON, CARBON, NITROGEN, OXYGEN, FLUORINE, NEON = 0, 1, 2, 5, 6, 7, 8, 9, 10
SILICON, PHOSPHORUS, SULFUR, CHLORINE, ARGON = 14, 15, 16, 17, 18
ARSENIC, SELENIUM, BROMINE, TELLURIUM, IODINE, ACTINIUM = 33, 34, 35, 52, 53, 89

# A bond's `kind` is its order, plus IN_RING once rings are known. LOWERCASE is aromatic as written, not as perceived.
SINGLE, DOUBLE, TRIPLE, QUADRUPLE, AROMATIC, DATIVE, LOWERCASE = 1, 2, 3, 4, 5, 6, 7
ORDER_BITS = 7
IN_RING = 8
BOND_KINDS = 16

# A bond's `mark`.
UNMARKED, DIRECTED, WEDGED, WAVY, CROSSED, KEKULISED = range(6)

# An atom's `flags`.
WRITTEN_AROMATIC = 1
FIXED_HYDROGENS = 2  # it gets no implicit ones
WRITTEN_CHIRAL = 4
WRITTEN_RADICAL = 8
NEEDS_DOUBLE_BOND = 16  # to be kekulised
DONOR = 32  # of a dative bond
REMOVED = 64

# How much of a molecule the queries look at.
NEEDS_RING_BONDS, NEEDS_RING_SET, NEEDS_AROMATICITY, NEEDS_HYDROGEN_ATOMS = 1, 2, 4, 8

# What a query can ask of an atom. Traits before FIRST_LATE_TRAIT are the same for all atoms of a class.
(
    ELEMENT,
    IS_AROMATIC,
    CHARGE,
    DEGREE,
    CONNECTIONS,
    IMPLICIT_HYDROGENS,
    TOTAL_HYDROGENS,
    TOTAL_VALENCE,
    RING_BONDS,
    RING_COUNT,
    SMALLEST_RING,
    ISOTOPE,
    RADICALS,
    HEAVY_DEGREE,
    HETERO_NEIGHBOURS,
    ALIPHATIC_HETERO_NEIGHBOURS,
    HYBRIDISATION,
    RING_SIZE,
    CHIRALITY,
    RECURSIVE,
    UNKNOWN,
) = range(21)
FIRST_LATE_TRAIT = HEAVY_DEGREE
ACCEPT, REFUSE = -1, -2  # where a test's chain of checks ends

# The fields of an atom from which each trait of a class comes.
TRAIT_FIELDS = {
    ELEMENT: ["element"],
    IS_AROMATIC: ["aromatic"],
    CHARGE: ["charge"],
    DEGREE: ["degree"],
    CONNECTIONS: ["degree", "hydrogens"],
    IMPLICIT_HYDROGENS: ["hydrogens"],
    TOTAL_HYDROGENS: ["hydrogens", "hydrogen_neighbours"],
    TOTAL_VALENCE: ["valence", "hydrogens"],
    RING_BONDS: ["ring_bonds"],
    RING_COUNT: ["ring_count"],
    SMALLEST_RING: ["smallest_ring"],
    ISOTOPE: ["isotope"],
    RADICALS: ["radicals"],
}

# The quick screen counts atoms of a few sets of elements, in counters packed into one word. The top bit of each counter
# is a guard, so that one subtraction compares them all. A set has 12 bits: in a census they are one counter, and in a
# star they are three (the atom itself, its neighbours, its neighbours by multiple bonds).
SCREEN_SETS = 4
SET_WIDTH = 12
STAR_SELF, STAR_NEIGHBOUR, STAR_MULTIPLE = 1, 1 << 2, 1 << 7
STAR_HYDROGEN = 1 << SCREEN_SETS * SET_WIDTH
_EVERY_SET = sum(1 << place * SET_WIDTH for place in range(SCREEN_SETS))
CENSUS_GUARDS = _EVERY_SET << SET_WIDTH - 1
STAR_GUARDS = _EVERY_SET * (2 * STAR_SELF + 16 * STAR_NEIGHBOUR + 16 * STAR_MULTIPLE) + 16 * STAR_HYDROGEN

I8, I16, I32, I64 = np.int8, np.int16, np.int32, np.int64


def record_type(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def _with_words(record: np.dtype[np.void], **first_fields: str) -> np.dtype[np.void]:
    """Add 64-bit views of runs of small fields, so that a run can be set, added to or hashed at once."""
    assert record.fields is not None
    fields = {name: field[:2] for name, field in record.fields.items()}
    fields |= {word: (np.dtype(I64), fields[first][1]) for word, first in first_fields.items()}
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": record.itemsize})


def allocate(record: np.dtype[np.void]) -> NDArray[np.void]:
    """An array of one zeroed record. `np.zeros` would ask for huge pages, and so pay for much that is never used."""
    return np.frombuffer(mmap.mmap(-1, record.itemsize, access=mmap.ACCESS_COPY), record)


ATOM = _with_words(
    record_type(
        # `state`: all that the valence rules read
        element=I8,
        charge=I8,
        hydrogens=I8,  # those that are not atoms
        flags=I8,
        degree=I8,
        lowercase_bonds=I8,
        valence=I16,  # the sum of bond orders; last, so that it shows any overflow of the two counts
        # `notes`: zero in a new atom
        isotope=I16,
        radicals=I8,
        aromatic=I8,
        multiple_bonds=I8,
        ring_bonds=I8,
        drawn_hydrogens=I8,  # hydrogen atoms that were removed
        hydrogen_neighbours=I8,  # and those that were not
        cycles=I64,
        # `marks`: zero in a new atom
        ring_count=I16,
        smallest_ring=I16,
        links=I8,
        matched=I8,  # a bit for each level of recursive SMARTS
        visits=I16,
        # set by the step that uses them
        origin=I32,  # SMILES: the atom before it, and the bond symbol; molfile: where its line starts
        row=I32,  # where its class starts in `Program.class_bits`
        star=I64,
        electrons=I16,
        mate=I16,  # the other end of its Kekulé double bond
        distance=I16,
        renumbered=I16,
        fragment=I16,  # SMILES: the first atom of its tree
        stated_valence=I16,  # molfile
        in_extension=I8,  # SMILES: the CXSMILES block names it
        lowercase=I8,  # SMILES: a copy of the flag, which can be read while `state` is being added to
    ),
    state="element",
    notes="isotope",
    marks="ring_count",
)
# What a field adds to `state`.
CHARGE_UNIT, HYDROGEN_UNIT, FLAG_UNIT, DEGREE_UNIT, LOWERCASE_UNIT, VALENCE_UNIT = (1 << 8 * at for at in range(1, 7))

BOND = record_type(
    cycles=I64,  # the independent cycles that pass through it
    first=I16,  # the end nearer the root of the spanning tree, or the donor of a dative bond
    second=I16,
    kind=I8,
    closure=I8,  # it is outside the spanning tree
    mark=I8,
    visits=I8,
)
LINK = record_type(atom=I16, bond=I16)
PERIODIC = record_type(
    valences=I16,  # a bit for each allowed one
    usual=I8,  # the lowest of them, or -1 if anything goes
    highest=I8,  # -1 if there is no limit
    outer_electrons=I8,
    metal=I8,
    common_isotope=I16,
)
MEMO = record_type(key=I64, value=I64)
FRAGMENT = record_type(end=I16, cycle_count=I16)  # its bonds follow the last one's; dative bonds are in none
CYCLE = record_type(overlaps=I64, bond_count=I32, system=I32)
RING = record_type(start=I32, size=I32)  # its bonds, in `Molecule.members`
SYSTEM = record_type(cycles=I64, start=I32, size=I32)
CANDIDATE = record_type(cycles=I64, residue=I64, bonds=I64, size=I64)
PATH = record_type(cycles=I64, atom=I16, first_step=I16)
RING_SUBSET = record_type(rings=I64, frontier=I64, barred=I64)
FRAME = record_type(untried=I64, atom=I32, window=I32)  # a bit for each candidate, counted from `window`

MOLECULE = record_type(
    atom_count=I64,
    bond_count=I64,
    atoms_with_hydrogens=I64,
    bonds_with_hydrogens=I64,
    cycle_count=I64,
    fragment_count=I64,
    system_count=I64,
    ring_count=I64,
    member_count=I64,
    steps_left=I64,
    doubt=I64,  # a reason to defer that matters only if a query looks closely
    progress=I64,
    census=I64,
    from_molfile=I8,
    keeps_hydrogens=I8,  # as `removeHs=False` does
    spatial=I8,  # it has 3D coordinates
    has_hydrogen_atoms=I8,
    has_lowercase=I8,
    atoms=(ATOM, ATOM_SLOTS),
    bonds=(BOND, BOND_SLOTS),
    links=(LINK, (ATOM_SLOTS, MAX_CONNECTIONS + 1)),
    fragments=(FRAGMENT, MAX_ATOMS),
    systems=(SYSTEM, MAX_CYCLES),
    rings=(RING, MAX_RINGS),
    members=(I16, MAX_RING_MEMBERS + MAX_BONDS),
    # Facts from RDKit, and outcomes of the rules for one atom, which hold for every molecule.
    periodic=(PERIODIC, ELEMENT_COUNT),
    symbols=(I8, (256, 256)),  # atomic number by first and second letter
    valence_memo=(MEMO, 1 << MEMO_BITS),
    electron_memo=(MEMO, 1 << MEMO_BITS),
    # Scratch.
    branches=(I32, 2 * MAX_SMILES_LENGTH + 3),
    ring_marks=(I32, MAX_SMILES_LENGTH + 1),
    open_rings=(I32, 100),  # by label
    openings=(I32, MAX_SMILES_LENGTH + 1),
    choices=(I16, MAX_ATOMS),
    queue=(I16, MAX_BONDS + 1),
    ring_bonds=(I16, MAX_BONDS + 1),
    spare_bonds=(BOND, MAX_BONDS),
    cycles=(CYCLE, MAX_FRAGMENT_CYCLES),
    candidates=(CANDIDATE, MAX_CANDIDATES),
    shortest=(I32, MAX_CANDIDATES),
    paths=(PATH, MAX_PATHS),
    fusable=(I16, 64),
    fused_to=(I64, 64),
    subsets=(RING_SUBSET, 8),
    frames=(FRAME, MAX_NESTING * MAX_QUERY_ATOMS),
    features=(I64, (MAX_TESTS + MAX_PAIRS) // 64),
    cursor=I64,  # in a V3000 record
    transcript_size=I64,  # if not 0, the atoms' lines are in `transcript`
    transcript=(np.uint8, TRANSCRIPT_SIZE),  # a V3000 record as V2000
)
# Steps that are taken at most once a molecule, as bits of `progress`.
TREE_ORDERED, LINKED, RING_BONDS_FOUND, COUNTED, STARS_FOUND, PREPARED = 1, 2, 4, 8, 16, 32

CHECK = record_type(trait=I16, negated=I16, low=I32, high=I32, if_true=I32, if_false=I32)
STEP = record_type(
    test=I32,
    late_check=I32,  # where the test starts, if an atom's class does not settle it; otherwise ACCEPT
    parent=I16,  # the earlier step that it is bonded to, or -1
    twin=I16,  # an earlier step whose atom must come before this one's, or -1
    sees_hydrogens=I16,
    bond_kinds=I32,
    first_closure=I32,
    last_closure=I32,
)
CLOSURE = record_type(step=I32, bond_kinds=I32)
PATTERN = record_type(first_step=I32, size=I16, exact=I16)
PAIR = record_type(first_test=I32, second_test=I32)
QUERY = record_type(
    pattern=I32,  # -1 if only RDKit can match it
    first_part=I32,  # if it has several fragments, the patterns of each alone
    last_part=I32,
    first_feature=I32,
    last_feature=I32,
    star_count=I32,  # how many atoms must have `star`
    census=I64,
    star=I64,
    first_star=I64,  # with the next, the two ends of one bond; zero if not worth a look
    second_star=I64,
)
GATE = record_type(first_query=I32, last_query=I32, needs_all=I8, inverted=I8, exhaustive=I8)
CLASS_SLOT = record_type(state=I64, notes=I64, marks=I64, row=I64)  # row 0 is an empty slot

PROGRAM = record_type(
    gate_count=I64,
    query_count=I64,
    test_count=I64,
    test_words=I64,
    pair_count=I64,
    pair_words=I64,
    uses_features=I64,
    needs=I64,
    class_count=I64,
    class_mask=ATOM,  # all ones in the fields that the queries read
    element_sets=(I64, ELEMENT_COUNT),  # a 1 in the counter of each set that holds the element
    gates=(GATE, MAX_GATES),
    class_slots=(CLASS_SLOT, 1 << CLASS_SLOT_BITS),
    pairs_by_kind=(I64, (BOND_KINDS, MAX_PAIRS // 64)),
    tests=(I32, MAX_TESTS),  # each one's first check
    pairs=(PAIR, MAX_PAIRS),
    key_features=(I16, MAX_QUERIES),  # of each query, the one that most often proves to be missing
    queries=(QUERY, MAX_QUERIES),
    patterns=(PATTERN, MAX_TABLE_ROWS),
    steps=(STEP, MAX_TABLE_ROWS),
    closures=(CLOSURE, MAX_TABLE_ROWS),
    checks=(CHECK, MAX_TABLE_ROWS),
    parts=(I32, MAX_TABLE_ROWS),
    required_features=(I16, MAX_TABLE_ROWS),
    # For each class: the tests that it may pass, then the pairs that it may start, then those that it may end.
    class_bits=(I64, 1 + MAX_CLASSES * (MAX_TESTS + 2 * MAX_PAIRS) // 64),
)

# One call's input and output. Arrays are given by address.
# What every call on a block of records is given. Arrays are given by address.
BLOCK_FIELDS = dict.fromkeys(("data", "data_size", "starts", "ends", "record_count", "deferrals"), I64)

BLOCK_SCAN = record_type(
    **BLOCK_FIELDS,
    passed=I64,
    answers=I64,
    molfiles=I8,
    count_elements=I8,
    always_prepare=I8,
    elements=(I64, ELEMENT_COUNT),
)

# Annotations for compiled functions, from which `jit.compiled` makes their signatures.
Atom = Annotated[Any, ATOM]
Bond = Annotated[Any, BOND]
System = Annotated[Any, SYSTEM]
Ring = Annotated[Any, RING]
Molecule = Annotated[Any, MOLECULE]
Frame = Annotated[Any, FRAME]
Check = Annotated[Any, CHECK]
Step = Annotated[Any, STEP]
CompiledQuery = Annotated[Any, QUERY]
CompiledGate = Annotated[Any, GATE]
Program = Annotated[Any, PROGRAM]
BlockScan = Annotated[Any, BLOCK_SCAN]
Bytes = Annotated[Any, np.dtype(np.uint8)]
