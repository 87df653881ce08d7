"""Expand: copies every repeat, in blocks that are small however long the repeated values are."""

from collections.abc import Iterator

from column_server.operators.execution import Execution, Morsel, mapped

_EAGER_BLOCK_ROWS = 65_409
_EAGER_BLOCK_BYTES = 8 << 20


def expand(morsels: Iterator[Morsel], execution: Execution) -> Iterator[Morsel]:
    rows = execution.settings.max_block_size or _EAGER_BLOCK_ROWS
    for pieces in execution.run(mapped(morsels, lambda block: block.cut(rows, _EAGER_BLOCK_BYTES))):
        for piece in pieces:
            yield piece.expanded
