"""From the leaders that a probe found to pairs of rows, a bounded range of them at a time."""

from typing import NamedTuple, Protocol

import numpy as np

from column_codec.columns import Index
from column_codec.columns.runs import Runs
from column_codec.memory import Array, allocate
from column_server.operators import _key_tables


class Pairs(NamedTuple):
    probe_start: int
    probe_stop: int
    probe_rows: Index | None
    """Within `probe_start:probe_stop`. None means each of those rows once."""
    build_rows: Array
    """The build side's row count stands for no match."""


class Matches(Protocol):
    """The output rows of one probe block."""

    def __len__(self) -> int: ...

    def pairs(self, start: int, stop: int) -> Pairs: ...


class UniqueMatches:
    """No two build rows share a key, so a leader is the whole match."""

    def __init__(self, found: Array, absent: int, keep_unmatched: bool) -> None:
        self._found = found
        self._kept: Index | None = None
        if not keep_unmatched and found.max(initial=0) == absent:
            self._kept = Index.from_mask(found != absent)

    def __len__(self) -> int:
        return len(self._found if self._kept is None else self._kept)

    def pairs(self, start: int, stop: int) -> Pairs:
        if self._kept is None:
            return Pairs(start, stop, None, self._found[start:stop])
        kept = self._kept.slice(start, stop)
        return Pairs(0, len(self._found), kept, kept.pick(self._found))


class Groups:
    """The build rows of each leader: `rows[offsets[leader]:offsets[leader + 1]]`."""

    def __init__(self, leaders: Array, keep_unmatched: bool) -> None:
        absent = len(leaders)
        self.offsets = np.zeros(absent + 2, np.int64)
        self.rows = allocate(absent + 1, leaders.dtype)
        _key_tables.sort_by_group(leaders, self.offsets, self.rows)
        # The last group held the rows whose key is NULL. It is what an absent key finds.
        self.rows[self.offsets[absent]] = absent
        self.offsets[absent + 1] = self.offsets[absent] + keep_unmatched


class GroupMatches:
    def __init__(self, found: Array, groups: Groups) -> None:
        self._rows = groups.rows
        self._runs = Runs.at(groups.offsets, Index(found, len(groups.offsets) - 1))

    def __len__(self) -> int:
        return self._runs.total

    def pairs(self, start: int, stop: int) -> Pairs:
        """The range may begin and end inside one probe row's matches."""
        offsets = self._runs.offsets
        first = int(np.searchsorted(offsets, start, "right")) - 1
        last = int(np.searchsorted(offsets, stop, "left"))
        starts = self._runs.starts[first:last].copy()
        starts[0] += start - offsets[first]
        clipped = np.clip(offsets[first : last + 1], start, stop) - start
        build_rows = Runs(starts, clipped).pick(self._rows)
        return Pairs(first, last, Index.from_counts(np.diff(clipped)), build_rows)
