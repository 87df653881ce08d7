"""From plan nodes to operators."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import assert_never

from column_server.operators.execution import Execution, Morsel, mapped
from column_server.operators.filter import filter_block
from column_server.operators.hash_join import hash_join
from column_server.operators.limit import limit
from column_server.operators.output import expand
from column_server.operators.project import project_block
from column_server.operators.scan import scan
from column_server.plan import Filter, Join, Limit, Plan, Project, Scan, Side


def is_streamed(plan: Plan) -> bool:
    """Whether the rows that flow to the output come from a table that can be slow."""
    if isinstance(plan, Scan):
        return plan.table.is_streamed
    if isinstance(plan, Join):
        return is_streamed(plan.left if plan.build is Side.RIGHT else plan.right)
    return is_streamed(plan.input)


def morsels_of(plan: Plan, execution: Execution, *, whole: bool = False) -> Iterator[Morsel]:
    """Blocks whose columns are the plan's fields. Some may be empty.

    `whole` says that the reader will join them into one, so a table need not be cut up first.
    """
    match plan:
        case Scan():
            return scan(plan, sys.maxsize if whole else execution.block_rows)
        case Filter():
            return mapped(morsels_of(plan.input, execution), partial(filter_block, plan))
        case Project():
            morsels = morsels_of(plan.input, execution, whole=whole)
            return mapped(morsels, partial(project_block, plan))
        case Limit():
            return limit(plan, morsels_of(plan.input, execution), execution)
        case Join():
            left = morsels_of(plan.left, execution, whole=plan.build is Side.LEFT)
            right = morsels_of(plan.right, execution, whole=plan.build is Side.RIGHT)
            joined = hash_join(plan, left, right, execution)
            is_lazy = execution.settings.enable_lazy_columns_replication
            return joined if is_lazy else expand(joined, execution)
    assert_never(plan)
