"""What a query inherits from the queries around it, and what it shares with them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from column_codec import Block, Column
from column_server.expressions import Expression, Field
from column_server.plan import Plan
from column_server.settings import Settings
from column_server.sql.limits import Budget
from column_server.sql.scope import FieldMaker, Scope
from column_server.sql.syntax import Node, Query, Source


class Named(NamedTuple):
    name: str
    expression: Expression


def call_name(function: str, arguments: Sequence[Named]) -> str:
    names = ", ".join(argument.name for argument in arguments)
    return {"array": f"[{names}]", "tuple": f"({names})"}.get(function, f"{function}({names})")


class NamedPlan(NamedTuple):
    plan: Plan
    names: list[str]


@dataclass(frozen=True)
class BoundQuery:
    plan: Plan
    names: list[str]
    """One for each of the plan's fields. They may repeat."""
    settings: Settings
    """After the query's SETTINGS clauses."""
    explain: Literal["plan", "analyze"] | None = None
    """If set, the answer describes the plan instead of being its rows."""

    def presented(self, block: Block) -> Block:
        """A block of the plan's fields, as the client is sent it."""
        return Block(self.names, block.columns)


class Relation(NamedTuple):
    plan: Plan
    scope: Scope


@dataclass(frozen=True)
class Enclosing:
    """A query around the one that is being bound."""

    aliases: Mapping[str, Node]
    defining: frozenset[str] = frozenset()
    """The aliases that the inner query is part of, and so cannot use."""
    scope: Scope | None = None
    """None for a subquery in FROM, which cannot read the tables beside it."""
    reads: set[Field] = field(default_factory=set)
    """Gathers the fields, from here or further out, that the inner query reads."""


@dataclass(frozen=True)
class Context:
    settings: Settings
    enclosing: tuple[Enclosing, ...] = ()
    """Innermost first."""
    tables: tuple[Mapping[str, Source], ...] = ()
    """Of each WITH, innermost first."""

    def inside(self, enclosing: Enclosing) -> Context:
        return replace(self, enclosing=(enclosing, *self.enclosing))

    def maybe_table(self, name: str) -> tuple[Source, Context] | None:
        """A table of a WITH, and the context of its query: there, the name is not yet taken."""
        for at, tables in enumerate(self.tables):
            if name in tables:
                others = {key: source for key, source in tables.items() if key != name}
                return tables[name], replace(self, tables=(others, *self.tables[at + 1 :]))
        return None


@dataclass(frozen=True)
class Shared:
    """One for a statement."""

    bind_query: Callable[[Query, Context], NamedPlan]
    scalars: Mapping[str, Column]
    new_field: FieldMaker = field(default_factory=FieldMaker)
    budget: Budget = field(default_factory=Budget)
    subquery_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
