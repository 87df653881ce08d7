"""A column that is mostly zeros, empty or NULL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from column_codec.columns.base import Column, concatenate
from column_codec.columns.index import Index, position_dtype
from column_codec.columns.replicated import ReplicatedColumn
from column_codec.memory import Array, converted


class SparseColumn(Column):
    """The plain column `values` fills the ascending `rows`. Any other row is the type's zero."""

    def __init__(self, values: Column, rows: Index) -> None:
        self.type = values.type
        self.values = values
        self.rows = rows

    @classmethod
    def stacked(cls, parts: Sequence[SparseColumn]) -> SparseColumn:
        starts = np.cumsum([0, *map(len, parts)]).tolist()
        rows = Index.stacked([(part.rows, starts[n]) for n, part in enumerate(parts)], starts[-1])
        return cls(concatenate([part.values for part in parts]), rows)

    def __len__(self) -> int:
        return self.rows.source_rows

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.rows.positions.nbytes

    def row_sizes(self) -> Array:
        return self.as_replicated().row_sizes()

    @property
    def widest_row(self) -> int:
        return max(self.values.widest_row, self.type.zero().widest_row)

    @property
    def expanded_nbytes(self) -> int:
        zeros = len(self) - len(self.values)
        return self.values.expanded_nbytes + zeros * self.type.zero().expanded_nbytes

    def slice(self, start: int, stop: int) -> SparseColumn:
        first, last = np.searchsorted(self.rows.positions, [start, stop]).tolist()
        positions = self.rows.positions[first:last] - np.uint64(start)
        rows = Index(converted(positions, position_dtype(stop - start)), stop - start)
        return SparseColumn(self.values.slice(first, last), rows)

    def select(self, rows: Index) -> SparseColumn:
        """Stays sparse, and takes any index."""
        rows.require_source(len(self))
        filled = self.rows.positions
        if not len(filled):
            return SparseColumn(self.values, Index(filled, len(rows)))
        nearest = np.searchsorted(filled, rows.positions).clip(max=len(filled) - 1)
        hits = filled[nearest] == rows.positions
        values = self.values.gather(Index.checked(nearest[hits], len(filled)))
        return SparseColumn(values, Index.from_mask(hits))

    def gather(self, index: Index) -> Column:
        return self.select(index).expanded()

    def expanded(self) -> Column:
        return self.as_replicated().expanded()

    def as_replicated(self) -> ReplicatedColumn:
        """The same rows as an index over one zero and the values."""
        nested = concatenate([self.type.zero(), self.values])
        positions = np.zeros(len(self), position_dtype(len(nested)))
        positions[self.rows.positions] = np.arange(1, len(nested))
        return ReplicatedColumn(nested, Index(positions, len(nested)))

    def to_list(self) -> list[Any]:
        return self.as_replicated().to_list()
