"""Rows kept as an index over their source."""

from __future__ import annotations

from typing import Any

from column_codec.columns.base import Column
from column_codec.columns.index import Index
from column_codec.memory import Array


class ReplicatedColumn(Column):
    """Row `i` is `nested[index[i]]`. Columns replicated together hold the same `index` object."""

    nested: Column
    index: Index

    def __init__(self, nested: Column, index: Index) -> None:
        index.require_source(len(nested))
        if isinstance(nested, ReplicatedColumn):
            index = nested.index.take(index)
            nested = nested.nested
        self.type = nested.type
        self.nested = nested
        self.index = index

    def __len__(self) -> int:
        return len(self.index)

    @property
    def nbytes(self) -> int:
        return self.nested.nbytes + self.index.positions.nbytes

    @property
    def is_replicated(self) -> bool:
        return True

    def row_sizes(self) -> Array:
        compact = self.compacted()
        return compact.index.pick(compact.nested.row_sizes())

    @property
    def widest_row(self) -> int:
        return self.nested.widest_row

    def slice(self, start: int, stop: int) -> ReplicatedColumn:
        return ReplicatedColumn(self.nested, self.index.slice(start, stop))

    def gather(self, index: Index) -> Column:
        return self.nested.gather(self.index.take(index))

    def expanded(self) -> Column:
        return self.nested.gather(self.index)

    def compacted(self) -> ReplicatedColumn:
        """Without the nested rows that nothing refers to. Copies nothing if there are none."""
        used = self.index.used_rows()
        if len(used) == len(self.nested):
            return self
        return ReplicatedColumn(self.nested.select(used), self.index.renumbered(used))

    def to_list(self) -> list[Any]:
        """Each nested value is made once, and its rows share the object."""
        compact = self.compacted()
        return compact.index.pick_objects(compact.nested.to_list())
