"""Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from column_codec import Block, Column, Error
from column_codec.types import DataType
from column_server.catalog.formats.arrow_columns import column_of
from column_server.catalog.formats.arrow_types import ParquetTypes, untyped_columns
from column_server.catalog.formats.base import DataFile
from column_server.catalog.formats.options import TableOptions
from column_server.catalog.formats.row_groups import Span, spans_of


class ParquetFile(DataFile):
    def __init__(self, path: Path, options: TableOptions) -> None:
        super().__init__(path, options)
        with self._open(None) as file:
            self._metadata = file.metadata
            self.schema = ParquetTypes().schema(file.schema_arrow)
            self.untyped = untyped_columns(file.schema_arrow)
            self.rows = file.metadata.num_rows
        groups = map(self._metadata.row_group, range(self._metadata.num_row_groups))
        self.group_rows: list[int] = [group.num_rows for group in groups]
        self._spans: dict[str, list[Span | None]] = {}

    def read(self, types: Mapping[str, DataType]) -> Iterator[Block]:
        yield self.read_groups(types, range(len(self.group_rows)))

    def read_groups(self, types: Mapping[str, DataType], groups: Sequence[int]) -> Block:
        is_whole = len(groups) == len(self.group_rows)
        rows = self._metadata.num_rows if is_whole else sum(self.group_rows[n] for n in groups)
        # Converting each column as soon as it is read keeps the peak near the final size.
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            read = partial(self._read_column, groups, rows)
            return Block(types, threads.map(read, types, types.values()), rows)

    def read_head(self, name: str, data_type: DataType, group: int, rows: int) -> Column:
        """The first rows of a row group, for which only its first pages are decoded."""
        with self._open(self._metadata) as file:
            batches = file.iter_batches(rows, [group], [name], use_threads=False)
            if (batch := next(batches, None)) is None or len(batch) != rows:
                raise Error(f"column {name!r} has too few rows")
        return _column(pa.table(batch), name, data_type)

    def spans(self, name: str) -> list[Span | None]:
        if name not in self._spans:
            self._spans[name] = spans_of(self._metadata, name, self.schema[name])
        return self._spans[name]

    def _read_column(
        self, groups: Sequence[int], rows: int, name: str, data_type: DataType
    ) -> Column:
        with self._open(self._metadata) as file:
            table = file.read_row_groups(groups, [name], use_threads=False)
        if table.num_rows != rows:
            raise Error(f"column {name!r} has {table.num_rows} rows, not {rows}")
        return _column(table, name, data_type)

    def _open(self, metadata: pq.FileMetaData | None) -> pq.ParquetFile:
        # With 64-bit offsets, strings arrive in our own layout.
        return pq.ParquetFile(
            self.path,
            metadata=metadata,
            binary_type=pa.large_binary(),
            pre_buffer=False,
            arrow_extensions_enabled=True,
            page_checksum_verification=True,
        )


def _column(table: pa.Table, name: str, data_type: DataType) -> Column:
    return column_of(table, table.column_names.index(name), data_type, ParquetTypes())
