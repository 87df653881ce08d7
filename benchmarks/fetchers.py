"""Each client's ways from SQL text to a whole result. Each function connects, and returns a job."""

from collections.abc import Callable
from functools import partial
from typing import Any

import clickhouse_connect
import clickhouse_driver
import pandas as pd
import polars as pl
import pyarrow as pa
import uvloop

import column_client
from harness.clickhouse import ClickHouse

Job = Callable[[], Any]


def ours(url: str, sql: str, way: str = "to_arrow") -> Job:
    conn = column_client.connect(url)
    return lambda: getattr(conn.query(sql), way)()


def ours_async(url: str, sql: str) -> Job:
    loop = uvloop.new_event_loop()
    conn = loop.run_until_complete(column_client.connect_async(url))
    return lambda: loop.run_until_complete(conn.query(sql)).to_arrow()


def connect_client(server: ClickHouse, codec: str = "python") -> Any:
    return clickhouse_connect.get_client(
        host="127.0.0.1", port=server.http_port, compress=False, native_codec=codec
    )


def driver_client(server: ClickHouse, **settings: Any) -> Any:
    return clickhouse_driver.Client("127.0.0.1", server.port, settings=settings)


def _connect(
    method: str, server: ClickHouse, sql: str, codec: str = "python", **settings: Any
) -> Job:
    return partial(getattr(connect_client(server, codec), method), sql, settings=settings)


def _connect_rows(codec: str, server: ClickHouse, sql: str) -> Job:
    client = connect_client(server, codec)
    return lambda: client.query(sql).result_rows


def _driver_rows(server: ClickHouse, sql: str) -> Job:
    return partial(driver_client(server).execute, sql)


def _driver_columns(server: ClickHouse, sql: str) -> Job:
    client = driver_client(server)
    return lambda: dict(enumerate(client.execute(sql, columnar=True)))


_RUST_FRAME = partial(_connect, "query_df", codec="rust")
# The last two stop at a DataFrame and at columns: no peer is charged for a last step to Arrow.
PEERS = {
    "to_arrow": {
        "clickhouse-connect, Arrow": partial(_connect, "query_arrow"),
        "clickhouse-connect, Arrow uncompressed": partial(
            _connect, "query_arrow", output_format_arrow_compression_method="none"
        ),
        "clickhouse-connect, Rust codec": _RUST_FRAME,
        "clickhouse-driver": _driver_columns,
    },
    "to_pandas": {
        "clickhouse-connect": partial(_connect, "query_df"),
        "clickhouse-connect, Arrow": partial(_connect, "query_df_arrow"),
        "clickhouse-connect, Rust codec": _RUST_FRAME,
        "clickhouse-driver": _driver_columns,
    },
    "rows": {
        "clickhouse-connect": partial(_connect_rows, "python"),
        "clickhouse-connect, Rust codec": partial(_connect_rows, "rust"),
        "clickhouse-driver": _driver_rows,
    },
}


def digest(output: Any) -> tuple[int, int]:
    """The row count, and a hash of the rows that ignores their order and representation."""
    if isinstance(output, list):
        output = {n: [row[n] for row in output] for n in range(len(output[0]))}
    if isinstance(output, pd.DataFrame):
        output = pa.Table.from_pandas(output)
    columns = output.columns if isinstance(output, pa.Table) else map(pa.array, output.values())
    frame = pl.DataFrame({str(number): _comparable(each) for number, each in enumerate(columns)})
    return len(frame), int(frame.hash_rows().to_numpy().sum())


def _comparable(column: Any) -> pl.Series:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_temporal(kind):
        return pl.Series(column.cast(pa.date32()))
    if pa.types.is_decimal(kind):
        return pl.Series(column.cast(pa.decimal128(38, 9)))
    return pl.Series(column.cast(pa.int64() if pa.types.is_integer(kind) else pa.large_string()))
