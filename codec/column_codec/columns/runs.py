"""Offsets, which cut a sequence of items into runs: strings of bytes, arrays of elements.

Offsets are int64, as in Arrow's large layouts: run `i` is `offsets[i]:offsets[i + 1]`. They never
decrease. After slicing, the first need not be zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from column_codec.columns import _kernels
from column_codec.columns.index import Index, position_dtype
from column_codec.memory import Array, allocate, converted, steps

_COPIED_AT_ONCE = 1 << 25

first_decrease = _kernels.first_decrease
longest_run = _kernels.longest_run


def offsets_of(lengths: Array) -> Array:
    offsets = allocate(len(lengths) + 1, np.int64)
    offsets[0] = 0
    for step in steps(len(lengths)):
        ends = np.cumsum(lengths[step], out=offsets[1:][step])
        if step.start:
            ends += offsets[step.start]
    return offsets


def rebased(offsets: Array) -> Array:
    """Offsets that start at zero."""
    if not offsets[0]:
        return offsets
    out = allocate(len(offsets), np.int64)
    np.subtract(offsets, offsets[0], out=out)
    return out


def joined_offsets(parts: Sequence[Array]) -> Array:
    offsets = allocate(sum(len(part) - 1 for part in parts) + 1, np.int64)
    offsets[0] = row = 0
    for part in parts:
        for step in steps(len(part) - 1):
            np.add(part[1:][step], offsets[row] - part[0], out=offsets[row + 1 :][step])
        row += len(part) - 1
    return offsets


class Runs(NamedTuple):
    """Chosen runs of a source: where each starts there, and its offsets in the result."""

    starts: Array
    offsets: Array

    @classmethod
    def at(cls, offsets: Array, index: Index) -> Runs:
        index.require_source(len(offsets) - 1)
        runs = cls(allocate(len(index), np.int64), allocate(len(index) + 1, np.int64))
        _kernels.locate_runs(offsets, index.positions, *runs)
        return runs

    @property
    def total(self) -> int:
        return int(self.offsets[-1])

    def between(self, start: int, stop: int) -> tuple[int, Runs]:
        """The runs that hold the items `start:stop`, cut to fit, and the number of the first."""
        first = int(np.searchsorted(self.offsets, start, "right")) - 1
        last = int(np.searchsorted(self.offsets, stop, "left"))
        starts = self.starts[first:last].copy()
        starts[0] += start - self.offsets[first]
        return first, Runs(starts, np.clip(self.offsets[first : last + 1], start, stop) - start)

    def pick(self, items: Array) -> Array:
        """Copy each run whole."""
        out = allocate(self.total, items.dtype)
        source = items.view(np.uint8)
        for step in steps(self.total, _COPIED_AT_ONCE):
            runs = self.between(step.start, step.stop)[1] if self.total > _COPIED_AT_ONCE else self
            _kernels.copy_runs(source, items.itemsize, *runs, out[step].view(np.uint8))
        return out

    def item_index(self, source_rows: int) -> Index:
        """The same choice, item by item."""
        positions = np.repeat(self.starts - self.offsets[:-1], np.diff(self.offsets))
        positions += np.arange(self.total)
        return Index(converted(positions, position_dtype(source_rows)), source_rows)
