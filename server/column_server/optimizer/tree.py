"""Walking a plan without regard to the kinds of its nodes."""

from collections.abc import Callable
from dataclasses import replace

from column_server.plan import Join, Plan, Scan


def inputs(plan: Plan) -> tuple[Plan, ...]:
    if isinstance(plan, Scan):
        return ()
    return (plan.left, plan.right) if isinstance(plan, Join) else (plan.input,)


def map_inputs(plan: Plan, rewrite: Callable[[Plan], Plan]) -> Plan:
    if isinstance(plan, Scan):
        return plan
    if isinstance(plan, Join):
        return replace(plan, left=rewrite(plan.left), right=rewrite(plan.right))
    return replace(plan, input=rewrite(plan.input))
