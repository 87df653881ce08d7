"""A table whose columns are read from files when first needed, and kept.

Columns that are served together always come from one version of the files. The schema never
changes once it has been shown, since a query may have been planned against it.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from column_codec import Block, Error
from column_codec.types import DataType
from column_server.catalog.file_version import FileVersion, blaming, stamps_of
from column_server.catalog.formats.base import NO_OPTIONS
from column_server.catalog.formats.options import TableOptions
from column_server.catalog.statistics import Statistics
from column_server.catalog.table import Bounds, Table
from column_server.memory import Cache


class FileTable(Table):
    """`list_parts` gives the files of `source`, which is a file or a folder."""

    def __init__(
        self,
        source: Path,
        list_parts: Callable[[Path], list[Path]],
        options: TableOptions = NO_OPTIONS,
        cache: Cache | None = None,
    ) -> None:
        self._options = options
        self._source = source
        self._list_parts = list_parts
        self._opening = threading.Lock()
        self._version: FileVersion | None = None

    @property
    def schema(self) -> Mapping[str, DataType]:
        return (self._version or self._current()).schema

    @property
    def estimated_rows(self) -> int | None:
        return self._current().rows

    def scan(self, names: Sequence[str]) -> Iterator[Block]:
        yield self._current().read(names)

    def scan_within(self, names: Sequence[str], bounds: Mapping[str, Bounds]) -> Iterator[Block]:
        yield from self._current().read_within(names, bounds)

    def statistics(self, names: Sequence[str]) -> Statistics:
        version = self._current()
        rows = len(version.read(names)) if version.rows is None else version.rows
        return Statistics(rows, partial(version.measure, names), version.shares)

    def _current(self) -> FileVersion:
        with self._opening, blaming(self._source):
            paths = self._list_parts(self._source)
            if not self._version or self._version.stamps != stamps_of(paths):
                version = FileVersion(self._source, paths, self._options)
                if self._version and [*version.schema.items()] != [*self._version.schema.items()]:
                    raise Error("its columns have changed; restart the server to serve them")
                self._version = version
            return self._version
