"""Parquet files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from column_codec import Block
from column_codec.types import DataType
from column_server.catalog.formats.arrow_columns import block_from_arrow
from column_server.catalog.formats.arrow_types import ParquetTypes, untyped_columns
from column_server.catalog.formats.base import DataFile


class ParquetFile(DataFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._open() as file:
            self.schema = ParquetTypes().schema(file.schema_arrow)
            self.untyped = untyped_columns(file.schema_arrow)
            self.rows = file.metadata.num_rows

    def read(self, types: Mapping[str, DataType]) -> Iterator[Block]:
        with self._open() as file:
            yield block_from_arrow(file.read(list(types)), types)

    def _open(self) -> pq.ParquetFile:
        # With 64-bit offsets, strings arrive in our own layout.
        return pq.ParquetFile(
            self.path,
            binary_type=pa.large_binary(),
            arrow_extensions_enabled=True,
            page_checksum_verification=True,
        )
