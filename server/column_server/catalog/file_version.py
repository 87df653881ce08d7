"""A table's files as they were at one time, with all that has been learnt from them."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from column_codec import Block, Column, Error
from column_codec.columns import concatenate
from column_codec.types import DataType
from column_server.catalog.formats import DataFile, common_schema, open_file
from column_server.catalog.formats.options import TableOptions
from column_server.catalog.formats.parquet import ParquetFile
from column_server.catalog.formats.row_groups import Span
from column_server.catalog.statistics import (
    MEASURED_ROWS,
    ColumnStatistics,
    measure_column,
    measure_runs,
)
from column_server.catalog.table import Bounds
from column_server.errors import Code, QueryError

_MEASURED_GROUPS = 16
_MOST_PARTIAL_READS = 2
"""A column that is wanted more often than this is worth keeping."""


class _RowGroup(NamedTuple):
    file: ParquetFile
    number: int
    start: int
    """In the table."""
    rows: int

    def span(self, name: str) -> Span | None:
        return self.file.spans(name)[self.number]

    def may_hold(self, bounds: Mapping[str, Bounds]) -> bool:
        spans = ((self.span(name), wanted) for name, wanted in bounds.items())
        return all(span is None or span.meets(*wanted) for span, wanted in spans)


class FileVersion:
    def __init__(self, source: Path, paths: Sequence[Path], options: TableOptions) -> None:
        self._source = source
        self._paths = paths
        self.stamps = stamps_of(paths)
        self._files: list[DataFile] = []
        with self._unchanged():
            for path in paths:
                with blaming(path):
                    self._files.append(open_file(path, options))
        self.schema = common_schema(self._files)
        counts = [file.rows for file in self._files if file.rows is not None]
        self.rows = sum(counts) if len(counts) == len(paths) else None
        self.shares: dict[int, float] = {}
        self._groups = list(_row_groups(self._files))
        self._loading = threading.Lock()
        self._kept: dict[str, Column] = {}
        self._measured: dict[str, ColumnStatistics] = {}
        self._partial_reads: Counter[str] = Counter()

    def read(self, names: Sequence[str]) -> Block:
        """Whole columns, which are kept from now on."""
        if self.rows is None or self._missing(names):
            with self._loading:
                if (types := self._missing(names)) or self.rows is None:
                    self._load(types)
        return Block(names, [self._kept[name] for name in names], self.rows)

    def read_within(self, names: Sequence[str], bounds: Mapping[str, Bounds]) -> Iterator[Block]:
        """Only the row groups that may hold such values, if that spares most of a read."""
        types = self._missing(names)
        if types and self.rows and self._groups:
            with blaming(self._source):
                groups = [group for group in self._groups if group.may_hold(bounds)]
            if not groups:
                return
            is_rare = all(self._partial_reads[name] < _MOST_PARTIAL_READS for name in types)
            if is_rare and 2 * sum(group.rows for group in groups) < self.rows:
                self._partial_reads.update(list(types))
                for _, of_one_file in groupby(groups, lambda group: group.file):
                    yield self._read_groups(names, types, list(of_one_file))
                return
        yield self.read(names)

    def measure(self, read_with: Sequence[str], name: str) -> ColumnStatistics:
        if name not in self._measured:
            if len(self._groups) >= _MEASURED_GROUPS:
                self._measured[name] = self._measure_groups(name)
            else:
                # Only Parquet gives up one column without a pass over all the others.
                names = [name] if self._groups else [name, *read_with]
                self._measured[name] = measure_column(self.read(names).columns[0])
        return self._measured[name]

    def _measure_groups(self, name: str) -> ColumnStatistics:
        """From the footers and the heads of a few row groups, so the column need not be kept."""
        chosen = np.linspace(0, len(self._groups) - 1, _MEASURED_GROUPS).astype(int)
        with self._unchanged(), blaming(self._source):
            runs = [self._head(name, self._groups[position]) for position in chosen]
            spans = [group.span(name) for group in self._groups]
        ends = [end for span in spans if span and span.least <= span.most for end in span]
        extremes = (min(ends), max(ends)) if ends and all(spans) else None
        return measure_runs(runs, sum(group.rows for group in self._groups), extremes)

    def _head(self, name: str, group: _RowGroup) -> Column:
        rows = min(group.rows, MEASURED_ROWS // _MEASURED_GROUPS)
        if name in self._kept:
            return self._kept[name].slice(group.start, group.start + rows)
        with blaming(group.file.path):
            return group.file.read_head(name, self.schema[name], group.number, rows)

    def _read_groups(
        self, names: Sequence[str], types: Mapping[str, DataType], groups: Sequence[_RowGroup]
    ) -> Block:
        file = groups[0].file
        with self._unchanged(), blaming(file.path):
            read = file.read_groups(types, [group.number for group in groups])
        columns = (
            read[name]
            if name in types
            else concatenate([self._kept[name].slice(g.start, g.start + g.rows) for g in groups])
            for name in names
        )
        return Block(names, columns, len(read))

    def _missing(self, names: Sequence[str]) -> dict[str, DataType]:
        return {name: self.schema[name] for name in names if name not in self._kept}

    def _load(self, types: Mapping[str, DataType]) -> None:
        rows = 0
        pieces: dict[str, list[Column]] = {name: [] for name in types}
        with self._unchanged():
            for file in self._files:
                with blaming(file.path):
                    rows += _collect(file, types, pieces)
        self.rows = rows
        for name, data_type in types.items():
            self._kept[name] = concatenate(pieces.pop(name) or [data_type.empty()])
        pa.default_memory_pool().release_unused()

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """A change also explains any error that it caused."""
        try:
            yield
        finally:
            with blaming(self._source):
                if stamps_of(self._paths) != self.stamps:
                    raise Error("it changed while it was being read; run the query again")


def _row_groups(files: Sequence[DataFile]) -> Iterator[_RowGroup]:
    start = 0
    for file in files:
        if isinstance(file, ParquetFile):
            for number, rows in enumerate(file.group_rows):
                if rows:
                    yield _RowGroup(file, number, start, rows)
                start += rows


def _collect(file: DataFile, types: Mapping[str, DataType], pieces: dict[str, list[Column]]) -> int:
    """Add a file's columns to `pieces`, and count its rows."""
    rows = 0
    for block in file.read(types):
        rows += len(block)
        for name, column in zip(block.names, block.columns, strict=True):
            pieces[name].append(column)
    return rows


def stamps_of(paths: Sequence[Path]) -> list[object]:
    statuses = [(path, path.stat()) for path in paths]
    return [(path, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in statuses]


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except QueryError:
        raise
    except (Error, MemoryError, OSError, UnicodeError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        # Arrow's messages can quote the file's own bytes.
        shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in cause[:500])
        code = Code.MEMORY_LIMIT_EXCEEDED if isinstance(error, MemoryError) else Code.INCORRECT_DATA
        raise QueryError(code, f"cannot read {str(path)!r}: {shown}") from error
