"""Walking a plan without regard to the kinds of its nodes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from column_server.plan import Join, Plan, Scan, Subquery, Union


def inputs(plan: Plan) -> tuple[Plan, ...]:
    match plan:
        case Scan():
            return ()
        case Join():
            return plan.left, plan.right
        case Subquery():
            return plan.input, plan.query
        case Union():
            return plan.inputs
    return (plan.input,)


def nodes(plan: Plan) -> Iterator[Plan]:
    yield plan
    for child in inputs(plan):
        yield from nodes(child)


def map_inputs(plan: Plan, rewrite: Callable[[Plan], Plan]) -> Plan:
    match plan:
        case Scan():
            return plan
        case Join():
            return replace(plan, left=rewrite(plan.left), right=rewrite(plan.right))
        case Subquery():
            return replace(plan, input=rewrite(plan.input), query=rewrite(plan.query))
        case Union():
            return replace(plan, inputs=tuple(map(rewrite, plan.inputs)))
    return replace(plan, input=rewrite(plan.input))
