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
    """The rows that meet every predicate. One that can fail sees only what passed those before."""
    safe: list[Expression] = []
    risky: list[Expression] = []
    for predicate in dict.fromkeys(predicates):
        (risky if can_fail(predicate) else safe).append(predicate)
    if len(safe) > 1:
        safe = [functions.call("and", safe, settings)]
    for predicate in safe + risky:
        plan = Filter(plan, predicate)
    return plan
