"""Guesses at the number of rows in a plan, good enough to tell a small input from a large one."""

import math

from column_server.expressions import Call, Expression
from column_server.optimizer.predicates import conjuncts
from column_server.plan import Aggregate, Filter, Join, Limit, Plan, Scan, Union
from column_server.settings import Settings

_EQUALITY_SELECTIVITY = 0.1
_OTHER_SELECTIVITY = 0.5


def estimate_rows(plan: Plan, settings: Settings) -> float:
    """Infinite where nothing is known."""
    match plan:
        case Scan():
            rows = plan.table.estimated_rows
            return math.inf if rows is None else rows
        case Aggregate() if not plan.keys:
            return 1
        case Union():
            return sum(estimate_rows(part, settings) for part in plan.inputs)
        case Filter():
            shares = map(_selectivity, conjuncts(plan.predicate))
            return math.prod(shares, start=estimate_rows(plan.input, settings))
        case Limit():
            available = max(estimate_rows(plan.input, settings) - plan.offset, 0)
            return available if plan.count is None else min(available, plan.count)
        case Join():
            # As for a foreign key: each row of the larger side finds one match.
            return max(estimate_rows(plan.left, settings), estimate_rows(plan.right, settings))
    return estimate_rows(plan.input, settings)


def _selectivity(predicate: Expression) -> float:
    is_equality = isinstance(predicate, Call) and predicate.function in ("equals", "in")
    return _EQUALITY_SELECTIVITY if is_equality else _OTHER_SELECTIVITY
