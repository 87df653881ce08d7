"""Columns as polars Series. A polars string is a view, so gathering copies no text."""

import numpy as np
import polars as pl
import pyarrow as pa

from column_codec.columns import Column
from column_codec.convert import arrow, categories, python
from column_codec.memory import converted


def to_frame(names: list[str], columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(_distinct(names), columns, strict=True)))


def to_series(chunks: list[Column]) -> pl.Series:
    if not _polars_holds(arrow.plain(chunks[0].type.empty(), False).type):
        return pl.Series(python.to_list(chunks), dtype=pl.Object)
    parts = [categories.split(chunk) for chunk in chunks]
    sources = arrow.plain_or_binary([values for values, _ in parts])
    wanted = _with_named_zones(sources.type)
    pieces = []
    for source, (_, index) in zip(sources.chunks, parts, strict=True):
        piece = pl.Series(source if source.type == wanted else source.cast(wanted))
        if index is not None:
            piece = piece.gather(pl.Series(converted(index.positions, np.uint32)))
        pieces.append(piece)
    return pl.concat(pieces, rechunk=False)


def _polars_holds(kind: pa.DataType) -> bool:
    children = (kind.field(number).type for number in range(kind.num_fields))
    return not pa.types.is_decimal256(kind) and all(map(_polars_holds, children))


def _with_named_zones(kind: pa.DataType) -> pa.DataType:
    """polars refuses a zone such as +05:30. In UTC the instants are still right."""
    if pa.types.is_timestamp(kind) and kind.tz[0] in "+-":
        return pa.timestamp(kind.unit, "UTC")
    if pa.types.is_large_list(kind):
        return pa.large_list(_with_named_zones(kind.value_type))
    return kind


def _distinct(names: list[str]) -> list[str]:
    """polars refuses equal names, so a second `a` becomes `a_1`."""
    taken = set(names)
    result: dict[str, None] = {}
    for name in names:
        candidate, number = name, 0
        while candidate in result or (number and candidate in taken):
            number += 1
            candidate = f"{name}_{number}"
        result[candidate] = None
    return list(result)
