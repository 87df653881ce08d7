"""Columns as Python values."""

from typing import Any

import numpy as np

from column_codec.columns import Column
from column_codec.convert import _rows
from column_codec.errors import in_column
from column_codec.memory import Array


def to_list(chunks: list[Column]) -> list[Any]:
    values = chunks[0].to_list()
    for chunk in chunks[1:]:
        values += chunk.to_list()
    return values


def to_objects(chunks: list[Column]) -> Array:
    """One object for each row, even where the rows are lists of one length."""
    return np.fromiter(to_list(chunks), object, sum(map(len, chunks)))


def to_rows(names: list[str], columns: list[list[Column]]) -> list[tuple[Any, ...]]:
    """A block at a time, while its objects are still in cache."""
    rows: list[tuple[Any, ...]] = []
    for block in zip(*columns, strict=True):
        lists = []
        for name, column in zip(names, block, strict=True):
            with in_column(name):
                lists.append(column.to_list())
            assert type(lists[-1]) is list and len(lists[-1]) == len(block[0])
        _rows.append_rows(rows, lists)
    return rows
