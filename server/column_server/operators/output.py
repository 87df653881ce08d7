"""Output: the blocks as they will be sent."""

from collections.abc import Iterator
from functools import partial

from column_codec import Block
from column_codec.columns import ConstantColumn, FixedColumn, StringColumn
from column_codec.limits import DEFAULT_LIMITS
from column_server.operators.execution import Execution, Morsel, even_ranges, mapped, ready

_SENT_BYTES = 64 << 20
_EXPANDED_BYTES = DEFAULT_LIMITS.max_expanded_bytes // 4


def settle(morsels: Iterator[Morsel], execution: Execution) -> Iterator[Morsel]:
    """Compact each block, and cut it if it is large on the wire or past a reader's limits."""
    for pieces in execution.run(mapped(morsels, _settled)):
        yield from pieces


def _settled(block: Block) -> list[Morsel]:
    block = block.compacted(give_up=True)
    sent = sum(
        column.expanded_nbytes if isinstance(column, ConstantColumn) else column.nbytes
        for column in block.columns
    )
    pieces = [block]
    if sent > _SENT_BYTES:
        rows = max(1, len(block) * _SENT_BYTES // sent)
        pieces = [block.slice(start, stop) for start, stop in even_ranges(len(block), rows)]
    indexed = [each for each in block.columns if not isinstance(each, FixedColumn | StringColumn)]
    if len(block) * sum(column.widest_row for column in indexed) > _EXPANDED_BYTES:
        pieces = [small for piece in pieces for small in piece.cut(len(piece), _EXPANDED_BYTES)]
    if len(pieces) == 1:
        return [ready(block)]
    return [partial(piece.compacted, give_up=True) for piece in pieces]
