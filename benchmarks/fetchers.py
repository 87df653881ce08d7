"""Each client's ways from SQL text to a whole result. Each function connects, and returns a job."""

from collections.abc import Callable
from typing import Any

import clickhouse_connect
import clickhouse_driver
import pandas as pd
import polars as pl
import pyarrow as pa

import column_client
from harness.clickhouse import ClickHouse

Job = Callable[[], Any]


def ours(url: str, sql: str) -> Job:
    conn = column_client.connect(url)
    return lambda: conn.query(sql).to_arrow()


def _connect(server: ClickHouse, **options: Any) -> Any:
    return clickhouse_connect.get_client(host="127.0.0.1", port=server.http_port, **options)


def connect_arrow(server: ClickHouse, sql: str) -> Job:
    client = _connect(server, compress=False)
    return lambda: client.query_arrow(sql)


def connect_arrow_uncompressed(server: ClickHouse, sql: str) -> Job:
    client = _connect(server, compress=False)
    settings = {"output_format_arrow_compression_method": "none"}
    return lambda: client.query_arrow(sql, settings=settings)


def connect_rust(server: ClickHouse, sql: str) -> Job:
    """Stops at a DataFrame: the peer is not charged for a last step to Arrow."""
    client = _connect(server, compress=False, native_codec="rust")
    return lambda: client.query_df(sql)


def driver_columns(server: ClickHouse, sql: str) -> Job:
    client = clickhouse_driver.Client("127.0.0.1", server.port)
    return lambda: client.execute(sql, columnar=True)


ARROW_PEERS = {
    "clickhouse-connect, Arrow": connect_arrow,
    "clickhouse-connect, Arrow uncompressed": connect_arrow_uncompressed,
    "clickhouse-connect, Rust codec": connect_rust,
    "clickhouse-driver": driver_columns,
}


def digest(output: Any) -> tuple[int, int]:
    """The row count, and a hash of the rows that ignores their order and representation."""
    if isinstance(output, pd.DataFrame):
        output = pa.Table.from_pandas(output)
    columns = output.columns if isinstance(output, pa.Table) else map(pa.array, output)
    frame = pl.DataFrame({str(number): _comparable(each) for number, each in enumerate(columns)})
    return len(frame), int(frame.hash_rows().to_numpy().sum())


def _comparable(column: Any) -> pl.Series:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_temporal(kind):
        return pl.Series(column.cast(pa.date32()))
    if pa.types.is_decimal(kind):
        return pl.Series(column.cast(pa.decimal128(38, 9)))
    return pl.Series(column.cast(pa.int64() if pa.types.is_integer(kind) else pa.large_string()))
