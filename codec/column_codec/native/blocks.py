"""A block on the wire: block info, the column and row counts, then each column."""

import numpy as np

from column_codec import revisions
from column_codec.block import Block
from column_codec.errors import DecodeError, in_column
from column_codec.native.bodies import read_column, write_column
from column_codec.native.replicated import SharedIndexes
from column_codec.reader import Decoder, Reader
from column_codec.types import parse_type
from column_codec.writer import Writer

_END, _IS_OVERFLOW, _BUCKET, _DELAYED_BUCKETS = range(4)


def read_block(source: Reader) -> Decoder[Block]:
    source.begin_block()
    if source.revision != revisions.FILE:
        yield from _skip_info(source)
    count = source.within("max_columns", (yield from source.varuint()), "columns")
    rows = source.within("max_rows", (yield from source.varuint()), "rows")
    if rows and not count:
        raise DecodeError(f"a block has {rows} rows but no columns")
    names, columns = [], []
    shared = SharedIndexes()
    for _ in range(count):
        names.append((yield from source.text()))
        with in_column(names[-1]):
            type_name = yield from source.text()
            data_type = parse_type(type_name, source.zone, source.limits.max_type_depth)
            columns.append((yield from read_column(source, data_type, rows, shared)))
    return Block(names, columns, rows)


def write_block(sink: Writer, block: Block) -> None:
    """Replicated columns are compacted, or expanded if the revision is too old for them."""
    if sink.revision != revisions.FILE:
        _write_info(sink)
    if sink.revision >= revisions.REPLICATED:
        block = block.compacted()
    sink.varuint(len(block.columns))
    sink.varuint(len(block) if block.columns else 0)
    for name, column in zip(block.names, block.columns, strict=True):
        sink.text(name)
        sink.text(column.type.name)
        write_column(sink, column)


def _skip_info(source: Reader) -> Decoder[None]:
    """Block info only matters between the stages of a distributed GROUP BY."""
    while (field := (yield from source.varuint())) != _END:
        if field == _IS_OVERFLOW:
            yield from source.byte()
        elif field == _BUCKET:
            yield from source.exactly(4)
        elif field == _DELAYED_BUCKETS:
            yield from source.array((yield from source.varuint()), np.int32)
        else:
            raise DecodeError(f"unknown block info field {field}")


def _write_info(sink: Writer) -> None:
    sink.raw(bytes([_IS_OVERFLOW, 0, _BUCKET]))
    sink.integer(-1, 4, signed=True)
    if sink.revision >= revisions.OUT_OF_ORDER_BUCKETS:
        sink.raw(bytes([_DELAYED_BUCKETS, 0]))
    sink.byte(_END)
