"""Serialization kinds: how one block's column is laid out, whatever its type."""

from column_codec import revisions
from column_codec.columns import Column, ReplicatedColumn
from column_codec.errors import DecodeError
from column_codec.native.replicated import SharedIndexes, read_replicated, write_index
from column_codec.reader import Decoder, Reader
from column_codec.types import DataType
from column_codec.writer import Writer

_PLAIN, _REPLICATED = 0, 4


def read_column(
    source: Reader, data_type: DataType, rows: int, shared: SharedIndexes
) -> Decoder[Column]:
    """Everything that follows a column's type name."""
    kind = _PLAIN
    if source.revision >= revisions.SERIALIZATION_KINDS and (yield from source.byte()):
        kind = yield from source.byte()
    if kind not in (_PLAIN, _REPLICATED):
        raise DecodeError(f"serialization kind {kind} is not supported")
    if not rows:
        return data_type.empty()
    prefix = yield from data_type.read_prefix(source)

    def read_plain(count: int) -> Decoder[Column]:
        return data_type.read(source, count, prefix)

    if kind == _REPLICATED:
        return (yield from read_replicated(source, rows, shared, read_plain))
    return (yield from read_plain(rows))


def write_column(sink: Writer, column: Column) -> None:
    """Everything that follows a column's type name. The column has been compacted."""
    index = None
    if isinstance(column, ReplicatedColumn) and sink.revision >= revisions.REPLICATED:
        index = column.index
        column = column.nested
    if sink.revision >= revisions.SERIALIZATION_KINDS:
        sink.raw(bytes([1, _REPLICATED] if index else [0]))
    column = column.expanded()
    if not len(column):
        return
    column.type.write_prefix(sink, column)
    if index:
        write_index(sink, index)
    column.type.write(sink, column)
