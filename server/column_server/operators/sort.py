"""Sort. With a limit, each morsel gives only its own first rows, found without sorting it."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from column_codec import Block, ConversionError
from column_codec.columns import Index
from column_codec.columns.sorting import order_by_keys, sort_keys
from column_server.errors import unsupported
from column_server.functions import evaluate
from column_server.operators.execution import Execution, Morsel, even_ranges, mapped
from column_server.plan import Sort

_FOLDED_FROM_ROWS = 1 << 14


def sort(
    node: Sort, morsels: Iterator[Morsel], execution: Execution, most_rows: int
) -> Iterator[Morsel]:
    if node.top is not None:
        morsels = mapped(morsels, partial(_top, node, node.top))
    blocks: list[Block] = []
    for block in filter(len, execution.run(morsels)):
        blocks.append(block)
        if node.top is not None and sum(map(len, blocks)) > 2 * node.top + _FOLDED_FROM_ROWS:
            blocks = [_top(node, node.top, Block.concat(blocks))]
    if blocks:
        whole = Block.concat(blocks)
        order = order_by_keys(_keys(node, whole))
        for start, stop in even_ranges(min(len(order), node.top or len(order)), most_rows):
            yield partial(whole.take, order.slice(start, stop))


def _top(node: Sort, count: int, block: Block) -> Block:
    """Compacted, so that the rows that lost do not stay in memory."""
    if len(block) <= count or not count:
        return block.slice(0, count)
    keys = _keys(node, block)
    if (contenders := _contenders(*keys[0], count)) is not None:
        block = block.take(contenders)
        keys = [(key.take(contenders.positions), descending) for key, descending in keys]
    return block.take(order_by_keys(keys).slice(0, count)).compacted()


def _contenders(key: pa.Array, descending: bool, count: int) -> Index | None:
    """The rows that are no worse, on the first key alone, than the last of the best `count`."""
    is_number = pc.invert(key.is_null(nan_is_null=True))
    if len(numbers := key.filter(is_number)) < count:
        return None
    best = numbers.take((pc.top_k_unstable if descending else pc.bottom_k_unstable)(numbers, count))
    reaches = (pc.greater_equal if descending else pc.less_equal)(key, best[-1])
    return Index.from_mask(reaches.fill_null(False).to_numpy(zero_copy_only=False))


def _keys(node: Sort, block: Block) -> list[tuple[pa.Array, bool]]:
    keys = []
    columns = evaluate([key.expression for key in node.keys], block)
    for column, (_, descending, nulls_first) in zip(columns, node.keys, strict=True):
        try:
            parts = sort_keys(column)
        except ConversionError:
            raise unsupported(f"ORDER BY a value of type {column.type}") from None
        for part in parts:
            if nulls_first:
                flags = part.is_null(), part.is_null(nan_is_null=True)
                keys += [(flag.cast(pa.uint8()), True) for flag in flags]
            keys.append((part, descending))
    return keys
