"""Filter: each test reads only its own columns, and only the rows that are left.

The other columns are touched once, at the end. Wide ones are not copied even then.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from column_codec import Block
from column_codec.columns import Index
from column_codec.memory import Array
from column_codec.types.fixed_width import FixedWidth
from column_server.expressions import Expression, Field, fields_of
from column_server.functions import evaluate, truth, without_wrappers
from column_server.operators.blocks import selected
from column_server.optimizer.predicates import can_fail, conjuncts

# A test of numbers runs on a whole column faster than this share of its rows can be gathered.
_GATHERED_BELOW = 0.15


class Test(NamedTuple):
    fields: Sequence[Field]
    passes: Callable[[Block], Array | None]
    """None lets every row through."""
    is_cheap: bool


def tests_of(predicate: Expression) -> list[Test]:
    return [_test(conjunct) for conjunct in conjuncts(predicate)]


def _test(condition: Expression) -> Test:
    fields = list(fields_of(condition))
    is_narrow = all(isinstance(without_wrappers(field.type), FixedWidth) for field in fields)
    return Test(
        fields,
        lambda block: truth(evaluate([condition], block)[0]),
        is_narrow and not can_fail(condition),
    )


def cheapest_first(tests: Iterable[Test]) -> list[Test]:
    """A test that can fail is never cheap, so it stays behind all that stood before it."""
    return sorted(tests, key=lambda test: not test.is_cheap)


def filter_block(tests: Sequence[Test], passed_on: Sequence[Field], block: Block) -> Block:
    rows: Index | None = None
    mask: Array | None = None  # Over `rows`.
    for test in tests:
        if mask is not None and (
            not test.is_cheap or np.count_nonzero(mask) < _GATHERED_BELOW * len(mask)
        ):
            rows, mask = _narrowed(rows, mask), None
        if rows is not None and not len(rows):
            break
        if (passes := test.passes(_at(block, test.fields, rows))) is not None:
            mask = passes if mask is None else mask & passes
    return _at(block, passed_on, rows if mask is None else _narrowed(rows, mask))


def _narrowed(rows: Index | None, mask: Array) -> Index | None:
    if mask.all():
        return rows
    return Index.from_mask(mask) if rows is None else rows.take(Index.from_mask(mask))


def _at(block: Block, fields: Sequence[Field], rows: Index | None) -> Block:
    block = selected(block, fields)
    return block if rows is None else block.take(rows)
