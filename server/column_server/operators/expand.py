"""Expand: copies every repeat, in blocks that are small however long the repeated values are."""

from collections.abc import Iterator

import numpy as np

from column_codec import Block
from column_codec.columns.runs import offsets_of
from column_server.operators.execution import Execution, Morsel, mapped

_EAGER_BLOCK_ROWS = 65_409
_EAGER_BLOCK_BYTES = 8 << 20


def expand(morsels: Iterator[Morsel], execution: Execution) -> Iterator[Morsel]:
    rows = execution.settings.max_block_size or _EAGER_BLOCK_ROWS
    for pieces in execution.run(
        mapped(morsels, lambda block: cut(block, rows, _EAGER_BLOCK_BYTES))
    ):
        for piece in pieces:
            yield piece.expanded


def cut(block: Block, most_rows: int, most_bytes: int) -> list[Block]:
    """Views of the block, each within the bounds once expanded, or else of a single row."""
    sizes = sum((column.row_sizes() for column in block.columns), np.zeros(len(block), np.int64))
    ends = offsets_of(sizes)
    pieces, start = [], 0
    while start < len(block):
        fitting = int(np.searchsorted(ends, ends[start] + most_bytes, "right")) - 1
        stop = min(max(fitting, start + 1), start + most_rows)
        pieces.append(block.slice(start, stop))
        start = stop
    return pieces
