"""Columns as Python values."""

from typing import Any

from column_codec.columns import Column


def to_list(chunks: list[Column]) -> list[Any]:
    values = chunks[0].to_list()
    for chunk in chunks[1:]:
        values += chunk.to_list()
    return values


def to_rows(columns: list[list[Any]]) -> list[tuple[Any, ...]]:
    return list(zip(*columns, strict=True))
