"""A Python function over a column's source rows."""

from collections.abc import Callable
from typing import Any

from column_codec.columns import Column, ConstantColumn, lazy
from column_codec.convert import categories
from column_codec.convert.ingest import to_column
from column_codec.types import parse_type


def mapped(column: Column, function: Callable[[Any], Any], type_name: str | None) -> Column:
    data_type = None if type_name is None else parse_type(type_name)
    if isinstance(column, ConstantColumn) and len(column):
        return ConstantColumn(mapped(column.value, function, type_name).expanded(), len(column))
    values, index = categories.split(column)
    if index is not None and len(used := index.used_rows()) < len(values):
        values, index = values.select(used), index.renumbered(used)
    result = to_column(list(map(function, values.to_list())), data_type)
    return result if index is None else lazy.take([result], index)[0]
