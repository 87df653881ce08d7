"""The blocks as they will be sent: still lazy, or with every repeat copied."""

from collections.abc import Iterator
from functools import partial

from column_codec.native.sizing import eager_pieces, lazy_pieces
from column_server.operators.execution import Execution, Morsel, mapped, ready


def settle(morsels: Iterator[Morsel], execution: Execution) -> Iterator[Morsel]:
    for pieces in execution.run(mapped(morsels, lazy_pieces)):
        if len(pieces) == 1:
            yield ready(pieces[0])
        else:
            yield from (partial(piece.compacted, give_up=True) for piece in pieces)


def expand(morsels: Iterator[Morsel], execution: Execution) -> Iterator[Morsel]:
    cut = partial(eager_pieces, most_rows=execution.settings.max_block_size)
    for pieces in execution.run(mapped(morsels, cut)):
        yield from (piece.expanded for piece in pieces)
