"""Binds a SELECT, clause by clause, in the order in which they apply."""

from collections.abc import Sequence
from typing import NamedTuple

from column_codec import Block
from column_codec.types.numbers import UINT8
from column_server.catalog import Catalog
from column_server.catalog.table import MemoryTable, Table
from column_server.errors import Code, QueryError
from column_server.plan import Filter, Limit, Plan, Project, Scan
from column_server.settings import Settings
from column_server.sql.expressions import ExpressionBinder, Named
from column_server.sql.joins import JoinBinder, Relation
from column_server.sql.limits import Budget
from column_server.sql.scope import DATABASE, FieldMaker, Origin, Scope, ScopeColumn
from column_server.sql.syntax import Remote, Select, Source, Star, TableName

_ONE_ROW = MemoryTable(Block(["dummy"], [UINT8.zero()]))
# These say what a query means, not how to run it, so they end with their subquery.
_LOCAL_SETTINGS = {"join_use_nulls", "session_timezone"}


class NamedPlan(NamedTuple):
    plan: Plan
    names: list[str]


def check_database(name: str | None) -> None:
    if name not in (None, DATABASE):
        raise QueryError(
            Code.UNKNOWN_DATABASE, f"Unknown database {name!r}. The only one is {DATABASE!r}"
        )


class Binder:
    """For one statement."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._new_field = FieldMaker()
        self._budget = Budget()
        self.execution_settings: dict[str, str] = {}
        """From every SETTINGS clause bound so far. An outer one overrides an inner one."""

    def select(self, select: Select, settings: Settings) -> NamedPlan:
        settings = settings.updated(select.settings) if select.settings else settings
        expressions = ExpressionBinder(select, settings, self._budget)
        plan, scope = self._from(select, expressions, settings)
        outputs = _outputs(select, expressions, scope)
        for condition in (select.where, select.having):
            if condition:
                plan = Filter(plan, expressions.condition(condition, scope))
        if select.limit or select.offset:
            count = expressions.row_count(select.limit, scope, "LIMIT") if select.limit else None
            offset = expressions.row_count(select.offset, scope, "OFFSET") if select.offset else 0
            plan = Limit(plan, count, offset)
        self.execution_settings |= {
            name: value for name, value in select.settings.items() if name not in _LOCAL_SETTINGS
        }
        plan = Project(plan, {self._new_field(name, value.type): value for name, value in outputs})
        return NamedPlan(plan, [name for name, _ in outputs])

    def scan(self, table: Table) -> NamedPlan:
        columns = {self._new_field(name, kind): name for name, kind in table.schema.items()}
        return NamedPlan(Scan(table, columns), list(columns.values()))

    def _from(self, select: Select, expressions: ExpressionBinder, settings: Settings) -> Relation:
        if select.source is None:
            return _relations([Source(TableName("system", "one"))], [self.scan(_ONE_ROW)])[0]
        sources = [select.source, *(join.source for join in select.joins)]
        _check_aliases(sources)
        inputs = [self._source(source, settings) for source in sources]
        joined, *others = _relations(sources, inputs)
        joins = JoinBinder(expressions, settings, self._new_field)
        for other, clause in zip(others, select.joins, strict=True):
            joined = joins.bind(joined, other, clause)
        return joined

    def _source(self, source: Source, settings: Settings) -> NamedPlan:
        match source.table:
            case TableName(database, name):
                check_database(database)
                return self.scan(self._catalog.table(name))
            case Remote(address, text, user, password):
                return self.scan(self._catalog.remote(address, text, user, password, settings))
            case Select() as subquery:
                return self.select(subquery, settings)


def _outputs(select: Select, expressions: ExpressionBinder, scope: Scope) -> list[Named]:
    outputs: list[Named] = []
    for item in select.items:
        if isinstance(item, Star):
            outputs += (expressions.column(c, scope) for c in scope.expand(item.qualifier))
        else:
            outputs.append(expressions.bind(item, scope))
    types = {name: expression.type for name, expression in outputs}
    for name, expression in outputs:
        if expression.type != types[name]:
            raise QueryError(
                Code.AMBIGUOUS_COLUMN_NAME, f"Columns of different types are both named {name!r}"
            )
    return outputs


def _check_aliases(sources: Sequence[Source]) -> None:
    seen = set()
    for source in sources:
        if source.alias is not None and source.alias in seen:
            raise QueryError(
                Code.MULTIPLE_EXPRESSIONS_FOR_ALIAS, f"Two tables have the alias {source.alias!r}"
            )
        if len(sources) > 1 and source.alias is None and not isinstance(source.table, TableName):
            raise QueryError(
                Code.ALIAS_REQUIRED, "A subquery or table function in a join needs an alias"
            )
        seen.add(source.alias)


def _relations(sources: Sequence[Source], inputs: Sequence[NamedPlan]) -> list[Relation]:
    origins = []
    for position, source in enumerate(sources):
        table = source.table.name if isinstance(source.table, TableName) else None
        origins.append(Origin(position, source.alias, table, frozenset(inputs[position].names)))
    relations = []
    for origin, (plan, names) in zip(origins, inputs, strict=True):
        columns = [ScopeColumn(origin, *pair) for pair in zip(names, plan.fields, strict=True)]
        relations.append(Relation(plan, Scope(origins, columns, columns)))
    return relations
