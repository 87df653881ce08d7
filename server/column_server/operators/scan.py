"""Scan: a table's blocks, cut into morsels without copying."""

from collections.abc import Iterator

from column_codec import Block
from column_server.operators.execution import Morsel, even_ranges, ready
from column_server.plan import Scan


def scan(node: Scan, most_rows: int) -> Iterator[Morsel]:
    names = list(dict.fromkeys(node.columns.values()))
    ids = [field.id for field in node.columns]
    for stored in node.table.scan(names):
        block = Block(ids, [stored[name] for name in node.columns.values()], len(stored))
        for start, stop in even_ranges(len(block), most_rows):
            yield ready(block.slice(start, stop))
