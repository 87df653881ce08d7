"""Sequences of any length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from column_codec.columns.base import Column, concatenate
from column_codec.columns.index import Index
from column_codec.columns.runs import Runs, joined_offsets, offsets_of, rebased
from column_codec.memory import Array

if TYPE_CHECKING:
    from column_codec.types import DataType

_COPIED_WHOLE_FROM = 8


@dataclass(eq=False, repr=False)
class ArrayColumn(Column):
    """Row `i` is the rows `offsets[i]:offsets[i + 1]` of the plain column `items`."""

    type: DataType
    offsets: Array
    items: Column

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayColumn, (self.type, rebased(self.offsets), self.used_items)

    @property
    def used_items(self) -> Column:
        return self.items.slice(int(self.offsets[0]), int(self.offsets[-1]))

    @property
    def nbytes(self) -> int:
        return 8 * len(self) + self.used_items.nbytes

    def row_sizes(self) -> Array:
        return np.diff(offsets_of(self.used_items.row_sizes())[rebased(self.offsets)]) + 8

    def slice(self, start: int, stop: int) -> ArrayColumn:
        return ArrayColumn(self.type, self.offsets[start : stop + 1], self.items)

    def gather(self, index: Index) -> ArrayColumn:
        runs = Runs.at(self.offsets, index)
        if runs.total >= _COPIED_WHOLE_FROM * len(index):
            items = self.items.gather_runs(runs)
        else:
            items = self.items.gather(runs.item_index(len(self.items)))
        return ArrayColumn(self.type, runs.offsets, items)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> ArrayColumn:
        offsets = joined_offsets([part.offsets for part in parts])
        return ArrayColumn(parts[0].type, offsets, concatenate([part.used_items for part in parts]))
