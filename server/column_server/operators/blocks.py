"""Small things that operators do to blocks whose names are field ids."""

from collections.abc import Sequence

from column_codec import Block
from column_codec.columns import ConstantColumn
from column_server.expressions import Field


def selected(block: Block, fields: Sequence[Field]) -> Block:
    ids = [field.id for field in fields]
    return Block(ids, [block[name] for name in ids], len(block))


def beside(first: Block, second: Block) -> Block:
    return Block(first.names + second.names, first.columns + second.columns, len(first))


def defaults(fields: Sequence[Field], rows: int) -> Block:
    columns = [ConstantColumn(field.type.default(), rows) for field in fields]
    return Block([field.id for field in fields], columns, rows)
