"""A table or a view on other nodes, and the SELECT that they are sent."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from column_codec import Block, Column
from column_codec.quoting import quote_name, quote_string
from column_codec.types import DataType, parse_type
from column_server import cancellation
from column_server.catalog.remote.shards import Errand, Shards
from column_server.catalog.remote.source import Remote
from column_server.catalog.remote.spelling import key_conditions
from column_server.catalog.table import Table
from column_server.errors import QueryError

_FEW_KEYS, _MOST_KEYS = 256, 10_000
_ROWS_A_KEY = 1000
"""To list a key costs about as much as to fetch so many rows."""
_MOST_CHARACTERS = 200_000
"""Of a query's conditions and view. Both kinds of node take 262,144 by default."""


@dataclass
class _Learnt:
    """Not cached properties: in Python 3.11 those hold one lock for all tables while they wait."""

    schema: Mapping[str, DataType] | None = None
    rows: int | None = None
    is_counted: bool = False


@dataclass(frozen=True, eq=False)
class RemoteTable(Table):
    """Lives for one query. Nothing is contacted until its schema or its rows are asked for."""

    source: Remote
    shards: Shards
    zone: str
    conditions: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    limit: int | None = None
    """Of each shard."""
    _learnt: _Learnt = field(default_factory=_Learnt)
    """Shared with the narrower tables that are made from this one."""

    engine = "Remote"
    is_streamed = True

    @property
    def schema(self) -> Mapping[str, DataType]:
        if self._learnt.schema is None:
            self._learnt.schema = {
                name: parse_type(type_name, self.zone)
                for block in self.shards.first.read(Errand(f"DESC TABLE {self.source.sql}"))
                for name, type_name in zip(block["name"], block["type"], strict=True)
            }
        return self._learnt.schema

    @property
    def estimated_rows(self) -> int | None:
        if self.conditions or self.limit is not None:
            return None
        if not self._learnt.is_counted:
            self._learnt.rows, self._learnt.is_counted = self._maybe_count(), True
        return self._learnt.rows

    def _maybe_count(self) -> int | None:
        if isinstance(self.source.table, str):
            return None
        database, name = map(quote_string, self.source.table)
        sql = f"SELECT total_rows FROM system.tables WHERE database = {database} AND name = {name}"
        with suppress(QueryError):  # If it matters, the scan will meet it again.
            counts = [count for block in self.shards.read(Errand(sql)) for (count,) in block.rows()]
            if len(counts) == len(self.shards) and None not in counts:
                return int(sum(counts))
        cancellation.check()
        return None

    def maybe_where(self, condition: str) -> Self | None:
        """None if the query would grow too long."""
        conditions = (*self.conditions, condition)
        if len(self.source.sql) + sum(len(each.encode()) for each in conditions) > _MOST_CHARACTERS:
            return None
        return replace(self, conditions=conditions)

    def first(self, rows: int, order: Sequence[str]) -> Self:
        return replace(self, limit=rows, order=tuple(order))

    def matching(self, name: str, keys: Column) -> Table:
        table, rows = self, self._learnt.rows
        most = _MOST_KEYS if rows is None else min(max(rows // _ROWS_A_KEY, _FEW_KEYS), _MOST_KEYS)
        for condition in key_conditions(name, keys, most):
            table = table.maybe_where(condition) or table
        return table

    def sql(self, names: Sequence[str]) -> str:
        clauses = [f"SELECT {', '.join(map(quote_name, names)) or 1} FROM {self.source.sql}"]
        if self.conditions:
            clauses.append(f"WHERE {' AND '.join(self.conditions)}")
        if self.order:
            clauses.append(f"ORDER BY {', '.join(self.order)}")
        if self.limit is not None:
            clauses.append(f"LIMIT {self.limit}")
        return " ".join(clauses)

    def scan(self, names: Sequence[str]) -> Iterator[Block]:
        types = [self.schema[name].name for name in names] or None
        for block in self.shards.read(Errand(self.sql(names), types, self.limit, reads_rows=True)):
            yield Block(names, block.columns[: len(names)], len(block))
