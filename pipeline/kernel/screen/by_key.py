"""Compiled: the step of a counting sort that turns each row's list of keys into each key's list of rows."""

from ..structs import I32, U16
from ..toolchain.jit import array_at, compiled, words_at
from .layout import RowsByKey

_codes_at, _rows_at = array_at(I32), array_at(U16)


@compiled
def place_rows(sorting: RowsByKey) -> None:
    """An entry of its own."""
    edges, places = words_at(sorting.edges, sorting.row_count + 1), words_at(sorting.places, sorting.code_count)
    codes, rows = _codes_at(sorting.codes, edges[sorting.row_count]), _rows_at(sorting.rows, sorting.room)
    for row in range(sorting.row_count):
        number = sorting.first_row + row
        for code in codes[edges[row] : edges[row + 1]]:
            rows[places[code]] = number
            places[code] += 1
