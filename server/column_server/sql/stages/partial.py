"""Binds a SELECT as far as a stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from column_codec import Block
from column_server import functions
from column_server.catalog import Catalog
from column_server.errors import Code, QueryError, unsupported
from column_server.functions.registry import looks_like_aggregate
from column_server.settings import Settings
from column_server.sql import limits
from column_server.sql.binder import Binder
from column_server.sql.clauses import ClauseBinder
from column_server.sql.context import BoundQuery, Context
from column_server.sql.parsing import parse
from column_server.sql.stages.names import Namer
from column_server.sql.stages.states import State, state_of
from column_server.sql.statements import check_plan_depth
from column_server.sql.syntax import Apply, Literal, Node, Select, Star

_MERGEABLE = 1
_AFTER_AGGREGATION = 3, 4
_WAY_OUT = (
    " when ClickHouse merges the shards' results (query stage {})."
    " Let it compute over their rows: SELECT ... FROM (SELECT * FROM remote(...))"
    " SETTINGS allow_push_predicate_ast_for_distributed_subqueries = 0"
)
"""Without the setting, ClickHouse would send us the outer WHERE all the same."""
_LACKING = Code.NOT_IMPLEMENTED, Code.UNKNOWN_FUNCTION, Code.SYNTAX_ERROR


@dataclass(frozen=True)
class _Mergeable(BoundQuery):
    """The plan gives the keys, and then the ingredients of each state."""

    states: Mapping[str, State] = field(default_factory=dict)

    def presented(self, block: Block) -> Block:
        columns = iter(block.columns)
        keys = list(islice(columns, len(self.names) - len(self.states)))
        states = [s.of(list(islice(columns, len(s.ingredients)))) for s in self.states.values()]
        return Block(self.names, [*keys, *states])


def bind_stage(
    text: str, stage: int, catalog: Catalog, settings: Settings, parameters: Mapping[str, str]
) -> BoundQuery:
    """For any stage but the complete one."""
    try:
        if stage not in (_MERGEABLE, *_AFTER_AGGREGATION):
            raise unsupported("This stage")
        return _bind(_as_sent(parse(text, parameters)), stage, catalog, settings)
    except RecursionError:
        raise limits.too_deep() from None
    except QueryError as error:
        if error.code not in _LACKING:
            raise
        raise QueryError(error.code, f"{error}{_WAY_OUT.format(stage)}") from None


def _as_sent(statement: object) -> Select:
    """Only ClickHouse's analyzer names columns as we do, and it gives each table an alias."""
    if (
        not isinstance(statement, Select)
        or not statement.is_analyzed
        or any(isinstance(each, Star) for each in (*statement.items, statement.group_by))
    ):
        raise unsupported("A query that ClickHouse's analyzer did not write")
    return statement


def _bind(select: Select, stage: int, catalog: Catalog, settings: Settings) -> BoundQuery:
    binder = Binder(catalog)
    settings = settings.updated(select.settings)
    rows, clauses = binder.opened(select, Context(settings))
    clauses = replace(clauses, has_positions=False)
    namer = Namer(clauses.expressions, clauses.scope)
    calls = [node for node in select.nodes() if _is_aggregate(node)]
    states: dict[str, State] = {}
    if stage == _MERGEABLE and (calls or select.group_by is not None):
        names, states, clauses = _until_merging(clauses, calls, namer)
    else:
        names, clauses = _until_offset(clauses, namer)
    plan = clauses.bind(rows).plan
    check_plan_depth(plan)
    settings = settings.updated({**binder.execution_settings, **select.settings})
    return _Mergeable(plan, [*names, *states], settings, states=states)


def _until_merging(
    clauses: ClauseBinder, calls: Sequence[Node], namer: Namer
) -> tuple[list[str], dict[str, State], ClauseBinder]:
    """All that follows GROUP BY is the coordinator's, since it needs the other shards' rows."""
    select = clauses.select
    assert not isinstance(select.group_by, Star)
    keys = {namer.name(key): key for key in select.group_by or ()}
    states = {}
    for call in calls:
        assert isinstance(call, Apply)
        bound = (clauses.expressions.bind(each, clauses.scope) for each in call.arguments)
        states[namer.name(call)] = state_of(call, [each.expression.type for each in bound])
    ingredients = (each for state in states.values() for each in state.ingredients)
    grouped = Select(
        items=(*keys.values(), *ingredients),
        where=select.where,
        group_by=tuple(keys.values()) or None,
    )
    return list(keys), states, replace(clauses, select=grouped)


def _until_offset(clauses: ClauseBinder, namer: Namer) -> tuple[list[str], ClauseBinder]:
    """Sorted rows with their sort keys, for the coordinator to merge. It skips the OFFSET."""
    select, expressions = clauses.select, clauses.expressions
    items = {namer.name(each): each for each in select.items if not isinstance(each, Star)}
    order = [each.node for each in select.order_by if not isinstance(each.node, Star)]
    keys = {name: key for key in order if (name := namer.name(key)) not in items}
    limit = None
    if select.limit is not None:
        counts = filter(None, (select.limit, select.offset))
        total = sum(expressions.row_count(each, clauses.scope, "LIMIT") for each in counts)
        limit = Literal(total) if total < 1 << 63 else None
    elif select.offset is not None:
        expressions.row_count(select.offset, clauses.scope, "OFFSET")
    select = replace(select, items=tuple(items.values()), limit=limit, offset=None)
    return [*items, *keys], replace(clauses, select=select, carried=tuple(keys.values()))


def _is_aggregate(node: Node) -> bool:
    """Also one that we lack. Other functions that we lack may be the coordinator's to compute."""
    return isinstance(node, Apply) and (
        functions.is_aggregate(node.function) or looks_like_aggregate(node.function)
    )
