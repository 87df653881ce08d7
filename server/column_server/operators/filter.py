"""Filter: wide columns are not copied, they get an index of the rows that pass."""

from column_codec import Block
from column_server.functions import evaluate, truth
from column_server.plan import Filter


def filter_block(node: Filter, block: Block) -> Block:
    (condition,) = evaluate([node.predicate], block)
    return block.filter(truth(condition))
