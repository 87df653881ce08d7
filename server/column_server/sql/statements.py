"""Turns any statement into a plan. DESCRIBE and SHOW read a table made for the occasion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from column_codec import Block
from column_codec.types.strings import STRING
from column_server.catalog import Catalog
from column_server.catalog.table import MemoryTable
from column_server.optimizer.tree import inputs
from column_server.plan import Plan
from column_server.settings import Settings
from column_server.sql import limits
from column_server.sql.binder import Binder, check_database
from column_server.sql.context import Context, NamedPlan
from column_server.sql.parsing import parse
from column_server.sql.syntax import Describe, Explain, Select, ShowTables, Statement, UnionOf

_BLANK_IN_DESCRIBE = (
    "default_type",
    "default_expression",
    "comment",
    "codec_expression",
    "ttl_expression",
)


@dataclass(frozen=True)
class BoundQuery:
    plan: Plan
    names: list[str]
    """One for each of the plan's fields. They may repeat."""
    settings: Settings
    """After the query's SETTINGS clauses."""
    explain: Literal["plan", "analyze"] | None = None
    """If set, the answer describes the plan instead of being its rows."""


def bind_query(
    text: str, catalog: Catalog, settings: Settings, parameters: Mapping[str, str] | None = None
) -> BoundQuery:
    """Raises only QueryError. It may block, to read the schema of a file or a remote table."""
    limits.check_length(len(text))
    try:
        query = _bind(parse(text, parameters or {}), catalog, settings)
    except RecursionError:
        raise limits.too_deep() from None
    _check_plan_depth(query.plan, 0)
    return query


def _bind(statement: Statement, catalog: Catalog, settings: Settings) -> BoundQuery:
    binder = Binder(catalog)
    match statement:
        case Explain(query, analyze):
            return replace(
                _bind(query, catalog, settings), explain="analyze" if analyze else "plan"
            )
        case Select() | UnionOf():
            result = binder.query(statement, Context(settings))
            settings = settings.updated({**binder.execution_settings, **statement.settings})
        case Describe(query):
            result = binder.scan(_description(binder.query(query, Context(settings))))
        case ShowTables(database):
            check_database(database)
            result = binder.scan(_text_table({"name": sorted(catalog.table_names())}))
    return BoundQuery(result.plan, result.names, settings)


def _description(result: NamedPlan) -> MemoryTable:
    types = [field.type.name for field in result.plan.fields]
    blanks = dict.fromkeys(_BLANK_IN_DESCRIBE, [""] * len(types))
    return _text_table({"name": result.names, "type": types, **blanks})


def _text_table(columns: Mapping[str, Sequence[str]]) -> MemoryTable:
    return MemoryTable(Block(columns, map(STRING.from_python, columns.values())))


def _check_plan_depth(plan: Plan, depth: int) -> None:
    limits.check_depth(depth)
    for child in inputs(plan):
        _check_plan_depth(child, depth + 1)
