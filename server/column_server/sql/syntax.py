"""What a statement says, before any name is resolved. What has no place here is refused."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from column_server.plan import JoinKind

Value: TypeAlias = bool | int | float | str | bytes | list["Value"] | None


@dataclass(frozen=True)
class Literal:
    value: Value


@dataclass(frozen=True)
class Name:
    parts: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join(self.parts)


@dataclass(frozen=True)
class Apply:
    """A function by the name written, or an operator by the name of its function."""

    function: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Aliased:
    node: Node
    alias: str


Node: TypeAlias = Literal | Name | Apply | Aliased


@dataclass(frozen=True)
class Star:
    qualifier: tuple[str, ...] = ()


@dataclass(frozen=True)
class TableName:
    database: str | None
    name: str


@dataclass(frozen=True)
class Remote:
    address: str
    source: str
    """SQL for the other node: a quoted table name, or `view(...)` as it was written."""
    user: str = "default"
    password: str = field(default="", repr=False)


@dataclass(frozen=True)
class Source:
    table: TableName | Remote | Select
    alias: str | None = None


@dataclass(frozen=True)
class JoinClause:
    kind: JoinKind
    source: Source
    on: Node | None
    using: tuple[str, ...]


@dataclass(frozen=True)
class Select:
    items: tuple[Node | Star, ...]
    source: Source | None = None
    joins: tuple[JoinClause, ...] = ()
    where: Node | None = None
    having: Node | None = None
    limit: Node | None = None
    offset: Node | None = None
    settings: Mapping[str, str] = field(default_factory=dict)

    def nodes(self) -> Iterator[Node]:
        """Every part of every expression, outside subqueries."""
        conditions = (join.on for join in self.joins)
        pending = [*self.items, *conditions, self.where, self.having, self.limit, self.offset]
        while pending:
            node = pending.pop()
            if isinstance(node, Apply):
                pending.extend(node.arguments)
            elif isinstance(node, Aliased):
                pending.append(node.node)
            if isinstance(node, Node):
                yield node


@dataclass(frozen=True)
class Describe:
    query: Select


@dataclass(frozen=True)
class ShowTables:
    database: str | None


Statement: TypeAlias = Select | Describe | ShowTables
