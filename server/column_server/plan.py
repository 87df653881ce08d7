"""The logical plan: what the binder makes, the optimizer rewrites and the operators run.

Nodes are immutable. A node's `fields` may be empty, and its rows still count.
"""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from column_server.catalog.table import Table
from column_server.expressions import Expression, Field


@dataclass(frozen=True)
class Scan:
    table: Table
    columns: Mapping[Field, str]
    """The table's name for each field."""

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(self.columns)


@dataclass(frozen=True)
class Filter:
    input: Plan
    predicate: Expression
    """A number, perhaps Nullable or LowCardinality. Rows where it is zero or NULL are dropped."""

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.input.fields


@dataclass(frozen=True)
class Project:
    input: Plan
    outputs: Mapping[Field, Expression]

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(self.outputs)


class Side(enum.Enum):
    LEFT = "left"
    RIGHT = "right"


class JoinKind(enum.Enum):
    """The value lists the sides whose rows are kept when they have no match."""

    INNER = ()
    LEFT = (Side.LEFT,)


@dataclass(frozen=True)
class Join:
    """An equi-join. Where a row has no match, the other side's fields get their types' defaults."""

    left: Plan
    right: Plan
    kind: JoinKind
    keys: tuple[tuple[Expression, Expression], ...]
    """At least one pair, left then right, of one type apart from Nullable and LowCardinality."""
    fields: tuple[Field, ...]
    """The fields of either side that are passed on."""
    build: Side = Side.RIGHT
    """The side that goes into the hash table. Either works for every kind."""


@dataclass(frozen=True)
class Limit:
    input: Plan
    count: int | None
    offset: int = 0

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.input.fields


Plan: TypeAlias = Scan | Filter | Project | Join | Limit
