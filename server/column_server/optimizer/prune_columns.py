"""Reads, computes and passes on only the columns that something above needs.

Project s                   Project s
  Filter k < 5        ->      Filter k < 5
    Scan k, s, x                Scan k, s
"""

from collections.abc import Iterable, Set
from dataclasses import replace

from column_server.expressions import Expression, Field, fields_of
from column_server.plan import Filter, Join, Limit, Plan, Project, Scan
from column_server.settings import Settings


def prune_columns(plan: Plan, settings: Settings) -> Plan:
    return _exactly(plan, set(plan.fields))


def _exactly(plan: Plan, needed: Set[Field]) -> Plan:
    """`plan` with those of its fields that are needed, and no others."""
    plan = _prune(plan, needed)
    if needed >= set(plan.fields):
        return plan
    return Project(plan, {field: field for field in plan.fields if field in needed})


def _prune(plan: Plan, needed: Set[Field]) -> Plan:
    """Like `_exactly`, but a filter still passes on the fields that only it reads."""
    match plan:
        case Scan():
            return replace(plan, columns={f: n for f, n in plan.columns.items() if f in needed})
        case Project():
            outputs = {field: value for field, value in plan.outputs.items() if field in needed}
            return Project(_prune(plan.input, _read_by(outputs.values())), outputs)
        case Filter():
            return replace(plan, input=_exactly(plan.input, needed | fields_of(plan.predicate)))
        case Limit():
            return replace(plan, input=_exactly(plan.input, needed))
        case Join():
            fields = tuple(field for field in plan.fields if field in needed)
            read = _read_by(key for pair in plan.keys for key in pair).union(fields)
            left, right = _exactly(plan.left, read), _exactly(plan.right, read)
            return replace(plan, left=left, right=right, fields=fields)


def _read_by(expressions: Iterable[Expression]) -> set[Field]:
    return {field for expression in expressions for field in fields_of(expression)}
