"""A table whose columns are read from files when first needed, and kept.

Columns that are served together always come from one version of the files. The schema never
changes once it has been shown, since a query may have been planned against it.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from column_codec import Block, Column, Error
from column_codec.columns import concatenate
from column_codec.types import DataType
from column_server.catalog.formats import DataFile, common_schema, open_file
from column_server.catalog.table import Table
from column_server.errors import Code, QueryError


class FileTable(Table):
    """`list_parts` gives the files of `source`, which is a file or a folder."""

    def __init__(self, source: Path, list_parts: Callable[[Path], list[Path]]) -> None:
        self._source = source
        self._list_parts = list_parts
        self._reading = threading.Lock()
        self._version: _Version | None = None

    @property
    def schema(self) -> Mapping[str, DataType]:
        return self._opened().schema

    @property
    def estimated_rows(self) -> int | None:
        return self._opened().rows

    def scan(self, names: Sequence[str]) -> Iterator[Block]:
        version = self._opened()
        if version.lacks(names):
            with self._reading:
                version = self._current()
                version.load(names)
        yield Block(names, [version.columns[name] for name in names], version.rows)

    def _opened(self) -> "_Version":
        if self._version:
            return self._version
        with self._reading:
            return self._current()

    def _current(self) -> "_Version":
        with _blaming(self._source):
            paths = self._list_parts(self._source)
            if not self._version or self._version.stamps != _stamps(paths):
                version = _Version(self._source, paths)
                if self._version and [*version.schema.items()] != [*self._version.schema.items()]:
                    raise Error("its columns have changed; restart the server to serve them")
                self._version = version
        return self._version


class _Version:
    """The files as they were at one time, and the columns that have been read from them."""

    def __init__(self, source: Path, paths: Sequence[Path]) -> None:
        self._source = source
        self._paths = paths
        self.stamps = _stamps(paths)
        self._files: list[DataFile] = []
        with self._unchanged():
            for path in paths:
                with _blaming(path):
                    self._files.append(open_file(path))
        self.schema = common_schema(self._files)
        counts = [file.rows for file in self._files if file.rows is not None]
        self.rows = sum(counts) if len(counts) == len(paths) else None
        self.columns: dict[str, Column] = {}

    def lacks(self, names: Sequence[str]) -> bool:
        return self.rows is None or not all(name in self.columns for name in names)

    def load(self, names: Sequence[str]) -> None:
        if not self.lacks(names):
            return
        types = {name: self.schema[name] for name in names if name not in self.columns}
        rows = 0
        pieces: dict[str, list[Column]] = {name: [] for name in types}
        with self._unchanged():
            for file in self._files:
                with _blaming(file.path):
                    rows += _collect(file, types, pieces)
        self.rows = rows
        for name, data_type in types.items():
            self.columns[name] = concatenate(pieces.pop(name) or [data_type.empty()])
        pa.default_memory_pool().release_unused()

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """A change also explains any error that it caused."""
        try:
            yield
        finally:
            with _blaming(self._source):
                if _stamps(self._paths) != self.stamps:
                    raise Error("it changed while it was being read; run the query again")


def _collect(file: DataFile, types: Mapping[str, DataType], pieces: dict[str, list[Column]]) -> int:
    """Add a file's columns to `pieces`, and count its rows."""
    rows = 0
    for block in file.read(types):
        rows += len(block)
        for name, column in zip(block.names, block.columns, strict=True):
            pieces[name].append(column)
    return rows


def _stamps(paths: Sequence[Path]) -> list[object]:
    statuses = [(path, path.stat()) for path in paths]
    return [(path, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in statuses]


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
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
