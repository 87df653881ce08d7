"""Arrow data as our columns. Buffers that already have our layout are shared, not copied."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types as kinds

from column_codec import Block, Column, ConversionError
from column_codec.columns import ConstantColumn, concatenate
from column_codec.columns.runs import offsets_of
from column_codec.types import DataType
from column_codec.types.base import UNFIT, column_from_arrow
from column_server.catalog.formats.arrow_types import LISTS


def block_from_arrow(table: pa.Table, types: Mapping[str, DataType]) -> Block:
    columns = [_column(name, table[name], data_type) for name, data_type in types.items()]
    return Block(types, columns, table.num_rows)


def _column(name: str, chunks: pa.ChunkedArray, data_type: DataType) -> Column:
    if kinds.is_null(chunks.type) or not len(chunks):
        return ConstantColumn(data_type.zero(), len(chunks)).expanded()
    try:
        return concatenate([column_from_arrow(_plain(each), data_type) for each in chunks.chunks])
    except UNFIT as error:
        raise ConversionError(f"column {name!r}: {error}") from error


def _plain(array: pa.Array) -> pa.Array:
    """ClickHouse has no NULL array or map, and reads one as empty."""
    arrow = array.type
    if isinstance(arrow, pa.BaseExtensionType):
        return array if arrow.extension_name == "arrow.uuid" else _plain(array.storage)
    if kinds.is_duration(arrow):
        return array.view(pa.int64())
    if kinds.is_string_view(arrow) or kinds.is_binary_view(arrow):
        return array.cast(pa.large_binary())
    if isinstance(arrow, LISTS):
        offsets = offsets_of(pc.list_value_length(array).fill_null(0).to_numpy())
        return pa.LargeListArray.from_arrays(offsets, _plain(array.flatten()))
    return array
