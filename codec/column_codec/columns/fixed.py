"""Values of one width."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from column_codec.columns.base import Column
from column_codec.columns.index import Index
from column_codec.columns.runs import Runs
from column_codec.memory import Array, joined

if TYPE_CHECKING:
    from column_codec.types import DataType


@dataclass(eq=False, repr=False)
class FixedColumn(Column):
    """One array of the type's `dtype`. Widths that numpy has no number for are void dtypes."""

    type: DataType
    data: Array

    def __len__(self) -> int:
        return len(self.data)

    @property
    def nbytes(self) -> int:
        return self.data.nbytes

    @property
    def is_cheap_to_copy(self) -> bool:
        return self.data.itemsize <= 8

    def row_sizes(self) -> Array:
        return np.full(len(self), self.data.itemsize, np.int64)

    @property
    def widest_row(self) -> int:
        return self.data.itemsize

    @property
    def expanded_nbytes(self) -> int:
        return self.nbytes

    def slice(self, start: int, stop: int) -> FixedColumn:
        return FixedColumn(self.type, self.data[start:stop])

    def gather(self, index: Index) -> FixedColumn:
        return FixedColumn(self.type, index.pick(self.data))

    def gather_runs(self, runs: Runs) -> FixedColumn:
        return FixedColumn(self.type, runs.pick(self.data))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> FixedColumn:
        return FixedColumn(parts[0].type, joined([part.data for part in parts]))
