"""Rows that each hold a value of one of several types, or NULL."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from column_codec.columns.base import Column, concatenate
from column_codec.columns.index import Index, position_dtype
from column_codec.memo import memoized
from column_codec.memory import Array, joined

if TYPE_CHECKING:
    from column_codec.types import DataType

SHARED_VARIANT = "SharedVariant"
"""The type of a Dynamic column's member whose values are bytes that start with their own type."""


class Group(NamedTuple):
    """Values, and the ascending int64 rows where they belong."""

    rows: Array
    values: Column


def name_order(name: str) -> bytes:
    """ClickHouse sorts the names of types and paths by their bytes."""
    return name.encode(errors="surrogateescape")


def rows_by_tag(tags: Array, count: int) -> list[Array]:
    """For each tag below `count`, the rows that have it."""
    rows = np.flatnonzero(tags < count)
    if count <= 1:
        return [rows][:count]
    present = tags[rows]
    ends = np.bincount(present, minlength=count).cumsum()
    return np.split(rows[present.argsort(kind="stable")], ends[:-1])


def tags_of(rows: int, members: Sequence[Array]) -> Array:
    """The inverse of `rows_by_tag`. Other rows get the highest tag, which is the wire's NULL."""
    dtype = position_dtype(len(members))
    tags = np.full(rows, np.iinfo(dtype).max, dtype)
    for tag, own_rows in enumerate(members):
        tags[own_rows] = tag
    return tags


@dataclass(eq=False, repr=False)
class VariantColumn(Column):
    """The rows with tag `t` are the plain column `members[t]`, in order. Higher tags are NULL."""

    type: DataType
    tags: Array
    members: Sequence[Column]

    def __len__(self) -> int:
        return len(self.tags)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is memoized, which can outweigh the column."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def nbytes(self) -> int:
        return self.tags.nbytes + sum(member.nbytes for member in self.members)

    @property
    def nulls(self) -> Array:
        return self.tags >= len(self.members)

    @memoized
    def groups(self) -> list[Group]:
        return list(map(Group, rows_by_tag(self.tags, len(self.members)), self.members))

    @memoized
    def places(self) -> Index:
        """Where each row is among the members laid end to end, with one NULL after them."""
        present = sum(map(len, self.members))
        places = np.full(len(self), present, position_dtype(present + 1))
        start = 0
        for rows, _ in self.groups:
            places[rows] = np.arange(start, start + len(rows))
            start += len(rows)
        return Index(places, present + 1)

    def row_sizes(self) -> Array:
        sizes = np.full(len(self), self.tags.itemsize, np.int64)
        for rows, values in self.groups:
            sizes[rows] += values.row_sizes()
        return sizes

    def slice(self, start: int, stop: int) -> Self:
        if stop - start == len(self):
            return self
        members = [
            values.slice(*rows.searchsorted([start, stop]).tolist()) for rows, values in self.groups
        ]
        return replace(self, tags=self.tags[start:stop], members=members)

    def gather(self, index: Index) -> Self:
        tags, places = index.pick(self.tags), index.pick(self.places.positions)
        members, start = [], 0
        for rows, member in zip(rows_by_tag(tags, len(self.members)), self.members, strict=True):
            members.append(member.gather(Index(places[rows] - start, len(member))))
            start += len(member)
        return replace(self, tags=tags, members=members)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> VariantColumn:
        members = map(concatenate, zip(*(part.members for part in parts), strict=True))
        return VariantColumn(parts[0].type, joined([part.tags for part in parts]), list(members))


@dataclass(eq=False, repr=False)
class DynamicColumn(VariantColumn):
    """The members are whichever types the column has met, however many. Writing applies the limit.

    ClickHouse never looks in the shared variant for a type that is a member. `also_shared` names
    the members for which that would be wrong.
    """

    also_shared: frozenset[str] = frozenset()

    @classmethod
    def scattered(cls, data_type: DataType, rows: int, groups: Iterable[Group]) -> DynamicColumn:
        """One member for each type among the groups, in order of name. Other rows are NULL."""
        by_name: dict[str, list[Group]] = {}
        for group in groups:
            by_name.setdefault(group.values.type.name, []).append(group)
        merged = [merge_groups(by_name[name]) for name in sorted(by_name, key=name_order)]
        tags = tags_of(rows, [group.rows for group in merged])
        return cls(data_type, tags, [group.values for group in merged])

    @property
    def has_shared_values(self) -> bool:
        return any(len(each) and each.type.name == SHARED_VARIANT for each in self.members)

    def present(self) -> Group:
        """The rows that are not NULL."""
        rows = np.flatnonzero(~self.nulls)
        return Group(rows, replace(self, tags=self.tags[rows]))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> DynamicColumn:
        groups: list[Group] = []
        start = 0
        for part in parts:
            groups += [Group(rows + start, values) for rows, values in part.groups if len(rows)]
            start += len(part)
        column = cls.scattered(parts[0].type, start, groups)
        names = {member.type.name for member in column.members}
        for part in parts:
            if part.has_shared_values:
                never_shared = {member.type.name for member in part.members} - part.also_shared
                column.also_shared |= names - never_shared
        return column


def merge_groups(groups: Sequence[Group]) -> Group:
    """One group or more, of one type, as one."""
    if len(groups) == 1:
        return groups[0]
    rows = joined([group.rows for group in groups])
    values = concatenate([group.values for group in groups])
    if (rows[1:] > rows[:-1]).all():
        return Group(rows, values)
    order = rows.argsort(kind="stable")
    return Group(rows[order], values.gather(Index.checked(order, len(order))))
