"""One value, repeated."""

from __future__ import annotations

import numpy as np

from column_codec.columns.base import Column
from column_codec.columns.index import Index
from column_codec.memory import Array


class ConstantColumn(Column):
    """`value` is a plain column of one row. The wire has no such kind, so writing expands it."""

    def __init__(self, value: Column, rows: int) -> None:
        self.type = value.type
        self.value = value
        self._rows = rows

    def __len__(self) -> int:
        return self._rows

    @property
    def nbytes(self) -> int:
        return self.value.nbytes

    def row_sizes(self) -> Array:
        return np.repeat(self.value.row_sizes(), self._rows)

    @property
    def widest_row(self) -> int:
        return self.value.widest_row

    def slice(self, start: int, stop: int) -> ConstantColumn:
        return ConstantColumn(self.value, stop - start)

    def gather(self, index: Index) -> Column:
        return self.slice(0, len(index)).expanded()

    def expanded(self) -> Column:
        return self.value.gather(Index(np.zeros(self._rows, np.uint8), 1))

    def to_list(self) -> list[object]:
        return self.value.to_list() * self._rows
