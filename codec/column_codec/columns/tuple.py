"""Several columns side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from column_codec.columns.base import Column, concatenate
from column_codec.columns.index import Index
from column_codec.columns.runs import Runs
from column_codec.memory import Array

if TYPE_CHECKING:
    from column_codec.types import DataType


@dataclass(eq=False, repr=False)
class TupleColumn(Column):
    """Each element may have any layout. The column is plain once all of them are."""

    type: DataType
    elements: Sequence[Column]
    rows: int

    def __len__(self) -> int:
        return self.rows

    @property
    def nbytes(self) -> int:
        return sum(element.nbytes for element in self.elements)

    def row_sizes(self) -> Array:
        return sum((each.row_sizes() for each in self.elements), np.zeros(self.rows, np.int64))

    @property
    def widest_row(self) -> int:
        return sum(element.widest_row for element in self.elements)

    @property
    def expanded_nbytes(self) -> int:
        return sum(element.expanded_nbytes for element in self.elements)

    def slice(self, start: int, stop: int) -> TupleColumn:
        return self._each(lambda element: element.slice(start, stop), stop - start)

    def gather(self, index: Index) -> TupleColumn:
        index.require_source(self.rows)
        return self._each(lambda element: element.gather(index), len(index))

    def select(self, rows: Index) -> TupleColumn:
        return self._each(lambda element: element.select(rows), len(rows))

    def gather_runs(self, runs: Runs) -> TupleColumn:
        return self._each(lambda element: element.gather_runs(runs), runs.total)

    def expanded(self) -> TupleColumn:
        plain = self._each(lambda element: element.expanded(), self.rows)
        return self if plain.elements == list(self.elements) else plain

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> TupleColumn:
        elements = zip(*(part.elements for part in parts), strict=True)
        return TupleColumn(parts[0].type, list(map(concatenate, elements)), sum(map(len, parts)))

    def _each(self, change: Callable[[Column], Column], rows: int) -> TupleColumn:
        return TupleColumn(self.type, [change(element) for element in self.elements], rows)
