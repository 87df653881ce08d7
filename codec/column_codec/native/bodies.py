"""What follows a column's type name: its kind, its type's prefix, and its body in that kind."""

from typing import Any

from column_codec import revisions
from column_codec.columns import Column, ReplicatedColumn, SparseColumn, TupleColumn
from column_codec.errors import DecodeError
from column_codec.native.frames import FrameReader
from column_codec.native.kinds import PLAIN, Kind, Layer, read_kind, write_kind
from column_codec.native.replicated import SharedIndexes, read_replicated, write_index
from column_codec.native.sparse import can_send_sparse, read_sparse, write_sparse
from column_codec.reader import Decoder, Reader
from column_codec.types import DataType
from column_codec.writer import Writer


def read_column(
    source: Reader, data_type: DataType, rows: int, shared: SharedIndexes
) -> Decoder[Column]:
    kind = PLAIN
    if source.revision >= revisions.SERIALIZATION_KINDS and (yield from source.byte()):
        kind = yield from read_kind(source, data_type)
    if not rows:
        return data_type.empty()
    if Layer.DETACHED not in kind.layers:
        prefix = yield from data_type.read_prefix(source)
        return (yield from _read_body(source, data_type, kind, rows, prefix, shared))

    # A detached column is compressed on its own, prefix and all.
    size = yield from source.varuint()
    frames = FrameReader(source)
    prefix = yield from data_type.read_prefix(frames)
    column = yield from _read_body(frames, data_type, kind, rows, prefix, shared)
    frames.require_drained()
    if frames.received != size:
        raise DecodeError(f"the detached column takes {frames.received} bytes, not {size}")
    return column


def _read_body(
    source: Reader, data_type: DataType, kind: Kind, rows: int, prefix: Any, shared: SharedIndexes
) -> Decoder[Column]:
    def read_nested(count: int) -> Decoder[Column]:
        if Layer.SPARSE in kind.layers:
            return (yield from read_sparse(source, data_type, count, prefix))
        if all(element.is_plain for element in kind.elements):
            return (yield from data_type.read(source, count, prefix))
        elements = []
        for part, its_kind, its_prefix in zip(
            data_type.storage.parts, kind.elements, prefix, strict=True
        ):
            elements.append(
                (yield from _read_body(source, part, its_kind, count, its_prefix, shared))
            )
        return TupleColumn(data_type, elements, count)

    if Layer.REPLICATED in kind.layers:
        return read_replicated(source, rows, shared, read_nested)
    return read_nested(rows)


def write_column(sink: Writer, column: Column) -> None:
    """A replicated column has been compacted by now."""
    if not len(column):
        column = column.type.empty()
    elif isinstance(column, ReplicatedColumn) and sink.revision >= revisions.REPLICATED:
        column = ReplicatedColumn(_sendable(column.nested, sink.revision), column.index)
    else:
        column = _sendable(column, sink.revision)
    if sink.revision >= revisions.SERIALIZATION_KINDS:
        kind = Kind.of(column)
        sink.byte(not kind.is_plain)
        if not kind.is_plain:
            write_kind(sink, kind)
    if len(column):
        _write_prefix(sink, column)
        _write_body(sink, column)


def _sendable(column: Column, revision: int) -> Column:
    """Plain or sparse. A replicated Tuple element is legal, but can crash ClickHouse."""
    if isinstance(column, SparseColumn) and can_send_sparse(column.type, revision):
        return column
    if isinstance(column, TupleColumn):
        elements = [_sendable(element, revision) for element in column.elements]
        return TupleColumn(column.type, elements, len(column))
    return column.expanded()


def _write_prefix(sink: Writer, column: Column) -> None:
    if isinstance(column, ReplicatedColumn):
        _write_prefix(sink, column.nested)
    elif isinstance(column, SparseColumn):
        _write_prefix(sink, column.values)
    elif isinstance(column, TupleColumn):
        for element in column.elements:
            _write_prefix(sink, element)
    else:
        column.type.write_prefix(sink, column)


def _write_body(sink: Writer, column: Column) -> None:
    if isinstance(column, ReplicatedColumn):
        write_index(sink, column.index)
        _write_body(sink, column.nested)
    elif isinstance(column, SparseColumn):
        write_sparse(sink, column)
    elif isinstance(column, TupleColumn) and column.elements:
        for element in column.elements:
            _write_body(sink, element)
    else:
        column.type.write(sink, column)
