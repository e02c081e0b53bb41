"""The memory in which fingerprints are made and compared."""

from typing import Annotated

from ..layout import MAX_ATOMS, MAX_BONDS, MAX_CONNECTIONS
from ..structs import F64, I8, I16, I32, I64, U8, Address, Array, Struct

MAX_BITS = 1 << 16
MAX_RADIUS = 20
MAX_ENVIRONMENTS = MAX_ATOMS * (MAX_RADIUS + 1)
MAX_SLOT_BITS = 18  # room for eight times as many environments
LONGEST_PATH = 7  # in bonds
MAX_SUBGRAPHS = 200_000  # in a path fingerprint
MOST_IN_A_BYTE = 255
ROWS_AT_ONCE, QUERIES_IN_A_BLOCK = 4, 64  # of the index of queries

CHUNK_ROWS = 1 << 16  # so that a row's place in its chunk has 16 bits
PLANE_BYTES = CHUNK_ROWS // 8
PLANE_ROOM = PLANE_BYTES + 64  # so that the planes do not compete for the same places in the processor's cache
BITMAPS_AT_ONCE, SCANNED_AT_ONCE = 4, 64

TANIMOTO, DICE, COSINE = range(3)


class MorganAtom(Struct):
    code: I64
    next_code: I64
    is_chiral: I8  # its neighbours' codes have all differed in some round
    is_alive: I8  # its environment has been new in every round


class Morgan(Struct):
    words: I64  # in a set of bonds
    slot_bits: I64
    first_ticket: I64  # slots with a lower ticket are left from earlier molecules
    highest_degree: I64
    has_stereo: I64
    degree_counts: Annotated[Array[I64], MAX_CONNECTIONS + 1]
    keys: Annotated[Array[I64], MAX_CONNECTIONS]
    atoms: Annotated[Array[MorganAtom], MAX_ATOMS]
    by_degree: Annotated[Array[I16], MAX_CONNECTIONS + 1, MAX_ATOMS + 32]  # padded, so that rows share no cache line
    slots: Annotated[Array[I64], 1 << MAX_SLOT_BITS]  # a hash table of environments, by ticket
    environments: Annotated[Array[I64], MAX_ENVIRONMENTS * MAX_BONDS // 64]  # sets of bonds, by round and atom


class Paths(Struct):
    subgraphs_left: I64
    bonds: Annotated[Array[I16], LONGEST_PATH]  # of the subgraph in hand
    hashes: Annotated[Array[I64], LONGEST_PATH]
    candidates: Annotated[Array[I16], (LONGEST_PATH + 1) * MAX_CONNECTIONS + 2]  # bonds by which it can grow
    degrees: Annotated[Array[I8], MAX_ATOMS]  # within it


class Fingerprint(Struct):
    words: Annotated[Array[I64], MAX_BITS // 64]  # first, so that the struct's address is that of its bytes
    function: I64  # its place in `functions.FINGERPRINTS`
    size: I64
    radius: I64
    chirality: I64
    wants_counts: I64
    counts: Annotated[Array[I32], MAX_BITS]  # whoever reads one clears it
    # Scratch.
    listed_bits: Annotated[Array[I32], MAX_BITS]
    atom_codes: Annotated[Array[I32], MAX_ATOMS]  # for atom pairs
    morgan: Morgan
    paths: Paths


class Score(Struct):
    query: I64
    score: F64


class Queries(Struct):
    """Arrays are given by address, and have a row for each query unless a comment says otherwise."""

    metric: I64
    query_count: I64
    word_count: I64  # of one fingerprint
    words: Address
    bit_counts: Address  # as floats
    sizes: Address  # the same in 32 bits, for a whole row
    by_bit: Address  # a row for each bit and an empty one, with a byte for each query; 0 if there is no such index
    row_size: I64  # of that, a multiple of QUERIES_IN_A_BLOCK
    is_indexed: I64  # it starts as zeros
    shared_bits: Address  # scratch
    scores: Address  # against the fingerprint in hand
    listed_bits: Annotated[Array[I32], MOST_IN_A_BYTE + ROWS_AT_ONCE]  # scratch


class Comparison(Struct):
    queries: Queries
    top: I64  # 0 for no limit
    heaps: Address  # each query's `top` best scores so far, the lowest first
    floors: Address  # what each query's score must exceed to be a hit
    fingerprint: Fingerprint


class NearestSearch(Struct):
    """Stored fingerprints, each with the best score that it has had so far, and the number of that query."""

    queries: Queries
    first_query: I64  # the number that the first of these has
    enough: F64  # a fingerprint with such a score is passed over
    record_count: I64
    words: Address
    scores: Address
    nearest: Address


class Hit(Struct):
    row: I64
    score: F64


class ColumnSearch(Struct):
    """The columns of one query's bits. A common bit has a bitmap, and a rare one has a list of rows for each chunk."""

    shared: Annotated[Array[U8], 8, PLANE_ROOM]  # first, so that the struct's address is that of its bytes
    metric: I64
    query_bits: I64
    floor: F64  # the lowest score of a hit
    top: I64  # 0 for no limit
    heap: Address  # the `top` best scores so far, the lowest first
    row_count: I64
    bit_counts: Address  # of each row
    hit_count: I64
    hits: Address  # with room for every row
    bitmap_bytes: I64  # a multiple of SCANNED_AT_ONCE
    bitmap_count: I64
    list_count: I64
    bitmaps: Annotated[Array[Address], MOST_IN_A_BYTE + BITMAPS_AT_ONCE]  # and then some empty ones
    lists: Annotated[Array[Address], MOST_IN_A_BYTE]  # from the chunk in hand on
    list_sizes: Annotated[Array[Address], MOST_IN_A_BYTE]  # by chunk
