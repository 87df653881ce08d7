"""Columns to and from Arrow. Buffers are shared wherever the layouts agree."""

from functools import cache

import numpy as np
import pyarrow as pa

from column_codec.columns import Column, Index
from column_codec.convert import categories
from column_codec.memory import Array, converted
from column_codec.types.fixed_width import arrow_data, validity_bitmap
from column_codec.types.strings import NotTextError


class Exporter:
    """Converts the columns of one table, so that a shared index is converted once."""

    def __init__(self, flat: bool, binary: bool) -> None:
        self._flat = flat
        self._binary = binary
        self._indices = cache(lambda index: _indices(index.positions))

    def __call__(self, chunks: list[Column]) -> pa.ChunkedArray:
        export = self._dictionary if not self._flat and categories.is_indexed(chunks) else plain
        try:
            return pa.chunked_array([export(chunk, self._binary) for chunk in chunks])
        except NotTextError:
            if self._flat:
                raise
            return pa.chunked_array([export(chunk, True) for chunk in chunks])

    def _dictionary(self, column: Column, binary: bool) -> pa.Array:
        values, index = categories.split(column)
        dictionary = plain(values, binary)
        if index is None:
            index = Index.identity(len(values))
        # Arrow allows repeats and nulls in a dictionary, but its own group_by and to_pandas do not.
        if _is_hashable(dictionary.type):
            distinct = dictionary.dictionary_encode()
            if len(distinct.dictionary) < len(dictionary):
                indices = _indices(index.pick(codes_of(distinct)), distinct.null_count > 0)
                return pa.DictionaryArray.from_arrays(indices, distinct.dictionary, safe=False)
        return pa.DictionaryArray.from_arrays(self._indices(index), dictionary, safe=False)


def plain(column: Column, binary: bool) -> pa.Array:
    return column.type.to_arrow(column.expanded(), binary)


def plain_or_binary(columns: list[Column]) -> pa.ChunkedArray:
    """Plain arrays of one type: text if all of it is UTF-8."""
    try:
        return pa.chunked_array([plain(column, False) for column in columns])
    except NotTextError:
        return pa.chunked_array([plain(column, True) for column in columns])


def codes_of(encoded: pa.DictionaryArray) -> Array:
    """The int32 indices of a dictionary array, with -1 for null."""
    indices = encoded.indices
    return arrow_data(indices.fill_null(-1) if indices.null_count else indices, np.int32)


def _indices(codes: Array, has_nulls: bool = False) -> pa.Array:
    """Always int32, so that chunks and whole tables can be joined and unified."""
    codes = codes.view(np.int32) if codes.itemsize == 4 else converted(codes, np.int32)
    validity = None
    if has_nulls:
        validity = validity_bitmap(codes < 0)
        codes = np.maximum(codes, 0)
    return pa.Array.from_buffers(pa.int32(), len(codes), [validity, pa.py_buffer(codes)])


def _is_hashable(arrow_type: pa.DataType) -> bool:
    return not (
        pa.types.is_nested(arrow_type)
        or pa.types.is_null(arrow_type)
        or isinstance(arrow_type, pa.BaseExtensionType)
    )
