"""Users' own values as columns."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from column_codec.columns import Column, Index, ReplicatedColumn
from column_codec.convert.ingest import to_column
from column_codec.limits import DEFAULT_LIMITS
from column_codec.types import parse_type


def column(
    values: Any,
    type: str | None = None,
    *,
    index: ArrayLike | Index | None = None,
    offsets: ArrayLike | None = None,
) -> Column:
    """A column from a list, or from a numpy, Arrow, pandas or polars array.

    `type` is ClickHouse's name, and is inferred if absent. A dictionary array or a Categorical is
    not expanded. With `index`, row `i` is `values[index[i]]`. With `offsets`, the cumulative
    counts of a join's matches, value `i` fills the rows up to `offsets[i]`.
    """
    nested = to_column(values, None if type is None else parse_type(type))
    if offsets is not None:
        if index is not None:
            raise ValueError("give an index or offsets, not both")
        index = _index_of_offsets(np.asarray(offsets), len(nested))
    if index is None:
        return nested
    return ReplicatedColumn(nested, Index.checked(index, len(nested)))


def _index_of_offsets(offsets: Any, rows: int) -> Index:
    if offsets.shape != (rows,) or (rows and offsets.dtype.kind not in "iu"):
        raise ValueError(f"offsets must be {rows} integers, one for each value")
    counts = np.diff(offsets.astype(np.int64), prepend=0)
    if counts.min(initial=0) < 0:
        raise ValueError(f"offsets decrease at value {np.argmax(counts < 0)}")
    if rows and offsets[-1] > (most := DEFAULT_LIMITS.max_rows):
        raise ValueError(f"offsets stand for {offsets[-1]} rows, and the most is {most}")
    return Index.from_counts(counts)
