"""Output: the blocks as they will be sent."""

from collections.abc import Iterator

from column_codec import Block
from column_codec.columns import ConstantColumn
from column_server.operators.execution import Execution, Morsel, even_ranges, mapped, ready

_SENT_BLOCK_BYTES = 64 << 20


def settle(morsels: Iterator[Morsel], execution: Execution) -> Iterator[Morsel]:
    """Compact each block, and cut it if it would still be large on the wire."""
    for block in execution.run(mapped(morsels, _compacted)):
        yield from _within_bytes(block)


def _compacted(block: Block) -> Block:
    return block.compacted(give_up=True)


def _within_bytes(block: Block) -> Iterator[Morsel]:
    sent = sum(
        column.nbytes * (len(block) if isinstance(column, ConstantColumn) else 1)
        for column in block.columns
    )
    if sent <= _SENT_BLOCK_BYTES or len(block) <= 1:
        yield ready(block)
        return
    pieces = -(-sent // _SENT_BLOCK_BYTES)
    for start, stop in even_ranges(len(block), max(1, len(block) // pieces + 1)):
        yield from mapped([ready(block.slice(start, stop))], _compacted)
