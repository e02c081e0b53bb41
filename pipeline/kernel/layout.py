"""The memory that Python and the compiled code share: its limits, its structs and their codes.

Compiled code allocates nothing. It works in one `Molecule`, which is a single struct of fixed size, so that a function
takes one pointer and finds every array at a constant offset. Pages that are never touched cost nothing.
"""

from typing import Annotated

from .structs import F64, I8, I16, I32, I64, U8, Address, Array, Over, Struct

NO, YES, UNSURE = 0, 1, 2
NONE = -1  # in place of an atom or a bond
ANY_ATOM, GO_ON = -1, -2  # in place of the atom from which to match

# A record past any of these limits is deferred.
MAX_ATOMS = 1024
MAX_BONDS = 2048
MAX_SMILES_LENGTH = 4000
MAX_CONNECTIONS = 15  # neighbours and hydrogens of one atom
MAX_VALENCE = 31
MAX_CHARGE = 7
MAX_RANKED_CONNECTIONS = 6  # of an atom, where stereo is perceived or a SMILES is written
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
MAX_QUERIES = 1 << 16
MAX_TESTS = 1 << 13  # distinct atom expressions in one scanner
MAX_PAIRS = 1 << 13  # distinct (atom, bond, atom) expressions; further ones only go unscreened
MAX_TABLE_ROWS = 1 << 19

MAX_OPERATIONS = 254  # in one call, so that a byte can say how far a record came
MAX_ISOTOPE = 300  # of an atom that is weighed
CRIPPEN_MEMO_BITS = 15
QED_PROPERTIES, REMEMBERED_COUNTS = 8, 32
LONGEST_NOTED_CYCLE = 14
MAX_MASKED_ATOMS = MAX_BOND_SETS = 64  # beyond these, a set is not one word, and slower code is used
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
UNMARKED, DIRECTED, WEDGED, HASHED, WAVY, CROSSED, KEKULISED, AROMATIC_TRIPLE = range(8)

# An atom's `flags`.
WRITTEN_AROMATIC = 1
FIXED_HYDROGENS = 2  # it gets no implicit ones
WRITTEN_CHIRAL = 4
WRITTEN_RADICAL = 8
NEEDS_DOUBLE_BOND = 16  # to be kekulised
DONOR = 32  # of a dative bond
REMOVED = 64

# How much of a molecule an operation looks at.
NEEDS_RING_BONDS, NEEDS_RING_SET, NEEDS_AROMATICITY, NEEDS_HYDROGEN_ATOMS = 1, 2, 4, 8
NEEDS_STATED_BONDS, NEEDS_CIP_LABELS, NEEDS_UNSTATED_CENTRES = 16, 32, 64
NEEDS_AROMATIC_RINGS = NEEDS_RING_SET | NEEDS_AROMATICITY
NEEDS_STEREO = NEEDS_AROMATIC_RINGS | NEEDS_STATED_BONDS

# Stereo. RDKit ranks the values of each line in this order.
ANTICLOCKWISE, CLOCKWISE = 1, 2  # an atom's `hand`, seen from its first link, with a hydrogen that is no atom last
SINISTER, RECTUS = 1, 2  # its `label`
LEFT_OPEN, CIS, TRANS = 1, 2, 3  # a double bond's, for the senior neighbours of its ends
ABSOLUTE, EITHER, BOTH = 1, 2, 3  # the kind of an atom's `group`, to which GROUP_UNIT times its number is added
GROUP_UNIT = 4

# The lists of patterns that define a descriptor, a fingerprint or a parent.
CRIPPEN_TYPES, QED_ALERTS, MACCS_KEYS, SALTS = PATTERN_LISTS = range(4)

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
    ON_CYCLE,  # of the length `low`, as far as can be told quickly
    HEAVY_DEGREE,
    HETERO_NEIGHBOURS,
    ALIPHATIC_HETERO_NEIGHBOURS,
    HYBRIDISATION,
    RING_SIZE,
    CHIRALITY,
    RECURSIVE,
    UNKNOWN,
) = range(22)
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


