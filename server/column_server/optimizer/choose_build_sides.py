"""Puts the smaller side of each join in the hash table, so that the larger one streams."""

from dataclasses import replace

from column_server.optimizer.estimates import estimate_rows
from column_server.optimizer.tree import map_inputs
from column_server.plan import Join, Plan, Side
from column_server.settings import Settings


def choose_build_sides(plan: Plan, settings: Settings) -> Plan:
    plan = map_inputs(plan, lambda child: choose_build_sides(child, settings))
    if not isinstance(plan, Join):
        return plan
    swap = settings.query_plan_join_swap_table
    if swap is None:
        swap = estimate_rows(plan.left, settings) < estimate_rows(plan.right, settings)
    return replace(plan, build=Side.LEFT if swap and plan.can_build_left else Side.RIGHT)
