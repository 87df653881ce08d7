"""The replicated serialization: rows, index width, the index, nested rows, the nested column."""

from collections.abc import Callable

from column_codec.columns import Column, Index, ReplicatedColumn
from column_codec.columns.index import walks_every_row
from column_codec.errors import DecodeError
from column_codec.memory import Array
from column_codec.reader import Decoder, Reader
from column_codec.writer import Writer

_SAMPLES = 16


class SharedIndexes:
    """The indexes of one block. The wire repeats a shared index for every column that has it."""

    def __init__(self) -> None:
        self._by_sample: dict[tuple[int, int, bytes], Index] = {}

    def validated(self, positions: Array, nested_rows: int) -> Index:
        """An equal index that was read earlier, or a new one."""
        sample = positions[:: max(1, len(positions) // _SAMPLES)].tobytes()
        key = nested_rows, len(positions), sample
        known = self._by_sample.get(key)
        if known is not None and known.has_positions(positions):
            return known
        is_walk = walks_every_row(positions, nested_rows)
        if len(positions) and not is_walk and (highest := positions.max()) >= nested_rows:
            raise DecodeError(f"index {highest} is past the {nested_rows} nested rows")
        index = self._by_sample[key] = Index(positions, nested_rows, uses_every_row=is_walk)
        return index


def read_replicated(
    source: Reader,
    rows: int,
    shared: SharedIndexes,
    read_nested: Callable[[int], Decoder[Column]],
) -> Decoder[Column]:
    if (claimed := (yield from source.varuint())) != rows:
        raise DecodeError(f"the replicated column has a row count of {claimed}, not {rows}")
    if (width := (yield from source.byte())) not in (1, 2, 4, 8):
        raise DecodeError(f"the index width is {width}, not 1, 2, 4 or 8")
    positions = yield from source.array(rows, f"<u{width}")
    nested_rows = source.within("max_rows", (yield from source.varuint()), "nested rows")
    index = shared.validated(positions, nested_rows)
    column = ReplicatedColumn((yield from read_nested(nested_rows)), index)
    source.reserve_expansion(column)
    return column


def write_index(sink: Writer, index: Index) -> None:
    """Everything that precedes the nested column."""
    sink.varuint(len(index))
    sink.byte(index.positions.itemsize)
    sink.array(index.positions)
    sink.varuint(index.source_rows)
