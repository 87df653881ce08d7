"""Ordering rows as ClickHouse does: NaN and then NULL come last, in either direction."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from column_codec.columns import lazy
from column_codec.columns.base import Column
from column_codec.columns.constant import ConstantColumn
from column_codec.columns.index import Index, position_dtype
from column_codec.columns.replicated import ReplicatedColumn
from column_codec.memory import Array, allocate, joined, steps, zeros

Run: TypeAlias = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]
"""Gives the results of tasks in order, perhaps from several threads."""

_ROWS_AT_ONCE = 1 << 17
_SAMPLES_FOR_A_PART = 16


def order_of(columns: Sequence[Column], descending: Sequence[bool]) -> Index:
    """The stable order of the rows, by the first column and then by the next."""

    def order(part: Sequence[Column]) -> Index:
        pairs = zip(part, descending, strict=True)
        return order_by_keys([(key, way) for column, way in pairs for key in sort_keys(column)])

    return order_in_parts(columns, order)


def _in_turn(tasks: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    return (task() for task in tasks)


def order_in_parts(
    columns: Sequence[Column],
    order: Callable[[Sequence[Column]], Index],
    run: Run = _in_turn,
) -> Index:
    """What the stable `order(columns)` gives, by short tasks whose rows stay in cache.

    Some sampled rows are the splitters. Each stretch of the input is sorted along with them, which
    cuts it into parts, and then the stretches' first parts are sorted together, and so on. Ties go
    by row number, for a splitter too, so that the parts are even whatever the values.
    """
    if (rows := len(columns[0])) <= 2 * _ROWS_AT_ONCE:
        return order(columns)
    dtype = position_dtype(rows)

    def in_order(positions: Array) -> Array:
        index = Index(positions, rows)
        return order([_rows_at(column, index) for column in columns]).pick(positions)

    def cut(stretch: slice) -> tuple[Array, Array]:
        before, after = splitters[splitters < stretch.start], splitters[splitters >= stretch.stop]
        own = np.arange(stretch.start, stretch.stop, dtype=dtype)
        ordered = in_order(joined([before, own, after]))
        is_own = (ordered >= stretch.start) & (ordered < stretch.stop)
        ends = np.cumsum(is_own)[Index(ordered, rows).pick(is_splitter)]
        return ordered[is_own], np.concatenate([[0], ends, [len(own)]])

    def merged(part: int) -> Array:
        positions = joined([own[ends[part] : ends[part + 1]] for own, ends in stretches])
        return in_order(positions) if len(positions) else positions

    count = -(-rows // _ROWS_AT_ONCE)
    sample = np.unique(np.random.default_rng(0).integers(0, rows, count * _SAMPLES_FOR_A_PART))
    splitters = np.sort(in_order(sample.astype(dtype))[_SAMPLES_FOR_A_PART::_SAMPLES_FOR_A_PART])
    is_splitter = zeros(rows, bool)
    is_splitter[splitters] = True
    stretches = list(run(partial(cut, each) for each in steps(rows, _ROWS_AT_ONCE)))
    whole, filled = allocate(rows, dtype), 0
    for positions in run(partial(merged, part) for part in range(len(splitters) + 1)):
        whole[filled : filled + len(positions)] = positions
        filled += len(positions)
    return Index(whole, rows)


def _rows_at(column: Column, rows: Index) -> Column:
    """Repeats stay repeats, since they may be long."""
    if isinstance(column, ReplicatedColumn | ConstantColumn):
        return lazy.compact(lazy.take([column], rows), give_up=True)[0]
    return column.gather(rows)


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
