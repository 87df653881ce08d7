"""Parquet files."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from column_codec import Block, Column, Error
from column_codec.types import DataType
from column_server.catalog.formats.arrow_columns import column_of
from column_server.catalog.formats.arrow_types import ParquetTypes, untyped_columns
from column_server.catalog.formats.base import DataFile


class ParquetFile(DataFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._open(None) as file:
            self._metadata = file.metadata
            self.schema = ParquetTypes().schema(file.schema_arrow)
            self.untyped = untyped_columns(file.schema_arrow)
            self.rows = file.metadata.num_rows

    def read(self, types: Mapping[str, DataType]) -> Iterator[Block]:
        # Converting each column as soon as it is read keeps the peak near the final size.
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            columns = list(threads.map(self._read_column, types, types.values()))
        yield Block(types, columns, self.rows)

    def _read_column(self, name: str, data_type: DataType) -> Column:
        with self._open(self._metadata) as file:
            table = file.read([name], use_threads=False)
        if table.num_rows != self.rows:
            raise Error(f"column {name!r} has {table.num_rows} rows, not {self.rows}")
        return column_of(table, table.column_names.index(name), data_type, ParquetTypes())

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