class Atom(Struct):
    state: Annotated[int, Over("element")]  # all that the valence rules read
    element: I8
    charge: I8
    hydrogens: I8  # those that are not atoms
    flags: I8
    degree: I8
    lowercase_bonds: I8
    valence: I16  # the sum of bond orders; last, so that it shows any overflow of the two counts
    notes: Annotated[int, Over("isotope")]  # zero in a new atom
    isotope: I16
    radicals: I8
    aromatic: I8
    multiple_bonds: I8
    ring_bonds: I8
    drawn_hydrogens: I8  # hydrogen atoms that were removed
    hydrogen_neighbours: I8  # and those that were not
    cycles: I64
    marks: Annotated[int, Over("ring_count")]  # zero in a new atom
    ring_count: I16
    smallest_ring: I16
    links: I8
    matched: I8  # a bit for each level of recursive SMARTS
    visits: I16
    # set by the step that uses them
    origin: I32  # SMILES: the atom before it, and the bond symbol; molfile: where its line starts
    row: I32  # where its class starts in `Program.class_bits`
    star: I64
    electrons: I16
    mate: I16  # the other end of its Kekulé double bond
    distance: I16
    renumbered: I16
    fragment: I16  # SMILES: the first atom of its tree
    stated_valence: I16  # molfile
    cycle_lengths: I16  # a bit for each that `match/cycles.py` finds
    group: I16  # if the record has an extension: the stereo group that names it, or 0
    is_clockwise: I8  # SMILES: it has `@@`
    lowercase: I8  # SMILES: a copy of the flag, which can be read while `state` is being added to


# What a field adds to `state`.
CHARGE_UNIT, HYDROGEN_UNIT, FLAG_UNIT, DEGREE_UNIT, LOWERCASE_UNIT, VALENCE_UNIT = (1 << 8 * at for at in range(1, 7))


class Bond(Struct):
    cycles: I64  # the independent cycles that pass through it
    first: I16  # the end nearer the root of the spanning tree, or the donor of a dative bond
    second: I16
    kind: I8
    closure: I8  # it is outside the spanning tree
    mark: I8
    visits: I8


class Link(Struct):
    atom: I16
    bond: I16


class Periodic(Struct):
    valences: I16  # a bit for each allowed one
    usual: I8  # the lowest of them, or -1 if anything goes
    highest: I8  # -1 if there is no limit
    outer_electrons: I8
    metal: I8
    common_isotope: I16


class Memo(Struct):
    key: I64
    value: I64


class Fragment(Struct):
    """Its bonds follow the last one's; dative bonds are in none."""

    end: I16
    cycle_count: I16


class Cycle(Struct):
    overlaps: I64
    bond_count: I32
    system: I32


class Ring(Struct):
    """Its bonds, in `Molecule.members`."""

    start: I32
    size: I32


class System(Struct):
    cycles: I64
    start: I32
    size: I32


class Candidate(Struct):
    cycles: I64
    residue: I64
    bonds: I64
    size: I64


class Path(Struct):
    cycles: I64
    atom: I16
    first_step: I16


class RingSubset(Struct):
    rings: I64
    frontier: I64
    barred: I64


class CrippenMemo(Struct):
    own_state: I64
    centre_state: I64
    neighbours: I64
    atom_type: I16
    hydrogen_type: I16
    is_filled: I8


class Frame(Struct):
    untried: I64  # a bit for each candidate, counted from `window`
    atom: I32
    window: I32
    passing: I64  # for `match/masks.py`: the atoms that pass the step's test
    taken: I64  # and those of the steps before it


class StatedBond(Struct):
    """As the record has it, before hydrogen atoms are removed and bonds are put in another order."""

    first: I16
    second: I16
    mark: I8


class StatedNeighbour(Struct):
    x: F64  # with the next two, the way to it
    y: F64
    z: F64
    source: I16  # its number in the record
    place: I64  # in the order for which a hand is stated
    mark: I8  # of the bond
    is_outward: I8  # the bond starts at the atom in hand


class StereoAtom(Struct):
    high: I64  # with the next, the key by which it is sorted
    low: I64
    rank: I64  # or a hash in its place
    notes: Annotated[int, Over("hand")]  # zero in a new atom
    hand: I8
    label: I8  # of the centre
    bond_label: I8  # of its double bond, once the ranks have settled that
    is_dropped: I8  # RDKit does not keep the stereo that is stated for it, or for its double bond
    group: I16
    ring_set: I16  # shared by the centres of a ring system that are only cis or trans to each other
    double_bond: I16  # its bond with stereo, or NONE
    senior: I16  # for an end of that: the neighbour that the bond's label is about
    source: I16  # its number in the record
    stated_order: Annotated[Array[I16], 4]  # for a centre: by link, the order in which RDKit has its bonds


