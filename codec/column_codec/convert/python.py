"""Columns as Python values."""

from typing import Any

import numpy as np

from column_codec.columns import Column
from column_codec.memory import Array


def to_list(chunks: list[Column]) -> list[Any]:
    values = chunks[0].to_list()
    for chunk in chunks[1:]:
        values += chunk.to_list()
    return values


def to_objects(chunks: list[Column]) -> Array:
    """One object for each row, even where the rows are lists of one length."""
    return np.fromiter(to_list(chunks), object, sum(map(len, chunks)))


def to_rows(columns: list[list[Any]]) -> list[tuple[Any, ...]]:
    return list(zip(*columns, strict=True))
