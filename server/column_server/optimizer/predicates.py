"""Taking conditions apart and putting them together."""

from collections.abc import Iterable, Iterator

from column_server import functions
from column_server.expressions import Call, Expression, walk
from column_server.plan import Filter, Plan
from column_server.settings import Settings


def conjuncts(predicate: Expression) -> Iterator[Expression]:
    if isinstance(predicate, Call) and predicate.function == "and":
        for argument in predicate.arguments:
            yield from conjuncts(argument)
    else:
        yield predicate


def can_fail(expression: Expression) -> bool:
    return any(isinstance(node, Call) and node.can_fail for node in walk(expression))


def filtered(plan: Plan, predicates: Iterable[Expression], settings: Settings) -> Plan:
    """The rows that meet every predicate. One that can fail is guarded by those before it."""
    match list(dict.fromkeys(predicates)):
        case []:
            return plan
        case [only]:
            return Filter(plan, only)
        case several:
            return Filter(plan, functions.call("and", several, settings))