class Stereo(Struct):
    """For a SMILES without stereo symbols, only the counts are filled in."""

    doubt: I64
    centre_count: I64
    double_count: I64
    unstated_count: I64  # of the centres that could have a hand
    dropped_count: I64
    has_ring_sets: I64
    may_be_symmetric: I64  # the bare graph may not tell apart the marks, or the neighbours of one
    stated_bond_count: I64  # 0 for a SMILES without stereo symbols
    rounds_left: I64  # before RDKit stops ranking
    keys: Annotated[Array[I64], MAX_RANKED_CONNECTIONS + 1]  # anyone's, for the neighbours of one atom
    around: Annotated[Array[StatedNeighbour], 2, MAX_CONNECTIONS + 1]  # an atom, or each end of a bond
    atoms: Annotated[Array[StereoAtom], MAX_ATOMS]
    bond_labels: Annotated[Array[I8], MAX_BONDS]
    centres: Annotated[Array[I16], MAX_ATOMS]
    doubles: Annotated[Array[I16], MAX_ATOMS]  # those that are cis or trans
    stated_bonds: Annotated[Array[StatedBond], MAX_BONDS]
    order: Annotated[Array[I16], MAX_ATOMS]  # the atoms by rank
    class_sizes: Annotated[Array[I16], MAX_ATOMS]  # by rank
    places: Annotated[Array[I64], 2 * MAX_ATOMS]  # of the centres and double bonds, by their atoms' ranks


