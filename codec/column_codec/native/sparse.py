"""The sparse serialization: the zeros before each value, the zeros after the last, the values.

For a Nullable type the zero is NULL, and the values come without a null map.
"""

from typing import Any

import numpy as np

from column_codec import revisions
from column_codec.columns import Column, Index, NullableColumn, SparseColumn
from column_codec.columns.index import position_dtype
from column_codec.errors import DecodeError
from column_codec.memory import allocate, converted, joined
from column_codec.native import _varuints
from column_codec.reader import Decoder, Reader
from column_codec.types import DataType
from column_codec.types.aliases import retyped
from column_codec.types.nullable import Nullable
from column_codec.writer import Writer

_LAST_GAP = 1 << 62


def can_send_sparse(data_type: DataType, revision: int) -> bool:
    is_nullable = isinstance(data_type.storage, Nullable)
    return revision >= (revisions.NULLABLE_SPARSE if is_nullable else revisions.SPARSE)


def read_sparse(source: Reader, data_type: DataType, rows: int, prefix: Any) -> Decoder[Column]:
    filled = yield from _read_filled_rows(source, rows)
    if isinstance(storage := data_type.storage, Nullable):
        present = yield from storage.inner.read(source, len(filled), prefix)
        values = retyped(storage.wrap(present), data_type)
    else:
        values = yield from data_type.read(source, len(filled), prefix)
    column = SparseColumn(values, filled)
    source.reserve_expansion(column)
    return column


def _read_filled_rows(source: Reader, rows: int) -> Decoder[Index]:
    pieces = []
    covered = 0
    while True:
        window = source.buffered
        gaps = allocate(min(len(window), rows) + 1, np.uint64)
        count, consumed = _varuints.split_gaps(window, gaps[:-1])
        source.skip(consumed)
        gap = yield from source.varuint()
        if not gap & _LAST_GAP:
            gaps[count] = min(gap, rows)
            count += 1
        positions = np.cumsum(gaps[:count] + 1) + covered - 1
        covered = int(positions[-1]) + 1 if count else covered
        if covered > rows:
            raise DecodeError(f"the sparse column has a value past its {rows} rows")
        source.reserve(positions.nbytes)
        pieces.append(converted(positions, position_dtype(rows)))
        if gap & _LAST_GAP:
            break
    if (claimed := covered + (gap ^ _LAST_GAP)) != rows:
        raise DecodeError(f"the sparse column has a row count of {claimed}, not {rows}")
    return Index(joined(pieces), rows)


def write_sparse(sink: Writer, column: SparseColumn) -> None:
    gaps = np.diff(column.rows.positions.astype(np.int64), prepend=-1, append=len(column)) - 1
    gaps[-1] |= _LAST_GAP
    out = allocate(10 * len(gaps), np.uint8)
    sink.array(out[: _varuints.join_gaps(gaps.view(np.uint64), out)])
    values = column.values
    if isinstance(values, NullableColumn):
        values = values.values
    values.type.write(sink, values)
