"""Ordering rows as ClickHouse does: NaN and then NULL come last, in either direction."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from column_codec.columns.base import Column
from column_codec.columns.index import Index
from column_codec.columns.replicated import ReplicatedColumn
from column_codec.memory import Array


def order_of(columns: Sequence[Column], descending: Sequence[bool]) -> Index:
    """The stable order of the rows, by the first column and then by the next."""
    keys = [
        (key, is_descending)
        for column, is_descending in zip(columns, descending, strict=True)
        for key in sort_keys(column)
    ]
    return order_by_keys(keys)


def sort_keys(column: Column) -> list[pa.Array]:
    """Strings of a replicated column are compared once, among the nested rows."""
    if not isinstance(column, ReplicatedColumn):
        return column.type.sort_keys(column.expanded())
    column = column.compacted()
    rows = pa.array(column.index.positions)
    return [_narrowed(key).take(rows) for key in sort_keys(column.nested)]


def dense_ranks(keys: Sequence[pa.Array]) -> Array:
    """Numbers that sort as the keys do, and are equal where the keys are."""
    ranks = np.zeros(len(keys[0]), np.uint64)
    for key in keys:
        own = pc.rank(key, tiebreaker="dense").to_numpy()
        ranks = pc.rank(pa.array(ranks * (len(key) + 1) + own), tiebreaker="dense").to_numpy()
    return ranks


def _narrowed(key: pa.Array) -> pa.Array:
    if pa.types.is_primitive(key.type):
        return key
    return pa.array(dense_ranks([key]), mask=key.is_null().to_numpy(zero_copy_only=False))


def order_by_keys(keys: Sequence[tuple[pa.Array, bool]]) -> Index:
    """Each key comes with whether it is descending."""
    table = pa.table({str(number): key for number, (key, _) in enumerate(keys)})
    directions = ["descending" if is_descending else "ascending" for _, is_descending in keys]
    order = pc.sort_indices(table, list(zip(table.column_names, directions, strict=True)))
    return Index.checked(order, len(table))
