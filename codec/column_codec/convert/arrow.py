"""Columns to and from Arrow. Buffers are shared wherever the layouts agree."""

from functools import cache

import numpy as np
import pyarrow as pa

from column_codec.columns import Column, Index, NullableColumn
from column_codec.columns.hashing import distinct
from column_codec.convert import categories
from column_codec.memory import Array, converted
from column_codec.types.fixed_width import validity_bitmap
from column_codec.types.strings import NotTextError


class Exporter:
    """Converts the columns of one table, so that a shared index or source is converted once."""

    def __init__(self, flat: bool, binary: bool) -> None:
        self._flat = flat
        self._binary = binary
        self._indices = cache(lambda index: _indices(index.positions))
        self._distinct = cache(distinct)

    def __call__(self, chunks: list[Column]) -> pa.ChunkedArray:
        export = self._dictionary if not self._flat and categories.is_indexed(chunks) else plain
        try:
            return pa.chunked_array([export(chunk, self._binary) for chunk in chunks])
        except NotTextError:
            if self._flat:
                raise
            return pa.chunked_array([export(chunk, True) for chunk in chunks])

    def _dictionary(self, column: Column, binary: bool) -> pa.Array:
        """Arrow allows repeats and nulls in a dictionary. Its group_by and to_pandas do not."""
        values, index = categories.split(column)
        values, codes = self._distinct(values)
        if codes is not None:
            index = codes if index is None else codes.take(index)
        elif index is None:
            index = Index.identity(len(values))
        if isinstance(values, NullableColumn) and values.nulls.any():
            present = ~values.nulls
            renumbered = (np.cumsum(present, dtype=np.int32) - 1) * present
            indices = _indices(index.pick(renumbered), validity_bitmap(index.pick(values.nulls)))
            values = values.gather(Index.from_mask(present))
        else:
            indices = self._indices(index)
        return pa.DictionaryArray.from_arrays(indices, plain(values, binary), safe=False)


def plain(column: Column, binary: bool) -> pa.Array:
    return column.type.to_arrow(column.expanded(), binary)


def plain_or_binary(columns: list[Column]) -> pa.ChunkedArray:
    """Plain arrays of one type: text if all of it is UTF-8."""
    try:
        return pa.chunked_array([plain(column, False) for column in columns])
    except NotTextError:
        return pa.chunked_array([plain(column, True) for column in columns])


def _indices(codes: Array, validity: pa.Buffer | None = None) -> pa.Array:
    """Always int32, so that chunks and whole tables can be joined and unified."""
    codes = (
        codes.view(np.int32) if codes.itemsize == 4 else converted(codes, np.int32, is_kept=True)
    )
    return pa.Array.from_buffers(pa.int32(), len(codes), [validity, pa.py_buffer(codes)])
