"""The layouts of JSON: a column for each path, or text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from column_codec.columns.array import ArrayColumn
from column_codec.columns.base import Column, concatenate
from column_codec.columns.index import Index
from column_codec.columns.string import StringColumn
from column_codec.columns.tuple import TupleColumn
from column_codec.columns.variant import DynamicColumn, name_order
from column_codec.memory import Array

if TYPE_CHECKING:
    from column_codec.types import DataType
    from column_codec.types.objects import Json


@dataclass(eq=False, repr=False)
class JsonColumn(Column):
    """`typed` is a tuple of the declared paths. Any other path is in `dynamic` or in `shared`.

    `shared` is an array of paths and Dynamic values, in order of path within each row.
    """

    type: DataType
    typed: TupleColumn
    dynamic: Mapping[str, DynamicColumn]
    shared: ArrayColumn

    def __len__(self) -> int:
        return len(self.shared)

    @property
    def _parts(self) -> list[Column]:
        return [self.typed, *self.dynamic.values(), self.shared]

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self._parts)

    def row_sizes(self) -> Array:
        return sum((part.row_sizes() for part in self._parts), np.zeros(len(self), np.int64))

    def slice(self, start: int, stop: int) -> JsonColumn:
        return self._each(lambda part: part.slice(start, stop))

    def gather(self, index: Index) -> JsonColumn:
        return self._each(lambda part: part.gather(index))

    def _each(self, change: Callable[[Any], Any]) -> JsonColumn:
        dynamic = {path: change(values) for path, values in self.dynamic.items()}
        return JsonColumn(self.type, change(self.typed), dynamic, change(self.shared))

    def shared_entries(self) -> tuple[Array, StringColumn, DynamicColumn]:
        """The row, the path and the value of each entry."""
        paths, values = cast(Any, self.shared.used_items).elements
        return np.repeat(np.arange(len(self)), np.diff(self.shared.offsets)), paths, values

    @classmethod
    def joined(cls, parts: Sequence[JsonColumn | JsonTextColumn]) -> JsonColumn:
        json = cast("Json", parts[0].type.storage)
        columns = [json.by_path(part) for part in parts]
        kept = paths_to_keep(columns, json.max_paths)
        columns = [column.with_dynamic_paths(kept) for column in columns]
        return JsonColumn(
            parts[0].type,
            TupleColumn.joined([column.typed for column in columns]),
            {path: DynamicColumn.joined([each.dynamic[path] for each in columns]) for path in kept},
            ArrayColumn.joined([column.shared for column in columns]),
        )

    def with_dynamic_paths(self, kept: Collection[str]) -> JsonColumn:
        """The same values, with any other dynamic path moved to the shared data."""
        json = cast("Json", self.type.storage)
        absent = DynamicColumn.scattered(json.dynamic, len(self), [])
        dynamic = {path: self.dynamic.get(path, absent) for path in kept}
        moved = {path: each.present() for path, each in self.dynamic.items() if path not in dynamic}
        if not moved:
            return replace(self, dynamic=dynamic)
        rows, paths, values = self.shared_entries()
        counts = np.array([len(group.rows) for group in moved.values()])
        moved_paths = paths.type.from_python(list(map(name_order, moved)))
        shared = json.shared_data(
            len(self),
            np.concatenate([rows, *(group.rows for group in moved.values())]),
            concatenate([paths, moved_paths.gather(Index.from_counts(counts))]),
            concatenate([values, *(group.values for group in moved.values())]),
        )
        return replace(self, dynamic=dynamic, shared=shared)


def paths_to_keep(columns: Sequence[JsonColumn], most: int) -> list[str]:
    """The fullest dynamic paths, of those that no column can have in its shared data."""
    counts: Counter[str] = Counter()
    for column in columns:
        for path, values in column.dynamic.items():
            counts[path] += sum(map(len, values.members))
    for column in columns:
        if column.shared.offsets[0] != column.shared.offsets[-1]:
            counts = Counter({path: counts[path] for path in column.dynamic if path in counts})
    return sorted((path for path, count in counts.most_common(most) if count), key=name_order)


@dataclass(eq=False, repr=False)
class JsonTextColumn(Column):
    """JSON that arrived as text. It stays text until its values are needed."""

    type: DataType
    texts: StringColumn

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def nbytes(self) -> int:
        return self.texts.nbytes

    def row_sizes(self) -> Array:
        return self.texts.row_sizes()

    def slice(self, start: int, stop: int) -> JsonTextColumn:
        return JsonTextColumn(self.type, self.texts.slice(start, stop))

    def gather(self, index: Index) -> JsonTextColumn:
        return JsonTextColumn(self.type, self.texts.gather(index))

    @classmethod
    def joined(cls, parts: Sequence[JsonColumn | JsonTextColumn]) -> Column:
        if any(isinstance(part, JsonColumn) and len(part) for part in parts):
            return JsonColumn.joined(parts)
        texts = [part.texts for part in parts if isinstance(part, JsonTextColumn)]
        return JsonTextColumn(parts[0].type, StringColumn.joined(texts))