class Molecule(Struct):
    atom_count: I64
    bond_count: I64
    atoms_with_hydrogens: I64
    bonds_with_hydrogens: I64
    cycle_count: I64
    mark_pairs: I64  # SMILES: how many `openings` there are
    fragment_count: I64
    component_count: I64
    system_count: I64
    ring_count: I64
    member_count: I64
    steps_left: I64
    doubt: I64  # a reason to defer that matters only if an operation looks closely
    progress: I64
    census: I64
    needs: I64  # of all the operations together
    classified_by: Address  # the program whose classes the atoms are in
    text: Address
    text_size: I64
    logp: F64
    molar_refractivity: F64
    from_molfile: I8
    keeps_hydrogens: I8  # as `removeHs=False` does
    spatial: I8  # it has 3D coordinates
    has_hydrogen_atoms: I8
    has_lowercase: I8
    has_lost_atoms: I8  # hydrogens, so that the others have new numbers
    has_map_numbers: I8
    has_extension: I8  # a CXSMILES block, or the stereo groups of a V3000 record
    atoms: Annotated[Array[Atom], ATOM_SLOTS]
    bonds: Annotated[Array[Bond], BOND_SLOTS]
    links: Annotated[Array[Link], ATOM_SLOTS, MAX_CONNECTIONS + 1]
    fragments: Annotated[Array[Fragment], MAX_ATOMS]
    systems: Annotated[Array[System], MAX_CYCLES]
    rings: Annotated[Array[Ring], MAX_RINGS]
    members: Annotated[Array[I16], MAX_RING_MEMBERS + MAX_BONDS]
    components: Annotated[Array[I16], MAX_ATOMS]  # each atom's connected part
    component_sizes: Annotated[Array[I16], MAX_ATOMS]
    stereo: Stereo
    # Facts from RDKit, and outcomes of the rules for one atom, which hold for every molecule.
    periodic: Annotated[Array[Periodic], ELEMENT_COUNT]
    symbols: Annotated[Array[I8], 256, 256]  # atomic number by first and second letter
    valence_memo: Annotated[Array[Memo], 1 << MEMO_BITS]
    electron_memo: Annotated[Array[Memo], 1 << MEMO_BITS]
    crippen_memo: Annotated[Array[CrippenMemo], 1 << CRIPPEN_MEMO_BITS]
    qed_memo: Annotated[Array[F64], QED_PROPERTIES, REMEMBERED_COUNTS]
    programs: Annotated[Array[Address], len(PATTERN_LISTS)]  # those that an operation needs
    # Scratch.
    neighbours: Annotated[Array[I64], MAX_ATOMS]  # as `compute/neighbours.py` counts them
    roles: Annotated[Array[I64], MAX_ATOMS]  # and what each atom adds to those counts
    surroundings: Annotated[Array[I64], MAX_ATOMS]  # each atom's neighbours, as `compute/crippen.py` lists them
    as_neighbour: Annotated[Array[I32], MAX_ATOMS]  # and each atom's entry in those lists
    distances: Annotated[Array[I16], MAX_ATOMS]  # from one atom
    rotor_flags: Annotated[Array[I8], MAX_ATOMS]
    roots: Annotated[Array[I16], MAX_ATOMS]  # of the trees that QED's count of rings joins
    hydrogen_types: Annotated[Array[I16], MAX_ATOMS * MAX_CONNECTIONS + MAX_CONNECTIONS]
    element_counts: Annotated[Array[I32], ELEMENT_COUNT]  # zero between records
    branches: Annotated[Array[I32], 2 * MAX_SMILES_LENGTH + 3]
    ring_marks: Annotated[Array[I64], MAX_SMILES_LENGTH + 1]
    open_rings: Annotated[Array[I64], 100]  # by label
    openings: Annotated[Array[I64], MAX_SMILES_LENGTH + 1]
    ancestors: Annotated[Array[I64], MAX_MASKED_ATOMS]  # this and the next two are sets of atoms, for `quick_kekule.py`
    cycle_atoms: Annotated[Array[I64], MAX_FRAGMENT_CYCLES]
    bond_ends: Annotated[Array[I64], MAX_MASKED_ATOMS + MAX_FRAGMENT_CYCLES]
    choices: Annotated[Array[I16], MAX_ATOMS]
    queue: Annotated[Array[I16], MAX_BONDS + 1]  # anyone's, so it does not last through a call that may use it
    ring_bonds: Annotated[Array[I16], MAX_BONDS + 1]
    spare_bonds: Annotated[Array[Bond], MAX_BONDS]
    cycles: Annotated[Array[Cycle], MAX_FRAGMENT_CYCLES]
    candidates: Annotated[Array[Candidate], MAX_CANDIDATES]
    shortest: Annotated[Array[I32], MAX_CANDIDATES]
    paths: Annotated[Array[Path], MAX_PATHS]
    fusable: Annotated[Array[I16], 64]
    fused_to: Annotated[Array[I64], 64]
    subsets: Annotated[Array[RingSubset], 8]
    frames: Annotated[Array[Frame], MAX_NESTING * MAX_QUERY_ATOMS]
    features: Annotated[Array[I64], (MAX_TESTS + MAX_PAIRS) // 64]
    known_tests: Annotated[Array[I64], MAX_TESTS // 64]  # those that `atoms_by_test` has
    known_bond_sets: I64  # and those that `neighbours_by_bond` has
    atoms_by_test: Annotated[Array[I64], MAX_TESTS]
    neighbours_by_bond: Annotated[Array[I64], MAX_BOND_SETS, MAX_MASKED_ATOMS]
    cursor: I64  # in a V3000 record
    transcript_size: I64  # if not 0, the atoms' lines are in `transcript`
    transcript: Annotated[Array[U8], TRANSCRIPT_SIZE]  # a V3000 record as V2000


# Steps that are taken at most once a molecule, as bits of `progress`.
TREE_ORDERED, LINKED, RING_BONDS_FOUND, COUNTED, STARS_FOUND = 1, 2, 4, 8, 16
PERCEIVED, HYDROGENS_ADDED, NEIGHBOURS_COUNTED, CRIPPEN_SUMMED, CYCLE_LENGTHS_FOUND = 32, 64, 128, 256, 512
CROWDING_CHECKED, COMPONENTS_FOUND, STEREO_PERCEIVED = 1024, 2048, 4096


class Check(Struct):
    trait: I16
    negated: I16
    low: I32
    high: I32
    if_true: I32
    if_false: I32


class Step(Struct):
    test: I32
    late_check: I32  # where the test starts, if an atom's class does not settle it; otherwise ACCEPT
    parent: I16  # the earlier step that it is bonded to, or -1
    twin: I16  # an earlier step whose atom must come before this one's, or -1
    sees_hydrogens: I16
    bond_kinds: I32
    bond_set: I32  # where those are in `Program.bond_sets`
    first_closure: I32
    last_closure: I32


class Closure(Struct):
    step: I32
    bond_kinds: I32
    bond_set: I32


class QueryMark(Struct):
    """A centre and its neighbours, or a double bond's ends and a neighbour of each, as places among the steps."""

    steps: Annotated[Array[I16], 5]  # filled up with NONE
    hand: I8
    bond_label: I8


class Pattern(Struct):
    first_step: I32
    first_mark: I32
    last_mark: I32
    size: I16
    exact: I8
    is_plain: I8  # classes settle its tests, it sees no added hydrogen, and its bond sets are listed
    bond_sets: I64  # a bit for each that it uses


class Pair(Struct):
    first_test: I32
    second_test: I32


class CompiledQuery(Struct):
    pattern: I32  # -1 if only RDKit can match it
    first_part: I32  # if it has several fragments, the patterns of each alone
    last_part: I32
    first_feature: I32
    last_feature: I32
    features_decide: I32  # a molecule that has them matches
    star_count: I32  # how many atoms must have `star`
    census: I64
    star: I64
    first_star: I64  # with the next, the two ends of one bond; zero if not worth a look
    second_star: I64


class CompiledGate(Struct):
    first_query: I32
    last_query: I32
    needs_all: I8
    inverted: I8
    exhaustive: I8


class ClassSlot(Struct):
    """Row 0 is an empty slot."""

    state: I64
    notes: I64
    marks: I64
    row: I64


class Program(Struct):
    address: Address
    query_count: I64
    test_count: I64
    test_words: I64
    pair_count: I64
    pair_words: I64
    uses_features: I64
    needs: I64
    class_count: I64
    class_mask: Atom  # all ones in the fields that the queries read
    element_sets: Annotated[Array[I64], ELEMENT_COUNT]  # a 1 in the counter of each set that holds the element
    bond_sets: Annotated[Array[I64], MAX_BOND_SETS]  # each has a bit for each kind of bond in it
    gates: Annotated[Array[CompiledGate], MAX_OPERATIONS]
    class_slots: Annotated[Array[ClassSlot], 1 << CLASS_SLOT_BITS]
    pairs_by_kind: Annotated[Array[I64], BOND_KINDS, MAX_PAIRS // 64]
    tests: Annotated[Array[I32], MAX_TESTS]  # each one's first check
    pairs: Annotated[Array[Pair], MAX_PAIRS]
    key_features: Annotated[Array[I16], MAX_QUERIES]  # of each query, the one that most often proves to be missing
    queries: Annotated[Array[CompiledQuery], MAX_QUERIES]
    patterns: Annotated[Array[Pattern], MAX_TABLE_ROWS]
    steps: Annotated[Array[Step], MAX_TABLE_ROWS]
    closures: Annotated[Array[Closure], MAX_TABLE_ROWS]
    checks: Annotated[Array[Check], MAX_TABLE_ROWS]
    marks: Annotated[Array[QueryMark], MAX_TABLE_ROWS]
    parts: Annotated[Array[I32], MAX_TABLE_ROWS]
    required_features: Annotated[Array[I16], MAX_TABLE_ROWS]
    # For each class: the tests that it may pass, then the pairs that it may start, then those that it may end.
    class_bits: Annotated[Array[I64], 1 + MAX_CLASSES * (MAX_TESTS + 2 * MAX_PAIRS) // 64]


# The kinds of operation.
MATCH, CHECK_LIMITS, COUNT_ELEMENTS, COMPUTE_NUMBER, WRITE_BYTES = range(5)


class Limit(Struct):
    operation: I64  # an earlier one, which gives a number
    low: F64
    high: F64


class CompiledLimits(Struct):
    allowed: I64  # to be broken
    count: I64
    limits: Annotated[Array[Limit], MAX_OPERATIONS]


class CompiledOperation(Struct):
    kind: I64
    function: I64  # its place in a table of `functions.py`, or a gate's place in the program
    needs: I64
    stops: I64  # a record that fails the gate goes no further
    state: Address  # a struct of its own
    latest: F64  # its number for the record in hand
    numbers: Address  # one for each record
    output: Address  # a gate's answers, the counts of the elements, or the bytes that have been written
    ends: Address  # where each record's bytes end
    written: I64
    capacity: I64
    most_bytes: I64  # for one record


class Call(Struct):
    """The records of one call, and what is to be done with each."""

    data: Address
    starts: Address
    ends: Address
    record_count: I64
    row: I64  # the next to be taken
    is_full: I64  # an output has no room for another record
    deferrals: Address
    reached: Address  # for each record: 0 if it could not be read, or else 1 more than its finished operations
    operation_count: I64
    operations: Annotated[Array[CompiledOperation], MAX_OPERATIONS]
