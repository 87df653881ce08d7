"""Each client's ways to insert `orders`. Each function loads the data, and returns a job."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import column_client
from benchmarks.fetchers import connect_client
from benchmarks.measure import Job
from harness.clickhouse import ClickHouse

TABLE = "inserted"
Insert = Callable[[Any], Any]


def prepare(
    connect: Callable[[ClickHouse], Insert], server: ClickHouse, path: Path, form: str
) -> Job:
    """The frame is what `pandas.read_parquet` gives, with Decimal and date objects."""
    table = pq.read_table(path)
    data = table if form == "Arrow" else table.to_pandas()
    insert = connect(server)

    def job() -> ClickHouse:
        server.http(f"TRUNCATE TABLE {TABLE}")
        insert(data)
        return server

    return job


def digest(server: ClickHouse) -> bytes:
    return server.http(f"SELECT count(), sum(cityHash64(*)) FROM {TABLE}")


def ours(server: ClickHouse) -> Insert:
    return partial(column_client.connect(server.url).insert, TABLE)


def _connect(method: str, codec: str, server: ClickHouse) -> Insert:
    return partial(getattr(connect_client(server, codec), method), TABLE)


PEERS = {
    "Arrow": ("clickhouse-connect", partial(_connect, "insert_arrow", "python")),
    "pandas": ("clickhouse-connect, Rust codec", partial(_connect, "insert_df", "rust")),
}
