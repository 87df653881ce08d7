"""Byte strings of any length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from column_codec.columns import _string_sort
from column_codec.columns.base import Column
from column_codec.columns.index import Index, position_dtype
from column_codec.columns.runs import Runs, joined_offsets, longest_run, offsets_of, rebased
from column_codec.memory import Array, allocate, joined

if TYPE_CHECKING:
    from column_codec.types import DataType


@dataclass(eq=False, repr=False)
class StringColumn(Column):
    """Row `i` is `chars[offsets[i]:offsets[i + 1]]`."""

    type: DataType
    offsets: Array
    chars: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __reduce__(self) -> tuple[Any, ...]:
        return StringColumn, (self.type, rebased(self.offsets), self.used_chars)

    @property
    def used_chars(self) -> Array:
        return self.chars[self.offsets[0] : self.offsets[-1]]

    @property
    def nbytes(self) -> int:
        return 8 * len(self) + len(self.used_chars)

    def row_sizes(self) -> Array:
        return np.diff(self.offsets) + 8

    @property
    def widest_row(self) -> int:
        return longest_run(self.offsets) + 8

    @property
    def expanded_nbytes(self) -> int:
        return self.nbytes

    def slice(self, start: int, stop: int) -> StringColumn:
        return StringColumn(self.type, self.offsets[start : stop + 1], self.chars)

    def gather(self, index: Index) -> StringColumn:
        runs = Runs.at(self.offsets, index)
        return StringColumn(self.type, runs.offsets, runs.pick(self.chars))

    def gather_runs(self, runs: Runs) -> StringColumn:
        lengths = runs.pick(self.offsets[1:]) - runs.pick(self.offsets[:-1])
        offsets = offsets_of(lengths)
        chars = Runs(self.offsets[runs.starts], offsets[runs.offsets]).pick(self.chars)
        return StringColumn(self.type, offsets, chars)

    def order(self) -> Index:
        """The rows in the order of their bytes. Equal ones come in any order."""
        scratch = allocate(2 * len(self), np.uint64)
        _string_sort.sort(self.offsets, self.chars, scratch)
        return Index(scratch[1::2].astype(position_dtype(len(self))), len(self))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> StringColumn:
        offsets = joined_offsets([part.offsets for part in parts])
        return StringColumn(parts[0].type, offsets, joined([part.used_chars for part in parts]))
