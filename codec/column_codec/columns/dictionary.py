"""The plain layout of LowCardinality."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from column_codec.columns.base import Column
from column_codec.columns.index import Index
from column_codec.columns.lazy import merge
from column_codec.columns.replicated import ReplicatedColumn
from column_codec.memory import Array

if TYPE_CHECKING:
    from column_codec.types import DataType


@dataclass(eq=False, repr=False)
class DictionaryColumn(Column):
    """`entries` holds the same values under the inner type. Its nested rows may repeat."""

    type: DataType
    entries: ReplicatedColumn

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def nbytes(self) -> int:
        return self.entries.nbytes

    @property
    def is_cheap_to_copy(self) -> bool:
        return True

    def row_sizes(self) -> Array:
        return self.entries.row_sizes()

    def slice(self, start: int, stop: int) -> DictionaryColumn:
        return DictionaryColumn(self.type, self.entries.slice(start, stop))

    def gather(self, index: Index) -> DictionaryColumn:
        return DictionaryColumn(self.type, ReplicatedColumn(self.entries, index))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> DictionaryColumn:
        return DictionaryColumn(parts[0].type, merge([part.entries for part in parts]))
